// A copy of a volatile struct may wait for another work-item, as a load may. An NVIDIA GPU does
// not end such a wait within one warp.
//! needs cpu
//! sequential test
//! buffer int status[99] = 1 0*98
//! buffer int out[32]
//! run test(status, out, int 0) global 32 local 32
//! expect out = 0..32
typedef struct { int ready[2], sum; } Status;

kernel void test(volatile global Status *status, global int *out, int phase) {
    int place = 31 - get_global_id(0);
    Status seen;
    do seen = status[place]; while (!seen.ready[phase]);
    out[place] = seen.sum;
    status[place + 1].sum = seen.sum + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    status[place + 1].ready[phase] = 1;
}
