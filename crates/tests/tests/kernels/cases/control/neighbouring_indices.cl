// An index is in range only once its constant is added, and its other part wraps.
//! buffer int in[128] = 0..128
//! buffer int out[64]
//! run test(in, out, uint 0xfffffffb) global 64
//! expect out = 0..64
kernel void test(global const int *in, global int *out, uint start) {
    uint i = start + get_global_id(0);
    out[i + 5] = in[i + 5] + in[i + 6] + in[i + 7] - in[i + 8] - in[(i + 5) * 2] + in[i + 5];
}
