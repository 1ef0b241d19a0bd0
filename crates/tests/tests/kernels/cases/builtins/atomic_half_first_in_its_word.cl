// Each atomic is the first half of a word, and the compiler can tell.
//! options -cl-std=CL3.0
//! needs cl_khr_fp16 cl_ext_float_atomics
//! buffer ushort bits[6] = 0 7 0x7000 7 0x6400 7
//! run test(bits) global 1024
//! expect bits = 0x63fe 7 0 7 0 7
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void test(volatile global atomic_half *numbers) {
    const half own = get_global_id(0) * 37 % 1024;
    atomic_fetch_max(numbers, own);
    atomic_fetch_min(numbers + 2, own);
    atomic_fetch_sub(numbers + 4, 1.0h);
}
