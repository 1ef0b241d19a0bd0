// More sums than registers. Two of them depend on each other, and the loop's length may vary.
//! buffer uint in[4096] = random 4
//! buffer uint out[4000]
//! run test(in, out, int 20, int 0) global 100
//! expect out = reference
//! run test(in, out, int 3, int 7) global 96 local 32
//! expect out = reference
kernel void test(const global uint *in, global uint *out, int n, int ragged) {
    int i = get_global_id(0);
    uint sums[40] = {1, 2, 3};
    for (int k = 0; k < n + (i & ragged); k++) {
        uint a = in[k * 100 + i];
#pragma unroll
        for (int j = 0; j < 40; j++) sums[j] = sums[j] * 3 + a * in[k + j];
        sums[39] ^= sums[0];
    }
#pragma unroll
    for (int j = 0; j < 40; j++) out[j * 100 + i] = sums[j];
}
