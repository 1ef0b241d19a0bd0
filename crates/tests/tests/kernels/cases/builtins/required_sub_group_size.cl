//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size
//! buffer int sums[64]
//! run test(sums) global 64 local 64
//! expect sums = reference
//! buffer int last[2]
//! run size(last) global 64 local 64
//! expect last = 32 1520
__attribute__((intel_reqd_sub_group_size(32))) kernel void test(global int *sums) {
    sums[get_global_id(0)] = sub_group_scan_inclusive_add((int)get_global_id(0));
}

__attribute__((intel_reqd_sub_group_size(32))) kernel void size(global int *last) {
    int sum = sub_group_reduce_add((int)get_global_id(0));
    if (get_global_id(0) == 63) vstore2((int2)(get_sub_group_size(), sum), 0, last);
}
