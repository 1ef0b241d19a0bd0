// Every 1.x atomic function, on one address from a thousand work-items.
//! needs cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics
//! needs cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics
//! needs cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
//! buffer int words[12] = 0 0 0 0 0 0 -1 0 0 0 0 0
//! buffer long longs[4]
//! buffer int tickets[1000]
//! run test(words, longs, tickets) global 1000 local 100
//! expect words = 499500 -1000 1000 -1000 -500 499 -1024 1023 0 3000 49500 1000
//! expect longs = 2145336164352000 -999 4290672328704 7
//! expect tickets = 1
kernel void test(global int *words, global long *longs, global int *tickets) {
    local int sum;
    int i = get_global_id(0);
    if (get_local_id(0) == 0) atomic_xchg(&sum, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(words, i);
    atom_sub(words + 1, 1);
    tickets[atomic_inc(words + 2)] += 1;
    atomic_dec(words + 3);
    atomic_min(words + 4, i - 500);
    atom_max(words + 5, i - 500);
    atomic_and(words + 6, ~i);
    atomic_or(words + 7, i);
    atomic_xor(words + 8, i);
    int seen = 0, old;
    do {
        old = seen;
        seen = atomic_cmpxchg(words + 9, old, old + 3);
    } while (seen != old);
    atom_add(&sum, (int)get_local_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) atomic_add(words + 10, sum);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_max((global uint *)words + 11, i + 1);
    atom_add(longs, (long)i << 32);
    atom_min(longs + 1, (long)-i);
    atom_max((global ulong *)longs + 2, (ulong)i << 32);
    atom_cmpxchg(longs + 3, 0, 7);
}
