// A lock whose outcome is stored and loaded again, at an index that is loaded again too. An NVIDIA GPU
// does not end such a wait within one warp.
//! needs cpu
//! sequential test
//! buffer int keys[32] = 2..34
//! buffer int state[34]
//! run test(state, keys) global 32 local 32
//! expect state = 0 32 1*32
kernel void test(global int *state, global int *keys) {
    do {
        state[keys[get_local_id(0)]] = atomic_cmpxchg(state, 0, 1) == 0;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    } while (!state[keys[get_local_id(0)]]);
    atomic_inc(state + 1);
    atomic_xchg(state, 0);
}
