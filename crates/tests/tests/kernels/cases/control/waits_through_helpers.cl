// What ends each wait passes through a helper, or through a neighbour's word of local memory.
//! needs cpu
//! options -cl-std=CL3.0
//! sequential helper_unlocks
//! sequential helper_locks
//! sequential helper_looks
//! sequential neighbours_look
//! buffer int locks[2]
//! buffer int count[1]
//! run helper_unlocks(locks, count) global 64 local 64
//! run helper_locks(locks, count) global 64 local 64
//! buffer int flag[1]
//! run helper_looks(flag, count) global 64 local 64
//! buffer int ready[64]
//! run neighbours_look(ready, count) global 64 local 64
//! expect count = 256
#define APART __attribute__((noinline))

int either(global atomic_int *locks) {
    int lock = get_local_id(0) & 1;
    while (atomic_fetch_add(locks + lock, 1) != 0) lock ^= 1;
    return lock;
}

APART void unlock(global atomic_int *lock) { atomic_store(lock, 0); }
APART int take(global atomic_int *locks) { return either(locks); }

kernel void helper_unlocks(global atomic_int *locks, global int *count) {
    int lock = either(locks);
    atomic_inc(count);
    unlock(locks + lock);
}

kernel void helper_locks(global atomic_int *locks, global int *count) {
    int lock = take(locks);
    atomic_inc(count);
    atomic_store(locks + lock, 0);
}

global int done[64];
APART void look(global atomic_int *flag) { done[get_local_id(0)] = atomic_load(flag); }

kernel void helper_looks(global atomic_int *flag, global int *count) {
    if (get_local_id(0) >= 48) atomic_store(flag, 1);
    else while (!done[get_local_id(0)]) look(flag);
    atomic_inc(count);
}

kernel void neighbours_look(global atomic_int *ready, global int *count) {
    local int seen[64];
    uint own = get_local_id(0), lane = get_sub_group_local_id();
    if (own >= get_max_sub_group_size()) {
        atomic_store(ready + lane, 1);
    } else {
        for (int all = 0; !all;) {
            seen[own] = atomic_load(ready + lane);
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            all = 1;
            for (uint other = 0; other < get_sub_group_size(); other++) all &= seen[other];
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    atomic_inc(count);
}
