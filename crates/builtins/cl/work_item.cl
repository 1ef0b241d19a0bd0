// The work-item functions and barriers.
#include "overloads.h"

// The primitives take a constant dimension, and the built-ins any number.
#define PER_DIMENSION(name, primitive, otherwise)                    \
    OVERLOAD size_t name(uint dimension) {                           \
        size_t x = primitive(0), y = primitive(1), z = primitive(2); \
        size_t result = dimension == 2 ? z : otherwise;              \
        result = dimension == 1 ? y : result;                        \
        return dimension == 0 ? x : result;                          \
    }
PER_DIMENSION(get_global_id, __sorrel_global_id, 0)
PER_DIMENSION(get_local_id, __sorrel_local_id, 0)
PER_DIMENSION(get_group_id, __sorrel_group_id, 0)
PER_DIMENSION(get_global_offset, __sorrel_global_offset, 0)
PER_DIMENSION(get_global_size, __sorrel_global_size, 1)
PER_DIMENSION(get_local_size, __sorrel_local_size, 1)
PER_DIMENSION(get_enqueued_local_size, __sorrel_enqueued_local_size, 1)
PER_DIMENSION(get_num_groups, __sorrel_group_count, 1)

OVERLOAD uint get_work_dim(void) { return __sorrel_work_dim(); }

OVERLOAD size_t get_global_linear_id(void) {
    size_t x = __sorrel_global_id(0) - __sorrel_global_offset(0);
    size_t y = __sorrel_global_id(1) - __sorrel_global_offset(1);
    size_t z = __sorrel_global_id(2) - __sorrel_global_offset(2);
    return (z * __sorrel_global_size(1) + y) * __sorrel_global_size(0) + x;
}

OVERLOAD size_t get_local_linear_id(void) {
    size_t row = __sorrel_local_id(2) * __sorrel_local_size(1) + __sorrel_local_id(1);
    return row * __sorrel_local_size(0) + __sorrel_local_id(0);
}

#define ITEMS(size) ((uint)size(0) * (uint)size(1) * (uint)size(2))

HELPER uint sub_groups_for(uint items) {
    uint size = __sorrel_max_sub_group_size();
    return (items + size - 1) / size;
}

OVERLOAD uint get_max_sub_group_size(void) { return __sorrel_max_sub_group_size(); }
OVERLOAD uint get_sub_group_id(void) { return __sorrel_sub_group_id(); }
OVERLOAD uint get_sub_group_local_id(void) { return __sorrel_sub_group_local_id(); }
OVERLOAD uint get_num_sub_groups(void) { return sub_groups_for(ITEMS(__sorrel_local_size)); }

OVERLOAD uint get_enqueued_num_sub_groups(void) {
    return sub_groups_for(ITEMS(__sorrel_enqueued_local_size));
}

OVERLOAD uint get_sub_group_size(void) {
    uint size = __sorrel_max_sub_group_size();
    uint left = ITEMS(__sorrel_local_size) - __sorrel_sub_group_id() * size;
    return left < size ? left : size;
}

CONVERGENT void barrier(cl_mem_fence_flags flags) { __sorrel_barrier(); }
CONVERGENT void work_group_barrier(cl_mem_fence_flags flags) { __sorrel_barrier(); }
CONVERGENT void sub_group_barrier(cl_mem_fence_flags flags) { __sorrel_sub_group_barrier(); }

// A barrier with a scope beyond the group also releases and acquires at that scope.
#define SCOPED_BARRIER(name, primitive)                                  \
    CONVERGENT void name(cl_mem_fence_flags flags, memory_scope scope) { \
        bool wide = scope == __OPENCL_MEMORY_SCOPE_DEVICE ||             \
                    scope == __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES;      \
        if (wide) __atomic_thread_fence(__ATOMIC_RELEASE);               \
        primitive();                                                     \
        if (wide) __atomic_thread_fence(__ATOMIC_ACQUIRE);               \
    }
SCOPED_BARRIER(work_group_barrier, __sorrel_barrier)
SCOPED_BARRIER(sub_group_barrier, __sorrel_sub_group_barrier)

// The compiler calls this at a kernel's start, for each local variable that starts as zeros.
__attribute__((convergent)) void __clear_local(__local uchar *variable, ulong bytes) {
    for (uint i = get_local_linear_id(); i < bytes; i += ITEMS(__sorrel_local_size)) variable[i] = 0;
    __sorrel_barrier();
}
