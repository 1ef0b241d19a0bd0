//! Decides whether small buffers mean small offsets for a kernel.
//!
//! The widener computes an offset from a pointer in 32 bits. That is right if the pointer is in a
//! buffer whose size the launch has checked, and so are the addresses that are made from it.

use crate::analysis::{Address, Arithmetic};
use crate::{Binary, Cast, Function, Inst, Math, Op, Space, Value};

/// A constant step back of this many bytes leaves the slack that small buffers have under 2^31.
pub const FAR: i64 = 1 << 24;

/// How far to look into an integer for the pointer that it was made from.
const MAX_DEPTH: u32 = 8;

const EXACT: Arithmetic = Arithmetic::Exact { small: false };

/// Takes the kernel and all its helpers.
pub fn keeps_to_its_buffers<'a>(mut functions: impl Iterator<Item = &'a Function> + Clone) -> bool {
    let copies = functions.clone().any(copies_to_private_memory);
    functions.all(|function| uses_checked_pointers(function, copies))
}

pub fn is_shared_access(function: &Function, value: Value) -> bool {
    function[value].op.access().is_some_and(|it| it.space != Space::Private)
}

/// Whether a variable may get a pointer in the form of numbers, as by the copy of a struct or a union.
fn copies_to_private_memory(function: &Function) -> bool {
    function.insts().any(|value| match (&function[value].op, &function[value].args[..]) {
        (Op::Store(access), &[_, stored]) => {
            matches!(access.space, Space::Private | Space::Generic)
                && !function[stored].ty.is_ptr()
                && function.constant(stored).is_none()
        }
        _ => false,
    })
}

/// With `copies`, a pointer from private memory is as doubtful as one from any other.
fn uses_checked_pointers(function: &Function, copies: bool) -> bool {
    let is_shared = |value: &Value| is_shared_access(function, *value);
    let is_checked = |root: Value| match function[root].op {
        Op::Cast(Cast::IntToPtr) => {
            address_in(function, function[root].args[0], MAX_DEPTH).is_some()
        }
        // A pointer from memory may lead anywhere in the process.
        Op::Load(_) if copies => false,
        _ => !is_shared(&root),
    };
    let starts_well = |Address { root, terms, .. }: &Address| {
        // An index from the null pointer is a whole address.
        is_checked(*root) && (terms.is_empty() || function.constant(*root).is_none())
    };
    let address = |pointer: Value| Address::new(function, pointer, EXACT);
    let accesses = function.insts().filter(is_shared).map(|it| address(function[it].args[0]));
    let is_near = |it: &Address| it.terms.is_empty() && (1 - FAR..FAR).contains(&it.constant);
    accesses.filter(|it| !is_near(it)).all(|it| starts_well(&it))
        && new_roots(function).map(address).all(|it| {
            // A constant address is in no buffer that a launch has checked.
            starts_well(&it)
                && function.constant(it.root).is_none_or(|address| address == 0)
                && !is_biased(function, &it)
        })
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Pointer,
    Image,
}

/// Whether an integer is a pointer or an image's address, perhaps rounded or moved forward.
fn address_in(function: &Function, integer: Value, depth: u32) -> Option<Origin> {
    let Inst { op, args, .. } = &function[integer];
    let operand = |index: usize| address_in(function, args[index], depth.checked_sub(1)?);
    match op {
        Op::Cast(Cast::PtrToInt) => Some(Origin::Pointer),
        Op::Load(access) => access.descriptor.then_some(Origin::Image),
        Op::Binary(Binary::And, _) => operand(0).filter(|_| {
            function.constant(args[1]).is_some_and(|mask| (1 - FAR..0).contains(&mask))
        }),
        Op::Binary(Binary::Add | Binary::Or, _) => {
            [(0, 1), (1, 0)].into_iter().find_map(|(start, step)| {
                operand(start)
                    .filter(|&it| it == Origin::Image || is_offset(function, args[step], MAX_DEPTH))
            })
        }
        Op::Select => operand(2).and(operand(1)),
        Op::Math(Math::Freeze) => operand(0),
        _ => None,
    }
}

/// Whether an integer comes from narrow ones or from ids, and so is not the way to another allocation.
fn is_offset(function: &Function, integer: Value, depth: u32) -> bool {
    let Inst { op, args, .. } = &function[integer];
    let operand = |&arg: &Value| depth > 0 && is_offset(function, arg, depth - 1);
    match op {
        Op::Cast(Cast::SExt | Cast::ZExt) | Op::Query(..) => true,
        Op::Binary(Binary::And, _)
            if function.constant(args[1]).is_some_and(|mask| (0..1 << 32).contains(&mask)) =>
        {
            true
        }
        // A long shift joins two halves to a distance of any size.
        Op::Binary(Binary::Shl, _) if function.constant(args[1]).is_some_and(|it| it >= 32) => {
            false
        }
        Op::Binary(Binary::Add | Binary::Mul | Binary::Shl | Binary::And | Binary::Or, _) => {
            args.iter().all(operand)
        }
        _ => function.constant(integer).is_some_and(|step| (1 - FAR..1 << 31).contains(&step)),
    }
}

/// The pointers that go where the analysis of an [`Address`] cannot follow them.
fn new_roots(function: &Function) -> impl Iterator<Item = Value> {
    let operands = function.insts().flat_map(|value| {
        let inst = &function[value];
        match inst.op {
            Op::Call(_) | Op::Select | Op::Math(Math::Freeze) | Op::Cast(Cast::PtrToInt) => {
                &inst.args[..]
            }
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
fn is_biased(function: &Function, &Address { root, ref terms, constant }: &Address) -> bool {
    // A pointer that steps down through a loop stays in its buffer.
    let is_stepped = function[root].op == Op::Param && !function.params().contains(&root);
    let is_subtracted = !terms.is_empty() && terms.iter().all(|term| term.scale < 0);
    (is_subtracted && !is_stepped) || constant <= -FAR
}
