// The sub-group functions: core, and those of the `cl_khr_subgroup_*` extensions.
//
// The primitives act on the active work-items, so a function and its non-uniform form are alike.
#include "fold.h"

#define LANE __sorrel_sub_group_local_id()
#define SIZE __sorrel_max_sub_group_size()

HELPER ulong lowest_bits(uint count) { return count >= 64 ? ULONG_MAX : (1ul << count) - 1; }
HELPER uint4 to_ballot(ulong bits) { return (uint4)(bits, bits >> 32, 0, 0); }
HELPER ulong from_ballot(uint4 ballot) { return (ulong)ballot.y << 32 | ballot.x; }
HELPER ulong own_bits(uint4 bits) { return from_ballot(bits) & lowest_bits(SIZE); }
COLLECTIVE_HELPER uint first_active(void) { return __builtin_ctzl(__sorrel_ballot(true)); }

CONVERGENT int sub_group_any(int x) { return __sorrel_ballot(x != 0) != 0; }
CONVERGENT int sub_group_all(int x) { return __sorrel_ballot(x == 0) == 0; }
CONVERGENT int sub_group_non_uniform_any(int x) { return sub_group_any(x); }
CONVERGENT int sub_group_non_uniform_all(int x) { return sub_group_all(x); }
CONVERGENT int sub_group_elect(void) { return LANE == first_active(); }

CONVERGENT uint4 sub_group_ballot(int x) { return to_ballot(__sorrel_ballot(x != 0)); }
OVERLOAD int sub_group_inverse_ballot(uint4 ballot) { return from_ballot(ballot) >> LANE & 1; }
OVERLOAD int sub_group_ballot_bit_extract(uint4 ballot, uint index) {
    return from_ballot(ballot) >> index & 1;
}
OVERLOAD uint sub_group_ballot_bit_count(uint4 ballot) { return popcount(own_bits(ballot)); }
OVERLOAD uint sub_group_ballot_inclusive_scan(uint4 ballot) {
    return popcount(from_ballot(ballot) & lowest_bits(LANE + 1));
}
OVERLOAD uint sub_group_ballot_exclusive_scan(uint4 ballot) {
    return popcount(from_ballot(ballot) & lowest_bits(LANE));
}
OVERLOAD uint sub_group_ballot_find_lsb(uint4 ballot) { return ctz(own_bits(ballot)); }
OVERLOAD uint sub_group_ballot_find_msb(uint4 ballot) { return 63 - clz(own_bits(ballot)); }

HELPER uint4 lanes_from(uint first) {
    return to_ballot(lowest_bits(get_sub_group_size()) & ~lowest_bits(first));
}
OVERLOAD uint4 get_sub_group_eq_mask(void) { return to_ballot(1ul << LANE); }
OVERLOAD uint4 get_sub_group_ge_mask(void) { return lanes_from(LANE); }
OVERLOAD uint4 get_sub_group_gt_mask(void) { return lanes_from(LANE + 1); }
OVERLOAD uint4 get_sub_group_le_mask(void) { return to_ballot(lowest_bits(LANE + 1)); }
OVERLOAD uint4 get_sub_group_lt_mask(void) { return to_ballot(lowest_bits(LANE)); }

#define WIDE_BROADCAST(N, T)                                             \
    CONVERGENT T##N sub_group_broadcast(T##N a, uint b) {                \
        return (T##N){LANES_##N(LANE_VS, sub_group_broadcast)};          \
    }                                                                    \
    CONVERGENT T##N sub_group_non_uniform_broadcast(T##N x, uint lane) { \
        return sub_group_broadcast(x, lane);                             \
    }

