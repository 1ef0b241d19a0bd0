// The least or greatest of nothing but NaNs is a NaN, whichever lanes take part.
//! needs cpu
//! options -cl-std=CL3.0
//! buffer float in[7] = 0x7fc00000
//! buffer int out[7]
//! run test(in, out) global 7 local 7
//! expect out = 7 15 7 7 15 7 7
kernel void test(global const float *in, global int *out) {
    int i = get_global_id(0);
    int found = isnan(work_group_scan_inclusive_min(in[i])) + 2 * isnan(sub_group_reduce_max(in[i]));
    float before = sub_group_scan_exclusive_min(in[i]);
    found += 4 * (get_sub_group_local_id() == 0 ? before == INFINITY : isnan(before));
    if (i % 3 == 1) {
        before = sub_group_non_uniform_scan_exclusive_max(in[i]);
        found += 8 * (sub_group_elect() ? before == -INFINITY : isnan(before));
    }
    out[i] = found;
}
