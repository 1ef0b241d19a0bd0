//! Writes an address as a root pointer plus a sum of scaled terms.
//!
//! `&a[y * n + x + 1]` becomes `a + 4 * (y * n) + 4 * x + 4`. Accesses with the same terms are
//! neighbours, and the terms that all lanes share can stay in scalar registers.

use super::small_id;
use crate::tuning::widening::ADDRESS_DEPTH;
use crate::{Binary, Cast, Function, Inst, Op, Type, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub value: Value,
    /// How the value grows to 64 bits: `SExt` or `ZExt`.
    pub extend: Cast,
    pub scale: i64,
}

#[derive(Clone, Debug)]
pub struct Address {
    pub root: Value,
    /// In the order of their values.
    pub terms: SmallVec<[Term; 4]>,
    pub constant: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    /// The sum is the offset. `small` says that ids fit in 31 bits.
    Exact { small: bool },
    /// The sum is the offset modulo 2^32, which sees through casts and wrapping arithmetic.
    Modular,
}

impl Address {
    /// The symbol or the argument that the address lies in. A pointer that was loaded, or that a loop
    /// or a branch has chosen, may lead to any. So may an argument, unless they are `disjoint`.
    pub fn object<'a>(&self, function: &'a Function, disjoint: bool) -> Option<&'a Op> {
        let root = &function[self.root].op;
        (matches!(root, Op::Symbol(_)) || disjoint && matches!(root, Op::Argument(_)))
            .then_some(root)
    }

    pub fn new(function: &Function, pointer: Value, arithmetic: Arithmetic) -> Self {
        let mut address = Self { root: pointer, terms: SmallVec::new(), constant: 0 };
        while let Inst { op: Op::PtrAdd { scale }, ref args, .. } = function[address.root] {
            let term = Term { value: args[1], extend: Cast::SExt, scale: scale.into() };
            address.add(function, term, arithmetic, ADDRESS_DEPTH);
            address.root = args[0];
        }
        if arithmetic == Arithmetic::Modular {
            address.constant = (address.constant as i32).into();
            address.terms.iter_mut().for_each(|term| term.scale = (term.scale as i32).into());
        }
        address.terms.retain(|term| term.scale != 0);
        address.terms.sort_by_key(|term| term.value);
        address
    }

    fn add(&mut self, function: &Function, term: Term, arithmetic: Arithmetic, depth: u32) {
        let Term { value, extend, scale } = term;
        let Inst { ref op, ty, ref args, .. } = function[value];
        let extended = |value: Value| {
            let constant = function.constant(value)?;
            Some(if extend == Cast::ZExt { ty.truncate(constant as u64) as i64 } else { constant })
        };
        if let Some(constant) = extended(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(scale));
            return;
        }
        let modular = arithmetic == Arithmetic::Modular && ty.bits() >= 32;
        let whole = modular || ty.bits() == 64;
        let operand = |index: usize, extend: Cast, factor: i64| Term {
            value: args[index],
            extend,
            scale: scale.wrapping_mul(factor),
        };
        let parts: SmallVec<[Term; 2]> = match *op {
            _ if depth == 0 || ty.bits() > 64 => SmallVec::new(),
            Op::Binary(op, flags) => {
                let promised = if extend == Cast::SExt {
                    flags.no_signed_wrap
                } else {
                    flags.no_unsigned_wrap
                };
                match (op, extended(args[1])) {
                    _ if !whole && !promised => SmallVec::new(),
                    (Binary::Add, _) => [operand(0, extend, 1), operand(1, extend, 1)].into(),
                    (Binary::Sub, _) => [operand(0, extend, 1), operand(1, extend, -1)].into(),
                    (Binary::Mul, Some(factor)) => [operand(0, extend, factor)][..].into(),
                    (Binary::Shl, Some(shift @ 0..63)) => {
                        [operand(0, extend, 1 << shift)][..].into()
                    }
                    _ => SmallVec::new(),
                }
            }
            Op::Cast(inner @ (Cast::SExt | Cast::ZExt))
                if whole || inner == extend || inner == Cast::ZExt =>
            {
                [operand(0, inner, 1)][..].into()
            }
            Op::Cast(Cast::Trunc) if function[args[0]].ty == Type::I64 => {
                let small = arithmetic == Arithmetic::Exact { small: true };
                let lossless = modular || small_id(function, value, small).is_some();
                lossless.then(|| operand(0, Cast::SExt, 1)).into_iter().collect()
            }
            _ => SmallVec::new(),
        };
        if parts.is_empty() {
            let extend = if whole { Cast::SExt } else { extend };
            match self.terms.iter_mut().find(|old| (old.value, old.extend) == (value, extend)) {
                Some(old) => old.scale = old.scale.wrapping_add(scale),
                None => self.terms.push(Term { extend, ..term }),
            }
        }
        for part in parts {
            self.add(function, part, arithmetic, depth - 1);
        }
    }

    /// Whether the two differ by a constant alone.
    pub fn neighbours(&self, other: &Self) -> bool {
        self.root == other.root && self.terms == other.terms
    }
}
