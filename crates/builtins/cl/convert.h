// Defines `convert_D_suffix` from S for every width, given its result for a scalar `x`.
#pragma once
#include "limits.h"

#define CONVERSION(D, suffix, S, result)                   \
    OVERLOAD D convert_##D##suffix(S x) { return result; } \
    EACH_VECTOR_WIDTH(WIDE_CONVERSION, D, suffix, S)
#define WIDE_CONVERSION(N, D, suffix, S)                       \
    OVERLOAD D##N convert_##D##N##suffix(S##N a) {             \
        return (D##N){LANES_##N(LANE_V, convert_##D##suffix)}; \
    }
