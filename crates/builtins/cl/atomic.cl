// The C11 atomic functions, with those of `cl_ext_float_atomics`.
//
// Every operation has the widest scope, which satisfies any other. Its order is nearly always a
// constant, and the choice between orders then folds away.
#include "overloads.h"

#define OBJECT(space, T) volatile space atomic_##T *object
#define PLAIN(space, T) ((space T *)object)

// The forms with less than every argument. `parameters` and `arguments` are in parentheses.
#define SPREAD(...) __VA_ARGS__
#define SHORT_FORMS(R, name, parameters, arguments)                                          \
    OVERLOAD R name##_explicit(SPREAD parameters, memory_order order) {                      \
        return name##_explicit(SPREAD arguments, order, memory_scope_device);                \
    }                                                                                        \
    OVERLOAD R name(SPREAD parameters) {                                                     \
        return name##_explicit(SPREAD arguments, memory_order_seq_cst, memory_scope_device); \
    }

// A holds the operand, which for a pointer-sized object may differ from T in its sign.
#define FETCH(space, T, A, operation)                                                        \
    OVERLOAD T atomic_fetch_##operation##_explicit(OBJECT(space, T), A operand,              \
                                                   memory_order order, memory_scope scope) { \
        return __atomic_fetch_##operation(PLAIN(space, T), (T)operand, order);               \
    }                                                                                        \
    SHORT_FORMS(T, atomic_fetch_##operation, (OBJECT(space, T), A operand), (object, operand))
#define SUMS(space, T, A) FETCH(space, T, A, add) FETCH(space, T, A, sub)
#define EXTREMES(space, T, A) FETCH(space, T, A, min) FETCH(space, T, A, max)
#define LOGIC(space, T, A) FETCH(space, T, A, and) FETCH(space, T, A, or) FETCH(space, T, A, xor)

#define MOVES(space, T, U)                                                                      \
    OVERLOAD void atomic_init(OBJECT(space, T), T value) { *PLAIN(space, T) = value; }          \
    OVERLOAD T atomic_load_explicit(OBJECT(space, T), memory_order order, memory_scope scope) { \
        return AS(T, __atomic_load_n(PLAIN(space, U), order));                                  \
    }                                                                                           \
    OVERLOAD void atomic_store_explicit(OBJECT(space, T), T value, memory_order order,          \
                                        memory_scope scope) {                                   \
        __atomic_store_n(PLAIN(space, U), AS(U, value), order);                                 \
    }                                                                                           \
    OVERLOAD T atomic_exchange_explicit(OBJECT(space, T), T value, memory_order order,          \
                                        memory_scope scope) {                                   \
        return AS(T, __atomic_exchange_n(PLAIN(space, U), AS(U, value), order));                \
    }                                                                                           \
    SHORT_FORMS(T, atomic_load, (OBJECT(space, T)), (object))                                   \
    SHORT_FORMS(void, atomic_store, (OBJECT(space, T), T value), (object, value))               \
    SHORT_FORMS(T, atomic_exchange, (OBJECT(space, T), T value), (object, value))

// A weak exchange is a strong one. Three choices of order serve for the fifteen pairs.
#define COMPARE(success, failure) \
    __atomic_compare_exchange_n(plain, &seen, bits, false, success, failure)
#define COMPARE_EXCHANGE(name, space, other, T, U)                                              \
    OVERLOAD bool name##_explicit(OBJECT(space, T), other T *expected, T value,                 \
                                  memory_order success, memory_order failure,                   \
                                  memory_scope scope) {                                         \
        space U *plain = PLAIN(space, U);                                                       \
        U seen = AS(U, *expected), bits = AS(U, value);                                         \
        bool swapped = (success | failure) == memory_order_relaxed                              \
                           ? COMPARE(__ATOMIC_RELAXED, __ATOMIC_RELAXED)                        \
                       : success == memory_order_seq_cst || failure == memory_order_seq_cst     \
                           ? COMPARE(__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)                        \
                           : COMPARE(__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);                       \
        if (!swapped) *expected = AS(T, seen);                                                  \
        return swapped;                                                                         \
    }                                                                                           \
    OVERLOAD bool name##_explicit(OBJECT(space, T), other T *expected, T value,                 \
                                  memory_order success, memory_order failure) {                 \
        return name##_explicit(object, expected, value, success, failure, memory_scope_device); \
    }                                                                                           \
    OVERLOAD bool name(OBJECT(space, T), other T *expected, T value) {                          \
        return name##_explicit(object, expected, value, memory_order_seq_cst,                   \
                               memory_order_seq_cst, memory_scope_device);                      \
    }
