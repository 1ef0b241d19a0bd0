// A quarter of a megabyte for each work-item, live across a barrier.
//! needs large_private_arrays
//! buffer int out[64]
//! run test(out, int 65535) global 64 local 64
//! expect out = 65535..65599
kernel void test(global int *out, int last) {
    int own[65536], i = get_global_id(0);
    for (int j = 0; j <= last; j += 255) own[j] = i + j;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = own[last];
}
