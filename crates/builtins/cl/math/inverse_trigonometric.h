// Inverse sine, cosine and tangent, in radians and in half turns.
#pragma once
#include "real.h"

HELPER real to_half_turns(real angle) { return angle * INVERSE_PI; }

// asin a for `a` up to 1/2. Above that it is half of acos a, which is asin sqrt((1 - a) / 2).
HELPER Sum folded_asin(real a) {
    bool is_large = a > 0.5f;
    real square = is_large ? madd(a, -0.5f, 0.5f) : a * a;
    real r = is_large ? tame_root(square) : a;
    return (Sum){r, asin_series(square) * (square * r)};
}

HELPER real asin_magnitude(real x) {
    Sum angle = folded_asin(ABS(x));
    real reflected = madd(angle.high, -2, PI / 2) + madd(angle.low, -2, PI_LOW / 2);
    return ABS(x) > 0.5f ? reflected : angle.high + angle.low;
}

OVERLOAD real asin(real x) { return COPYSIGN(asin_magnitude(x), x); }
OVERLOAD real asinpi(real x) { return COPYSIGN(to_half_turns(asin_magnitude(x)), x); }

OVERLOAD real acos(real x) {
    Sum parts = folded_asin(ABS(x));
    real angle = COPYSIGN(parts.high + parts.low, x);
    return ABS(x) > 0.5f ? madd(angle, 2, x < 0 ? PI : 0) : PI / 2 - angle;
}

OVERLOAD real acospi(real x) { return to_half_turns(acos(x)); }

// For `r` in [0, 1].
HELPER real first_octant(real r, bool in_half_turns) {
    real square = r * r;
    real angle = madd(atan_series(square), square * r, r);
    return in_half_turns ? to_half_turns(angle) : angle;
}

HELPER real slope_angle(real x, bool in_half_turns) {
    real a = ABS(x), straight = in_half_turns ? 1 : PI;
    real angle = first_octant(at_most(a, 1 / a), in_half_turns);
    // The specification would not need the low part, but programs compare with the host's `atan`.
    real steep = straight / 2 - (in_half_turns ? angle : angle - PI_LOW / 2);
    return COPYSIGN(a > 1 ? steep : angle, x);
}

OVERLOAD real atan(real x) { return slope_angle(x, false); }
OVERLOAD real atanpi(real x) { return slope_angle(x, true); }

HELPER real point_angle(real y, real x, bool in_half_turns) {
    real rise = ABS(y), run = ABS(x), straight = in_half_turns ? 1 : PI;
    bool is_steep = rise > run;
    real angle = first_octant((is_steep ? run : rise) / (is_steep ? rise : run), in_half_turns);
    // Two zeros or two infinities have no quotient.
    angle = rise != run ? angle : rise == 0 ? 0 : straight / 4;
    angle = is_steep ? straight / 2 - angle : angle;
    return COPYSIGN((signed_bits)to_bits(x) < 0 ? straight - angle : angle, y);
}

OVERLOAD real atan2(real y, real x) { return point_angle(y, x, false); }
OVERLOAD real atan2pi(real y, real x) { return point_angle(y, x, true); }

UNARY(asin)
UNARY(asinpi)
UNARY(acos)
UNARY(acospi)
UNARY(atan)
UNARY(atanpi)
BINARY(atan2)
BINARY(atan2pi)
