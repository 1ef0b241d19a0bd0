// Each work-item reads along a row of its own, for lengths on both sides of the unrolled ones.
//! buffer uint in[20000] = random 1
//! buffer uint out[400]
//! run test(in, out, int 0) global 100
//! expect out = reference
//! run test(in, out, int 15) global 100
//! expect out = reference
//! run test(in, out, int 16) global 96 local 32
//! expect out = reference
//! run test(in, out, int 49) global 100
//! expect out = reference
kernel void test(const global uint *in, global uint *out, int n) {
    int i = get_global_id(0);
    if (i >= 97) return;
    uint words = 1, bytes = 2, fixed = 3;
    ulong longs = 4;
    for (int k = 0; k < n; k++) words = words * 31 + in[i * n + k];
    const global uchar *p = (const global uchar *)in + i * 77;
    for (uint left = n; left != 0; left--) bytes = bytes * 33 ^ *p++;
    for (int k = 0; k < 70; k++) fixed = fixed * 5 + in[i * 71 + k];
    for (size_t k = 1; k < n; k++) longs = longs * 7 + ((const global ulong *)in)[i * 50 + k];
    vstore4((uint4)(words, bytes, fixed, longs ^ longs >> 32), i, out);
}
