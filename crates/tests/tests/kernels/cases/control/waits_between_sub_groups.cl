// One sub-group waits for another, and its lanes pass what they saw through local memory.
//! needs cpu
//! options -cl-std=CL3.0
//! sequential all_look
//! sequential leader_looks
//! buffer int ready[64]
//! buffer int flag[1]
//! buffer int out[64]
//! run all_look(ready, out) global 64 local 64
//! run leader_looks(flag, out) global 64 local 64
//! expect out = 2
kernel void all_look(global atomic_int *ready, global int *out) {
    local int seen[64];
    uint own = get_local_id(0), lane = get_sub_group_local_id();
    if (get_sub_group_id() == get_num_sub_groups() - 1) {
        atomic_store(&ready[lane], 1);
    } else if (get_sub_group_id() == 0) {
        for (int all = 0; !all;) {
            seen[own] = atomic_load(&ready[lane]);
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            all = 1;
            for (uint other = 0; other < get_sub_group_size(); other++) all &= seen[other];
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[own]++;
}

kernel void leader_looks(global atomic_int *flag, global int *out) {
    local int seen[64];
    uint own = get_local_id(0), lane = get_sub_group_local_id();
    if (get_sub_group_id() == get_num_sub_groups() - 1) {
        atomic_store(flag, 1);
    } else {
        for (int done = 0; !done;) {
            if (lane == 0) seen[own] = atomic_load(flag);
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            done = seen[own - lane];
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[own]++;
}
