// Each rounding mode at a tie, at the ends of the range, and where rounding twice would go wrong.
//! buffer double in[8] = 1.00048828125 -1.00146484375 65520 -1e9 1e-9 -6e-8 1.00048828125001 0.5
//! buffer ushort nearest[8]
//! buffer ushort to_zero[8]
//! buffer ushort upward[8]
//! buffer ushort downward[8]
//! buffer float back[8]
//! run test(in, nearest, to_zero, upward, downward, back) global 8
//! expect nearest = 0x3c00 0xbc02 0x7c00 0xfc00 0x0000 0x8001 0x3c01 0x3800
//! expect to_zero = 0x3c00 0xbc01 0x7bff 0xfbff 0x0000 0x8001 0x3c00 0x3800
//! expect upward = 0x3c01 0xbc01 0x7c00 0xfbff 0x0001 0x8001 0x3c01 0x3800
//! expect downward = 0x3c00 0xbc02 0x7bff 0xfc00 0x0000 0x8002 0x3c00 0x3800
//! expect back = 1 -1.0009765625 65504 -65504 0 0xb3800000 1 0.5
//! buffer ushort spaced[8] = 7
//! run aligned(spaced) global 2
//! expect spaced = 0 0x3c00 0x4000 7 0x3c00 0x4000 0x4200 7
kernel void test(global double *in, global half *nearest, global half *to_zero,
                 global half *upward, global half *downward, global float *back) {
    size_t i = get_global_id(0);
    vstore_half(in[i], i, nearest);
    vstore_half_rtz((float)in[i], i, to_zero);
    vstore_half_rtp(in[i], i, upward);
    vstore_half_rtn((float)in[i], i, downward);
    back[i] = vload_half(i, to_zero);
}

kernel void aligned(global half *spaced) {
    size_t i = get_global_id(0);
    vstorea_half3((float3)(0, 1, 2) + i, i, spaced);
    vstorea_half3_rtz(vloada_half3(i, spaced), i, spaced);
}
