// Conversions to the integer types.
#include "convert.h"

// Between integers there is nothing to round.
#define UNROUNDED(N, D, sat, mode, S) \
    OVERLOAD D##N convert_##D##N##sat##mode(S##N x) { return convert_##D##N##sat(x); }
#define EVERY_MODE(D, sat, S)                                                     \
    EACH_WIDTH(UNROUNDED, D, sat, _rte, S) EACH_WIDTH(UNROUNDED, D, sat, _rtz, S) \
    EACH_WIDTH(UNROUNDED, D, sat, _rtp, S) EACH_WIDTH(UNROUNDED, D, sat, _rtn, S)

#define FROM_INTEGER(S, D)                                                         \
    HELPER D saturate_##D(S x) {                                                   \
        S low = (long)SMALLEST(D) > (long)SMALLEST(S) ? SMALLEST(D) : SMALLEST(S); \
        S high = (ulong)LARGEST(D) < (ulong)LARGEST(S) ? LARGEST(D) : LARGEST(S);  \
        return __builtin_elementwise_min(__builtin_elementwise_max(x, low), high); \
    }                                                                              \
    CONVERSION(D, , S, x)                                                          \
    CONVERSION(D, _sat, S, saturate_##D(x))                                        \
    EVERY_MODE(D, , S)                                                             \
    EVERY_MODE(D, _sat, S)

// Where F cannot hold D's largest value, it rounds up to the first value that is too large.
#define SATURATE(D, F, precision)                        \
    HELPER D saturate_##D(F x) {                         \
        F low = SMALLEST(D), high = (F)LARGEST(D);       \
        F inside = x > low ? x : low;                    \
        D result;                                        \
        if (BITS(D) <= precision) {                      \
            result = inside < high ? inside : high;      \
        } else {                                         \
            D plain = inside;                            \
            result = inside < high ? plain : LARGEST(D); \
        }                                                \
        return IS_SIGNED(D) && x != x ?  0 : result;     \
    }

// F holds every value of S.
#define ROUNDED(D, mode, S, rounded)   \
    CONVERSION(D, mode, S, (D)rounded) \
    CONVERSION(D, _sat##mode, S, saturate_##D(rounded))
#define FROM_FLOAT(D, S, F)                               \
    ROUNDED(D, , S, (F)x)                                 \
    ROUNDED(D, _rtz, S, (F)x)                             \
    ROUNDED(D, _rte, S, __builtin_elementwise_rint((F)x)) \
    ROUNDED(D, _rtp, S, __builtin_elementwise_ceil((F)x)) \
    ROUNDED(D, _rtn, S, __builtin_elementwise_floor((F)x))

#define CONVERSIONS_TO(D)         \
    EACH_INTEGER(FROM_INTEGER, D) \
    SATURATE(D, float, 24)        \
    SATURATE(D, double, 53)       \
    FROM_FLOAT(D, half, float)    \
    FROM_FLOAT(D, float, float)   \
    FROM_FLOAT(D, double, double)
CONVERSIONS_TO(char)
CONVERSIONS_TO(uchar)
CONVERSIONS_TO(short)
CONVERSIONS_TO(ushort)
CONVERSIONS_TO(int)
CONVERSIONS_TO(uint)
CONVERSIONS_TO(long)
CONVERSIONS_TO(ulong)
