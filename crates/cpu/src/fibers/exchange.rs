//! The sub-group operations of `primitives.h`, one lane at a time.

use sorrel_protocol::work_item::Wait;

/// A primitive's arguments: the value, then a shuffle's lane or a fold's operation and form.
#[derive(Clone, Copy, Default)]
pub struct Operands {
    pub value: u64,
    pub first: u64,
    pub second: u64,
}

const ADD: u64 = 0;
const MUL: u64 = 1;
const MIN: u64 = 2;
const MAX: u64 = 3;
const UMIN: u64 = 4;
const UMAX: u64 = 5;
const AND: u64 = 6;
const OR: u64 = 7;

const INCLUSIVE: u64 = 1;
const EXCLUSIVE: u64 = 2;

/// Gives each active lane its result.
pub fn carry_out(
    wait: Wait,
    active: impl Iterator<Item = (usize, Operands)> + Clone,
    sub_group_size: u64,
    mut give: impl FnMut(usize, u64),
) {
    match wait {
        Wait::Yield | Wait::Barrier | Wait::Meet => {}
        Wait::Ballot => {
            let votes = active.clone().map(|(lane, vote)| (vote.value & 1) << lane).sum();
            active.for_each(|(lane, _)| give(lane, votes));
        }
        Wait::Shuffle => {
            let mut values = [0; 64];
            active.clone().for_each(|(lane, operands)| values[lane] = operands.value);
            active.for_each(|(lane, it)| give(lane, values[(it.first % sub_group_size) as usize]));
        }
        Wait::FoldI32 | Wait::FoldI64 | Wait::FoldF32 | Wait::FoldF64 => {
            let mut total = None;
            for (lane, Operands { value, first: operation, second: form }) in active.clone() {
                let before = total.unwrap_or_else(|| identity(wait, operation));
                let after = total.map_or(value, |total| combine(wait, operation, total, value));
                total = Some(after);
                give(lane, if form == EXCLUSIVE { before } else { after });
            }
            let reducing = active.filter(|(_, it)| !matches!(it.second, INCLUSIVE | EXCLUSIVE));
            reducing.for_each(|(lane, _)| give(lane, total.unwrap_or(0)));
        }
    }
}

fn from_real(wait: Wait, value: f64) -> u64 {
    if wait == Wait::FoldF32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn identity(wait: Wait, operation: u64) -> u64 {
    let sign = if wait == Wait::FoldI32 { 1 << 31 } else { 1 << 63 };
    match (matches!(wait, Wait::FoldF32 | Wait::FoldF64), operation) {
        (true, MUL) => from_real(wait, 1.0),
        (true, MIN) => from_real(wait, f64::INFINITY),
        (true, MAX) => from_real(wait, f64::NEG_INFINITY),
        (false, MUL) => 1,
        (false, MIN) => sign - 1,
        (false, MAX) => sign,
        (false, UMIN | AND) => u64::MAX,
        _ => 0,
    }
}

fn combine(wait: Wait, operation: u64, left: u64, right: u64) -> u64 {
    let (a, b) = match wait {
        // A sum or product of two floats, rounded to double and then to float, is rounded right.
        Wait::FoldF32 => (f32::from_bits(left as u32).into(), f32::from_bits(right as u32).into()),
        Wait::FoldF64 => (f64::from_bits(left), f64::from_bits(right)),
        // Sign extension keeps both the signed and the unsigned order.
        Wait::FoldI32 => {
            return combine_integers(operation, (left as i32).into(), (right as i32).into());
        }
        _ => return combine_integers(operation, left as i64, right as i64),
    };
    let result = match operation {
        ADD => a + b,
        MUL => a * b,
        MIN => a.min(b),
        _ => a.max(b),
    };
    from_real(wait, result)
}

fn combine_integers(operation: u64, a: i64, b: i64) -> u64 {
    match operation {
        ADD => a.wrapping_add(b) as u64,
        MUL => a.wrapping_mul(b) as u64,
        MIN => a.min(b) as u64,
        MAX => a.max(b) as u64,
        UMIN => (a as u64).min(b as u64),
        UMAX => (a as u64).max(b as u64),
        AND => (a & b) as u64,
        OR => (a | b) as u64,
        _ => (a ^ b) as u64,
    }
}
