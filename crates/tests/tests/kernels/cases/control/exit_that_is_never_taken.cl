// The group has one sub-group, which only the widener knows. So it leaves out a block whose value the code after the loop names.
//! options -cl-std=CL3.0
//! needs cl_khr_subgroups
//! buffer int in[256] = 0..256
//! buffer int out[4]
//! run test(in, out, int 20) global 4 local 4
//! expect out = 880
__attribute__((reqd_work_group_size(4, 1, 1))) kernel void test(global int *in, global int *out, int n) {
    int i = get_global_id(0), sum = 0;
    for (int k = 0; k < n; k++) {
        sum += sub_group_reduce_add(in[k + i]);
        if (get_sub_group_id() != 0) {
            int value = in[k * 3];
            if (value > 40) {
                out[i] = value;
                return;
            }
        }
    }
    atomic_add(out + i, sum);
}
