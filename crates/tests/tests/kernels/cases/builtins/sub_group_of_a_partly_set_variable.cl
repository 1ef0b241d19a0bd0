// One work-item reserves room for its sub-group. The others never set `base`.
//! options -cl-std=CL3.0
//! needs cl_khr_subgroup_shuffle
//! buffer uint count[2]
//! buffer uint out[4096]
//! run test(count, out) global 64 local 64
//! expect count = 64 64
//! expect out = 3*64 0*4032
kernel void test(global uint *count, global uint *out) {
    const uint lane = get_sub_group_local_id();
    uint base, other;
    if (lane == 0) base = atomic_add(count, get_sub_group_size());
    atomic_add(out + sub_group_broadcast(base, 0) + lane, 1);
    if (lane == 0) other = atomic_add(count + 1, get_sub_group_size());
    atomic_add(out + sub_group_shuffle(other, 0) + lane, 2);
}
