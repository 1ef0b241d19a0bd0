// The option is for `float` and `double` alone.
//! needs cl_khr_fp16
//! options -cl-denorms-are-zero
//! buffer ushort in[8] = 0 0x8000 0x0001 0x83ff
//! buffer ushort doubled[8]
//! buffer uint zeros[8]
//! run test(in, doubled, zeros) global 8
//! expect doubled = 0 0x8000 0x0002 0x87fe
//! expect zeros = 1 1 0 0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void test(global half *in, global half *doubled, global uint *zeros) {
    size_t i = get_global_id(0);
    half x = in[i];
    doubled[i] = x + x;
    zeros[i] = (as_ushort(x) & 0x7fff) == 0;
}
