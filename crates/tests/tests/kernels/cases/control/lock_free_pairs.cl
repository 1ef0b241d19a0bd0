// The word that the loop expects is carried as two floats, and is still the one that it last read.
//! needs cl_khr_int64_base_atomics
//! buffer float pairs[4]
//! run pair_sums(pairs) global 96 local 32
//! expect pairs = 48 96
kernel void pair_sums(volatile global float2 *pairs) {
    volatile global float2 *p = pairs + get_global_id(0) % 2;
    union { ulong bits; float2 pair; } seen = {.pair = *p}, old, next;
    do {
        old.pair = seen.pair;
        next.pair = old.pair + (float2)(1, 2);
        seen.bits = atom_cmpxchg((volatile global ulong *)p, old.bits, next.bits);
    } while (seen.bits != old.bits);
}
