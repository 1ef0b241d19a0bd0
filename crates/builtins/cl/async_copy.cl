// Asynchronous copies. The work-items share the copy out at once, and the wait is a barrier.
#include "opaque.h"

// One end is in local memory, so 32 bits can count the elements. The loop is uniform.
#define COPY(to, from)                                                                  \
    {                                                                                   \
        uint items = get_local_size(0) * get_local_size(1) * get_local_size(2);         \
        uint own = get_local_linear_id();                                               \
        _Pragma("nounroll") for (uint first = 0; first < (uint)count; first += items) { \
            size_t i = first + own;                                                     \
            if (first + own < (uint)count) to = from;                                   \
        }                                                                               \
        return event;                                                                   \
    }

// A vector of three is copied as the four that it has room for.
#define STORED(T) T
#define STORED2(T) T##2
#define STORED3(T) T##4
#define STORED4(T) T##4
#define STORED8(T) T##8
#define STORED16(T) T##16
#define WHOLE(space, T, N, p) *(space STORED##N(T) *)(p)

#define COPIES(N, T)                                                                          \
    OVERLOAD Event async_work_group_strided_copy(__local T##N *to, const __global T##N *from, \
                                                 size_t count, size_t stride, Event event)    \
        COPY(WHOLE(__local, T, N, to + i), WHOLE(const __global, T, N, from + i * stride))    \
    OVERLOAD Event async_work_group_strided_copy(__global T##N *to, const __local T##N *from, \
                                                 size_t count, size_t stride, Event event)    \
        COPY(WHOLE(__global, T, N, to + i * stride), WHOLE(const __local, T, N, from + i))    \
    OVERLOAD Event async_work_group_copy(__local T##N *to, const __global T##N *from,         \
                                         size_t count, Event event) {                         \
        return async_work_group_strided_copy(to, from, count, 1, event);                      \
    }                                                                                         \
    OVERLOAD Event async_work_group_copy(__global T##N *to, const __local T##N *from,         \
                                         size_t count, Event event) {                         \
        return async_work_group_strided_copy(to, from, count, 1, event);                      \
    }                                                                                         \
    OVERLOAD void prefetch(const __global T##N *p, size_t count) {}
#define COPIES_OF(T, _) EACH_WIDTH(COPIES, T)
EACH_TYPE(COPIES_OF)

CONVERGENT void wait_group_events(int count, __private Event *events) { __sorrel_barrier(); }
CONVERGENT void wait_group_events(int count, __generic Event *events) { __sorrel_barrier(); }
