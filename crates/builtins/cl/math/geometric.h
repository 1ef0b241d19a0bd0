// The geometric functions, and `hypot`.
//
// A length is the root of a sum of squares. Only if that sum leaves the safe range is the vector
// scaled by a power of two and summed again. Zero vectors go that way, so it stays in the SIMD lanes.
#pragma once
#include "real.h"

#define real2 JOIN(real, 2)
#define real3 JOIN(real, 3)
#define real4 JOIN(real, 4)

OVERLOAD real dot(real a, real b) { return a * b; }
OVERLOAD real dot(real2 a, real2 b) { return madd(a.y, b.y, a.x * b.x); }
OVERLOAD real dot(real3 a, real3 b) { return madd(a.z, b.z, dot(a.xy, b.xy)); }
OVERLOAD real dot(real4 a, real4 b) { return madd(a.w, b.w, dot(a.xyz, b.xyz)); }

// Not fused, so that the product of a vector with itself is exactly zero.
OVERLOAD real3 cross(real3 a, real3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
OVERLOAD real4 cross(real4 a, real4 b) { return (real4)(cross(a.xyz, b.xyz), 0); }

HELPER bool is_safe_sum(real squares) {
    const real_bits least = to_bits(LEAST_NORMAL / EPSILON);
    return to_bits(squares) - least < to_bits(REAL_INFINITY) - least;
}

HELPER real rescue_scale(real squares) {
    return squares > 1 ? BY_TYPE(0x1p-70f, 0x1p-600) : BY_TYPE(0x1p100f, 0x1p600);
}

#define LENGTHS(vector)                                                                  \
    OVERLOAD real length(vector p) {                                                     \
        real squares = dot(p, p), result = SQRT(squares);                                \
        if (RARE(!is_safe_sum(squares))) {                                               \
            real scale = rescue_scale(squares);                                          \
            result = SQRT(dot(p * scale, p * scale)) / scale;                            \
        }                                                                                \
        return result;                                                                   \
    }                                                                                    \
    OVERLOAD real distance(vector a, vector b) { return length(a - b); }                 \
    OVERLOAD vector normalize(vector p) {                                                \
        real squares = dot(p, p);                                                        \
        vector result = p * (1 / SQRT(squares));                                         \
        if (RARE(!is_safe_sum(squares))) {                                               \
            real scale = rescue_scale(squares);                                          \
            squares = dot(p * scale, p * scale);                                         \
            bool is_infinite = squares == REAL_INFINITY;                                 \
            vector signs = ABS(p) == REAL_INFINITY ? COPYSIGN((vector)1, p) : 0 * p;     \
            squares = is_infinite ? dot(signs, signs) : squares == 0 ? 1 : squares;      \
            /* Scaling down comes last, or it would round the small elements. */         \
            real inverse = 1 / SQRT(squares);                                            \
            result = p * at_least(scale, 1) * inverse * at_most(scale, 1);               \
            result = is_infinite ? signs * inverse : result;                             \
        }                                                                                \
        return result;                                                                   \
    }

LENGTHS(real2)
LENGTHS(real3)
LENGTHS(real4)

OVERLOAD real length(real p) { return ABS(p); }
OVERLOAD real distance(real a, real b) { return ABS(a - b); }
OVERLOAD real normalize(real p) { return ABS(p) > 0 ? COPYSIGN((real)1, p) : p; }

OVERLOAD real hypot(real x, real y) {
    real squares = madd(y, y, x * x), result = SQRT(squares);
    if (RARE(!is_safe_sum(squares))) {
        real scale = rescue_scale(squares);
        result = SQRT(dot((real2)(x, y) * scale, (real2)(x, y) * scale)) / scale;
        // An infinity wins over a NaN.
        result = (ABS(x) == REAL_INFINITY) | (ABS(y) == REAL_INFINITY) ? REAL_INFINITY : result;
    }
    return result;
}

BINARY(hypot)
