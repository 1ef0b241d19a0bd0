// `cold` is a hint. A helper that has it may still read a histogram, or wait for a lock.
//! sequential locked
//! buffer int counts[64] = 5
//! buffer int seen[64]
//! run read_back(counts, seen) global 64
//! expect seen = 6
//! buffer int lock[1]
//! buffer int total[1]
//! run locked(lock, total) global 32 local 16
//! expect total = 32
#define RARE __attribute__((noinline, cold))

RARE void copy(global int *to, global int *from) { *to = *from; }

kernel void read_back(global int *counts, global int *seen) {
    atomic_inc(counts + get_global_id(0));
    copy(seen + get_global_id(0), counts + get_global_id(0));
}

RARE void try_lock(global int *lock, int *was_taken) { *was_taken = atomic_xchg(lock, 1); }

kernel void locked(global int *lock, volatile global int *total) {
    int was_taken;
    do try_lock(lock, &was_taken);
    while (was_taken);
    *total += 1;
    atomic_xchg(lock, 0);
}
