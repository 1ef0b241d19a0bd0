// `shuffle` and `shuffle2`. A constant mask, the usual case, folds to plain moves.
#include "overloads.h"

#define LANE_SHUFFLE(i, M) x[mask[i] & (M - 1)]

// From M elements to N.
#define SHUFFLE(T, M, N)                                                   \
    OVERLOAD T##N shuffle(T##M x, JOIN(UNSIGNED(T), N) mask) {             \
        return (T##N){LANES_##N(LANE_SHUFFLE, M)};                         \
    }                                                                      \
    OVERLOAD T##N shuffle2(T##M x, T##M y, JOIN(UNSIGNED(T), N) mask) {    \
        T##N first = shuffle(x, mask), second = shuffle(y, mask);          \
        return (mask & (UNSIGNED(T))M) != (UNSIGNED(T))0 ? second : first; \
    }
#define SHUFFLES_FROM(T, M) SHUFFLE(T, M, 2) SHUFFLE(T, M, 4) SHUFFLE(T, M, 8) SHUFFLE(T, M, 16)
#define SHUFFLES(T, _) \
    SHUFFLES_FROM(T, 2) SHUFFLES_FROM(T, 4) SHUFFLES_FROM(T, 8) SHUFFLES_FROM(T, 16)
EACH_TYPE(SHUFFLES)
