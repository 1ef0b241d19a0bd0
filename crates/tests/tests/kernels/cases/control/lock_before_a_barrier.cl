// The lanes of a warp must not meet for the barrier while one of them holds the lock.
//! needs independent_work_items __opencl_c_atomic_order_acq_rel __opencl_c_atomic_scope_device
//! options -cl-std=CL3.0
//! sequential test
//! buffer uint state[2]
//! buffer uint out[136]
//! run test(state, out, int 5) global 136 local 68
//! expect state = 0 136
//! expect out = 1
kernel void test(global uint *state, global uint *out, int count) {
    global atomic_uint *lock = (global atomic_uint *)state;
    for (bool done = false; !done;) {
        if (!atomic_exchange_explicit(lock, 1, memory_order_acquire, memory_scope_device)) {
            state[1] += 1;
            atomic_store_explicit(lock, 0, memory_order_release, memory_scope_device);
            done = true;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) < count) {
        global atomic_uint *own = (global atomic_uint *)out + get_global_id(0);
        uint seen = 7;
        while (!atomic_compare_exchange_weak_explicit(own, &seen, seen + 1, memory_order_relaxed, memory_order_relaxed, memory_scope_device)) {}
    } else {
        out[get_global_id(0)] = 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
