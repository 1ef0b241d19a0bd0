//! Division and square roots at OpenCL's accuracy, from Vulkan's estimates.
//!
//! Vulkan's division is a reciprocal and a product. It and the reciprocal square root are good to
//! about 22 bits, for `double` too, and only away from the ends of the range. Newton's steps bring an
//! estimate to one of the two numbers around the true result, and exact residuals then choose.

use super::format::Format;
use crate::foreign::Foreign;
use sorrel_ir::{Binary, Builder, Cast, Compare, Flow, Math, Type, Value};
use sorrel_protocol::target::VulkanTarget;

/// Arithmetic in one type, on one device.
#[derive(Clone, Copy)]
pub struct Real {
    format: Format,
    fused: bool,
    keeps_denormals: bool,
}

impl Real {
    pub fn new(ty: Type, target: &VulkanTarget) -> Self {
        let controls =
            if ty == Type::F32 { target.single } else { target.double.unwrap_or_default() };
        Self {
            format: Format::of(ty),
            fused: controls.fused_fma,
            keeps_denormals: controls.keeps_denormals,
        }
    }

    /// `z - x y`, rounded once or twice.
    fn less_product(self, b: &mut Builder, z: Value, x: Value, y: Value) -> Value {
        let negated = b.math(Math::FNeg, &[x]);
        self.plus_product(b, z, negated, y)
    }

    fn plus_product(self, b: &mut Builder, z: Value, x: Value, y: Value) -> Value {
        if self.fused {
            return b.math(Math::Fma, &[x, y, z]);
        }
        let product = b.binary(Binary::FMul, x, y);
        b.binary(Binary::FAdd, z, product)
    }

    /// `z - x y` with one rounding, where the product is close to `z`.
    fn residual(self, b: &mut Builder, z: Value, x: Value, y: Value) -> Value {
        if self.fused {
            return self.less_product(b, z, x, y);
        }
        // Dekker's product: the halves are short enough for their products to be exact.
        let ([x_high, x_low], [y_high, y_low]) = (self.halves(b, x), self.halves(b, y));
        let product = b.binary(Binary::FMul, x, y);
        let terms = [(x_high, y_high), (x_high, y_low), (x_low, y_high), (x_low, y_low)];
        let excess =
            terms.into_iter().fold(product, |rest, (x, y)| self.less_product(b, rest, x, y));
        let rough = b.binary(Binary::FSub, z, product);
        b.binary(Binary::FAdd, rough, excess)
    }

    fn halves(self, b: &mut Builder, x: Value) -> [Value; 2] {
        let dropped = self.format.fraction / 2 + 1;
        let bits = self.format.to_bits(b, x);
        let raised = b.with(Binary::Add, bits, 1 << (dropped - 1));
        let rounded = b.with(Binary::And, raised, -1 << dropped);
        let high = self.format.with_bits(b, rounded);
        [high, b.binary(Binary::FSub, x, high)]
    }

    /// `1 / y`. Each step doubles the 22 bits that Vulkan promises.
    pub fn reciprocal(self, b: &mut Builder, y: Value, steps: u32) -> Value {
        let one = self.format.power_of_two(b, 0);
        (0..steps).fold(Foreign::NativeDivide.apply(b, &[one, y]), |estimate, _| {
            let error = self.less_product(b, one, y, estimate);
            self.plus_product(b, estimate, estimate, error)
        })
    }

    /// The number `steps` further from zero than `x`.
    fn neighbour(self, b: &mut Builder, x: Value, steps: Value) -> Value {
        let (bits, steps) =
            (self.format.to_bits(b, x), b.resize(Cast::SExt, steps, self.format.int()));
        let moved = b.add(bits, steps);
        self.format.with_bits(b, moved)
    }

    /// 1, 0 or -1 as the true quotient of `x` is further from zero than the one that left `residual`,
    /// equal to it, or nearer.
    fn direction(self, b: &mut Builder, x: Value, residual: Value) -> Value {
        let zero = self.format.constant(b, 0);
        let [is_exact, falls, is_negative] =
            [(Compare::FOEq, residual), (Compare::FOLt, residual), (Compare::FOLt, x)]
                .map(|(op, value)| b.compare(op, value, zero));
        let (is_nearer, [down, none, up]) =
            (b.binary(Binary::Xor, falls, is_negative), [-1, 0, 1].map(|it| b.i32(it)));
        let inexact = b.select(is_nearer, down, up);
        b.select(is_exact, none, inexact)
    }

