// The work-group collectives, with those of `cl_khr_work_group_uniform_arithmetic`.
//
// Each sub-group folds its own values in registers, and one work-item then combines their totals.
#include "fold.h"

// No barrier parts one collective's last read from the next one's first write. That is safe since
// a total is written only after a barrier, and a sub-group's slot is its own outside the barriers.
enum { TOTAL_SLOT, BROADCAST_SLOT, FIRST_SUB_GROUP_SLOT };
#define SLOT(T, index) (*(__local T *)(__sorrel_collective_memory() + (index)))

#define COLLECTIVE(T, _)                                                                    \
    COLLECTIVE_HELPER T collective(T x, uint operation, uint form) {                        \
        uint own = FIRST_SUB_GROUP_SLOT + __sorrel_sub_group_id();                          \
        T partial = fold(x, operation, FORM_REDUCE);                                        \
        if (__sorrel_sub_group_local_id() == 0) SLOT(T, own) = partial;                     \
        __sorrel_barrier();                                                                 \
        if (get_local_linear_id() == 0) {                                                   \
            uint end = FIRST_SUB_GROUP_SLOT + get_num_sub_groups();                         \
            T total = SLOT(T, FIRST_SUB_GROUP_SLOT);                                        \
            _Pragma("nounroll") for (uint i = FIRST_SUB_GROUP_SLOT + 1; i < end; i++) {     \
                T next = SLOT(T, i);                                                        \
                if (form != FORM_REDUCE) SLOT(T, i) = total;                                \
                total = combine(total, next, operation);                                    \
            }                                                                               \
            if (form == FORM_REDUCE) SLOT(T, TOTAL_SLOT) = total;                           \
        }                                                                                   \
        __sorrel_barrier();                                                                 \
        if (form == FORM_REDUCE) return SLOT(T, TOTAL_SLOT);                                \
        T before = SLOT(T, own);                                                            \
        __sorrel_sub_group_barrier();                                                       \
        T scanned = fold(x, operation, form), joined = combine(before, scanned, operation); \
        return own == FIRST_SUB_GROUP_SLOT ? scanned : joined;                              \
    }                                                                                       \
    COLLECTIVE_HELPER T broadcast(T x, bool is_source) {                                    \
        if (is_source) SLOT(T, BROADCAST_SLOT) = x;                                         \
        __sorrel_barrier();                                                                 \
        T result = SLOT(T, BROADCAST_SLOT);                                                 \
        __sorrel_barrier();                                                                 \
        return result;                                                                      \
    }                                                                                       \
    CONVERGENT T work_group_broadcast(T value, size_t x) {                                  \
        return broadcast(value, get_local_linear_id() == x);                                \
    }                                                                                       \
    CONVERGENT T work_group_broadcast(T value, size_t x, size_t y) {                        \
        return work_group_broadcast(value, y * get_local_size(0) + x);                      \
    }                                                                                       \
    CONVERGENT T work_group_broadcast(T value, size_t x, size_t y, size_t z) {              \
        return work_group_broadcast(value, x, z * get_local_size(1) + y);                   \
    }
EACH_TYPE(COLLECTIVE)

#define FORM(name, T, operation, form) \
    CONVERGENT T name(T x) { return collective(x, operation, form); }
#define FOLDS(name, operation, T)                                        \
    FORM(work_group_reduce_##name, T, operation, FORM_REDUCE)            \
    FORM(work_group_scan_inclusive_##name, T, operation, FORM_INCLUSIVE) \
    FORM(work_group_scan_exclusive_##name, T, operation, FORM_EXCLUSIVE)
#define ARITHMETIC(T, _) EACH_ARITHMETIC(FOLDS, T)
#define BITWISE(T, _) EACH_BITWISE(FOLDS, T)
EACH_TYPE(ARITHMETIC)
EACH_INTEGER(BITWISE)
EACH_BITWISE(LOGICAL, work_group_reduce)
EACH_BITWISE(LOGICAL, work_group_scan_inclusive)
EACH_BITWISE(LOGICAL, work_group_scan_exclusive)

CONVERGENT int work_group_all(int x) { return work_group_reduce_logical_and(x); }
CONVERGENT int work_group_any(int x) { return work_group_reduce_logical_or(x); }
