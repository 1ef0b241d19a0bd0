// The functions of `cl_intel_subgroups`, which Clang's own table lacks.
#pragma clang system_header

#ifdef cl_intel_subgroups
#define __FUNCTION __attribute__((__overloadable__, __convergent__))
#define __SHUFFLES(T)                                      \
    __FUNCTION T intel_sub_group_shuffle(T, uint);         \
    __FUNCTION T intel_sub_group_shuffle_xor(T, uint);     \
    __FUNCTION T intel_sub_group_shuffle_down(T, T, uint); \
    __FUNCTION T intel_sub_group_shuffle_up(T, T, uint);
#define __WIDE_SHUFFLES(T) \
    __SHUFFLES(T) __SHUFFLES(T##2) __SHUFFLES(T##3) __SHUFFLES(T##4) __SHUFFLES(T##8) __SHUFFLES(T##16)
// The rest of the arguments say where the block is.
#define __READS(...)                                           \
    __FUNCTION uint intel_sub_group_block_read(__VA_ARGS__);   \
    __FUNCTION uint2 intel_sub_group_block_read2(__VA_ARGS__); \
    __FUNCTION uint4 intel_sub_group_block_read4(__VA_ARGS__); \
    __FUNCTION uint8 intel_sub_group_block_read8(__VA_ARGS__);
#define __WRITES(...)                                                 \
    __FUNCTION void intel_sub_group_block_write(__VA_ARGS__, uint);   \
    __FUNCTION void intel_sub_group_block_write2(__VA_ARGS__, uint2); \
    __FUNCTION void intel_sub_group_block_write4(__VA_ARGS__, uint4); \
    __FUNCTION void intel_sub_group_block_write8(__VA_ARGS__, uint8);

__WIDE_SHUFFLES(int)
__WIDE_SHUFFLES(uint)
__WIDE_SHUFFLES(float)
__SHUFFLES(long)
__SHUFFLES(ulong)
#ifdef cl_khr_fp64
__SHUFFLES(double)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__SHUFFLES(half)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif

__READS(const __global uint *)
__WRITES(__global uint *)
__READS(__read_only image2d_t, int2)
__WRITES(__write_only image2d_t, int2)
#ifdef __opencl_c_read_write_images
__READS(__read_write image2d_t, int2)
__WRITES(__read_write image2d_t, int2)
#endif

#undef __FUNCTION
#undef __SHUFFLES
#undef __WIDE_SHUFFLES
#undef __READS
#undef __WRITES
#endif
