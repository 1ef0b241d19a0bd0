// Half of each index is gigabytes outside its array, whose elements are narrower than a word.
//! buffer long stamps[8] = 1700000000..1700000008
//! buffer short in[64] = 1..65
//! buffer int out[32]
//! run test(stamps, in, out, long 1700000000) global 8 local 8
//! expect out = 1..9 1..9 1..9 1..9
kernel void test(global const long *stamps, global const short *in, global int *out, long first) {
    short own[64];
    uchar bytes[64];
    local short shared[8];
    size_t i = get_global_id(0);
    for (int k = 0; k < 64; k++) bytes[k] = own[k] = in[k];
    shared[stamps[i] - 1700000000] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = own[(int)stamps[i] - 1700000000];
    out[8 + i] = own[stamps[i] - first];
    out[16 + i] = bytes[2 * stamps[i] - i - 3400000000];
    out[24 + i] = shared[stamps[i] - first];
}
