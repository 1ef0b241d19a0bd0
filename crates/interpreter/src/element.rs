//! One lane of a value, with what is not known about it.

use crate::Cause;
use smallvec::SmallVec;
use sorrel_ir::Type;

/// What undefined bits turn out to be once they are frozen. Zero would hide too many faults.
pub const GARBAGE: u8 = 0xa5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Element {
    /// Zero-extended.
    pub bits: u128,
    /// The bits that come from `undef`, or from memory that was never written.
    pub undefined: u128,
    /// A broken promise, which spoils all that is computed from it.
    pub poison: bool,
}

/// A value: one element for each lane.
pub type Register = SmallVec<[Element; 1]>;

/// All the bits of one lane.
pub fn ones(ty: Type) -> u128 {
    u128::MAX.checked_shr(128 - ty.bits()).unwrap_or(0)
}

pub fn signed(ty: Type, bits: u128) -> i128 {
    let spare = 128 - ty.bits();
    (bits << spare) as i128 >> spare
}

pub fn scalar(element: Element) -> Register {
    Register::from_buf([element])
}

pub fn splat(ty: Type, element: Element) -> Register {
    Register::from_elem(element, ty.lanes.into())
}

impl Element {
    pub const POISON: Self = Self { bits: GARBAGE as u128 & 1, undefined: 0, poison: true };

    pub fn new(ty: Type, bits: impl Into<u128>) -> Self {
        Self { bits: bits.into() & ones(ty), undefined: 0, poison: false }
    }

    pub fn undefined(ty: Type) -> Self {
        Self { undefined: ones(ty), ..Self::new(ty, u128::from_ne_bytes([GARBAGE; 16])) }
    }

    /// The result of an operation in which each bit may depend on every bit of `operands`.
    /// It is poison if there are no `bits`.
    pub fn derived(ty: Type, bits: Option<u128>, operands: &[Self]) -> Self {
        let is_undefined = operands.iter().any(|operand| operand.undefined != 0);
        Self {
            bits: bits.unwrap_or(Self::POISON.bits) & ones(ty),
            undefined: if is_undefined { ones(ty) } else { 0 },
            poison: (bits.is_none() && !is_undefined) || operands.iter().any(|it| it.poison),
        }
    }

    /// The result of an operation that only moves, copies or drops bits.
    pub fn moved(self, ty: Type, by: impl Fn(u128) -> u128) -> Self {
        Self { bits: by(self.bits) & ones(ty), undefined: by(self.undefined) & ones(ty), ..self }
    }

    pub fn is_defined(self) -> bool {
        self.undefined == 0 && !self.poison
    }

    /// The bits, for a use in which they must be defined. `role` names that use.
    pub fn defined(self, role: &'static str) -> Result<u128, Cause> {
        if self.is_defined() { Ok(self.bits) } else { Err(Cause::Undefined(role)) }
    }
}
