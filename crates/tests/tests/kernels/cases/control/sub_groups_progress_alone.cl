// Each sub-group waits for the one after it, which must therefore run meanwhile.
//! options -cl-std=CL3.0
//! needs cl_khr_subgroups
//! sequential test
//! buffer uint late[128] = 9
//! buffer uint done[1]
//! run test(late, done) global 128 local 128
//! expect late = 0
kernel void test(global uint *late, global atomic_uint *done) {
    uint after = get_num_sub_groups() - 1 - get_sub_group_id();
    while (sub_group_any(atomic_load(done) != after)) {}
    late[get_global_id(0)] = atomic_load(done) - after;
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_sub_group_local_id() == 0) atomic_store(done, after + 1);
}
