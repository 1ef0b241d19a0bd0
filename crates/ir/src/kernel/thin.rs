//! Guesses that groups of an unknown size are one work-item wide, as those of a vertical blur are.
//!
//! If all work-items of a row stored values of their own to one place in local memory, all but one
//! would be lost. So the rows of a kernel that does `column[get_local_id(1)] = pixel` have only one.

use crate::analysis::Tile;
use crate::passes::normalise;
use crate::widen::Analysed;
use crate::{Facts, Function, Op, Query, Space, Value};

pub fn has_thin_groups(kernel: &Function, facts: &Facts) -> bool {
    let asks = |later: bool| {
        kernel.any_op(|op| matches!(*op, Op::Query(Query::LocalId, at) if (at > 0) == later))
    };
    if facts.local_size.is_some() || !asks(true) || asks(false) {
        return false;
    }
    let mut function = kernel.clone();
    normalise(&mut function);
    let Analysed { function, divergence, .. } =
        Analysed::new(function, Tile::single(2, 0), &[], facts);
    let collides = |&inst: &Value| {
        let is_uniform = |index: usize| divergence.lanes(function[inst].args[index]).is_uniform();
        matches!(function[inst].op, Op::Store(access) if access.space == Space::Local)
            && is_uniform(0)
            && !is_uniform(1)
    };
    let mut blocks = divergence.cfg.order.iter();
    blocks.any(|&it| {
        divergence.arrivals[it].owner == function.entry && function[it].insts.iter().any(collides)
    })
}
