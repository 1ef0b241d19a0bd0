// An inclusive prefix sum within each group, by doubling the distance.
__kernel void scan_doubling(__global const int *input, __global int *output, __local int *tmp)
{
    int lid = get_local_id(0);
    int size = get_local_size(0);
    tmp[lid] = input[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int offset = 1; offset < size; offset *= 2) {
        int add = 0;
        if (lid >= offset)
            add = tmp[lid - offset];
        barrier(CLK_LOCAL_MEM_FENCE);
        tmp[lid] += add;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    output[get_global_id(0)] = tmp[lid];
}
