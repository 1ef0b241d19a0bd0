// A barrier is the first kernel's only use of sub-groups, and its own are wider than any vector.
//! needs sub_groups_of_32
//! buffer int out[64]
//! run mirror(out) global 64 local 64
//! expect out = reference
//! buffer int sums[4]
//! buffer int pairs[10] = 0..10
//! run hand_on(sums, pairs) global 4 local 4
//! expect sums = 101 103 105 15
kernel __attribute__((intel_reqd_sub_group_size(32))) void mirror(global int *out) {
    local int tile[64];
    int id = get_local_id(0);
    tile[id] = id + 1;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = tile[id ^ 31];
}

// The two loads are neighbours, and may not be joined.
kernel void hand_on(global int *sums, global int *pairs) {
    global int *own = pairs + 2 * get_sub_group_local_id();
    int first = own[1];
    own[0] = 100;
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    sums[get_global_id(0)] = first + own[2];
}
