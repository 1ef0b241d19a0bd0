// `cl_khr_kernel_clock`. LLVM's steady counter is the same on all of a device's compute units, and
// its cycle counter may be each one's own.
#include "overloads.h"

#define CLOCK(scope, counter)                                       \
    OVERLOAD ulong clock_read_##scope(void) { return counter(); }   \
    OVERLOAD uint2 clock_read_hilo_##scope(void) {                  \
        ulong ticks = counter();                                    \
        return (uint2)((uint)ticks, (uint)(ticks >> 32));           \
    }
CLOCK(device, __builtin_readsteadycounter)
CLOCK(work_group, __builtin_readcyclecounter)
CLOCK(sub_group, __builtin_readcyclecounter)