    /// `x / y`, correctly rounded, for operands whose exponents are within a third of the range.
    fn moderate_quotient(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let reciprocal = self.reciprocal(b, y, (self.format == Format::DOUBLE).into());
        let rough = b.binary(Binary::FMul, x, reciprocal);
        let rest = self.residual(b, x, y, rough);
        let near = self.plus_product(b, rough, rest, reciprocal);
        let near_rest = self.residual(b, x, y, near);
        let direction = self.direction(b, x, near_rest);
        let other = self.neighbour(b, near, direction);
        let other_rest = self.residual(b, x, y, other);
        let [near_error, other_error] = [near_rest, other_rest].map(|it| b.math(Math::FAbs, &[it]));
        let is_better = b.compare(Compare::FOLt, other_error, near_error);
        b.select(is_better, other, near)
    }

    /// `x / y`, correctly rounded.
    pub fn quotient(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let (bias, reach) = (self.format.bias(), self.format.bias() / 3);
        let [x_fits, y_fits] = [x, y].map(|operand| {
            let exponent = self.format.exponent(b, operand);
            let distance = b.with(Binary::Sub, exponent, bias - reach);
            b.compare_with(Compare::ULt, distance, 2 * reach)
        });
        let is_moderate = b.binary(Binary::And, x_fits, y_fits);
        b.either(is_moderate, Some(true), |b, is_moderate| match is_moderate {
            true => vec![self.moderate_quotient(b, x, y)],
            false => vec![self.any_quotient(b, x, y)],
        })[0]
    }

    /// Divides the significands, and then rounds again with the remainder in view.
    fn any_quotient(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let format = self.format;
        let ((x, x_exponent, x_is_regular), (y, y_exponent, y_is_regular)) =
            (self.split(b, x), self.split(b, y));
        let quotient = self.moderate_quotient(b, x, y);
        let rest = self.residual(b, x, y, quotient);
        let direction = self.direction(b, x, rest);
        let (significand, direction) =
            (format.significand(b, quotient), b.resize(Cast::SExt, direction, format.int()));
        let widened = b.with(Binary::Shl, significand, 2);
        let (own, scale) =
            (format.exponent(b, quotient), b.binary(Binary::Sub, x_exponent, y_exponent));
        let (significand, exponent) = (b.add(widened, direction), b.add(own, scale));
        let (magnitude, sign) =
            (format.round(b, significand, 2, exponent), format.sign(b, quotient));
        let bits = b.binary(Binary::Or, magnitude, sign);
        let (regular, special) =
            (format.with_bits(b, bits), Foreign::NativeDivide.apply(b, &[x, y]));
        let is_regular = b.binary(Binary::And, x_is_regular, y_is_regular);
        b.select(is_regular, regular, special)
    }

    /// A number as a factor of 1 to 2 with its sign, an exponent, and whether it has such a form.
    /// Zero, infinity and NaN are their own factors.
    fn split(self, b: &mut Builder, x: Value) -> (Value, Value, Value) {
        let format = self.format;
        let (exponent, boost) = (format.exponent(b, x), format.fraction + 1);
        let is_small = b.compare_with(Compare::Eq, exponent, 0);
        let x = self.scaled_if(b, is_small, x, boost);
        let (exponent, none, boost) = (format.exponent(b, x), b.i32(0), b.i32(boost));
        let above_zero = b.with(Binary::Sub, exponent, 1);
        let is_regular = b.compare_with(Compare::ULt, above_zero, format.special_exponent() - 1);
        let bits = format.to_bits(b, x);
        let cleared = b.with(Binary::And, bits, !format.infinity());
        let factor = b.with(Binary::Or, cleared, format.bias() << format.fraction);
        let (factor, added) = (format.with_bits(b, factor), b.select(is_small, boost, none));
        (b.select(is_regular, factor, x), b.binary(Binary::Sub, exponent, added), is_regular)
    }

    /// `x` times 2^`exponent` if the condition holds, and else `x`.
    fn scaled_if(self, b: &mut Builder, condition: Value, x: Value, exponent: i64) -> Value {
        let [scale, one] = [exponent, 0].map(|it| self.format.power_of_two(b, it));
        let factor = b.select(condition, scale, one);
        b.binary(Binary::FMul, x, factor)
    }

