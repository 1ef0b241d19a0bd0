// Pipes, under the names that Clang calls. It adds the packet's size and alignment to each call.
//
// A pipe is a ring of packets. What one kernel writes need only be visible to a kernel that starts
// after it, so reserving moves the pipe's counter at once and committing has nothing to do.
#include "opaque.h"

// `abi::PipeHeader`.
typedef struct __attribute__((aligned(128))) {
    ulong packet_bytes, capacity, written, read;
} Header;

typedef ulong Pipe;

#define HEADER(p) ((__global Header *)(p))
#define COUNTER(p, name) __atomic_load_n(&HEADER(p)->name, __ATOMIC_RELAXED)
#define PACKET_TYPE uint size, uint alignment
// The bits of CLK_NULL_RESERVE_ID.
#define REFUSED ((Reservation)ULONG_MAX)

// Moves `counter` on by `count` packets, unless that would take it past `limit`.
HELPER Reservation reserve(Pipe p, __global ulong *counter, ulong limit, uint count) {
    ulong first = __atomic_load_n(counter, __ATOMIC_RELAXED);
    do {
        if (first + count > limit) return REFUSED;
    } while (!__atomic_compare_exchange_n(counter, &first, first + count, false, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    return first % HEADER(p)->capacity;
}

HELPER __global char *packet(Pipe p, Reservation first, uint index, uint size) {
    ulong place = first + index, capacity = HEADER(p)->capacity;
    return (__global char *)(HEADER(p) + 1) + (place < capacity ? place : place - capacity) * size;
}

OVERLOAD bool is_valid_reserve_id(Reservation first) { return first != REFUSED; }

Reservation __reserve_read_pipe(Pipe p, uint count, PACKET_TYPE) {
    return reserve(p, &HEADER(p)->read, COUNTER(p, written), count);
}

Reservation __reserve_write_pipe(Pipe p, uint count, PACKET_TYPE) {
    return reserve(p, &HEADER(p)->written, COUNTER(p, read) + HEADER(p)->capacity, count);
}

int __read_pipe_4(Pipe p, Reservation first, uint index, __generic void *to, PACKET_TYPE) {
    if (first == REFUSED) return -1;
    __builtin_memcpy(to, packet(p, first, index, size), size);
    return 0;
}

int __write_pipe_4(Pipe p, Reservation first, uint index, __generic void *from, PACKET_TYPE) {
    if (first == REFUSED) return -1;
    __builtin_memcpy(packet(p, first, index, size), from, size);
    return 0;
}

// In a group's reservation, one work-item reserves and tells the others.
#define GROUP_FORMS(way, group, id)                                                          \
    __attribute__((convergent))                                                              \
    Reservation __##group##_reserve_##way##_pipe(Pipe p, uint count, PACKET_TYPE) {          \
        ulong first = id == 0 ? __reserve_##way##_pipe(p, count, size, alignment) : REFUSED; \
        return group##_broadcast(first, 0);                                                  \
    }                                                                                        \
    void __##group##_commit_##way##_pipe(Pipe p, Reservation first, PACKET_TYPE) {}

#define PIPE_END(way, access)                                                                 \
    int __##way##_pipe_2(Pipe p, __generic void *value, PACKET_TYPE) {                        \
        Reservation only = __reserve_##way##_pipe(p, 1, size, alignment);                     \
        return __##way##_pipe_4(p, only, 0, value, size, alignment);                          \
    }                                                                                         \
    void __commit_##way##_pipe(Pipe p, Reservation first, PACKET_TYPE) {}                     \
    uint __get_pipe_num_packets_##access(Pipe p, PACKET_TYPE) {                               \
        return COUNTER(p, written) - COUNTER(p, read);                                        \
    }                                                                                         \
    uint __get_pipe_max_packets_##access(Pipe p, PACKET_TYPE) { return HEADER(p)->capacity; } \
    GROUP_FORMS(way, work_group, get_local_linear_id())                                       \
    GROUP_FORMS(way, sub_group, get_sub_group_local_id())
PIPE_END(read, ro)
PIPE_END(write, wo)
