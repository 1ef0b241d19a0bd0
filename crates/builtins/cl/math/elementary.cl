// The functions that are an instruction or two, and the common functions. They work on whole
// vectors, so that code which is not widened across work-items keeps its SIMD.
#include "declarations.h"

#define DEGREES_PER_RADIAN 0x1.ca5dc1a63c1f8p+5
#define RADIANS_PER_DEGREE 0x1.1df46a2529d39p-6

#define INSTRUCTIONS(V)                                                          \
    OVERLOAD V fabs(V x) { return __builtin_elementwise_abs(x); }                \
    OVERLOAD V copysign(V x, V y) { return __builtin_elementwise_copysign(x, y); } \
    OVERLOAD V sign(V x) { return fabs(x) > (V)0 ? copysign((V)1, x) : x == x ? x : (V)0; } \
    OVERLOAD V step(V edge, V x) { return x < edge ? (V)0 : (V)1; }              \
    OVERLOAD V clamp(V x, V low, V high) { return fmin(fmax(x, low), high); }    \
    OVERLOAD V min(V x, V y) {                                                   \
        return __sorrel_has_native_min_max() ? fmin(x, y) : y < x ? y : x;       \
    }                                                                            \
    OVERLOAD V max(V x, V y) {                                                   \
        return __sorrel_has_native_min_max() ? fmax(x, y) : x < y ? y : x;       \
    }                                                                            \
    OVERLOAD V mad(V a, V b, V c) {                                              \
        _Pragma("OPENCL FP_CONTRACT ON") return a * b + c;                       \
    }

// half.cl has these for `half`, through `float`.
#define ARITHMETIC(V, T)                                                         \
    OVERLOAD V ceil(V x) { return __builtin_elementwise_ceil(x); }               \
    OVERLOAD V floor(V x) { return __builtin_elementwise_floor(x); }             \
    OVERLOAD V trunc(V x) { return __builtin_elementwise_trunc(x); }             \
    OVERLOAD V rint(V x) { return __builtin_elementwise_roundeven(x); }          \
    OVERLOAD V sqrt(V x) { return __builtin_elementwise_sqrt(x); }               \
    OVERLOAD V fmin(V x, V y) { return __builtin_elementwise_minnum(x, y); }     \
    OVERLOAD V fmax(V x, V y) { return __builtin_elementwise_maxnum(x, y); }     \
    OVERLOAD V degrees(V radians) { return radians * (T)DEGREES_PER_RADIAN; }    \
    OVERLOAD V radians(V degrees) { return degrees * (T)RADIANS_PER_DEGREE; }    \
    OVERLOAD V mix(V x, V y, V a) { return mad(y - x, a, x); }                   \
    OVERLOAD V smoothstep(V low, V high, V x) {                                  \
        V t = clamp((x - low) / (high - low), (V)0, (V)1);                       \
        return t * t * mad(t, (V)-2, (V)3);                                      \
    }

#define WITH_SCALARS(V, T)                                                       \
    OVERLOAD V fmin(V x, T y) { return fmin(x, (V)y); }                          \
    OVERLOAD V fmax(V x, T y) { return fmax(x, (V)y); }                          \
    OVERLOAD V min(V x, T y) { return min(x, (V)y); }                            \
    OVERLOAD V max(V x, T y) { return max(x, (V)y); }                            \
    OVERLOAD V clamp(V x, T low, T high) { return clamp(x, (V)low, (V)high); }   \
    OVERLOAD V mix(V x, V y, T a) { return mix(x, y, (V)a); }                    \
    OVERLOAD V step(T edge, V x) { return step((V)edge, x); }                    \
    OVERLOAD V smoothstep(T low, T high, V x) { return smoothstep((V)low, (V)high, x); }

#define INSTRUCTIONS_OF(N, T) INSTRUCTIONS(T##N)
#define ARITHMETIC_OF(N, T) ARITHMETIC(T##N, T)
#define WITH_SCALARS_OF(N, T) WITH_SCALARS(T##N, T)
#define FOR_TYPE(T, ...) EACH_WIDTH(INSTRUCTIONS_OF, T) EACH_VECTOR_WIDTH(WITH_SCALARS_OF, T)

EACH_FLOAT(FOR_TYPE)
EACH_WIDTH(ARITHMETIC_OF, float)
EACH_WIDTH(ARITHMETIC_OF, double)
