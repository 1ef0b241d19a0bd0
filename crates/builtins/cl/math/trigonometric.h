// Sine, cosine and tangent, of radians and of half turns.
//
// `sin` and `cos` subtract a multiple of pi, so that one polynomial serves all angles. Those that
// need both values subtract a multiple of pi/2. Each works on |x|, which keeps the sign of a zero.
#pragma once
#include "real.h"

// Under this, `subtract_pis` is accurate even next to a multiple of pi/2.
#define NEAR BY_TYPE(0x1p17f, (HAS_FMA ? 0x1p44 : 0x1p20))

// a - n pi scale, for a `scale` of 1 or 1/2 and an `n` that is a multiple of 1/2.
HELPER real subtract_pis(real a, real n, real scale) {
    if (HAS_FMA) {
        real r = madd(n, -PI_LOW * scale, madd(n, -PI * scale, a));
        return RELAXED ? r : madd(n, -PI_LOWER * scale, r);
    }
    // Pieces of 32 bits, whose products with `n` are exact.
    double multiple = n * scale, r = a - multiple * 0x1.921fb544p+1;
    if (IS_FLOAT) return (real)(r - multiple * 0x1.0b4611a626331p-33);
    r = r - multiple * 0x1.0b4611a6p-33 - multiple * 0x1.3198a2ep-68;
    return (real)(r - multiple * 0x1.b839a252049c1p-103);
}

// For |r| up to about pi/2. Rounding must not take it past 1: callers pass it to `asin` and `sqrt`.
HELPER real wide_sin(real r) {
    real square = r * r;
    return within(madd(wide_sin_series(square), square * r, r), -1, 1);
}

typedef struct {
    real sin, cos;
} Point;

// For |r| up to about pi/4.
HELPER Point near_axis(real r) {
    real square = r * r;
    return (Point){madd(sin_series(square), square * r, r), madd(cos_series(square), square, 1)};
}

// Only the two lowest bits of `quarters` count.
HELPER Point turn(Point p, real_bits quarters) {
    bool is_odd = quarters & 1;
    real_bits halves = quarters << (REAL_BITS - 2);
    return (Point){
        flip_sign(is_odd ? p.cos : p.sin, halves & SIGN_BIT),
        flip_sign(is_odd ? p.sin : p.cos, (halves + SIGN_BIT / 2) & SIGN_BIT),
    };
}

HELPER Point near_point(real a) {
    real rounded = madd(a, 2 * INVERSE_PI, ROUNDER);
    return turn(near_axis(subtract_pis(a, rounded - ROUNDER, 0.5f)), to_bits(rounded));
}

enum Ratio { RATIO_SIN, RATIO_COS, RATIO_TAN };

#if IS_FLOAT
COLD real far_ratio(real a, enum Ratio ratio) {
    double wide = a;
    return (real)(ratio == RATIO_SIN ? sin(wide) : ratio == RATIO_COS ? cos(wide) : tan(wide));
}
#else
// Payne and Hanek's reduction. `a` is an integer times 2^e, so the first e bits of 1 / (2 pi) add
// only whole turns, and the next 192 give the fraction of a turn to 128 bits.
COLD real far_ratio(real a, enum Ratio ratio) {
    if (!(a <= LARGEST)) return a - a;
    ulong integer = (to_bits(a) & (((ulong)1 << FRACTION_BITS) - 1)) | (ulong)1 << FRACTION_BITS;
    int start = (int)(to_bits(a) >> FRACTION_BITS) - BIAS - FRACTION_BITS + 64;
    __constant ulong *words = TURNS_PER_RADIAN + start / 64;
    ulong window[3];
    for (int i = 0; i < 3; i++)
        window[i] = words[i] << start % 64 | words[i + 1] >> 1 >> (63 - start % 64);
    ulong middle = integer * window[1], low = middle + mul_hi(integer, window[2]);
    ulong high = integer * window[0] + mul_hi(integer, window[1]) + (low < middle);
    ulong quarters = (high + ((ulong)1 << 61)) >> 62;
    high -= quarters << 62;

    // Three pieces that each fit a double, in units of 2^-64 turn.
    real second = (long)((high & 0x7ff) << 42 | low >> 22) * 0x1p-42;
    Sum turns = ordered_sum((long)(high & ~(ulong)0x7ff), second);
    turns.low += (int)(low & 0x3fffff) * 0x1p-64;
    real r = turns.high * PI;
    r += residual(turns.high, PI, -r) + madd(turns.high, PI_LOW, turns.low * PI);
    Point p = turn(near_axis(r * 0x1p-63), quarters);
    return ratio == RATIO_SIN ? p.sin : ratio == RATIO_COS ? p.cos : p.sin / p.cos;
}
#endif

