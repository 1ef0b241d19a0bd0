// The first three add to a counter, and end only when another work-item lowers it. The others end alone.
//! needs independent_work_items __opencl_c_program_scope_global_variables
//! options -cl-std=CL3.0
//! sequential loaded_semaphore
//! sequential either_lock
//! sequential while_large
//! buffer int state[3]
//! run remember(state) global 1
//! run loaded_semaphore() global 32 local 32
//! run either_lock(state) global 32 local 32
//! run while_large(state, int 1) global 32 local 32
//! expect state = 0 0 96
//! buffer int counts[2]
//! run while_small(counts, int 100) global 32 local 32
//! expect counts = 132 100
//! buffer int slots[32]
//! buffer int found[1]
//! run bounded_search(slots, found, int 32) global 32 local 32
//! expect found = 32
//! buffer int table[32]
//! buffer int keys[32]
//! run probes_a_table(table, keys, int 31) global 32 local 32
//! expect keys = 1
//! buffer int lists[64] = 1 0
//! run fills_its_list(lists, table) global 32 local 32
//! expect lists = 1
global int *global semaphore;

kernel void remember(global int *state) { semaphore = state; }

kernel void loaded_semaphore(void) {
    while (atomic_inc(semaphore) >= 4) atomic_dec(semaphore);
    atomic_inc(semaphore + 2);
    atomic_dec(semaphore);
}

kernel void either_lock(volatile global int *state) {
    uint lock = get_local_id(0) & 1;
    while (atomic_inc(state + lock) != 0) lock ^= 1;
    atomic_inc(state + 2);
    atomic_xchg(state + lock, 0);
}

kernel void while_large(volatile global int *state, int most) {
    while (atomic_inc(state) >= most) {}
    state[2] += 1;
    atomic_xchg(state, 0);
}

kernel void while_small(global int *counts, int most) {
    while (atomic_inc(counts) < most) atomic_inc(counts + 1);
}

kernel void bounded_search(global int *slots, global int *found, int count) {
    int slot = 0;
    while (slot < count && atomic_inc(slots + slot) != 0) slot++;
    if (slot < count) atomic_inc(found);
}

kernel void probes_a_table(global int *table, global int *keys, int mask) {
    int slot = get_local_id(0) / 4;
    while (atomic_inc(table + slot) != 0) slot = (slot + 1) & mask;
    keys[slot] = 1;
}

kernel void fills_its_list(global int *lists, global int *table) {
    global int *list = lists + 2 * get_local_id(0);
    for (int i = 0; i < list[0]; i++) list[1 + i] = atomic_max(table + i, i) > 0;
}
