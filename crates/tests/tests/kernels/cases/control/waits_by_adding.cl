// Each loop waits for another work-item, though it looks as if it drew tickets or read no flag.
//! needs independent_work_items
//! sequential lock_by_increment
//! sequential lock_while_positive
//! sequential adds_nothing
//! sequential flag_in_a_buffer
//! sequential lock_by_some_bits
//! sequential keeps_what_it_saw
//! sequential keyed_semaphore
//! sequential keyed_lock
//! sequential helper_takes_back
//! buffer int state[2]
//! run lock_by_increment(state) global 32 local 32
//! expect state = 0 32
//! run lock_while_positive(state) global 32 local 32
//! expect state = 0 64
//! buffer int lock[3]
//! run lock_by_some_bits(lock) global 32 local 32
//! expect lock = 0 32 0
//! buffer int next[1]
//! buffer int seen[32]
//! run keeps_what_it_saw(next, seen, int 0) global 32 local 32
//! expect seen = 0..32
//! buffer int keys[32]
//! buffer int shared[3]
//! run keyed_semaphore(shared, keys, int 1) global 32 local 32
//! run keyed_lock(shared, keys) global 32 local 32
//! run helper_takes_back(shared, int 1) global 32 local 32
//! expect shared = 0 96 0
//! buffer int arrived[1]
//! run adds_nothing(arrived, int 0) global 256 local 256
//! expect arrived = 256
//! buffer int turn[1]
//! buffer int done[32]
//! run flag_in_a_buffer(turn, done) global 32 local 32
//! expect turn = 32
kernel void lock_by_increment(volatile global int *state) {
    while (atomic_inc(state) != 0) {}
    state[1] += 1;
    atomic_xchg(state, 0);
}

kernel void lock_while_positive(volatile global int *state) {
    while (atomic_add(state, 1) > 0) {}
    state[1] += 1;
    atomic_xchg(state, 0);
}

kernel void lock_by_some_bits(volatile global int *state) {
    int found, least = 0;
    while ((found = atomic_inc(state) & 0x7fffffff) != 0) least = min(least, found - 1);
    state[1] += 1;
    state[2] += least;
    atomic_xchg(state, 0);
}

kernel void keeps_what_it_saw(volatile global int *next, global int *seen, int zero) {
    int own = get_local_id(0), found;
    do seen[own] = found = atomic_add(next, zero);
    while (found < own);
    atomic_add(next, found - own + 1);
}

// LLVM loads these keys again after each atomic operation.
#define KEYED (state + keys[get_local_id(0)])

kernel void keyed_semaphore(volatile global int *state, global int *keys, int most) {
    while (atomic_inc(KEYED) >= most) atomic_dec(KEYED);
    state[1] += 1;
    atomic_dec(KEYED);
}

kernel void keyed_lock(volatile global int *state, global int *keys) {
    int found;
    do atomic_min(state + 2, found = atomic_inc(KEYED));
    while (found != 0);
    state[1] += 1;
    atomic_xchg(KEYED, 0);
}

__attribute__((noinline)) void give_back(volatile global int *state) { atomic_dec(state); }

kernel void helper_takes_back(volatile global int *state, int most) {
    while (atomic_inc(state) >= most) give_back(state);
    state[1] += 1;
    give_back(state);
}

kernel void adds_nothing(volatile global int *arrived, int zero) {
    atomic_inc(arrived);
    while (atomic_add(arrived, zero) < get_local_size(0)) {}
}

kernel void flag_in_a_buffer(volatile global int *turn, global int *done) {
    int own = get_local_id(0);
    while (!done[own]) {
        if (atomic_or(turn, 0) == 31 - own) {
            done[own] = 1;
            atomic_inc(turn);
        }
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    }
}
