//! Decides whether small buffers mean small offsets for a function.
//!
//! The widener computes an offset from a pointer in 32 bits. That is right if the pointer is in a
//! buffer whose size the launch has checked, and so are the addresses that are made from it.

use crate::analysis::{Address, Arithmetic};
use crate::{Binary, Cast, Function, Inst, Math, Op, Space, Value};

/// A constant step back of this many bytes leaves the slack that small buffers have under 2^31.
const FAR: i64 = 1 << 24;

/// How far to look into an integer for the pointer that it was made from.
const MAX_DEPTH: u32 = 8;

/// `has_images` says that constant memory holds descriptors, with the addresses of checked memory.
pub fn keeps_to_its_buffers(function: &Function, has_images: bool) -> bool {
    let is_foreign = |value: Value| {
        let inst = &function[value];
        match inst.op {
            Op::Cast(Cast::IntToPtr) => !is_address(function, inst.args[0], has_images, MAX_DEPTH),
            // An index from the null pointer is a whole address.
            Op::PtrAdd { .. } => function.constant(inst.args[0]).is_some(),
            // A pointer from memory may lead anywhere in the process.
            ref op => inst.ty.is_ptr() && op.access().is_some_and(|it| it.space != Space::Private),
        }
    };
    !function.insts().any(is_foreign) && !new_roots(function).any(|it| is_biased(function, it))
}

/// Whether an integer is a pointer or an image's address, perhaps rounded or moved forward.
fn is_address(function: &Function, integer: Value, has_images: bool, depth: u32) -> bool {
    let Inst { op, args, .. } = &function[integer];
    let operand =
        |index: usize| depth > 0 && is_address(function, args[index], has_images, depth - 1);
    match op {
        Op::Cast(Cast::PtrToInt) => true,
        Op::Load(access) => has_images && access.space == Space::Constant,
        Op::Binary(Binary::Add | Binary::And | Binary::Or, _) => {
            function.constant(args[1]).is_none_or(|step| step > -FAR) && (operand(0) || operand(1))
        }
        Op::Select => operand(1) && operand(2),
        Op::Math(Math::Freeze) => operand(0),
        _ => false,
    }
}

/// The pointers that go where the analysis of an [`Address`] cannot follow them.
fn new_roots(function: &Function) -> impl Iterator<Item = Value> {
    let operands = function.insts().flat_map(|value| {
        let inst = &function[value];
        match inst.op {
            Op::Call(_) | Op::Select | Op::Cast(Cast::PtrToInt) => &inst.args[..],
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