// Infinities and NaN count as far.
HELPER bool is_far(real a) { return !(a < NEAR); }

OVERLOAD real sin(real x) {
    if (SPECIAL_FUNCTIONS && RELAXED) return __sorrel_special_sin(x);
    real a = ABS(x), rounded = madd(a, INVERSE_PI, ROUNDER);
    real result = wide_sin(subtract_pis(a, rounded - ROUNDER, 1));
    result = flip_sign(result, to_bits(rounded) << (REAL_BITS - 1));
    if (!RELAXED && RARE(is_far(a))) result = far_ratio(a, RATIO_SIN);
    return flip_sign(result, sign_of(x));
}

// cos a is (-1)^n sin(a - (n - 1/2) pi).
OVERLOAD real cos(real x) {
    if (SPECIAL_FUNCTIONS && RELAXED) return __sorrel_special_cos(x);
    real a = ABS(x), rounded = madd(a, INVERSE_PI, 0.5f) + ROUNDER;
    real result = wide_sin(subtract_pis(a, rounded - ROUNDER - 0.5f, 1));
    result = flip_sign(result, to_bits(rounded) << (REAL_BITS - 1));
    if (!RELAXED && RARE(is_far(a))) result = far_ratio(a, RATIO_COS);
    return result;
}

OVERLOAD real sincos(real x, __private real *cosine) {
    real a = ABS(x);
    Point p = near_point(a);
    if (RARE(is_far(a))) p = (Point){far_ratio(a, RATIO_SIN), far_ratio(a, RATIO_COS)};
    *cosine = p.cos;
    return flip_sign(p.sin, sign_of(x));
}

OVERLOAD real tan(real x) {
    real a = ABS(x), rounded = madd(a, 2 * INVERSE_PI, ROUNDER);
    Point p = near_axis(subtract_pis(a, rounded - ROUNDER, 0.5f));
    bool is_odd = to_bits(rounded) & 1;
    real result = (is_odd ? -p.cos : p.sin) / (is_odd ? p.sin : p.cos);
    if (RARE(is_far(a))) result = far_ratio(a, RATIO_TAN);
    return flip_sign(result, sign_of(x));
}

// |x| less the nearest even number. Exact.
HELPER real within_one_turn(real x) { return madd(ROUND_EVEN(ABS(x) / 2), -2, ABS(x)); }

OVERLOAD real sinpi(real x) {
    real r = within_one_turn(x), a = ABS(r);
    // Adding zero turns -0 into +0.
    real result = flip_sign(wide_sin(PI * at_most(a, 1 - a)), sign_of(r)) + 0;
    return flip_sign(result, sign_of(x));
}

OVERLOAD real cospi(real x) { return wide_sin(PI * (0.5f - ABS(within_one_turn(x)))); }

OVERLOAD real tanpi(real x) {
    real r = ABS(x) - ROUND_EVEN(ABS(x)), a = ABS(r);
    bool is_steep = a > 0.25f;
    Point p = near_axis(PI * (is_steep ? 0.5f - a : a));
    real result = (is_steep ? p.cos : p.sin) / (is_steep ? p.sin : p.cos);
    bool is_odd = ABS(within_one_turn(x)) == 1;
    return flip_sign(result, (is_odd ? SIGN_BIT : sign_of(r)) ^ sign_of(x));
}

UNARY(sin)
UNARY(cos)
UNARY(tan)
UNARY(sinpi)
UNARY(cospi)
UNARY(tanpi)
VECTORS_VP(real, sincos, real, real)
