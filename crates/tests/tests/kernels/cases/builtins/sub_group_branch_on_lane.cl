// A branch on the id in the sub-group, or on a scan of a constant, leaves the others out.
//! options -cl-std=CL3.0
//! needs cl_khr_subgroup_non_uniform_arithmetic
//! buffer int by_id[64]
//! buffer int by_scan[64]
//! run test(by_id, by_scan) global 64 local 64
//! expect by_id = 1
//! expect by_scan = 1
kernel void test(global int *by_id, global int *by_scan) {
    int size = get_sub_group_size(), low = min(size, 3), first = 1, second = 1;
    if (get_sub_group_local_id() < 3) first = sub_group_non_uniform_reduce_add(1) == low;
    if (sub_group_scan_exclusive_add(1) < 3) second = sub_group_non_uniform_reduce_add(1) == low;
    by_id[get_global_id(0)] = first;
    by_scan[get_global_id(0)] = second;
}
