// Arithmetic rounds to half at each step.
//! needs cl_khr_fp16
//! buffer int in[4] = 2049 -2051 70000 3
//! buffer float out[16]
//! run test(in, out) global 4
//! expect out = 2048 2050 2048 2048  -2052 -2050 -2052 -2052  inf inf 65504 32767  3 3 4 4
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void test(global int *in, global float4 *out) {
    size_t i = get_global_id(0);
    half x = convert_half(in[i]), next = convert_half_rtz(in[i] + (in[i] < 0 ? -1 : 0)) + 1.0h;
    half2 up = convert_half2_rtp((int2)in[i]);
    out[i] = (float4)(x, up.y, next, convert_short_sat(isinf(x) ? x : next));
}
