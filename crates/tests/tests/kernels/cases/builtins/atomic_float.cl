// The sums are exact in any order.
//! options -cl-std=CL3.0
//! needs cl_ext_float_atomics
//! needs __opencl_c_ext_fp32_global_atomic_add __opencl_c_ext_fp32_local_atomic_add
//! needs __opencl_c_ext_fp32_global_atomic_min_max __opencl_c_ext_fp32_local_atomic_min_max
//! needs __opencl_c_ext_fp64_global_atomic_add __opencl_c_ext_fp64_local_atomic_add
//! needs __opencl_c_ext_fp64_global_atomic_min_max __opencl_c_ext_fp64_local_atomic_min_max
//! needs __opencl_c_ext_fp16_global_atomic_add __opencl_c_ext_fp16_local_atomic_add
//! needs __opencl_c_ext_fp16_global_atomic_min_max __opencl_c_ext_fp16_local_atomic_min_max
//! needs __opencl_c_ext_fp16_global_atomic_load_store __opencl_c_ext_fp16_local_atomic_load_store
//! buffer float floats[3]
//! buffer double doubles[3]
//! buffer ushort halves[3]
//! run of_float(floats) global 96 local 24
//! run of_double(doubles) global 96 local 24
//! run of_half(halves) global 96 local 24
//! expect floats = 48 -23 85
//! expect doubles = 48 -23 85
//! expect halves = 0x5200 0xcdc0 0x5550
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define TEST(T)                                                                      \
    kernel void of_##T(global atomic_##T *out) {                                     \
        local atomic_##T sum, least;                                                 \
        if (get_local_id(0) == 0) atomic_store(&sum, 0), atomic_exchange(&least, 0); \
        barrier(CLK_LOCAL_MEM_FENCE);                                                \
        atomic_fetch_sub(&sum, (T)-0.5f);                                            \
        atomic_fetch_min(&least, -(T)get_local_id(0));                               \
        atomic_fetch_max(out + 2, (T)get_global_id(0) - 10);                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                \
        if (get_local_id(0) == 0) atomic_fetch_add(out, atomic_load(&sum));          \
        atomic_fetch_min(out + 1, atomic_load(&least));                              \
    }
TEST(float)
TEST(double)
TEST(half)
