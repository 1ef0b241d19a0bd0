// The type `real` and its arithmetic. The headers beside this one are written once on `real`, and
// float.cl and double.cl each include them with their own `REAL_BITS`.
//
// The functions are scalar code that the compiler widens across work-items, so they share a shape:
// a short main path with no branch and no table, and what is left behind a `RARE` branch.
// Nothing contracts unless it is written with `madd`.
#pragma once
#include "declarations.h"

#if REAL_BITS == 32
#define real float
#define BY_TYPE(for_float, for_double) for_float
#else
#define real double
#define BY_TYPE(for_float, for_double) for_double
#endif

typedef BY_TYPE(uint, ulong) real_bits;
typedef BY_TYPE(int, long) signed_bits;

#define IS_FLOAT (REAL_BITS == 32)
#define FRACTION_BITS BY_TYPE(23, 52)
#define BIAS BY_TYPE(127, 1023)
#define SIGN_BIT ((real_bits)1 << (REAL_BITS - 1))
#define LEAST_NORMAL BY_TYPE(FLT_MIN, DBL_MIN)
#define LARGEST BY_TYPE(FLT_MAX, DBL_MAX)
#define EPSILON BY_TYPE(FLT_EPSILON, DBL_EPSILON)
#define REAL_INFINITY ((real)INFINITY)
#define REAL_NAN ((real)NAN)
// Adding this rounds a small number to an integer, which the sum then holds in its lowest bits.
#define ROUNDER BY_TYPE(0x1.8p23f, 0x1.8p52)

// Each `_LOW` is what rounding took from the constant before it.
#define PI BY_TYPE(0x1.921fb6p+1f, 0x1.921fb54442d18p+1)
#define PI_LOW BY_TYPE(-0x1.777a5cp-24f, 0x1.1a62633145c07p-53)
#define PI_LOWER BY_TYPE(-0x1.ee59dap-49f, -0x1.f1976b7ed8fbcp-109)
#define INVERSE_PI BY_TYPE(0x1.45f306p-2f, 0x1.45f306dc9c883p-2)
#define LN2 BY_TYPE(0x1.62e43p-1f, 0x1.62e42fefa39efp-1)
#define LOG2_E BY_TYPE(0x1.715476p+0f, 0x1.71547652b82fep+0)
#define LOG2_E_LOW BY_TYPE(0x1.4ae0cp-26f, 0x1.777d0ffda0d24p-56)
#define LOG2_10 BY_TYPE(0x1.a934fp+1f, 0x1.a934f0979a371p+1)
#define LOG10_E BY_TYPE(0x1.bcb7b2p-2f, 0x1.bcb7b1526e50ep-2)
// Each `_HEAD` is so short that its product with any exponent is exact.
#define LN2_HEAD BY_TYPE(0x1.62e4p-1f, 0x1.62e42fefa4p-1)
#define LN2_TAIL BY_TYPE(0x1.7f7d1cp-20f, -0x1.8432a1b0e2634p-43)
#define LOG10_2_HEAD BY_TYPE(0x1.344p-2f, 0x1.34413509f8p-2)
#define LOG10_2_TAIL BY_TYPE(0x1.3509f8p-18f, -0x1.80433b83b532ap-44)

#define RARE(condition) __builtin_expect(!!(condition), 0)
// Stays out of line, and is called once for each work-item that needs it.
#define COLD static __attribute__((noinline, cold, const))
// The specification relaxes single precision alone.
#define RELAXED (IS_FLOAT && __sorrel_relaxed_math())

#define HAS_FMA (IS_FLOAT ? __sorrel_has_fma_f32() : __sorrel_has_fma_f64())
#define HAS_DENORMALS (IS_FLOAT ? __sorrel_has_denormals_f32() : __sorrel_has_denormals_f64())

// Whether the hardware's special functions serve this type.
#define SPECIAL_FUNCTIONS (IS_FLOAT && __sorrel_has_special_functions())

#define UNARY(f) VECTORS_V(real, f, real)
#define BINARY(f) VECTORS_VV(real, f, real, real)

#define ABS __builtin_elementwise_abs
#define COPYSIGN __builtin_elementwise_copysign
#define FLOOR __builtin_elementwise_floor
#define ROUND_EVEN __builtin_elementwise_roundeven
#define SQRT __builtin_elementwise_sqrt
#define TRUNC __builtin_elementwise_trunc

// A number kept as a sum, for more precision than `real` has.
typedef struct {
    real high, low;
} Sum;

HELPER real_bits to_bits(real x) { return AS(real_bits, x); }
HELPER real from_bits(real_bits bits) { return AS(real, bits); }
HELPER real_bits sign_of(real x) { return to_bits(x) & SIGN_BIT; }
HELPER real flip_sign(real x, real_bits sign) { return from_bits(to_bits(x) ^ sign); }
HELPER real power_of_two(int n) { return from_bits((real_bits)(n + BIAS) << FRACTION_BITS); }

// These pass a NaN in `x` on, and each is one x86 instruction.
HELPER real at_least(real x, real low) { return x < low ? low : x; }
HELPER real at_most(real x, real high) { return x > high ? high : x; }
HELPER real within(real x, real low, real high) { return at_most(at_least(x, low), high); }

HELPER bool is_positive_normal(real x) {
    return to_bits(x) - to_bits(LEAST_NORMAL) < to_bits(REAL_INFINITY) - to_bits(LEAST_NORMAL);
}

// a b + c, fused where the hardware can. Both ways must be accurate enough.
HELPER real madd(real a, real b, real c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

// a / b within 1 ulp, for `b` from 1 to 2^100. A GPU's own division calls a function for the rest.
HELPER real tame_quotient(real a, real b) {
    if (!SPECIAL_FUNCTIONS) return a / b;
    real inverse = __sorrel_estimate_recip(b), rough = a * inverse;
    return madd(madd(-rough, b, a), inverse, rough);
}

// The square root within 1 ulp, for `x` that is not positive or is from 2^-100 to 1.
HELPER real tame_root(real x) {
    if (!SPECIAL_FUNCTIONS) return SQRT(x);
    real inverse = __sorrel_estimate_rsqrt(x), rough = x * inverse;
    return x == 0 ? 0 : madd(madd(-rough, rough, x), 0.5f * inverse, rough);
}

HELPER real upper_half(real x) {
    return from_bits(to_bits(x) & ~(real_bits)0 << (FRACTION_BITS / 2 + 1));
}

// a b + c without the product's rounding, for a `c` that cancels most of the product.
HELPER real residual(real a, real b, real c) {
    if (HAS_FMA) return __builtin_elementwise_fma(a, b, c);
    if (IS_FLOAT) return (real)((double)a * b + c);
    real a_high = upper_half(a), a_low = a - a_high;
    real b_high = upper_half(b), b_low = b - b_high;
    real product = a * b;
    real error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    return (product + c) + error;
}

// Exact, if `large` is zero or has at least the exponent of `small`.
HELPER Sum ordered_sum(real large, real small) {
    real high = large + small;
    return (Sum){high, (large - high) + small};
}

#if REAL_BITS == 32
#include "float_polynomials.h"
#else
#include "double_polynomials.h"
#endif
