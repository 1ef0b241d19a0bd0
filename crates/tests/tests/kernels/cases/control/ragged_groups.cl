// The last group of each dimension is smaller, and its barrier waits only for those that exist.
//! options -cl-std=CL3.0
//! buffer int out[15]
//! run test(out) global 5 3 local 3 2
//! expect out = 7 6 5 9 8  2 1 0 4 3  12 11 10 14 13
kernel void test(global int *out) {
    local int tile[6];
    size_t lid = get_local_linear_id(), id = get_global_linear_id();
    tile[lid] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = tile[get_local_size(0) * get_local_size(1) - 1 - lid];
}
