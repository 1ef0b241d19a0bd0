// A lone `half`, and addresses that lie before their variable.
//! options -cl-std=CL3.0
//! needs cl_khr_fp16 __opencl_c_program_scope_global_variables
//! buffer int out[5]
//! run test(out, ushort 0x3c01) global 1
//! expect out = 0x3e00 5 6 7 0x3e01
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
global half lone = 1.5h;
global int table[3] = {5, 6, 7};
global ulong before = (ulong)table - 4;
global ulong row[2] = {1, (ulong)table - 8};
global struct __attribute__((packed)) { char tag; ulong place; } packed = {-1, (ulong)table - 12};

kernel void test(global int *out, ushort bits) {
    out[0] = as_ushort(lone);
    out[1] = *(global int *)(before + 4);
    out[2] = *(global int *)(row[1] + 12);
    out[3] = *(global int *)(packed.place + 20);
    // Through `float`, this would round twice.
    out[4] = as_ushort(__builtin_fmaf16(as_half(bits), lone, as_half((ushort)(bits + 0x4400))));
}
