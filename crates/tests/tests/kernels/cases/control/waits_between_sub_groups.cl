// One sub-group waits for another, by way of local memory or in a loop that looks lock-free.
//! needs cpu
//! options -cl-std=CL3.0
//! sequential all_look
//! sequential leader_looks
//! buffer int ready[64]
//! buffer int flag[1]
//! buffer int out[64]
//! run all_look(ready, out) global 64 local 64
//! run leader_looks(flag, out) global 64 local 64
//! expect out = 2
//! sequential follows_links
//! sequential draws_tickets
//! sequential chooses_a_buffer
//! buffer int parents[8] = 0 1 1 2 4 4 5 6
//! run follows_links(parents, int 3, int 7) global 128 local 128
//! expect parents = 0 1 1 2 1 4 5 6
//! buffer int word[1]
//! buffer int go[2] = 0 1
//! run draws_tickets(word, go) global 128 local 128
//! buffer int one[1]
//! buffer int other[1]
//! buffer int signal[1]
//! run chooses_a_buffer(signal, one, other, int 1) global 128 local 128
//! expect one = 1
//! buffer int next[2]
//! run picks_one_afterwards(next) global 128 local 128
//! expect next = 628 1
kernel void all_look(global atomic_int *ready, global int *out) {
    local int seen[64];
    uint own = get_local_id(0), lane = get_sub_group_local_id();
    if (get_sub_group_id() == get_num_sub_groups() - 1) {
        atomic_store(&ready[lane], 1);
    } else if (get_sub_group_id() == 0) {
        for (int all = 0; !all;) {
            seen[own] = atomic_load(&ready[lane]);
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            all = 1;
            for (uint other = 0; other < get_sub_group_size(); other++) all &= seen[other];
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[own]++;
}

kernel void leader_looks(global atomic_int *flag, global int *out) {
    local int seen[64];
    uint own = get_local_id(0), lane = get_sub_group_local_id();
    if (get_sub_group_id() == get_num_sub_groups() - 1) {
        atomic_store(flag, 1);
    } else {
        for (int done = 0; !done;) {
            if (lane == 0) seen[own] = atomic_load(flag);
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            done = seen[own - lane];
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[own]++;
}

#define IS_FIRST (get_sub_group_id() == 0)
#define IS_LAST (get_sub_group_id() == get_num_sub_groups() - 1)

int root(volatile global int *parents, int node) {
    for (int next; (next = parents[node]) != node;) node = next;
    return node;
}

kernel void follows_links(volatile global int *parents, int a, int b) {
    if (IS_FIRST) while (root(parents, a) != root(parents, b)) {}
    else if (IS_LAST) atomic_xchg(parents + 4, 1);
}

kernel void draws_tickets(volatile global int *word, global const int *go) {
    if (IS_FIRST) while (!go[atomic_add(word, 2) & 1]) {}
    else if (IS_LAST) atomic_or(word, 1);
}

kernel void chooses_a_buffer(volatile global int *signal, global int *one, global int *other, int which) {
    if (get_sub_group_local_id() != 0) return;
    if (IS_FIRST) {
        do *(which ? one : other) = atomic_or(signal, 0);
        while (!(*one | *other));
    } else if (IS_LAST) {
        atomic_or(signal, 1);
    }
}

// All sub-groups run this loop, so it stays one of tickets.
kernel void picks_one_afterwards(global int *next) {
    while (atomic_inc(next) < 500) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (IS_FIRST && get_sub_group_local_id() == 0) next[1] = 1;
}
