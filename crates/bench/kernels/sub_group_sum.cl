// Each sub-group adds up its values, and the first work-item adds up the sub-groups.
kernel void sub_group_sum(global const int *in, global int *out)
{
    local int sums[256];
    int sum = sub_group_reduce_add(in[get_global_id(0)]);
    if (get_sub_group_local_id() == 0)
        sums[get_sub_group_id()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (get_local_id(0) == 0) {
        int total = 0;
        for (uint s = 0; s < get_num_sub_groups(); s++)
            total += sums[s];
        out[get_group_id(0)] = total;
    }
}
