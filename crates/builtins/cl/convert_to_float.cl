// Conversions to the floating-point types.
//
// A directed rounding takes the nearest value, and steps to its neighbour if that lies on the
// wrong side. Floating-point numbers of one sign are ordered as their bits are.
#include "convert.h"

enum Direction { TO_ZERO, UPWARD, DOWNWARD };

// `above` and `below` say where `nearest` lies against the exact value.
#define STEP(F, S)                                                                    \
    HELPER F step_from(F nearest, bool above, bool below, enum Direction direction) { \
        S bits = AS(S, nearest);                                                      \
        bool negative = bits < 0;                                                     \
        S up = negative ? -1 : 1;                                                     \
        S change = direction == UPWARD     ? (below ? up : 0)                         \
                   : direction == DOWNWARD ? (above ? -up : 0)                        \
                                           : ((negative ? below : above) ? -1 : 0);   \
        return AS(F, (S)(bits + change));                                             \
    }
STEP(half, short)
STEP(float, int)
STEP(double, long)

#define FROM_INTEGER(S, F, precision)                                                    \
    HELPER F nearest_##F(S x) { return x; }                                              \
    HELPER F directed_##F(S x, enum Direction direction) {                               \
        F nearest = x;                                                                   \
        if (BITS(S) <= precision) return nearest;                                        \
        bool beyond = nearest >= (F)LARGEST(S);                                          \
        S back = beyond ? 0 : nearest;                                                   \
        return step_from(nearest, beyond | (back > x), !beyond & (back < x), direction); \
    }
EACH_INTEGER(FROM_INTEGER, float, 24)
EACH_INTEGER(FROM_INTEGER, double, 53)

#define EXACT(D, S)                         \
    HELPER D nearest_##D(S x) { return x; } \
    HELPER D directed_##D(S x, enum Direction direction) { return x; }
EXACT(half, half)
EXACT(float, half)
EXACT(float, float)
EXACT(double, half)
EXACT(double, float)
EXACT(double, double)

#define NARROWING(D, S)                                                 \
    HELPER D nearest_##D(S x) { return x; }                             \
    HELPER D directed_##D(S x, enum Direction direction) {              \
        D nearest = x;                                                  \
        return step_from(nearest, nearest > x, nearest < x, direction); \
    }
NARROWING(float, double)
NARROWING(half, float)

// No SIMD unit narrows a double to a half, and rounding to nearest twice can go wrong at a tie.
// Setting the last bit of an inexact float (rounding to odd) keeps it off the ties.
HELPER float odd_float(double x) {
    float truncated = directed_float(x, TO_ZERO);
    return as_float(as_int(truncated) | (truncated != x));
}
HELPER half nearest_half(double x) { return odd_float(x); }
HELPER half directed_half(double x, enum Direction direction) {
    half nearest = odd_float(x);
    return step_from(nearest, nearest > x, nearest < x, direction);
}

// A float holds every integer that is within a half's range.
#define HALF_FROM_INTEGER(S, _)                                \
    HELPER half nearest_half(S x) { return (float)x; }         \
    HELPER half directed_half(S x, enum Direction direction) { \
        return directed_half((float)x, direction);             \
    }
EACH_INTEGER(HALF_FROM_INTEGER)

#define CONVERSIONS(S, D)                            \
    CONVERSION(D, , S, nearest_##D(x))               \
    CONVERSION(D, _rte, S, nearest_##D(x))           \
    CONVERSION(D, _rtz, S, directed_##D(x, TO_ZERO)) \
    CONVERSION(D, _rtp, S, directed_##D(x, UPWARD))  \
    CONVERSION(D, _rtn, S, directed_##D(x, DOWNWARD))
EACH_TYPE(CONVERSIONS, half)
EACH_TYPE(CONVERSIONS, float)
EACH_TYPE(CONVERSIONS, double)
