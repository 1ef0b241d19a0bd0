// Half arithmetic goes through float, and rounds after every operation.
//! needs cl_khr_fp16
//! buffer ushort in[515] = random 7
//! buffer ushort out[4096]
//! run test(in, out) global 512
//! expect out = reference
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF
kernel void test(const global ushort *in, global ushort8 *out) {
    int i = get_global_id(0);
    half3 v = as_half3(vload3(0, in + i) & (ushort)0xdbff);
    half sum = 0;
    for (int k = 0; k < (i & 3); k++) sum += v.y;
    half8 results = (half8)(v.x * v.y + v.z, v.x / (fabs(v.y) + 1), -v.z, v.x < v.y ? v.z : sum,
                            copysign(v.x, v.y), (half)(i * 77), (half)(int)v.z, floor(v.x));
    out[i] = as_ushort8(results);
}
