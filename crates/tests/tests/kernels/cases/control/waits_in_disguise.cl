// Each loop waits for another work-item of its group, so lanes in lock step would never leave it.
//! needs independent_work_items
//! sequential lock_with_token
//! sequential semaphore
//! sequential through_a_variable
//! buffer int state[2] = 5 0
//! run lock_with_token(state, int 5) global 32 local 32
//! expect state = 5 32
//! buffer int permits[2] = 1 0
//! run semaphore(permits) global 32 local 32
//! expect permits = 1 32
//! buffer int turn[2]
//! run through_a_variable(turn) global 32 local 32
//! expect turn = 32 0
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
