// A variable in any memory has the alignment that it asks for, and shares no byte with another.
//! buffer ulong rests[32] = 1
//! buffer int sums[8]
//! run test(rests, sums, local 4, int 1) global 8 local 4
//! expect rests = 0
//! expect sums = 4321
//! run of_arguments(rests, sums, local 4, local 1024, local 4, int 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
//!     1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1) global 8 local 4
//! expect rests = 0
//! expect sums = 4322
#define ALIGNED(bytes) __attribute__((aligned(bytes)))

constant int table[2] ALIGNED(512) = {0, 4000};

kernel void test(global ulong4 *rests, global int *sums, local int *given, int one) {
    local int wide[3] ALIGNED(2048), narrow[3] ALIGNED(256);
    int own[3] ALIGNED(1024) = {0};
    if (get_local_id(0) == 0) wide[one + 1] = 20, narrow[one - 1] = 300, *given = 0;
    own[one] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    // The compiler cannot tell that it may leave the addresses out.
    ulong4 addresses = (ulong4)((ulong)wide, (ulong)narrow, (ulong)own, (ulong)table) * one;
    rests[get_global_id(0)] = addresses % (ulong4)(2048, 256, 1024, 512);
    sums[get_global_id(0)] = own[1] + wide[2] + narrow[0] + table[one] + *given;
}

typedef struct { int value; } ALIGNED(512) Page;
typedef struct { int value; } ALIGNED(256) Ticket;

kernel void of_arguments(global ulong4 *rests, global int *sums, local int *first, local Page *pages,
                         local int *last, Ticket one) {
    int own[3] ALIGNED(128) = {0};
    if (get_local_id(0) == 0) *first = 20, pages[0].value = pages[1].value = 300, *last = 4000;
    own[one.value] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    ulong4 addresses = (ulong4)((ulong)pages, (ulong)&one, (ulong)own, 0) * one.value;
    rests[get_global_id(0)] = addresses % (ulong4)(512, 256, 128, 1);
    sums[get_global_id(0)] = own[1] + *first + pages[one.value].value + *last + 1;
}
