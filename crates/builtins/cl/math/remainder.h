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
    // A device without denormals may flush them in only some of the steps below.
    if (!HAS_DENORMALS && to_bits(b) < to_bits(LEAST_NORMAL)) b = 0;
    real quotient = TRUNC(a / b);
    if (RARE(!(quotient < SMALL_QUOTIENT))) {
        a = long_remainder(a, 128 * b);
        quotient = a == a ? TRUNC(a / b) : 0;
    }
    real rest = subtract_multiple(a, quotient, b);
    bool is_over = rest < 0;
    return (Division){is_over ? rest + b : rest, (int)quotient - is_over};
}

OVERLOAD real fmod(real x, real y) { return COPYSIGN(divide_down(ABS(x), ABS(y)).rest, x); }

OVERLOAD real remquo(real x, real y, __private int *quotient) {
    Division down = divide_down(ABS(x), ABS(y));
    real short_by = ABS(y) - down.rest;
    bool rounds_up = (down.rest > short_by) | ((down.rest == short_by) & down.quotient);
    int magnitude = (down.quotient + rounds_up) & 0x7f;
    *quotient = sign_of(x) == sign_of(y) ? magnitude : -magnitude;
    return flip_sign(rounds_up ? -short_by : down.rest, sign_of(x));
}

OVERLOAD real remainder(real x, real y) {
    int quotient;
    return remquo(x, y, &quotient);
}

BINARY(fmod)
BINARY(remainder)
VECTORS_VVP(real, remquo, real, real, int)
