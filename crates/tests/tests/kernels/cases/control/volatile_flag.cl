// A loop that goes on while a volatile flag is set waits for nobody if it has a barrier.
//! buffer int out[48]
//! run test(out) global 48 local 24
//! expect out = 23
kernel void test(global int *out) {
    volatile local int changed;
    local int best[25];
    int lid = get_local_id(0);
    best[lid] = lid;
    best[24] = 0;
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        int next = best[lid + 1];
        changed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (next > best[lid]) best[lid] = next, changed = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (changed);
    out[get_global_id(0)] = best[lid];
}
