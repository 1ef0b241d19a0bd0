// The parts of Khronos's extensions and features that Clang lacks.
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

// Clang makes invalid code of its own forms of these two.
#ifdef __opencl_c_device_enqueue
#undef CLK_NULL_QUEUE
#undef CLK_NULL_EVENT
#define CLK_NULL_QUEUE __null_queue()
#define CLK_NULL_EVENT __null_event()
queue_t __null_queue(void) __asm__("__null_queue");
clk_event_t __null_event(void) __asm__("__null_event");
#endif

#undef __FUNCTION