#define COMPARE_EXCHANGES(other, space, T, U)                            \
    COMPARE_EXCHANGE(atomic_compare_exchange_strong, space, other, T, U) \
    COMPARE_EXCHANGE(atomic_compare_exchange_weak, space, other, T, U)

#define ANY_TYPE(space, T, U) \
    MOVES(space, T, U)        \
    SUMS(space, T, T)         \
    EXTREMES(space, T, T)
#define WORD(space, T, U) ANY_TYPE(space, T, U) EACH_WRITABLE_SPACE(COMPARE_EXCHANGES, space, T, U)
#define INTEGER(space, T, U) WORD(space, T, U) LOGIC(space, T, T)

#define FLAG(space)                                                                          \
    OVERLOAD bool atomic_flag_test_and_set_explicit(OBJECT(space, flag), memory_order order, \
                                                    memory_scope scope) {                    \
        return atomic_exchange_explicit(object, 1, order, scope);                            \
    }                                                                                        \
    OVERLOAD void atomic_flag_clear_explicit(OBJECT(space, flag), memory_order order,        \
                                             memory_scope scope) {                           \
        atomic_store_explicit(object, 0, order, scope);                                      \
    }                                                                                        \
    SHORT_FORMS(bool, atomic_flag_test_and_set, (OBJECT(space, flag)), (object))             \
    SHORT_FORMS(void, atomic_flag_clear, (OBJECT(space, flag)), (object))

// Clang's table of built-ins gives the value that is stored the type `atomic_half`.
#define STORE_HALF(space)                                                                      \
    OVERLOAD void atomic_store_explicit(OBJECT(space, half), atomic_half value,                \
                                        memory_order order, memory_scope scope) {              \
        __atomic_store_n(PLAIN(space, ushort), *(__private ushort *)&value, order);            \
    }                                                                                          \
    OVERLOAD void atomic_store_explicit(OBJECT(space, half), atomic_half value,                \
                                        memory_order order) {                                  \
        __atomic_store_n(PLAIN(space, ushort), *(__private ushort *)&value, order);            \
    }                                                                                          \
    OVERLOAD void atomic_store(OBJECT(space, half), atomic_half value) {                       \
        __atomic_store_n(PLAIN(space, ushort), *(__private ushort *)&value, __ATOMIC_SEQ_CST); \
    }

#define ATOMICS_IN(space)         \
    INTEGER(space, int, uint)     \
    INTEGER(space, uint, uint)    \
    INTEGER(space, long, ulong)   \
    INTEGER(space, ulong, ulong)  \
    WORD(space, float, uint)      \
    WORD(space, double, ulong)    \
    ANY_TYPE(space, half, ushort) \
    SUMS(space, ulong, long)      \
    EXTREMES(space, ulong, long)  \
    EXTREMES(space, long, ulong)  \
    LOGIC(space, ulong, long)     \
    LOGIC(space, long, ulong)     \
    STORE_HALF(space)             \
    FLAG(space)
ATOMICS_IN(__global)
ATOMICS_IN(__local)
ATOMICS_IN(__generic)

OVERLOAD void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                     memory_scope scope) {
    // Where one thread runs a whole work-group, only the compiler can reorder its local memory. A
    // kernel with global memory alone may not see its groups, and then they are split over threads.
    bool one_thread = __sorrel_has_group_on_one_thread() & (flags == CLK_LOCAL_MEM_FENCE);
    __atomic_thread_fence(one_thread && order == memory_order_seq_cst ? __ATOMIC_ACQ_REL : order);
}
