// Powers and roots.
//
// x^y is 2^(y log2 x). The product's absolute error is the result's relative one, and the product
// may be as large as an exponent, so the logarithm is found as a `Sum`.
#pragma once
#include "exponential.h"
#include "logarithm.h"

// With s = offset / (offset + 2), the factor's logarithm is 2 atanh s.
HELPER Sum precise_log2(Factors x) {
    if (RELAXED) return (Sum){log_of_factors(x, BASE_2), 0};
    const real slope = 2 * LOG2_E, slope_low = 2 * LOG2_E_LOW;
    real inverse = 1 / (x.offset + 2);
    real s = x.offset * inverse, square = s * s;
    real s_low = inverse * residual(-s, x.offset, madd(s, -2, x.offset));
    real high = madd(s, slope, x.exponent);
    real low = madd(s, slope_low, residual(s, slope, x.exponent - high));
#if IS_FLOAT
    low = madd(s_low, madd(square, slope, slope), low);
    return ordered_sum(high, madd(square * s, power_series(square), low));
#else
    // Exponents are eight times as large here, so the cubic term needs a second part too.
    const real third = 0x1.ec709dc3a03fdp-1, third_low = 0x1.d27f05548af0cp-55;
    low = madd(s_low, madd(madd(square, slope, slope), square, slope), low);
    real cube = square * s;
    real cube_low = madd(residual(s, s, -square), s, residual(square, s, -cube));
    real higher = madd(cube, third, high);
    low += madd(cube_low, third, residual(cube, third, high - higher));
    return ordered_sum(higher, madd(cube, madd(power_series(square), square, third_low), low));
#endif
}

// 2^(y log + small). `y` is finite, and the product cannot overflow.
HELPER real exp2_of_product(real y, real log, real small) {
    real product = within(y * log, -EXPONENT_REACH, EXPONENT_REACH);
    real rounded = product + DOUBLE_BIAS_ROUNDER;
    real n = rounded - DOUBLE_BIAS_ROUNDER;
    real r = RELAXED ? product - n : within(residual(y, log, -n) + small, -1, 1);
    return scale_by_rounded(exp2_near_zero(r), rounded);
}

// A larger exponent takes every base but 1 to zero or infinity.
#define STEEPEST BY_TYPE(0x1p40f, 0x1p70)

HELPER real power_of_factors(Factors x, Sum y, bool has_low) {
    Sum log = precise_log2(x);
    real small = y.high * log.low;
    return exp2_of_product(y.high, log.high, has_low ? madd(y.low, log.high, small) : small);
}

// For an `a` that is denormal, infinite or NaN, or a `y` that is NaN.
COLD real power_of_unusual(real a, real y, real y_low) {
    if (y == 0 || a == 1) return 1;
    if (a != a || y != y) return a + y;
    if (a == REAL_INFINITY) return y > 0 ? a : 0;
    if (a == 0) return y > 0 ? 0 : REAL_INFINITY;
    return power_of_factors(factorise_denormal(a), (Sum){y, y_low}, true);
}

// Zero and negative bases are less common than positive ones, but too common to leave the SIMD lanes
// for. `usual` is what `power_of_factors` gave for |x|.
HELPER real power_of_magnitude(real x, Sum y, real usual) {
    real of_zero = y.high > 0 ? 0 : y.high < 0 ? REAL_INFINITY : usual;
    if (RARE((!is_positive_normal(ABS(x)) & (x != 0)) | (y.high != y.high)))
        return power_of_unusual(ABS(x), y.high, y.low);
    return x == 0 ? of_zero : usual;
}

HELPER real give_sign(real magnitude, real x, bool is_odd, bool takes_negative) {
    return (x < 0) & !takes_negative ? REAL_NAN : flip_sign(magnitude, is_odd ? sign_of(x) : 0);
}

HELPER real signed_power(real x, Sum y, bool has_low, bool is_odd, bool takes_negative) {
    real result = power_of_factors(factorise(ABS(x), ROOT_HALF), y, has_low);
    if (RARE(!is_positive_normal(x)))
        result = give_sign(power_of_magnitude(x, y, result), x, is_odd, takes_negative);
    return result;
}

HELPER Sum bounded_exponent(real y) { return (Sum){within(y, -STEEPEST, STEEPEST), 0}; }

