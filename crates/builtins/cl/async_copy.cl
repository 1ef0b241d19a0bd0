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

// Each copy is done when all work-items have come through it, so this too is a barrier.
CONVERGENT void async_work_group_copy_fence(cl_mem_fence_flags flags) { __sorrel_barrier(); }

// The copies of `cl_khr_extended_async_copies` take elements of any size, at any address. They move
// words where those divide an element, and otherwise bytes.
typedef uint __attribute__((aligned(1))) Word;

#define BOX_OF(Unit, to_space, from_space)                                                       \
    {                                                                                            \
        uint items = get_local_size(0) * get_local_size(1) * get_local_size(2);                  \
        uint width = size / sizeof(Unit) * columns, count = width * (uint)(lines * planes);      \
        _Pragma("nounroll") for (uint first = 0; first < count; first += items) {                \
            uint i = first + get_local_linear_id(), x = i % width * sizeof(Unit);                \
            uint y = i / width % (uint)lines, z = i / width / (uint)lines;                       \
            size_t source = (from_offset + y * from_line + z * from_plane) * size + x;           \
            size_t target = (to_offset + y * to_line + z * to_plane) * size + x;                 \
            if (i < count)                                                                       \
                *(to_space Unit *)((to_space char *)to + target) =                               \
                    *(const from_space Unit *)((const from_space char *)from + source);          \
        }                                                                                        \
    }

#define BOX_COPIES(to_space, from_space)                                                         \
    OVERLOAD Event async_work_group_copy_3D3D(                                                   \
        to_space void *to, size_t to_offset, const from_space void *from, size_t from_offset,    \
        size_t size, size_t columns, size_t lines, size_t planes, size_t from_line,              \
        size_t from_plane, size_t to_line, size_t to_plane, Event event) {                       \
        if (size % sizeof(Word) == 0) BOX_OF(Word, to_space, from_space)                         \
        else BOX_OF(char, to_space, from_space)                                                  \
        return event;                                                                            \
    }                                                                                            \
    OVERLOAD Event async_work_group_copy_2D2D(                                                   \
        to_space void *to, size_t to_offset, const from_space void *from, size_t from_offset,    \
        size_t size, size_t columns, size_t lines, size_t from_line, size_t to_line,             \
        Event event) {                                                                           \
        return async_work_group_copy_3D3D(to, to_offset, from, from_offset, size, columns,       \
                                          lines, 1, from_line, 0, to_line, 0, event);            \
    }
BOX_COPIES(__local, __global)
BOX_COPIES(__global, __local)
