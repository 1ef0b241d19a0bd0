//! Decides whether small buffers mean small offsets for a function.
//!
//! The widener computes an offset from a pointer in 32 bits. That is right if the pointer is in a
//! buffer whose size the launch has checked, and so are the addresses that are made from it.

use crate::analysis::{Address, Arithmetic};
use crate::{Access, Cast, Function, Op, Space, Value};
use rustc_hash::FxHashSet;

/// A constant step back of this many bytes leaves the slack that small buffers have under 2^31.
const FAR: i64 = 1 << 24;

pub fn keeps_to_its_buffers(function: &Function) -> bool {
    let is_foreign = |value: Value| {
        let inst = &function[value];
        match inst.op {
            Op::Cast(Cast::IntToPtr) => is_foreign_address(function, inst.args[0]),
            // A pointer from memory may lead anywhere in the process.
            ref op => inst.ty.is_ptr() && op.access().is_some_and(|it| it.space != Space::Private),
        }
    };
    !function.insts().any(is_foreign) && !new_roots(function).any(|it| is_biased(function, it))
}

/// Whether an integer is neither made from a pointer, nor a field of an image's descriptor.
fn is_foreign_address(function: &Function, integer: Value) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![integer]);
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        match inst.op {
            Op::Cast(Cast::PtrToInt) | Op::Load(Access { space: Space::Constant, .. }) => {
                return false;
            }
            Op::Binary(..) | Op::Cast(_) | Op::Select | Op::Math(_) => {
                pending.extend(inst.args.iter().filter(|&&arg| seen.insert(arg)));
            }
            _ => {}
        }
    }
    true
}

/// The pointers that go where the analysis of an [`Address`] cannot follow them.
fn new_roots(function: &Function) -> impl Iterator<Item = Value> {
    let operands = function.insts().flat_map(|value| {
        let inst = &function[value];
        match inst.op {
            Op::Call(_) | Op::Select => &inst.args[..],
            Op::Store(_) => &inst.args[1..],
            _ => &[],
        }
    });
    let passed =
        function.order().into_iter().flat_map(|block| function[block].terminator.operands());
    operands.copied().chain(passed).filter(|&value| function[value].ty.is_ptr())
}

/// Whether a pointer is moved back, as in `table - first`, so that a large index can follow.
/// OpenCL C leaves that undefined, but it works on other drivers.
fn is_biased(function: &Function, pointer: Value) -> bool {
    let Address { root, terms, constant } =
        Address::new(function, pointer, Arithmetic::Exact { small: false });
    // A pointer that steps down through a loop stays in its buffer.
    let is_stepped = function[root].op == Op::Param && !function.params().contains(&root);
    let is_subtracted = !terms.is_empty() && terms.iter().all(|term| term.scale < 0);
    (is_subtracted && !is_stepped) || constant <= -FAR
}