OVERLOAD real pow(real x, real y) {
    real result = power_of_factors(factorise(ABS(x), ROOT_HALF), bounded_exponent(y), false);
    if (RARE(!is_positive_normal(x) | (y != y))) {
        bool is_whole = TRUNC(y) == y, is_odd = is_whole & (TRUNC(y / 2) * 2 != y);
        result = power_of_magnitude(x, bounded_exponent(y), result);
        result = give_sign(result, x, is_odd, is_whole | (x == -REAL_INFINITY));
    }
    // Programs square with `pow`, and for that constant nothing else of the call remains.
    return y == 2 ? x * x : result;
}

COLD real powr_of_unusual(real x, real y) {
    bool is_extreme = !(x > 0) || x == REAL_INFINITY;
    if (!(x >= 0) || y != y || (is_extreme && y == 0) || (x == 1 && ABS(y) > LARGEST))
        return REAL_NAN;
    return power_of_unusual(ABS(x), bounded_exponent(y).high, 0);
}

OVERLOAD real powr(real x, real y) {
    real result = power_of_factors(factorise(x, ROOT_HALF), bounded_exponent(y), false);
    if (RARE(!(is_positive_normal(x) & (ABS(y) <= LARGEST)))) {
        result = 0;
        if (RARE(!((x == 0) & (y > 0)))) result = powr_of_unusual(x, y);
    }
    return result;
}

OVERLOAD real pown(real x, int n) {
    if ((uint)n < 8) {
        real square = x * x;
        return (n & 1 ? x : 1) * (n & 2 ? square : 1) * (n & 4 ? square * square : 1);
    }
    Sum y = IS_FLOAT ? ordered_sum(n & ~0xff, n & 0xff) : (Sum){n, 0};
    return signed_power(x, y, IS_FLOAT, n & 1, true);
}

OVERLOAD real rootn(real x, int n) {
    real y = 1 / (real)n;
    real result = signed_power(x, (Sum){y, y * residual(-y, n, 1)}, true, n & 1, n & 1);
    return n == 0 ? REAL_NAN : result;
}

// The exponent is 3 q + k with k in {-1, 0, 1}. Newton's method runs on the inverse root of what is
// left, which needs no division.
HELPER real cbrt_of_factors(Factors x) {
    const real third = (real)1 / 3, rounder = ROUNDER + BIAS;
    real rounded = madd(x.exponent, third, rounder);
    real k = madd(rounded - rounder, -3, x.exponent);
    real value = (1 + x.offset) * madd(madd(k, 0.25f, 0.75f), k, 1);
    // The parabola through 2^(-k/3) at those three points.
    real inverse = inverse_cbrt_series(x.offset) * madd(madd(k, 0.02681079f, -0.2331103f), k, 1);
    if (!IS_FLOAT)
        inverse = madd(madd(-value * inverse, inverse * inverse, 1), inverse * third, inverse);
    real square = inverse * inverse, root = value * square;
    root = madd(madd(-root * root, root, value), square * third, root);
    return root * from_bits(to_bits(rounded) << FRACTION_BITS);
}

COLD real cbrt_of_unusual(real a) {
    return a <= LARGEST ? cbrt_of_factors(factorise_denormal(a)) : a + a;
}

OVERLOAD real cbrt(real x) {
    real a = ABS(x), result = cbrt_of_factors(factorise(a, ROOT_HALF));
    if (RARE(!is_positive_normal(a))) {
        result = 0;
        if (RARE(a != 0)) result = cbrt_of_unusual(a);
    }
    return COPYSIGN(result, x);
}

OVERLOAD real rsqrt(real x) {
#if IS_FLOAT
    // One step of third order, since Newton's would leave too much of the estimate's error.
    real estimate = __sorrel_estimate_rsqrt(x);
    real error = madd(-(x * estimate), estimate, 1);
    real result = madd(estimate * error, madd(error, 0.375f, 0.5f), estimate);
    if (RARE(!(ABS(error) < 1))) result = 1 / SQRT(x);
    return result;
#else
    return 1 / SQRT(x);
#endif
}

BINARY(pow)
BINARY(powr)
VECTORS_VV(real, pown, real, int)
VECTORS_VV(real, rootn, real, int)
UNARY(cbrt)
UNARY(rsqrt)
