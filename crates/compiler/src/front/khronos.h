// The functions of Khronos's extensions that Clang's own table lacks.
#pragma clang system_header

#define __FUNCTION __attribute__((__overloadable__, __convergent__))

#ifdef cl_khr_async_work_group_copy_fence
__FUNCTION void async_work_group_copy_fence(cl_mem_fence_flags);
#endif

#ifdef cl_khr_extended_async_copies
#define __COPIES(TO, FROM)                                                                        \
    __FUNCTION event_t async_work_group_copy_2D2D(TO void *, size_t, const FROM void *, size_t,   \
                                                  size_t, size_t, size_t, size_t, size_t,         \
                                                  event_t);                                       \
    __FUNCTION event_t async_work_group_copy_3D3D(TO void *, size_t, const FROM void *, size_t,   \
                                                  size_t, size_t, size_t, size_t, size_t, size_t, \
                                                  size_t, size_t, event_t);
__COPIES(__local, __global)
__COPIES(__global, __local)
#undef __COPIES
#endif

#ifdef cl_khr_work_group_uniform_arithmetic
#define __FOLDS(T, SUFFIX)                             \
    __FUNCTION T work_group_reduce##SUFFIX(T);         \
    __FUNCTION T work_group_scan_inclusive##SUFFIX(T); \
    __FUNCTION T work_group_scan_exclusive##SUFFIX(T);
#define __INTEGER_FOLDS(T) __FOLDS(T, _mul) __FOLDS(T, _and) __FOLDS(T, _or) __FOLDS(T, _xor)
__FOLDS(int, _logical_and)
__FOLDS(int, _logical_or)
__FOLDS(int, _logical_xor)
__INTEGER_FOLDS(int)
__INTEGER_FOLDS(uint)
__INTEGER_FOLDS(long)
__INTEGER_FOLDS(ulong)
__FOLDS(float, _mul)
#ifdef cl_khr_fp64
__FOLDS(double, _mul)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__FOLDS(half, _mul)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
#undef __INTEGER_FOLDS
#undef __FOLDS
#endif

#undef __FUNCTION
