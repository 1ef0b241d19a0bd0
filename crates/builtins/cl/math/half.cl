// The math and geometric functions for `half`, computed through `float`.
//
// `float` has more than twice the bits, so what it rounds correctly stays so when rounded again.
#include "declarations.h"

// The header declares these for generic pointers only.
OVERLOAD float fract(float x, __private float *whole);
OVERLOAD float frexp(float x, __private int *exponent);
OVERLOAD float lgamma_r(float x, __private int *sign);
OVERLOAD float modf(float x, __private float *whole);
OVERLOAD float remquo(float x, float y, __private int *quotient);
OVERLOAD float sincos(float x, __private float *cosine);

#define UNARY(f) OVERLOAD half f(half x) { return (half)f((float)x); } VECTORS_V(half, f, half)
#define BINARY(f)                                                           \
    OVERLOAD half f(half x, half y) { return (half)f((float)x, (float)y); } \
    VECTORS_VV(half, f, half, half)
#define TERNARY(f)                                                                            \
    OVERLOAD half f(half x, half y, half z) { return (half)f((float)x, (float)y, (float)z); } \
    VECTORS_VVV(half, f, half, half, half)
#define WITH_INT(f) \
    OVERLOAD half f(half x, int n) { return (half)f((float)x, n); } VECTORS_VV(half, f, half, int)
#define GIVING_INT(f)                                                          \
    OVERLOAD half f(half x, __private int *n) { return (half)f((float)x, n); } \
    VECTORS_VP(half, f, half, int)
#define GIVING_HALF(f)                                \
    OVERLOAD half f(half x, __private half *second) { \
        float wide, result = f((float)x, &wide);      \
        *second = (half)wide;                         \
        return (half)result;                          \
    }                                                 \
    VECTORS_VP(half, f, half, half)

UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi)
UNARY(atan) UNARY(atanh) UNARY(atanpi) BINARY(atan2) BINARY(atan2pi)
UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(sin) UNARY(sinh) UNARY(sinpi) GIVING_HALF(sincos)
UNARY(tan) UNARY(tanh) UNARY(tanpi)
UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
BINARY(pow) BINARY(powr) WITH_INT(pown) WITH_INT(rootn)
UNARY(cbrt) UNARY(rsqrt) UNARY(sqrt) BINARY(hypot)
UNARY(erf) UNARY(erfc) UNARY(tgamma) UNARY(lgamma) GIVING_INT(lgamma_r)
UNARY(ceil) UNARY(floor) UNARY(rint) UNARY(round) UNARY(trunc) GIVING_HALF(modf)
BINARY(fmod) BINARY(remainder) BINARY(fdim) BINARY(fmax) BINARY(fmin) BINARY(maxmag) BINARY(minmag)
UNARY(logb) GIVING_INT(frexp) WITH_INT(ldexp) VECTORS_VS(half, ldexp, half, int)
UNARY(degrees) UNARY(radians) TERNARY(mix) TERNARY(smoothstep)

OVERLOAD int ilogb(half x) { return ilogb((float)x); }
VECTORS_V(int, ilogb, half)

OVERLOAD half remquo(half x, half y, __private int *quotient) {
    return (half)remquo((float)x, (float)y, quotient);
}
VECTORS_VVP(half, remquo, half, half, int)

OVERLOAD half fract(half x, __private half *whole) {
    float wide, fraction = fract((float)x, &wide);
    *whole = (half)wide;
    return (half)(fraction > 0x1.ffcp-1f ? 0x1.ffcp-1f : fraction);
}
VECTORS_VP(half, fract, half, half)

OVERLOAD half nextafter(half x, half y) {
    int step = (x < y) == (x > 0) ? 1 : -1;
    ushort next = x == 0 ? (AS(ushort, y) & 0x8000) | 1 : AS(ushort, x) + step;
    return (x != x) | (y != y) ? x + y : x == y ? y : AS(half, next);
}
VECTORS_VV(half, nextafter, half, half)

OVERLOAD half nan(ushort code) { return AS(half, (ushort)(0x7e00 | (code & 0x1ff))); }
VECTORS_V(half, nan, ushort)

#define GEOMETRIC(N)                                                                   \
    OVERLOAD half dot(half##N a, half##N b) {                                          \
        return (half)dot(convert_float##N(a), convert_float##N(b));                    \
    }                                                                                  \
    OVERLOAD half length(half##N p) { return (half)length(convert_float##N(p)); }      \
    OVERLOAD half distance(half##N a, half##N b) {                                     \
        return (half)distance(convert_float##N(a), convert_float##N(b));               \
    }                                                                                  \
    OVERLOAD half##N normalize(half##N p) { return convert_half##N(normalize(convert_float##N(p))); }
#define CROSS(N)                                                                       \
    OVERLOAD half##N cross(half##N a, half##N b) {                                     \
        return convert_half##N(cross(convert_float##N(a), convert_float##N(b)));       \
    }

GEOMETRIC() GEOMETRIC(2) GEOMETRIC(3) GEOMETRIC(4)
CROSS(3) CROSS(4)
