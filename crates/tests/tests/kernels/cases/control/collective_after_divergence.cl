// A collective sees all who reach it in the source, however far they have drifted apart on the way.
//! options -cl-std=CL3.0
//! needs cl_khr_subgroups cl_khr_subgroup_non_uniform_arithmetic
//! sequential after_retries
//! sequential after_lock
//! sequential after_wait
//! buffer int state[130]
//! buffer int missing[128] = -1
//! run after_retries(missing, state) global 128 local 64
//! expect missing = 0
//! buffer int lock[2]
//! run after_lock(missing, lock) global 128 local 64
//! expect missing = 0
//! expect lock = 0 128
//! buffer int tickets[130]
//! run after_wait(missing, tickets) global 128 local 64
//! expect missing = 0
//! buffer int rounds[80] = 0 1 2 3
//! run in_loops(missing, rounds) global 80 local 40
//! expect missing = 0
kernel void after_retries(global int *missing, volatile global int *state) {
    for (int seen = 0, tried = -1; seen != tried;) {
        tried = seen;
        seen = atomic_cmpxchg(state, tried, tried + 3);
    }
    missing[get_global_id(0)] = get_local_size(0) - work_group_reduce_add(1);
}

kernel void after_lock(global int *missing, volatile global int *lock) {
    for (int turns = 0; turns == 0;) {
        if (atomic_xchg(lock, 1)) continue;
        lock[1] += ++turns;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(lock, 0);
    }
    missing[get_global_id(0)] = get_sub_group_size() - sub_group_reduce_add(1);
}

kernel void after_wait(global int *missing, global int *tickets) {
    int news = 0;
    if (get_sub_group_local_id() == 1) {
        int own = atomic_inc(tickets);
        while (own > 0 && !atomic_max(tickets + own, 0)) {}
        atomic_xchg(tickets + own + 1, news = 9);
    }
    missing[get_global_id(0)] = 9 - sub_group_broadcast(news, 1);
}

__attribute__((noinline)) int present(void) { return sub_group_non_uniform_reduce_add(1); }

kernel void in_loops(global int *missing, global const int *rounds) {
    int own = rounds[get_global_id(0)], quarter = get_sub_group_size() / 4, wrong = 0, round = 0;
    for (; round < own; round++) wrong |= present() ^ quarter * (3 - round);
    // The count differs between work-items only because they left the loop at different times.
    if (round > 1) wrong |= present() ^ quarter * 2;
    if (own & 1) {
        if (own > 3) return;
        wrong |= present() ^ quarter * 2;
    }
    switch (own) {
    case 0: wrong |= present() ^ quarter; break;
    case 7: return;
    }
    missing[get_global_id(0)] = wrong | present() ^ quarter * 4;
}
