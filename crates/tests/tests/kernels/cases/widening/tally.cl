// Atomic additions near the start of a buffer, far into it, and beside a read of the same buffer.
//! buffer uint in[3000] = random 3
//! buffer int counts[20000] = 5
//! buffer int seen[3000]
//! run spread(in, counts) global 3000
//! expect counts = reference
//! run single(in, counts) global 3000 local 60
//! expect counts = reference
//! run read_back(counts, seen) global 3000
//! expect seen = reference
kernel void spread(const global uint *in, global int *counts) {
    uint value = in[get_global_id(0)];
    atomic_add(counts + value % 20000, value >> 28);
    if (value & 1) atomic_inc(counts + (value >> 8 & 3));
}

kernel void single(const global uint *in, global int *counts) {
    if (in[get_global_id(0)] % 3 == 0) atomic_add(counts, -2);
}

kernel void read_back(global int *counts, global int *seen) {
    atomic_inc(counts + get_global_id(0));
    seen[get_global_id(0)] = counts[get_global_id(0)];
}
