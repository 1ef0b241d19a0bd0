// Remainders of division, which are exact.
//
// For a quotient that is small enough, the rounded division gives its whole part or one more, and
// the product with it can be subtracted without rounding. Larger ones go through long division.
#pragma once
#include "representation.h"

#define SMALL_QUOTIENT BY_TYPE(0x1p23f, 0x1p25)

// a mod b, for any `a` and `b` without a sign.
#if IS_FLOAT
COLD real long_remainder(real a, real b) { return (real)fmod((double)a, (double)b); }
#else
COLD real long_remainder(real a, real b) {
    if (!(a <= LARGEST && b > 0)) return REAL_NAN;
    if (a < b) return a;
    int a_exponent, b_exponent;
    ulong rest = (long)(frexp(a, &a_exponent) * 0x1p53);
    ulong divisor = (long)(frexp(b, &b_exponent) * 0x1p53);
    rest %= divisor;
    for (int left = a_exponent - b_exponent; left > 0; left -= 11)
        rest = (rest << (left < 11 ? left : 11)) % divisor;
    return ldexp((real)(long)rest, b_exponent - 53);
}
#endif

typedef struct {
    real rest;
    // Right in its seven lowest bits.
    int quotient;
} Division;

// a - quotient b.
HELPER real subtract_multiple(real a, real quotient, real b) {
    // Only a quotient of zero meets an infinite divisor.
    b = at_most(b, LARGEST);
    if (IS_FLOAT || HAS_FMA) return residual(-quotient, b, a);
    return (a - quotient * upper_half(b)) - quotient * (b - upper_half(b));
}

// For `a` and `b` without a sign.
HELPER Division divide_down(real a, real b) {
    real quotient = TRUNC(a / b);
    if (RARE(!(quotient < SMALL_QUOTIENT))) {
        a = long_remainder(a, 128 * b);
        quotient = a == a ? TRUNC(a / b) : 0;
    }
    real rest = subtract_multiple(a, quotient, b);
    bool is_over = rest < 0;
    return (Division){is_over ? rest + b : rest, (int)quotient - is_over};
}

// Magnitudes with the same quotient as x / y, in its lowest bits. Their rest counts in `unit`.
typedef struct {
    real a, b, unit;
} Operands;

// A device without denormals would lose the rest of a tiny divisor, so that is scaled up. It may flush
// them in only some instructions, so a denormal divisor is made zero here.
HELPER Operands operands(real x, real y) {
    real a = ABS(x), b = ABS(y), factor = power_of_two(DENORMAL_SHIFT);
    if (HAS_DENORMALS || b >= LEAST_NORMAL * factor) return (Operands){a, b, 1};
    b = to_bits(b) < to_bits(LEAST_NORMAL) ? 0 : b * factor;
    return (Operands){long_remainder(a, 128 * b) * factor, b, power_of_two(-DENORMAL_SHIFT)};
}

OVERLOAD real fmod(real x, real y) {
    Operands of = operands(x, y);
    return COPYSIGN(divide_down(of.a, of.b).rest * of.unit, x);
}

OVERLOAD real remquo(real x, real y, __private int *quotient) {
    Operands of = operands(x, y);
    Division down = divide_down(of.a, of.b);
    real short_by = of.b - down.rest;
    bool rounds_up = (down.rest > short_by) | ((down.rest == short_by) & down.quotient);
    int magnitude = (down.quotient + rounds_up) & 0x7f;
    *quotient = sign_of(x) == sign_of(y) ? magnitude : -magnitude;
    return flip_sign((rounds_up ? -short_by : down.rest) * of.unit, sign_of(x));
}

OVERLOAD real remainder(real x, real y) {
    int quotient;
    return remquo(x, y, &quotient);
}

BINARY(fmod)
BINARY(remainder)
VECTORS_VVP(real, remquo, real, real, int)
