// The atomic operation that each loop waits for is in a helper, and so may be the test of its result.
//! sequential test
//! buffer int lock[1]
//! buffer int count[1]
//! run test(lock, count) global 32 local 16
//! expect count = 32
//! sequential tested_by_a_helper
//! run tested_by_a_helper(lock, count) global 32 local 16
//! expect count = 64
//! sequential told_through_a_buffer
//! buffer int done[32]
//! run told_through_a_buffer(lock, done, count) global 32 local 16
//! expect count = 96
//! sequential stored_for_a_helper
//! run stored_for_a_helper(lock, done, count) global 32 local 16
//! expect count = 128
__attribute__((noinline)) int swap(global int *lock, int value) { return atomic_xchg(lock, value); }
__attribute__((noinline)) bool is_taken(global int *lock) { return swap(lock, 1) != 0; }
kernel void test(global int *lock, volatile global int *count) {
    while (is_taken(lock));
    *count += 1;
    atomic_xchg(lock, 0);
}

typedef struct { int seen[20], tries; } Log;
__attribute__((noinline)) void attempt(global int *lock, Log *log) { log->seen[log->tries++ % 20] = atomic_cmpxchg(lock, 0, 1); }
__attribute__((noinline)) bool holds(Log *log) { return log->seen[(log->tries - 1) % 20] == 0; }
kernel void tested_by_a_helper(global int *lock, volatile global int *count) {
    Log log;
    log.tries = 0;
    do attempt(lock, &log);
    while (!holds(&log));
    *count += 1;
    atomic_xchg(lock, 0);
}

__attribute__((noinline)) void try_lock(global int *lock, global int *got) { *got = atomic_cmpxchg(lock, 0, 1) == 0; }
kernel void told_through_a_buffer(global int *lock, global int *done, volatile global int *count) {
    int i = get_global_id(0);
    do try_lock(lock, done + i);
    while (!done[i]);
    *count += 1;
    atomic_xchg(lock, 0);
}

__attribute__((noinline)) bool is_set(global int *flags, int i) { return flags[i]; }
kernel void stored_for_a_helper(global int *lock, global int *done, volatile global int *count) {
    int i = get_global_id(0);
    do done[i] = atomic_cmpxchg(lock, 0, 1) == 0;
    while (!is_set(done, i));
    *count += 1;
    atomic_xchg(lock, 0);
}
