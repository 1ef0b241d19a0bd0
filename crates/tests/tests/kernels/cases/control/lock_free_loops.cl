// Each loop reads shared memory until it likes what it sees, but needs no other work-item's help.
// All must be vectorised.
//! options -cl-std=CL3.0
//! buffer float sums[12]
//! run float_sums(sums, int 3) global 96 local 32
//! expect sums = 144
//! buffer uint state[2]
//! run maximum_and_count(state) global 96 local 32
//! expect state = 95 192
//! buffer uint parent[96] = 0..96
//! run unite(parent) global 93 local 31
//! run flatten(parent) global 96 local 32
//! expect parent = 0 1 2
float plus(uint bits, float term) { return as_float(bits) + term; }

kernel void float_sums(volatile global uint *sums, int rounds) {
    volatile global uint *p = sums + get_global_id(0) % 2;
    uint old, expected;
    for (int round = 0; round < rounds; round++) {
        do old = p[0];
        while (atomic_cmpxchg(p, old, as_uint(plus(old, 1))) != old);

        do old = atomic_add(p + 2, 0);
        while (atomic_cmpxchg(p + 2, old, as_uint(plus(old, 1))) != old);

        old = p[4];
        do expected = old, old = atomic_cmpxchg(p + 4, expected, as_uint(plus(expected, 1)));
        while (old != expected);

        volatile global atomic_uint *counter = (volatile global atomic_uint *)(p + 6);
        expected = atomic_load(counter);
        while (!atomic_compare_exchange_weak(counter, &expected, as_uint(plus(expected, 1)))) {}

        volatile global float *sum = (volatile global float *)(p + 8);
        for (float rest = 1; (rest = atomic_xchg(sum, atomic_xchg(sum, 0.0f) + rest)) != 0;) {}

        for (float rest = 1; rest != 0;) rest = atomic_xchg(sum + 2, rest + atomic_xchg(sum + 2, 0.0f));
    }
}

kernel void maximum_and_count(volatile global uint *state) {
    uint own = get_global_id(0), old;
    do old = state[0];
    while (old < own && atomic_cmpxchg(state, old, own) != old);

    for (int left = 2; left > 0;) {
        old = state[1];
        left -= atomic_cmpxchg(state + 1, old, old + 1) == old;
    }
}

uint root(volatile global uint *parent, uint node) {
    while (parent[node] != node) node = parent[node];
    return node;
}

kernel void unite(volatile global uint *parent) {
    uint a = get_global_id(0), b = a + 3;
    for (;;) {
        a = root(parent, a), b = root(parent, b);
        if (a == b) break;
        uint high = max(a, b), low = min(a, b), old = atomic_min(parent + high, low);
        if (old == high) break;
        a = old, b = low;
    }
}

kernel void flatten(volatile global uint *parent) {
    parent[get_global_id(0)] = root(parent, get_global_id(0));
}
