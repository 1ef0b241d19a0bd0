//! Moves the constant part of a 32-bit index out of its extension to 64 bits.
//!
//! ```text
//! row[i + 1]   becomes   (row + (int)i) + 1
//! ```
//!
//! An unsigned `i + 1` may wrap, so LLVM works out each such address anew. Once the constant is
//! outside, neighbouring accesses share one register, and may merge into a wider one. In a buffer of
//! under 2 GiB, an index that is accessed is so far from wrapping that both forms agree.

use crate::llvm::{Builder, DataLayout, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// The most bytes that an address's constants may add, before and after. Twice this is within the
/// slack that [`sorrel_protocol::assumption::SMALL_LIMIT`] leaves, and an instruction has room for it.
const MAX_CONSTANT_BYTES: u64 = 1 << 22;
/// It only bounds the search for an index's constant.
const DEPTH: u32 = 6;

/// `is_buffer` tells the pointers into allocations that are small. Returns whether it used that.
pub fn split_constants(function: Value, is_buffer: impl Fn(Value) -> bool) -> bool {
    let (layout, mut parts) = (function.module().layout(), Parts::default());
    let describe = |access: Value| {
        let place = match access.opcode()? {
            Opcode::LLVMLoad | Opcode::LLVMAtomicRMW => 0,
            Opcode::LLVMStore => 1,
            _ => return None,
        };
        let address = Address::of(access.operand(place), layout).filter(|it| is_buffer(it.base))?;
        Some((access, place, address.bytes_to_move(&mut parts)?, address))
    };
    let accesses: Vec<_> = function.instructions().filter_map(describe).collect();
    // The neighbour that has no constant must get the same form.
    let bases: HashSet<_> = accesses.iter().filter(|it| it.2 != 0).map(|it| it.3.base).collect();
    for (access, place, moved, address) in accesses.iter().filter(|it| bases.contains(&it.3.base)) {
        access.set_operand(*place, address.build(&Builder::before(*access), &mut parts, *moved));
    }
    !bases.is_empty()
}

/// A pointer, plus a constant, plus extended 32-bit indices that each have a scale.
struct Address {
    base: Value,
    constant: i64,
    indices: Vec<(Value, u64)>,
}

impl Address {
    fn of(mut base: Value, layout: DataLayout) -> Option<Self> {
        let (mut constant, mut extended) = (0i64, Vec::new());
        while base.is(Opcode::LLVMGetElementPtr) {
            let (bytes, scaled) = base.steps(layout);
            constant = constant.checked_add(bytes)?;
            extended.extend(scaled);
            base = base.operand(0);
        }
        // Terms of both signs could each be large.
        let is_bounded = |&(index, scale): &(Value, u64)| {
            (index.is(Opcode::LLVMZExt) || index.is(Opcode::LLVMSExt) && extended.len() == 1)
                && index.ty() == index.context().int(64)
                && index.operand(0).ty() == index.context().int(32)
                && (1..MAX_CONSTANT_BYTES).contains(&scale)
        };
        let indices = extended.iter().map(|&(index, scale)| (index, scale));
        (constant.unsigned_abs() <= MAX_CONSTANT_BYTES && extended.iter().all(is_bounded)).then(
            || Self {
                base,
                constant,
                indices: indices.map(|it| (it.0.operand(0), it.1)).collect(),
            },
        )
    }

    /// What the constants of its indices add up to, unless they are too large.
    fn bytes_to_move(&self, parts: &mut Parts) -> Option<i64> {
        let bytes =
            |&(index, scale): &(Value, u64)| i64::from(parts.constant(index, DEPTH)) * scale as i64;
        let each: Vec<i64> = self.indices.iter().map(bytes).collect();
        let size = each.iter().map(|it| it.unsigned_abs()).fold(0, u64::saturating_add);
        (size <= MAX_CONSTANT_BYTES).then(|| each.iter().sum())
    }

    fn build(&self, builder: &Builder, parts: &mut Parts, moved: i64) -> Value {
        let context = builder.context();
        let varying = self.indices.iter().rev().fold(self.base, |pointer, &(index, scale)| {
            let index = builder.resize(parts.rest(builder, index, DEPTH), context.int(64), true);
            builder.index(context.int(8).array(scale), pointer, &[index])
        });
        match self.constant + moved {
            0 => varying,
            bytes => builder.offset(varying, context.i64(bytes as u64)),
        }
    }
}

/// Takes a word apart into a constant and the rest, modulo 2^32.
#[derive(Default)]
struct Parts(HashMap<(Value, u32), i32>);

impl Parts {
    fn constant(&mut self, value: Value, depth: u32) -> i32 {
        if let Some(number) = value.as_i64() {
            return number as i32;
        }
        let Some(opcode) = linear_opcode(value).filter(|_| depth > 0) else { return 0 };
        if let Some(&known) = self.0.get(&(value, depth)) {
            return known;
        }
        let [left, right] = [0, 1].map(|at| self.constant(value.operand(at), depth - 1));
        let constant = match opcode {
            Opcode::LLVMAdd => left.wrapping_add(right),
            Opcode::LLVMSub => left.wrapping_sub(right),
            Opcode::LLVMMul => left.wrapping_mul(right),
            _ => left.wrapping_shl(right as u32),
        };
        self.0.insert((value, depth), constant);
        constant
    }

    fn rest(&mut self, builder: &Builder, value: Value, depth: u32) -> Value {
        if self.constant(value, depth) == 0 {
            return value;
        }
        let Some(opcode) = linear_opcode(value) else { return value.ty().zero() };
        let left = self.rest(builder, value.operand(0), depth - 1);
        let right = match opcode {
            Opcode::LLVMAdd | Opcode::LLVMSub => self.rest(builder, value.operand(1), depth - 1),
            _ => value.operand(1),
        };
        if right.is_zero() { left } else { builder.binary(opcode, left, right) }
    }
}

/// The operation of a sum, a difference, or a multiple by a constant.
fn linear_opcode(value: Value) -> Option<Opcode> {
    match value.opcode().filter(|_| value.is_instruction())? {
        Opcode::LLVMOr if value.is_disjoint() => Some(Opcode::LLVMAdd),
        opcode @ (Opcode::LLVMAdd | Opcode::LLVMSub) => Some(opcode),
        opcode @ (Opcode::LLVMMul | Opcode::LLVMShl) => value.operand(1).as_u64().map(|_| opcode),
        _ => None,
    }
}
