//! The types of values: scalars, and vectors of them once a function is widened.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Void,
    /// An integer of any number of bits.
    Int(u16),
    Float(u16),
    Ptr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    /// 1 for a scalar.
    pub lanes: u16,
}

impl Type {
    pub const VOID: Self = Self { scalar: Scalar::Void, lanes: 1 };
    pub const PTR: Self = Self { scalar: Scalar::Ptr, lanes: 1 };
    pub const BOOL: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const F32: Self = Self::float(32);
    pub const F64: Self = Self::float(64);

    pub const fn int(bits: u32) -> Self {
        Self { scalar: Scalar::Int(bits as u16), lanes: 1 }
    }

    pub const fn float(bits: u32) -> Self {
        Self { scalar: Scalar::Float(bits as u16), lanes: 1 }
    }

    pub const fn times(self, lanes: u32) -> Self {
        Self { scalar: self.scalar, lanes: lanes as u16 }
    }

    /// This scalar type with as many lanes as `other`.
    pub const fn like(self, other: Self) -> Self {
        Self { scalar: self.scalar, lanes: other.lanes }
    }

    pub const fn element(self) -> Self {
        self.times(1)
    }

    /// The integer type of the same size and lanes.
    pub const fn as_int(self) -> Self {
        Self::int(self.bits()).like(self)
    }

    /// The bits of one lane.
    pub const fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::Int(bits) | Scalar::Float(bits) => bits as u32,
            Scalar::Ptr => 64,
        }
    }

    /// The bytes of one lane in memory.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float(_))
    }

    pub const fn is_ptr(self) -> bool {
        matches!(self.scalar, Scalar::Ptr)
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// Clears the bits of `value` that one lane does not have.
    pub const fn truncate(self, value: u64) -> u64 {
        if self.bits() >= 64 { value } else { value & ((1 << self.bits()) - 1) }
    }

    /// Reads one lane's bits as a signed number.
    pub const fn signed(self, value: u64) -> i64 {
        let spare = 64u32.saturating_sub(self.bits());
        ((value << spare) as i64) >> spare
    }
}
