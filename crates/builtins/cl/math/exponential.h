// Exponentials and hyperbolic functions.
//
// Each writes its argument as n ln 2 + r, takes a polynomial of r and scales it by 2^n. Underflow is
// common in real kernels (a Gaussian's tail), so the main path covers it, and overflow too.
#pragma once
#include "real.h"

// Past this power of two, every result is zero or infinite.
#define EXPONENT_REACH BY_TYPE(160.0f, 1100.0)
// A `ROUNDER` that also adds the bias of two exponents.
#define DOUBLE_BIAS_ROUNDER (ROUNDER + 2 * BIAS)

// x 2^n, where `rounded` is n + DOUBLE_BIAS_ROUNDER. Two factors reach past the normal exponents.
HELPER real scale_by_rounded(real x, real rounded) {
    real_bits first = to_bits(rounded) >> 1, second = to_bits(rounded) - first;
    return x * from_bits(first << FRACTION_BITS) * from_bits(second << FRACTION_BITS);
}

HELPER real subtract_ln2s(real x, real n) { return madd(n, -LN2_TAIL, madd(n, -LN2_HEAD, x)); }

// factor e^x, for |x| up to EXPONENT_REACH ln 2.
HELPER real times_exp(real factor, real x) {
    real rounded = madd(x, LOG2_E, DOUBLE_BIAS_ROUNDER);
    real r = subtract_ln2s(x, rounded - DOUBLE_BIAS_ROUNDER);
    return scale_by_rounded(factor * madd(exp_series(r), r, 1), rounded);
}

HELPER real exp2_near_zero(real r) {
    return SPECIAL_FUNCTIONS ? __sorrel_special_exp2(r) : madd(exp2_series(r), r, 1);
}

// The hardware takes any remainder, so n can stop at the ends of the normal exponents.
HELPER real special_exp(real x) {
    if (RELAXED) return __sorrel_special_exp2(x * LOG2_E);
    const real rounder = ROUNDER + BIAS;
    real rounded = __builtin_elementwise_maxnum(madd(x, LOG2_E, rounder), ROUNDER + 1);
    rounded = __builtin_elementwise_minnum(rounded, rounder + BIAS);
    real r = madd(x, LOG2_E_LOW, madd(x, LOG2_E, rounder - rounded));
    return __sorrel_special_exp2(r) * from_bits(to_bits(rounded) << FRACTION_BITS);
}

OVERLOAD real exp(real x) {
    if (SPECIAL_FUNCTIONS) return special_exp(x);
    return times_exp(1, within(x, -EXPONENT_REACH * LN2, EXPONENT_REACH * LN2));
}

OVERLOAD real exp2(real x) {
    if (SPECIAL_FUNCTIONS) {
        real result = __sorrel_special_exp2(x < 1 - BIAS ? x + 32 : x);
        return x < 1 - BIAS ? result * 0x1p-32f : result;
    }
    x = within(x, -EXPONENT_REACH, EXPONENT_REACH);
    real rounded = x + DOUBLE_BIAS_ROUNDER;
    return scale_by_rounded(exp2_near_zero(x - (rounded - DOUBLE_BIAS_ROUNDER)), rounded);
}

OVERLOAD real exp10(real x) {
    x = within(x, -EXPONENT_REACH * LOG10_2_HEAD, EXPONENT_REACH * LOG10_2_HEAD);
    real rounded = madd(x, LOG2_10, DOUBLE_BIAS_ROUNDER);
    real n = rounded - DOUBLE_BIAS_ROUNDER;
    real r = madd(n, -LOG10_2_TAIL, madd(n, -LOG10_2_HEAD, x));
    return scale_by_rounded(madd(exp10_series(r), r, 1), rounded);
}

// 2^shift (e^x - 1), where 2^shift e^x is a normal number.
HELPER real scaled_expm1(real x, int shift) {
    const real rounder = ROUNDER + (BIAS + shift);
    real rounded = madd(x, LOG2_E, rounder);
    real r = subtract_ln2s(x, rounded - rounder);
    real scale = from_bits(to_bits(rounded) << FRACTION_BITS);
    return madd(scale, madd(expm1_series(r), r * r, r), scale - power_of_two(shift));
}

OVERLOAD real expm1(real x) {
    real halved = scaled_expm1(within(x, -40, BY_TYPE(89.0f, 710.0)), -1);
    return ABS(x) < EPSILON / 4 ? x : halved + halved;
}

// The addition theorem for |x| = n ln 2 + r needs no division. It runs on halves, so that it
// overflows only where the result does.
HELPER real hyperbolic(real x, bool is_sine) {
    real a = at_most(ABS(x), BY_TYPE(89.6f, 710.6));
    const real rounder = ROUNDER + (BIAS - 2);
    real rounded = madd(a, LOG2_E, rounder);
    real r = subtract_ln2s(a, rounded - rounder), square = r * r;
    real rising = from_bits(to_bits(rounded) << FRACTION_BITS);
    real falling = from_bits(2 * to_bits((real)0.25f) - to_bits(at_most(rising, 0x1p60f)));
    real own = is_sine ? rising - falling : rising + falling;
    real other = is_sine ? rising + falling : rising - falling;
    real sinh_r = madd(sinh_series(square), square * r, r);
    real halved = own + madd(other, sinh_r, own * square * cosh_series(square));
    return halved + halved;
}

// Half of the least normal numbers is lost on a device that flushes denormals.
OVERLOAD real sinh(real x) {
    real a = ABS(x), result = hyperbolic(x, true);
    return COPYSIGN(result < a ? a : result, x);
}

OVERLOAD real cosh(real x) { return hyperbolic(x, false); }

OVERLOAD real tanh(real x) {
    real a = at_most(ABS(x), 20);
    real grown = scaled_expm1(a + a, 0);
    return COPYSIGN(tame_quotient(grown, grown + 2), x);
}

UNARY(exp)
UNARY(exp2)
UNARY(exp10)
UNARY(expm1)
UNARY(sinh)
UNARY(cosh)
UNARY(tanh)
