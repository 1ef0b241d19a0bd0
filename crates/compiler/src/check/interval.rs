//! What can be said of an integer's value: the interval that it lies in, and its low zero bits.

use crate::llvm::{IntPredicate, Opcode, Value};
use IntPredicate::{
    LLVMIntEQ, LLVMIntNE, LLVMIntSGE, LLVMIntSGT, LLVMIntSLE, LLVMIntSLT, LLVMIntUGE, LLVMIntUGT,
    LLVMIntULE, LLVMIntULT,
};

/// The signed values from `low` to `high`.
#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub const EMPTY: Self = Self { low: 1, high: 0 };

    pub fn new(low: i128, high: i128) -> Self {
        if low <= high { Self { low, high } } else { Self::EMPTY }
    }

    pub fn full(value: Value) -> Self {
        let half = 1 << (value.ty().bits().min(64) - 1);
        Self::new(-half, half - 1)
    }

    pub fn is_within(self, low: i128, high: i128) -> bool {
        self == Self::EMPTY || low <= self.low && self.high <= high
    }

    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::EMPTY, only) | (only, Self::EMPTY) => only,
            _ => Self::new(self.low.min(other.low), self.high.max(other.high)),
        }
    }

    /// Moves each end that has grown on to the next of a few marks. Half-way to the type's end is
    /// one, since a counter's next step cannot yet overflow there.
    pub fn widened(self, grown: Self, full: Self) -> Self {
        let low = [0, full.low / 2, full.low].into_iter().find(|&mark| mark <= grown.low);
        let high = [full.high / 2, full.high].into_iter().find(|&mark| mark >= grown.high);
        Self::new(
            low.filter(|_| grown.low < self.low).unwrap_or(grown.low),
            high.filter(|_| grown.high > self.high).unwrap_or(grown.high),
        )
    }

    /// For an operation that is monotonic in each operand.
    pub fn corners(self, other: Self, operation: impl Fn(i128, i128) -> i128) -> Self {
        let results =
            [self.low, self.high].map(|a| [other.low, other.high].map(|b| operation(a, b)));
        results.as_flattened().iter().fold(Self::EMPTY, |all, &one| all.join(Self::new(one, one)))
    }

    /// The values that stand in this relation to some value of `other`.
    pub fn restrict(self, relation: IntPredicate, other: Self) -> Self {
        let (mut low, mut high) = (self.low, self.high);
        let is_natural = other.low >= 0;
        match relation {
            _ if other == Self::EMPTY => return other,
            LLVMIntEQ => (low, high) = (low.max(other.low), high.min(other.high)),
            LLVMIntNE if other.low == other.high => {
                (low, high) =
                    (low + i128::from(low == other.low), high - i128::from(high == other.low));
            }
            LLVMIntSLT | LLVMIntSLE => {
                high = high.min(other.high - i128::from(relation == LLVMIntSLT))
            }
            LLVMIntSGT | LLVMIntSGE => {
                low = low.max(other.low + i128::from(relation == LLVMIntSGT))
            }
            LLVMIntULT | LLVMIntULE if is_natural => {
                (low, high) =
                    (low.max(0), high.min(other.high - i128::from(relation == LLVMIntULT)));
            }
            LLVMIntUGT | LLVMIntUGE if is_natural && low >= 0 => {
                low = low.max(other.low + i128::from(relation == LLVMIntUGT));
            }
            _ => {}
        }
        Self::new(low, high)
    }
}

fn paired(relation: IntPredicate, pairs: &[(IntPredicate, IntPredicate)]) -> IntPredicate {
    let partner = |&(a, b): &(IntPredicate, IntPredicate)| {
        if relation == a { Some(b) } else { (relation == b).then_some(a) }
    };
    pairs.iter().find_map(partner).unwrap_or(relation)
}

pub fn negated(relation: IntPredicate) -> IntPredicate {
    let signed = [(LLVMIntEQ, LLVMIntNE), (LLVMIntSLT, LLVMIntSGE), (LLVMIntSLE, LLVMIntSGT)];
    paired(paired(relation, &signed), &[(LLVMIntULT, LLVMIntUGE), (LLVMIntULE, LLVMIntUGT)])
}

pub fn swapped(relation: IntPredicate) -> IntPredicate {
    paired(
        relation,
        &[
            (LLVMIntSLT, LLVMIntSGT),
            (LLVMIntSLE, LLVMIntSGE),
            (LLVMIntULT, LLVMIntUGT),
            (LLVMIntULE, LLVMIntUGE),
        ],
    )
}

/// How many of a value's lowest bits are sure to be zero.
pub fn low_zeros(value: Value) -> u32 {
    fn count(value: Value, open: &mut Vec<Value>, budget: &mut u32) -> u32 {
        if let Some(number) = value.as_u64() {
            return number.trailing_zeros();
        } else if open.contains(&value) {
            // A phi that feeds itself keeps whatever its other inputs have.
            return 64;
        } else if *budget == 0 {
            return 0;
        }
        *budget -= 1;
        open.push(value);
        let mut zeros = |operand| count(operand, open, budget);
        let result = match value.opcode() {
            Some(
                Opcode::LLVMAdd
                | Opcode::LLVMSub
                | Opcode::LLVMOr
                | Opcode::LLVMPHI
                | Opcode::LLVMSExt
                | Opcode::LLVMZExt,
            ) => value.operands().map(zeros).min(),
            Some(Opcode::LLVMSelect) => value.operands().skip(1).map(zeros).min(),
            Some(Opcode::LLVMMul) => Some(zeros(value.operand(1)) + zeros(value.operand(0))),
            Some(Opcode::LLVMShl) => Some(
                zeros(value.operand(0)) + value.operand(1).as_u64().unwrap_or(0).min(64) as u32,
            ),
            _ => None,
        };
        open.pop();
        result.unwrap_or(0).min(64)
    }
    count(value, &mut Vec::new(), &mut 200)
}
