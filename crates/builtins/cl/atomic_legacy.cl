// OpenCL C 1.x's atomic functions, under both of their names, and its fences.
#include "overloads.h"

// These are relaxed. Programs build locks from the exchanges all the same, so where it costs
// nothing, other accesses are kept on their side of one.
#define LOCK_ORDER (__sorrel_has_slow_ordered_atomics() ? __ATOMIC_RELAXED : __ATOMIC_SEQ_CST)

#define UPDATE(name, space, T, operation)                                         \
    OVERLOAD T name(volatile space T *p, T value) {                               \
        return __atomic_fetch_##operation((space T *)p, value, __ATOMIC_RELAXED); \
    }

#define ATOMICS(space, prefix, T)                                                           \
    UPDATE(prefix##_add, space, T, add)                                                     \
    UPDATE(prefix##_sub, space, T, sub)                                                     \
    UPDATE(prefix##_min, space, T, min)                                                     \
    UPDATE(prefix##_max, space, T, max)                                                     \
    UPDATE(prefix##_and, space, T, and)                                                     \
    UPDATE(prefix##_or, space, T, or)                                                       \
    UPDATE(prefix##_xor, space, T, xor)                                                     \
    OVERLOAD T prefix##_inc(volatile space T *p) { return prefix##_add(p, (T)1); }          \
    OVERLOAD T prefix##_dec(volatile space T *p) { return prefix##_sub(p, (T)1); }          \
    OVERLOAD T prefix##_xchg(volatile space T *p, T value) {                                \
        return __atomic_exchange_n((space T *)p, value, LOCK_ORDER);                        \
    }                                                                                       \
    OVERLOAD T prefix##_cmpxchg(volatile space T *p, T old, T value) {                      \
        if (__sorrel_has_slow_ordered_atomics()) {                                          \
            __atomic_compare_exchange_n((space T *)p, &old, value, false, __ATOMIC_RELAXED, \
                                        __ATOMIC_RELAXED);                                  \
        } else {                                                                            \
            __atomic_compare_exchange_n((space T *)p, &old, value, false, __ATOMIC_SEQ_CST, \
                                        __ATOMIC_SEQ_CST);                                  \
        }                                                                                   \
        return old;                                                                         \
    }

#define ATOMICS_IN(space)                                                     \
    ATOMICS(space, atomic, int)                                               \
    ATOMICS(space, atomic, uint)                                              \
    ATOMICS(space, atomic, long)                                              \
    ATOMICS(space, atomic, ulong)                                             \
    ATOMICS(space, atom, int)                                                 \
    ATOMICS(space, atom, uint)                                                \
    ATOMICS(space, atom, long)                                                \
    ATOMICS(space, atom, ulong)                                               \
    OVERLOAD float atomic_xchg(volatile space float *p, float value) {        \
        return as_float(atomic_xchg((volatile space int *)p, as_int(value))); \
    }
ATOMICS_IN(__global)
ATOMICS_IN(__local)
ATOMICS_IN(__generic)

OVERLOAD void mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
OVERLOAD void read_mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
OVERLOAD void write_mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_RELEASE); }
