// So many work-items contend for so few words that a GPU's warps back off.
//! buffer uint sums[4]
//! buffer ulong wide[1]
//! buffer uint locks[64]
//! buffer uint counts[64]
//! needs cl_khr_int64_base_atomics
//! sequential locked
//! run summed(sums, wide) global 8192
//! run locked(locks, counts) global 8192
//! expect sums = 6144
//! expect wide = 35184372088832
//! expect counts = 128
kernel void summed(volatile global uint *sums, volatile global ulong *wide) {
    volatile global uint *sum = sums + get_global_id(0) % 4;
    for (uint seen = *sum, old; (old = atomic_cmpxchg(sum, seen, seen + 3)) != seen;) seen = old;
    for (ulong seen = *wide, old; (old = atom_cmpxchg(wide, seen, seen + (1ul << 32))) != seen;) seen = old;
}

kernel void locked(volatile global uint *locks, volatile global uint *counts) {
    const uint at = get_global_id(0) * 7 % 64;
    while (atomic_cmpxchg(locks + at, 0, 1) != 0) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    counts[at]++;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(locks + at, 0);
}
