// Each order and scope, in global and local memory and through generic pointers.
//! options -cl-std=CL3.0
//! needs __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst
//! needs __opencl_c_atomic_scope_device __opencl_c_atomic_scope_all_devices
//! needs cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
//! buffer int words[6]
//! buffer ulong wide[1]
//! buffer int failed[128] = -1
//! run test(words, wide, failed, int 5) global 128 local 32
//! expect words = 8128 -127 256 1 1 4
//! expect wide = 545460846592
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

kernel void test(global atomic_int *words, global atomic_ulong *wide, global int *failed,
                 int order) {
    local atomic_uint count;
    local atomic_float own[32];
    int i = get_global_id(0), lid = get_local_id(0), line = 0;
    if (lid == 0) atomic_init(&count, 0);
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_device);
    atomic_fetch_add_explicit(words, i, (memory_order)order);
    atomic_fetch_min_explicit(words + 1, -i, memory_order_acq_rel, memory_scope_all_devices);
    int expected = atomic_load_explicit(words + 2, memory_order_acquire);
    while (!atomic_compare_exchange_weak(words + 2, &expected, expected + 2)) {}
    if (!atomic_flag_test_and_set(words + 3)) atomic_fetch_add(words + 4, 1);
    atomic_fetch_add(wide, 127ul << 25);
    if (atomic_fetch_add_explicit(&count, 1, memory_order_relaxed, memory_scope_work_group) == 31) {
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
        atomic_fetch_sub(words + 5, -1);
    }
    atomic_store_explicit(own + lid, (float)i, memory_order_release, memory_scope_work_group);
    CHECK(atomic_exchange(own + lid, -0.0f) == i);
    float zero = 0;
    CHECK(!atomic_compare_exchange_strong(own + lid, &zero, 1.0f) && signbit(zero));
    CHECK(atomic_compare_exchange_strong(own + lid, &zero, 1.0f) && atomic_load(own + lid) == 1);
    failed[i] = line;
}
