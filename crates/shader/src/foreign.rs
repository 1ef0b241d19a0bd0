//! The operations that only a shader has. In the IR they are [`Op::Foreign`].

use sorrel_ir::{Builder, Cast, Function, Op, Type, Value};

macro_rules! operations {
    ($($(#[$note:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Foreign { $($(#[$note])* $name,)* }

        const ALL: &[Foreign] = &[$(Foreign::$name,)*];
    };
}

operations! {
    /// A division of `float` within 2.5 ulp, for all operands.
    Divide,
    /// A square root of `float` within 1 ulp, for all operands.
    Sqrt,
    /// A reciprocal square root of `float` within 2 ulp, for all operands.
    Rsqrt,
    // These are as accurate as Vulkan demands, which is for part of the range only.
    NativeDivide,
    NativeSqrt,
    NativeRsqrt,
    NativeExp2,
    NativeLog2,
    NativeSin,
    NativeCos,
    /// A `float` rounded to a `half`, in the low bits of a word.
    ToHalf,
    FromHalf,
    // Arithmetic on halves in the low bits of words.
    AddHalves,
    SubtractHalves,
    MultiplyHalves,
    /// The position of a word's highest set bit, or -1.
    HighestBit,
    LowestBit,
    /// Some bits of a word, from the word, their place and their count.
    ExtractBits,
    /// 64 bits from their low word and their high one.
    Pack,
    HighWord,
    /// Two or four words as a vector.
    Vector,
    /// The address of an element of local or private memory, from its index. The access gives the
    /// array, and with it the size of an element.
    Element,
    /// The linear local id.
    LocalIndex,
    /// The id of the group within its grid, along a constant dimension.
    GroupIndex,
    /// The specialisation constant with this constant id.
    Shape,
}

impl Foreign {
    pub fn number(self) -> u16 {
        self as u16
    }

    pub(crate) fn of(op: &Op) -> Option<Self> {
        match *op {
            Op::Foreign(number) => ALL.get(usize::from(number)).copied(),
            _ => None,
        }
    }

    pub(crate) fn emit(self, b: &mut Builder, ty: Type, args: &[Value]) -> Value {
        b.emit(Op::Foreign(self.number()), ty, args)
    }

    /// Emits an operation whose result has the type of its first operand.
    pub(crate) fn apply(self, b: &mut Builder, args: &[Value]) -> Value {
        self.emit(b, b.ty(args[0]), args)
    }
}

/// A value of any 64-bit type, from two words.
pub(crate) fn pack(b: &mut Builder, low: Value, high: Value, ty: Type) -> Value {
    let bits = Foreign::Pack.emit(b, Type::I64, &[low, high]);
    b.reinterpret(bits, ty)
}

/// The low word and the high one of a value of any 64-bit type.
pub(crate) fn unpack(b: &mut Builder, value: Value) -> [Value; 2] {
    let bits = b.reinterpret(value, Type::I64);
    if let Some(words) = packed(b.function, bits) {
        return words;
    }
    let high = match b.constant(bits) {
        Some(known) => b.i32(known >> 32),
        None => Foreign::HighWord.emit(b, Type::I32, &[bits]),
    };
    [b.cast(Cast::Trunc, bits, Type::I32), high]
}

/// The words that a value was packed from.
pub(crate) fn packed(function: &Function, value: Value) -> Option<[Value; 2]> {
    let inst = &function[value];
    (Foreign::of(&inst.op) == Some(Foreign::Pack)).then(|| [inst.args[0], inst.args[1]])
}
