// The relational functions.
//
// OpenCL C's own operators give 1 for a true scalar and -1 for a true element, as these must.
#include "overloads.h"

#define TRUTH_(S) int
#define TRUTH_2(S) S##2
#define TRUTH_3(S) S##3
#define TRUTH_4(S) S##4
#define TRUTH_8(S) S##8
#define TRUTH_16(S) S##16

// The classes are told by their bits, which a mode that flushes denormals does not change.
#define PREDICATES(V, R, I, S, infinity, least_normal)                              \
    HELPER I magnitude(V x) { return AS(I, x) & (S)(ULONG_MAX >> (65 - BITS(S))); } \
    OVERLOAD R isequal(V a, V b) { return a == b; }                                 \
    OVERLOAD R isnotequal(V a, V b) { return a != b; }                              \
    OVERLOAD R isgreater(V a, V b) { return a > b; }                                \
    OVERLOAD R isgreaterequal(V a, V b) { return a >= b; }                          \
    OVERLOAD R isless(V a, V b) { return a < b; }                                   \
    OVERLOAD R islessequal(V a, V b) { return a <= b; }                             \
    OVERLOAD R islessgreater(V a, V b) { return (a < b) | (a > b); }                \
    OVERLOAD R isordered(V a, V b) { return (a == a) & (b == b); }                  \
    OVERLOAD R isunordered(V a, V b) { return (a != a) | (b != b); }                \
    OVERLOAD R isnan(V x) { return x != x; }                                        \
    OVERLOAD R isfinite(V x) { return magnitude(x) < (S)infinity; }                 \
    OVERLOAD R isinf(V x) { return magnitude(x) == (S)infinity; }                   \
    OVERLOAD R isnormal(V x) {                                                      \
        return (magnitude(x) >= (S)least_normal) & (magnitude(x) < (S)infinity);    \
    }                                                                               \
    OVERLOAD R signbit(V x) { return AS(I, x) < (S)0; }
#define PREDICATES_OF(N, T, S, ...) PREDICATES(T##N, TRUTH_##N(S), S##N, S, __VA_ARGS__)
EACH_WIDTH(PREDICATES_OF, half, short, 0x7c00, 0x400)
EACH_WIDTH(PREDICATES_OF, float, int, 0x7f800000, 0x800000)
EACH_WIDTH(PREDICATES_OF, double, long, 0x7ff0000000000000, 0x10000000000000)

#define LANE_ANY(i, _) some |= x[i]
#define LANE_ALL(i, _) every &= x[i]
#define WIDE_ANY_ALL(N, T)     \
    OVERLOAD int any(T##N x) { \
        T some = 0;            \
        LANES_##N(LANE_ANY);   \
        return some < 0;       \
    }                          \
    OVERLOAD int all(T##N x) { \
        T every = -1;          \
        LANES_##N(LANE_ALL);   \
        return every < 0;      \
    }
#define ANY_ALL(T, _)                       \
    OVERLOAD int any(T x) { return x < 0; } \
    OVERLOAD int all(T x) { return x < 0; } \
    EACH_VECTOR_WIDTH(WIDE_ANY_ALL, T)
EACH_SIGNED(ANY_ALL)

// `?:` tests a scalar against zero and an element's top bit, as `select` does.
#define SELECTS(V, S, U)                                           \
    OVERLOAD V select(V a, V b, S c) { return c ? b : a; }         \
    OVERLOAD V select(V a, V b, U c) { return AS(S, c) ? b : a; }  \
    OVERLOAD V bitselect(V a, V b, V c) {                          \
        U mask = AS(U, c);                                         \
        return AS(V, (U)((AS(U, a) & ~mask) | (AS(U, b) & mask))); \
    }
#define SELECTS_OF_WIDTH(N, T) SELECTS(T##N, JOIN(SIGNED(T), N), JOIN(UNSIGNED(T), N))
#define SELECTS_OF(T, _) EACH_WIDTH(SELECTS_OF_WIDTH, T)
EACH_TYPE(SELECTS_OF)
