// A generic pointer just past the last object in local or private memory is still in that memory.
//! needs __opencl_c_generic_address_space
//! options -cl-std=CL3.0
//! buffer int out[64]
//! run test(out, int 1) global 64 local 64
//! expect out = 2044
__attribute__((noinline)) int sum(const int *begin, const int *end) {
    int total = 0;
    for (const local int *at = to_local(begin); at < to_local(end); at++) total += *at;
    for (const private int *at = to_private(begin); at < to_private(end); at++) total += *at;
    return to_global(end) ? -1 : total;
}

kernel void test(global int *out, int one) {
    local int tile[64];
    int own[8];
    tile[get_local_id(0)] = get_local_id(0);
    for (int i = 0; i < 8; i++) own[i] = i * one;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int *shared = one ? (const int *)tile : (const int *)out;
    const int *mine = one ? (const int *)own : (const int *)out;
    out[get_global_id(0)] = sum(shared, shared + 64) + sum(mine, mine + 8);
}
