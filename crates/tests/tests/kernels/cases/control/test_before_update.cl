// Work-items look at a counter before they add to it. Which of them add is not defined, but after a
// barrier each must still know whether it did.
//! buffer int out[2] = 7
//! run once(out, int 20) global 64 local 64
//! run until_full(out, int 100) global 64 local 64
//! expect out = 0
#define FENCE CLK_LOCAL_MEM_FENCE

kernel void once(global int *out, int most) {
    local int count, sum;
    if (get_local_id(0) == 0) count = sum = 0;
    barrier(FENCE);
    int took = 0;
    if (count < most) {
        atomic_inc(&count);
        took = 1;
    }
    barrier(FENCE);
    atomic_add(&sum, took);
    barrier(FENCE);
    if (get_local_id(0) == 0) out[0] = sum - count;
}

kernel void until_full(global int *out, int most) {
    local int count, sum;
    if (get_local_id(0) == 0) count = sum = 0;
    barrier(FENCE);
    int took = 0;
    for (; took < most && count < most; took++) atomic_inc(&count);
    barrier(FENCE);
    atomic_add(&sum, took);
    barrier(FENCE);
    if (get_local_id(0) == 0) out[1] = sum - count;
}
