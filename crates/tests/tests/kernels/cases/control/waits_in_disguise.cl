// Each loop waits for another work-item of its group, so lanes in lock step would never leave it.
//! needs independent_work_items
//! sequential lock_with_token
//! sequential semaphore
//! sequential through_a_variable
//! sequential lock_bit_by_retry
//! sequential flag_in_memory
//! buffer int state[2] = 5 0
//! run lock_with_token(state, int 5) global 32 local 32
//! expect state = 5 32
//! buffer int permits[2] = 1 0
//! run semaphore(permits) global 32 local 32
//! expect permits = 1 32
//! buffer int turn[2]
//! run through_a_variable(turn) global 32 local 32
//! expect turn = 32 0
//! buffer int bits[2] = 6 0
//! run lock_bit_by_retry(bits) global 32 local 32
//! expect bits = 6 32
//! buffer int next[1]
//! run flag_in_memory(next) global 32 local 32
//! expect next = 32
//! sequential link_that_stands_still
//! buffer int links[8] = -1
//! run link_that_stands_still(links) global 8 local 8
//! expect links = 0..8
kernel void lock_with_token(volatile global int *state, int free) {
    while (atomic_cmpxchg(state, free, free + 1 + get_local_id(0)) != free) {}
    state[1] += 1;
    atomic_xchg(state, free);
}

kernel void semaphore(volatile global int *permits) {
    while (atomic_add(permits, -1) <= 0) atomic_add(permits, 1);
    permits[1] += 1;
    atomic_add(permits, 1);
}

__attribute__((noinline)) void poll(volatile global int *turn, private int *seen) { *seen = *turn; }

kernel void through_a_variable(volatile global int *turn) {
    int seen;
    do poll(turn, &seen);
    while (seen != 31 - get_local_id(0));
    atomic_inc(turn);
}

int set_bits(volatile global int *word, int bits) {
    int old = *word, seen;
    while ((seen = atomic_cmpxchg(word, old, old | bits)) != old) old = seen;
    return old;
}

kernel void lock_bit_by_retry(volatile global int *state) {
    while (set_bits(state, 1) & 1) {}
    state[1] += 1;
    atomic_and(state, ~1);
}

kernel void flag_in_memory(volatile global int *turn) {
    volatile int ready = 0;
    while (!ready)
        if (atomic_or(turn, 0) == 31 - get_local_id(0)) ready = 1;
    atomic_inc(turn);
}

kernel void link_that_stands_still(volatile global int *links) {
    int i = get_global_id(0);
    for (int at = i - 1, next; i > 0 && (next = links[at]) != at;) at = max(at, next);
    links[i] = i;
}
