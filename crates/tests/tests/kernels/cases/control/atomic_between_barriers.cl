// An atomic whose result is unused still happens, when it is all that lies between two barriers.
//! buffer int counts[2]
//! run test(counts) global 1 local 1
//! run test(counts) global 40 local 20
//! expect counts = 41 1
kernel void test(global int *counts) {
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(counts, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_global_id(0) == 0) counts[1] = 1;
}
