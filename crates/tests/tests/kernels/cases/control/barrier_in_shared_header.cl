// An inner loop shares its header with one that has a barrier, so the work-items meet there with
// different counts.
//! buffer uint counts[32]
//! run test(counts, uint 3) global 32 local 32
//! expect counts = 3 6 9 12
kernel void test(global uint *counts, uint rounds) {
    uint id = get_local_id(0), count = 0, round = 0;
again:
    count++;
    if (count % (id % 4 + 1)) goto again;
    barrier(CLK_GLOBAL_MEM_FENCE);
    counts[id] = count;
    if (++round < rounds) goto again;
}