#define MOVES(T, _)                                                                             \
    CONVERGENT T sub_group_broadcast(T x, uint lane) { return from_lane(x, lane); }             \
    CONVERGENT T sub_group_non_uniform_broadcast(T x, uint lane) { return from_lane(x, lane); } \
    CONVERGENT T sub_group_broadcast_first(T x) { return from_lane(x, first_active()); }        \
    CONVERGENT T sub_group_shuffle(T x, uint lane) { return from_lane(x, lane); }               \
    CONVERGENT T sub_group_shuffle_xor(T x, uint mask) { return from_lane(x, LANE ^ mask); }    \
    CONVERGENT T sub_group_shuffle_up(T x, uint delta) { return from_lane(x, LANE - delta); }   \
    CONVERGENT T sub_group_shuffle_down(T x, uint delta) { return from_lane(x, LANE + delta); } \
    CONVERGENT T sub_group_rotate(T x, int delta) { return from_lane(x, LANE + delta); }        \
    CONVERGENT T sub_group_clustered_rotate(T x, int delta, uint cluster) {                     \
        return from_lane(x, (LANE & -cluster) | ((LANE + delta) & (cluster - 1)));              \
    }                                                                                           \
    CONVERGENT int sub_group_non_uniform_all_equal(T x) {                                       \
        return __sorrel_ballot(x != from_lane(x, first_active())) == 0;                         \
    }                                                                                           \
    EACH_VECTOR_WIDTH(WIDE_BROADCAST, T)
EACH_TYPE(MOVES)

// With every lane active, pairs exchange partial results. An inactive lane would pass none on,
// so otherwise each lane visits the active ones of its cluster in turn.
#define CLUSTERED(T, _)                                                   \
    COLLECTIVE_HELPER T clustered(T x, uint operation, uint cluster) {    \
        ulong active = __sorrel_ballot(true);                             \
        if (active == lowest_bits(SIZE)) {                                \
            for (uint distance = 1; distance < cluster; distance *= 2) {  \
                x = combine(x, from_lane(x, LANE ^ distance), operation); \
            }                                                             \
            return x;                                                     \
        }                                                                 \
        T result = x;                                                     \
        bool started = false;                                             \
        _Pragma("nounroll") for (uint i = 0; i < cluster; i++) {          \
            uint lane = (LANE & -cluster) + i;                            \
            T value = from_lane(x, lane);                                 \
            T next = started ? combine(result, value, operation) : value; \
            bool counts = active >> lane & 1;                             \
            result = counts ? next : result;                              \
            started |= counts;                                            \
        }                                                                 \
        return result;                                                    \
    }
EACH_TYPE(CLUSTERED)

#define FORM(name, T, operation, form) CONVERGENT T name(T x) { return fold(x, operation, form); }
#define FOLDS(name, operation, prefix, T)                              \
    FORM(prefix##_reduce_##name, T, operation, FORM_REDUCE)            \
    FORM(prefix##_scan_inclusive_##name, T, operation, FORM_INCLUSIVE) \
    FORM(prefix##_scan_exclusive_##name, T, operation, FORM_EXCLUSIVE)
#define NON_UNIFORM_FOLDS(name, operation, T)                           \
    FOLDS(name, operation, sub_group_non_uniform, T)                    \
    CONVERGENT T sub_group_clustered_reduce_##name(T x, uint cluster) { \
        return clustered(x, operation, cluster);                        \
    }
#define ARITHMETIC(T, _)               \
    FOLDS(add, FOLD_ADD, sub_group, T) \
    FOLDS(min, FOLD_MIN, sub_group, T) \
    FOLDS(max, FOLD_MAX, sub_group, T) \
    EACH_ARITHMETIC(NON_UNIFORM_FOLDS, T)
#define BITWISE(T, _) EACH_BITWISE(NON_UNIFORM_FOLDS, T)
EACH_TYPE(ARITHMETIC)
EACH_INTEGER(BITWISE)

#define CLUSTERED_LOGICAL(name, operation, _)                                       \
    CONVERGENT int sub_group_clustered_reduce_logical_##name(int x, uint cluster) { \
        return sub_group_clustered_reduce_##name((int)(x != 0), cluster);           \
    }
EACH_BITWISE(LOGICAL, sub_group_non_uniform_reduce)
EACH_BITWISE(LOGICAL, sub_group_non_uniform_scan_inclusive)
EACH_BITWISE(LOGICAL, sub_group_non_uniform_scan_exclusive)
EACH_BITWISE(CLUSTERED_LOGICAL)
