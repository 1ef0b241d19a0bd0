// Each clock moves on while a work-item works, and both forms of a reading agree.
//! needs cl_khr_kernel_clock __opencl_c_kernel_clock_scope_device
//!   __opencl_c_kernel_clock_scope_work_group __opencl_c_kernel_clock_scope_sub_group
//! buffer int counts[40]
//! buffer int moved[40]
//! run test(counts, moved) global 40 local 20
//! expect moved = 3
#define MOVES(scope)                                                   \
    {                                                                  \
        ulong first = clock_read_##scope();                            \
        for (int i = 0; i < 2000; i++) counts[id]++;                   \
        uint2 parts = clock_read_hilo_##scope();                       \
        ulong second = upsample(parts.hi, parts.lo);                   \
        moved[id] += first < second && second <= clock_read_##scope(); \
    }

kernel void test(volatile global int *counts, global int *moved) {
    int id = get_global_id(0);
    MOVES(device)
    MOVES(work_group)
    MOVES(sub_group)
}
