// No work-item comes to these barriers, and each sub-group is whole again after them.
//! options -cl-std=CL3.0
//! needs __opencl_c_subgroups
//! buffer uint work[64] = 0..64
//! buffer uint absent[64] = 9
//! run after_loop(work, absent, int 0) global 64 local 64
//! expect absent = 0
//! run after_branch(work, absent, int 0) global 64 local 64
//! expect absent = 0
uint count_absent(void) { return get_sub_group_size() - sub_group_reduce_add(1u); }

kernel void after_loop(global uint *work, global uint *absent, int waits) {
    uint id = get_local_id(0);
    for (uint pass = 0; pass <= id % 3; pass++) {
        work[id] += pass;
        if (waits) barrier(CLK_GLOBAL_MEM_FENCE);
    }
    absent[id] = count_absent();
}

kernel void after_branch(global uint *work, global uint *absent, int passes) {
    uint id = get_local_id(0);
    if (id % 3 == 0) {
        for (int pass = 0; pass < passes; pass++) {
            work[id] += pass;
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
        work[id] *= 3;
    }
    absent[id] = count_absent();
}
