// Each index is in its table, but either of its terms alone is gigabytes off. LLVM adds them one by
// one, and the sum is not accessed at once: it goes to a choice, a helper or past a barrier.
//! buffer long deltas[32] = -1700000000
//! buffer uint starts[2] = 1700000000 1700000002
//! buffer int first[40] = 100..140
//! buffer int second[40] = 200..240
//! buffer int out[32]
//! run chosen(deltas, starts, first, second, out, int 30) global 32 local 32
//! expect out = 100..130 200 200
//! run after_a_barrier(deltas, starts, first, second, out, int 0) global 32 local 32
//! expect out = 100..132
//! run halves_to_a_helper(deltas, starts, first, second, out, int 0) global 32 local 32
//! expect out = 200..232
//! run halves_start_a_walk(deltas, starts, first, second, out, int 2) global 32 local 32
//! expect out = 101..133
//! run constant_after_halves(deltas, starts, first, second, out, int 0) global 32 local 32
//! expect out = 202..234
//! run half_leaves_a_cycle(deltas, starts, first, second, out, int 1) global 32 local 32
//! expect out = 205 207 209 211 213 215 217 219
#define KERNEL(name)                                                                         \
    kernel void name(global const long *deltas, global const uint *starts,                   \
                     global const int *first, global const int *second, global int *out, int n)
#define ID ((uint)get_global_id(0))
#define STAMP(index) ((long)(starts[index] + ID))

// LLVM adds the stamp before the loop.
global const int *find(global const long *deltas, global const uint *starts, global const int *table,
                       global const int *out) {
    long stamp = STAMP(0);
    global const int *own = table;
    for (int k = 0; k < starts[1] - starts[0]; k++) {
        own = &table[stamp + deltas[ID ^ k]];
        if (out[ID] < 0) break;
    }
    return own;
}

KERNEL(chosen) {
    global const int *own = find(deltas, starts, first, out);
    out[ID] = *(ID < n ? own : second);
}

KERNEL(after_a_barrier) {
    global const int *own = find(deltas, starts, first, out);
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[ID] = *own;
}

__attribute__((noinline)) int get(global const int *p) { return p[0] + p[2] - p[1] - 1; }

KERNEL(halves_to_a_helper) {
    long stamp = STAMP(0);
    out[ID] = get(n ? &first[deltas[0] + stamp] : &second[deltas[1] + stamp]);
}

KERNEL(halves_start_a_walk) {
    long stamp = STAMP(0);
    global const int *p = n > 1 ? &first[deltas[0] + stamp] : &second[deltas[1] + stamp];
    for (int pass = 0; pass < n; pass++, p += second[pass] - 200) out[ID] = *p;
}

KERNEL(constant_after_halves) {
    out[ID] = n ? first[STAMP(0) - 1700000000] : second[STAMP(1) - 1700000000];
}

KERNEL(half_leaves_a_cycle) {
    long delta = -(long)starts[0], early = starts[0] + ID % 8, late = starts[1] + ID % 8;
    int found = 0, pass = 0;
    if (n & 1) goto middle;
start:
    out[ID] = found;
    delta += first[pass] - 100;
middle:
    found = first[delta + early];
    if (first[++pass] < 102) goto start;
    out[ID] = found + first[delta + late] + 1;
}
