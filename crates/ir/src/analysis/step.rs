//! How far an address moves from one pass of a loop to the next.
//!
//! In a loop over `k`, `&a[k * n + i]` moves by `4 * n` bytes. A step is taken modulo 2^32 and sees
//! through casts, so it may steer a choice or a prefetch, and never an access.

use super::{Address, Arithmetic};
use crate::{Binary, Builder, Cast, Function, Inst, Op, Type, Value};
use smallvec::SmallVec;

/// A constant plus a sum of products, each of a number and of values that the loop does not change.
#[derive(Clone, Default)]
pub struct Step {
    constant: i64,
    products: Vec<(i64, SmallVec<[Value; 2]>)>,
}

impl Step {
    pub fn bytes(constant: i64) -> Self {
        Self { constant, products: Vec::new() }
    }

    /// The step of `pointer`, given those of its root and of each value in its index.
    pub fn of_address(
        function: &Function,
        pointer: Value,
        step_of: impl Fn(Value) -> Option<Self>,
    ) -> Option<Self> {
        let address = Address::new(function, pointer, Arithmetic::Modular);
        let add =
            |sum: Self, term: &super::Term| Some(sum.plus(step_of(term.value)?.scaled(term.scale)));
        address.terms.iter().try_fold(step_of(address.root)?, add)
    }

    pub fn constant(&self) -> Option<i64> {
        self.products.is_empty().then_some(self.constant)
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.constant = self.constant.wrapping_add(other.constant);
        self.products.extend(other.products);
        self
    }

    pub fn scaled(mut self, scale: i64) -> Self {
        self.constant = self.constant.wrapping_mul(scale);
        self.products.iter_mut().for_each(|(number, _)| *number = number.wrapping_mul(scale));
        self
    }

    pub fn times(mut self, function: &Function, factor: Value) -> Self {
        if let Some(scale) = function.constant(factor) {
            return self.scaled(scale);
        }
        if self.constant != 0 {
            self.products.push((std::mem::take(&mut self.constant), SmallVec::new()));
        }
        self.products.iter_mut().for_each(|(_, factors)| factors.push(factor));
        self
    }

    /// Computes the step as a 64-bit number.
    pub fn emit(&self, b: &mut Builder) -> Value {
        let mut sum = b.i64(self.constant);
        for (number, factors) in &self.products {
            let mut product = b.i64(*number);
            for &factor in factors {
                let factor = b.resize(Cast::SExt, factor, Type::I64);
                product = b.mul(product, factor);
            }
            sum = b.add(sum, product);
        }
        sum
    }
}

/// If `next` is `param` plus some value: that value, and the step for each unit of it.
pub fn increment(function: &Function, param: Value, next: Value) -> Option<(Value, Step)> {
    let Inst { op, args, .. } = &function[next];
    let unit = match *op {
        Op::Binary(Binary::Add, _) => 1,
        Op::PtrAdd { scale } => scale.into(),
        _ => return None,
    };
    Some((args[1 - args.iter().position(|&arg| arg == param)?], Step::bytes(unit)))
}
