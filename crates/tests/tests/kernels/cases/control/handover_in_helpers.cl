// What one work-item writes before a signal, another sees after waiting for it. That holds where
// the helpers stay out of line, the buffers do not overlap, and the pointer is `restrict`.
//! options -cl-std=CL3.0
//! needs cl_khr_subgroups
//! sequential with_atomics
//! sequential with_volatile
//! buffer int box[3]
//! buffer int flag[1]
//! run with_atomics(box, flag) global 64 local 64
//! expect box = 30 10 20
//! buffer int other_box[3]
//! buffer int other_flag[1]
//! run with_volatile(other_box, other_flag) global 64 local 64
//! expect other_box = 30 10 20
#define HELPER __attribute__((noinline, overloadable)) void

HELPER signal(global atomic_int *flag, int step) {
    atomic_store_explicit(flag, step, memory_order_release, memory_scope_device);
}

HELPER await(global atomic_int *flag, int step) {
    while (atomic_load_explicit(flag, memory_order_acquire, memory_scope_device) != step) {}
}

HELPER signal(volatile global int *flag, int step) { mem_fence(CLK_GLOBAL_MEM_FENCE), *flag = step; }

HELPER await(volatile global int *flag, int step) {
    while (*flag != step) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
}

#define HAND_OVER                       \
    if (get_local_id(0) == 0) {         \
        box[0] = 10;                    \
        signal(flag, 1);                \
        await(flag, 2);                 \
        box[2] = box[0];                \
        box[0] = 30;                    \
    } else if (get_local_id(0) == 63) { \
        await(flag, 1);                 \
        box[1] = box[0];                \
        box[0] = 20;                    \
        signal(flag, 2);                \
    }

kernel void with_atomics(global int *box, global atomic_int *flag) { HAND_OVER }
kernel void with_volatile(global int *restrict box, volatile global int *restrict flag) { HAND_OVER }