    /// Compares a number's size with 2^`exponent`.
    fn size_is(self, b: &mut Builder, x: Value, op: Compare, exponent: i64) -> Value {
        let (size, limit) = (b.math(Math::FAbs, &[x]), self.format.power_of_two(b, exponent));
        b.compare(op, size, limit)
    }

    /// [`Foreign::Divide`]. It scales both operands where the divisor's reciprocal is not normal.
    pub fn close_quotient(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let bias = self.format.bias();
        let [mut factor, quarter, boost] =
            [0, -2, self.format.fraction + 1].map(|it| self.format.power_of_two(b, it));
        if self.keeps_denormals {
            let is_small = self.size_is(b, y, Compare::FOLt, 1 - bias);
            factor = b.select(is_small, boost, factor);
        }
        let is_large = self.size_is(b, y, Compare::FOGt, bias - 1);
        let factor = b.select(is_large, quarter, factor);
        let scaled = [x, y].map(|operand| b.binary(Binary::FMul, operand, factor));
        Foreign::NativeDivide.apply(b, &scaled)
    }

    /// [`Foreign::Rsqrt`].
    pub fn close_inverse_root(self, b: &mut Builder, x: Value) -> Value {
        if !self.keeps_denormals {
            return Foreign::NativeRsqrt.apply(b, &[x]);
        }
        let (is_small, boost) = (
            self.size_is(b, x, Compare::FOLt, 1 - self.format.bias()),
            self.format.fraction / 2 + 1,
        );
        let scaled = self.scaled_if(b, is_small, x, 2 * boost);
        let estimate = Foreign::NativeRsqrt.apply(b, &[scaled]);
        self.scaled_if(b, is_small, estimate, boost)
    }

    fn nan_if_negative(self, b: &mut Builder, x: Value, otherwise: Value) -> Value {
        let [zero, nan] = [0, self.format.quiet_nan()].map(|bits| self.format.constant(b, bits));
        let is_negative = b.compare(Compare::FOLt, x, zero);
        b.select(is_negative, nan, otherwise)
    }

    /// The square root: correctly rounded, or else within 1 ulp.
    pub fn root(self, b: &mut Builder, x: Value, is_rounded: bool) -> Value {
        let format = self.format;
        // No square or residual below may overflow, or lose bits to underflow.
        let (edge, boost) = (format.bias() / 2, format.bias() / 3);
        let (is_small, is_large) =
            (self.size_is(b, x, Compare::FOLt, -edge), self.size_is(b, x, Compare::FOGt, edge));
        let scale = |b: &mut Builder, value, exponent: i64| {
            let [up, down, one] = [exponent, -exponent, 0].map(|it| format.power_of_two(b, it));
            let unless_small = b.select(is_large, down, one);
            let factor = b.select(is_small, up, unless_small);
            b.binary(Binary::FMul, value, factor)
        };
        let x = scale(b, x, 2 * boost);
        let (inverse, half) = (Foreign::NativeRsqrt.apply(b, &[x]), format.power_of_two(b, -1));
        let [mut root, mut half_inverse] = [x, half].map(|it| b.binary(Binary::FMul, it, inverse));
        if format == Format::DOUBLE {
            let error = self.less_product(b, half, root, half_inverse);
            [root, half_inverse] =
                [root, half_inverse].map(|it| self.plus_product(b, it, it, error));
        }
        let rest = if is_rounded {
            self.residual(b, x, root, root)
        } else {
            self.less_product(b, x, root, root)
        };
        root = self.plus_product(b, root, rest, half_inverse);
        let zero = format.constant(b, 0);
        if is_rounded {
            // Tuckerman's test: `r` is the rounded root if `r before(r) < x <= r after(r)`.
            let near = root;
            for (steps, op) in [(1, Compare::FOGt), (-1, Compare::FOLe)] {
                let steps = b.i32(steps);
                let other = self.neighbour(b, near, steps);
                let rest = self.residual(b, x, near, other);
                let is_beyond = b.compare(op, rest, zero);
                root = b.select(is_beyond, other, root);
            }
        }
        // The estimate is undefined for a negative number, and the steps give NaN for 0 and infinity.
        let infinity = format.constant(b, format.infinity());
        let [is_zero, is_infinite] = [zero, infinity].map(|it| b.compare(Compare::FOEq, x, it));
        let is_own_root = b.binary(Binary::Or, is_zero, is_infinite);
        let root = scale(b, root, -boost);
        let root = b.select(is_own_root, x, root);
        self.nan_if_negative(b, x, root)
    }
}
