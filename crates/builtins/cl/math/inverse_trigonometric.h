// Inverse sine, cosine and tangent, in radians and in half turns.
#pragma once
#include "real.h"

HELPER real to_half_turns(real angle) { return madd(angle, INVERSE_PI, angle * INVERSE_PI_LOW); }

// asin a for `a` up to 1/2. Above that it is half of acos a, which is asin sqrt((1 - a) / 2).
HELPER Sum folded_asin(real a) {
    bool is_large = a > 0.5f;
    real square = is_large ? madd(a, -0.5f, 0.5f) : a * a;
    real r = is_large ? SQRT(square) : a;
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

// atan r, or atan(1 / r) if `is_steep`, for `r` in [0, 1].
HELPER real first_quadrant(real r, bool is_steep) {
    real square = r * r;
    real angle = madd(atan_series(square), square * r, r);
    return is_steep ? PI / 2 - angle : angle;
}

HELPER real atan_magnitude(real x) {
    real a = ABS(x);
    return first_quadrant(at_most(a, 1 / a), a > 1);
}

OVERLOAD real atan(real x) { return COPYSIGN(atan_magnitude(x), x); }
OVERLOAD real atanpi(real x) { return COPYSIGN(to_half_turns(atan_magnitude(x)), x); }

HELPER real atan2_magnitude(real y, real x) {
    real rise = ABS(y), run = ABS(x);
    bool is_steep = rise > run;
    real r = (is_steep ? run : rise) / (is_steep ? rise : run);
    // Two zeros or two infinities have no quotient.
    r = rise != run ? r : rise == 0 ? 0 : 1;
    real angle = first_quadrant(r, is_steep);
    return (signed_bits)to_bits(x) < 0 ? PI - angle + PI_LOW : angle;
}

OVERLOAD real atan2(real y, real x) { return COPYSIGN(atan2_magnitude(y, x), y); }
OVERLOAD real atan2pi(real y, real x) { return COPYSIGN(to_half_turns(atan2_magnitude(y, x)), y); }

UNARY(asin)
UNARY(asinpi)
UNARY(acos)
UNARY(acospi)
UNARY(atan)
UNARY(atanpi)
BINARY(atan2)
BINARY(atan2pi)
