// The `native_`, `half_` and `fast_` functions, which trade accuracy for speed.
//
// The `native_` ones are good to about 2^-17 for normal arguments, and never leave the SIMD lanes.
#define REAL_BITS 32
#include "factors.h"

OVERLOAD float native_exp2(float x) {
    const float rounder = ROUNDER + BIAS;
    // At these ends the scale's bits spell zero and infinity.
    x = within(x, -BIAS, BIAS + 1);
    float rounded = x + rounder, r = x - (rounded - rounder);
    return madd(native_exp2_series(r), r, 1) * from_bits(to_bits(rounded) << FRACTION_BITS);
}

OVERLOAD float native_exp(float x) { return native_exp2(x * LOG2_E); }
OVERLOAD float native_exp10(float x) { return native_exp2(x * LOG2_10); }

OVERLOAD float native_log2(float x) {
    Factors factors = factorise(x, ROOT_HALF);
    float result = madd(native_log2_series(factors.offset), factors.offset, factors.exponent);
    return x > 0 ? result : -INFINITY;
}

OVERLOAD float native_log(float x) { return native_log2(x) * LN2; }
OVERLOAD float native_log10(float x) { return native_log2(x) * (LN2 * LOG10_E); }
OVERLOAD float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }

HELPER float quick_sinpi(float half_turns) {
    float rounded = half_turns + ROUNDER, r = half_turns - (rounded - ROUNDER);
    return flip_sign(r, to_bits(rounded) << 31) * native_sinpi_series(r * r);
}

OVERLOAD float native_sin(float x) { return quick_sinpi(x * INVERSE_PI); }
OVERLOAD float native_cos(float x) { return quick_sinpi(madd(x, INVERSE_PI, 0.5f)); }
OVERLOAD float native_tan(float x) { return native_sin(x) / native_cos(x); }

// A divider of its own, as a CPU has, takes no more time than refining an estimate would.
OVERLOAD float native_recip(float x) {
    return __sorrel_has_slow_division() ? __sorrel_estimate_recip(x) : 1 / x;
}

OVERLOAD float native_divide(float x, float y) {
    return __sorrel_has_slow_division() ? x * __sorrel_estimate_recip(y) : x / y;
}

OVERLOAD float native_sqrt(float x) { return SQRT(x); }
OVERLOAD float native_rsqrt(float x) { return __sorrel_estimate_rsqrt(x); }

// The `half_` ones keep the edge cases of the full functions, and may flush denormals.
#define AS_FULL(f) OVERLOAD float half_##f(float x) { return f(x); }
AS_FULL(cos) AS_FULL(sin) AS_FULL(tan) AS_FULL(sqrt)
AS_FULL(exp) AS_FULL(exp2) AS_FULL(exp10) AS_FULL(log) AS_FULL(log2) AS_FULL(log10)
OVERLOAD float half_recip(float x) { return 1 / x; }
OVERLOAD float half_divide(float x, float y) { return x / y; }
OVERLOAD float half_powr(float x, float y) { return powr(x, y); }
OVERLOAD float half_rsqrt(float x) { return __sorrel_estimate_rsqrt(x); }

#define BOTH(FORM, f) FORM(native_##f) FORM(half_##f)
BOTH(UNARY, cos) BOTH(UNARY, sin) BOTH(UNARY, tan) BOTH(UNARY, sqrt) BOTH(UNARY, rsqrt)
BOTH(UNARY, exp) BOTH(UNARY, exp2) BOTH(UNARY, exp10)
BOTH(UNARY, log) BOTH(UNARY, log2) BOTH(UNARY, log10)
BOTH(UNARY, recip) BOTH(BINARY, divide) BOTH(BINARY, powr)

#define FAST(vector)                                                                  \
    OVERLOAD float fast_length(vector p) { return SQRT(dot(p, p)); }                  \
    OVERLOAD float fast_distance(vector a, vector b) { return fast_length(a - b); }   \
    OVERLOAD vector fast_normalize(vector p) {                                        \
        float squares = dot(p, p);                                                    \
        return p * (squares < FLT_MIN ? 1 : __sorrel_estimate_rsqrt(squares));        \
    }
FAST(float) FAST(float2) FAST(float3) FAST(float4)
