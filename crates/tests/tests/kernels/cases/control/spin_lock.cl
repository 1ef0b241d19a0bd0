// Work-items of one group wait for each other.
//! sequential test
//! buffer int state[2]
//! run test(state) global 96 local 48
//! expect state = 0 96
kernel void test(volatile global int *state) {
    while (atomic_cmpxchg(state, 0, 1) != 0) {}
    state[1] += 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(state, 0);
}
