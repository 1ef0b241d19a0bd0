// Logarithms and inverse hyperbolic functions.
//
// Each writes its argument as 2^exponent (1 + offset) with a small offset. The logarithm of that
// factor is a polynomial for `float`. For `double` one division makes the polynomial a third as long.
#pragma once
#include "factors.h"

// log(1 + offset) is offset + first second.
typedef struct {
    real first, second;
} LogTail;

// `is_wide` asks for offsets up to 1/2.
HELPER LogTail log_tail(real offset, bool is_wide) {
#if IS_FLOAT
    return (LogTail){offset * offset, is_wide ? log1p_series(offset) : log_series(offset)};
#else
    real s = offset / (offset + 2), square = s * s;
    return (LogTail){s, madd(log_ratio_series(square), square, -offset)};
#endif
}

enum Base { BASE_2, BASE_E, BASE_10 };

HELPER real log_of_factors(Factors x, enum Base base) {
    LogTail tail = log_tail(x.offset, false);
    if (base == BASE_E) return madd(x.exponent, LN2, madd(tail.first, tail.second, x.offset));
    if (base == BASE_2)
        return madd(x.offset, LOG2_E, tail.first * LOG2_E * tail.second) + x.exponent;
    real small = madd(tail.first * LOG10_E, tail.second, x.exponent * LOG10_2_TAIL);
    return madd(x.exponent, LOG10_2_HEAD, madd(x.offset, LOG10_E, small));
}

COLD real log_of_unusual(real x, enum Base base) {
    if (x == 0) return -REAL_INFINITY;
    if (x < 0) return REAL_NAN;
    return x <= LARGEST ? log_of_factors(factorise_denormal(x), base) : x + x;
}

HELPER real logarithm(real x, enum Base base) {
    real result = log_of_factors(factorise(x, ROOT_HALF), base);
    if (RARE(!is_positive_normal(x))) result = log_of_unusual(x, base);
    return result;
}

OVERLOAD real log(real x) { return logarithm(x, BASE_E); }
OVERLOAD real log2(real x) { return logarithm(x, BASE_2); }
OVERLOAD real log10(real x) { return logarithm(x, BASE_10); }

// Squares of numbers under this do not overflow, and above it adding one changes nothing.
#define MODERATE 0x1p60f

// For `x` in (-1, 4 MODERATE). With factors in [3/4, 3/2), the offset can be had from `x` itself,
// free of the rounding in 1 + x.
HELPER real moderate_log1p(real x) {
    Factors sum = factorise(1 + x, 0.75f);
    real scale = from_bits(to_bits((real)1) - sum.shifted_exponent);
    real offset = madd(x, scale, scale - 1);
    LogTail tail = log_tail(offset, true);
    real small = madd(tail.first, tail.second, sum.exponent * LN2_TAIL);
    return madd(sum.exponent, LN2_HEAD, offset) + small;
}

// log x + addend, out of line.
COLD real log_plus(real x, real addend) { return log(x) + addend; }

OVERLOAD real log1p(real x) {
    real result = COPYSIGN(moderate_log1p(x), x);
    if (RARE(!((x > -1) & (x < MODERATE)))) result = log_plus(1 + x, 0);
    return result;
}

OVERLOAD real asinh(real x) {
    real a = ABS(x);
    real result = moderate_log1p(madd(a, a / (1 + SQRT(madd(a, a, 1))), a));
    if (RARE(!(a < MODERATE))) result = log_plus(a, LN2);
    return COPYSIGN(result, x);
}

OVERLOAD real acosh(real x) {
    real excess = x - 1;
    real result = moderate_log1p(excess + SQRT(madd(excess, excess, excess + excess)));
    if (RARE(!((x >= 1) & (x < MODERATE)))) result = log_plus(x >= 1 ? x : REAL_NAN, LN2);
    return result;
}

OVERLOAD real atanh(real x) {
    real a = ABS(x);
    real result = moderate_log1p((a + a) / (1 - a)) / 2;
    result = a < 1 ? result : a == 1 ? REAL_INFINITY : REAL_NAN;
    return COPYSIGN(result, x);
}

UNARY(log)
UNARY(log2)
UNARY(log10)
UNARY(log1p)
UNARY(asinh)
UNARY(acosh)
UNARY(atanh)
