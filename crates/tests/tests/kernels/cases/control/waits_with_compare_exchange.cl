// Each loop looks like a lock-free retry, but ends only once the holder of a lock has given it back.
//! needs independent_work_items
//! sequential lock_bit
//! sequential skips_attempt
//! sequential repeats_after_success
//! sequential nested
//! sequential polls_by_retry
//! sequential retries_while_waiting
//! buffer uint state[2]
//! run lock_bit(state) global 32 local 32
//! expect state = 64 32
//! buffer uint permits[2] = 1 0
//! run skips_attempt(permits) global 32 local 32
//! run repeats_after_success(permits) global 32 local 32
//! run nested(permits) global 32 local 32
//! run polls_by_retry(permits) global 32 local 32
//! expect permits = 1 128
//! buffer uint turn[2]
//! run retries_while_waiting(turn) global 32 local 32
//! expect turn = 32 7
#define CRITICAL_SECTION(p, step) p[1] += 1, atomic_add(p, step)

kernel void lock_bit(volatile global uint *state) {
    uint old;
    do old = *state & ~1;
    while (atomic_cmpxchg(state, old, old | 1) != old);
    CRITICAL_SECTION(state, 1);
}

kernel void skips_attempt(volatile global uint *permits) {
    uint old;
    do old = *permits;
    while (old == 0 || atomic_cmpxchg(permits, old, old - 1) != old);
    CRITICAL_SECTION(permits, 1);
}

kernel void repeats_after_success(volatile global uint *permits) {
    uint old;
    do old = *permits;
    while (atomic_cmpxchg(permits, old, sub_sat(old, 1u)) != old || old == 0);
    CRITICAL_SECTION(permits, 1);
}

kernel void nested(volatile global uint *permits) {
    for (;;) {
        for (uint seen = *permits; seen > 0;) {
            uint expected = seen;
            seen = atomic_cmpxchg(permits, expected, expected - 1);
            if (seen == expected) {
                CRITICAL_SECTION(permits, 1);
                return;
            }
        }
    }
}

kernel void polls_by_retry(volatile global uint *permits) {
    uint old;
    do {
        do old = *permits;
        while (atomic_cmpxchg(permits, old, old - (old == 1)) != old);
        // This keeps LLVM from merging the two loops.
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    } while (old == 0);
    CRITICAL_SECTION(permits, 1);
}

kernel void retries_while_waiting(volatile global uint *turn) {
    do {
        uint old;
        do old = turn[1];
        while (atomic_cmpxchg(turn + 1, old, old | 7) != old);
    } while (turn[0] != 31 - get_local_id(0));
    atomic_inc(turn);
}
