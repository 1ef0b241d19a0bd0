//! What the vectoriser is asked for.

use crate::llvm::Machine;
use sorrel_protocol::job::{Effort, Specialisation};
use sorrel_protocol::options::Options;
use sorrel_protocol::target::{CpuTarget, Lowering};
use std::cell::RefCell;

pub struct Request<'a> {
    pub target: CpuTarget,
    pub effort: Effort,
    pub specialisation: Option<&'a Specialisation>,
    pub options: &'a Options,
    pub machine: &'a Machine,
    /// Where the job wants a listing of Sorrel's IR, the text so far.
    pub ir_listing: Option<RefCell<String>>,
}

impl Request<'_> {
    /// Whether a later build with more facts may do better, and would give the same results.
    pub fn is_specialisable(&self) -> bool {
        self.target.lowering != Lowering::Scalar
            && self.effort == Effort::Full
            && !self.options.opt_disable
    }
}
