// A tree reduction with a tail, in memory that the host sizes.
//! buffer int in[300] = 0..300
//! buffer int sums[3]
//! run test(in, sums, local 512, int 300) global 384 local 128
//! expect sums = 8128 24512 12210
kernel void test(global const int *in, global int *sums, local int *tile, int n) {
    int lid = get_local_id(0), i = get_global_id(0);
    tile[lid] = i < n ? in[i] : 0;
    for (int s = get_local_size(0) / 2; s > 0; s >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < s) tile[lid] += tile[lid + s];
    }
    if (lid == 0) sums[get_group_id(0)] = tile[0];
}
