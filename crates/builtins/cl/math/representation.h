// Functions that take a number apart or put one together. All are exact or correctly rounded.
#pragma once
#include "factors.h"

HELPER bool has_exponent(real x) { return (x != 0) & (ABS(x) <= LARGEST); }

OVERLOAD real frexp(real x, __private int *exponent) {
    bool is_small = ABS(x) < LEAST_NORMAL;
    real_bits bits = to_bits(is_small ? x * power_of_two(DENORMAL_SHIFT) : x);
    const real_bits field = to_bits(REAL_INFINITY);
    int biased = (int)((bits & field) >> FRACTION_BITS);
    *exponent = has_exponent(x) ? biased - (BIAS - 1) - (is_small ? DENORMAL_SHIFT : 0) : 0;
    return has_exponent(x) ? from_bits((bits & ~field) | to_bits((real)0.5f)) : x;
}

OVERLOAD int ilogb(real x) {
    int exponent;
    frexp(x, &exponent);
    return has_exponent(x) ? exponent - 1 : x == 0 ? FP_ILOGB0 : INT_MAX;
}

OVERLOAD real logb(real x) { return has_exponent(x) ? ilogb(x) : x == 0 ? -REAL_INFINITY : x * x; }

COLD real scale_far(real x, int n) {
    // A step down leaves the last step a full significand's length to go. So if an earlier one
    // rounds, the result is zero anyway.
    const int down = BIAS - 2 - FRACTION_BITS;
    n = n > 3 * BIAS ? 3 * BIAS : n < -3 * BIAS ? -3 * BIAS : n;
    for (; n > BIAS; n -= BIAS) x *= power_of_two(BIAS);
    for (; n <= -BIAS; n += down) x *= power_of_two(-down);
    return x * power_of_two(n);
}

OVERLOAD real ldexp(real x, int n) {
    if (RARE((uint)n + (BIAS - 1) >= 2 * BIAS)) return scale_far(x, n);
    return x * power_of_two(n);
}

OVERLOAD real nextafter(real x, real y) {
    real_bits step = (x < y) == (x > 0) ? 1 : -1;
    real next = from_bits(x == 0 ? sign_of(y) | 1 : to_bits(x) + step);
    return (x != x) | (y != y) ? x + y : x == y ? y : next;
}

OVERLOAD real nan(real_bits code) {
    const real_bits quiet = (real_bits)1 << (FRACTION_BITS - 1);
    return from_bits(to_bits(REAL_INFINITY) | quiet | (code & (quiet - 1)));
}

// Adding the number just under one half carries exactly when the fraction is at least a half.
OVERLOAD real round(real x) { return TRUNC(x + COPYSIGN(0.5f - EPSILON / 4, x)); }

OVERLOAD real fract(real x, __private real *whole) {
    *whole = FLOOR(x);
    real fraction = at_most(x - FLOOR(x), 1 - EPSILON / 2);
    return (x == 0) | (ABS(x) == REAL_INFINITY) ? COPYSIGN((real)0, x) : fraction;
}

OVERLOAD real modf(real x, __private real *whole) {
    *whole = TRUNC(x);
    return COPYSIGN(ABS(x) == REAL_INFINITY ? 0 : x - TRUNC(x), x);
}

OVERLOAD real fdim(real x, real y) { return x <= y ? 0 : x - y; }

OVERLOAD real maxmag(real x, real y) {
    return ABS(x) > ABS(y) ? x : ABS(y) > ABS(x) ? y : fmax(x, y);
}

OVERLOAD real minmag(real x, real y) {
    return ABS(x) < ABS(y) ? x : ABS(y) < ABS(x) ? y : fmin(x, y);
}

VECTORS_VP(real, frexp, real, int)
VECTORS_V(int, ilogb, real)
UNARY(logb)
VECTORS_VV(real, ldexp, real, int)
VECTORS_VS(real, ldexp, real, int)
BINARY(nextafter)
VECTORS_V(real, nan, BY_TYPE(uint, ulong))
UNARY(round)
VECTORS_VP(real, fract, real, real)
VECTORS_VP(real, modf, real, real)
BINARY(fdim)
BINARY(maxmag)
BINARY(minmag)
