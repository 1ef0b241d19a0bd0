// Narrow groups fill a local tile by their linear id, and multiply it with vector types.
//! buffer uint a[4096] = random 5
//! buffer uint b[4096] = random 6
//! buffer uint c[4096]
//! run test(a, b, c, int 64) global 16 32 local 8 16
//! expect c = reference
kernel void test(const global uint4 *a, const global uint2 *b, global uint4 *c, int n) {
    local uint4 left[16 * 8];
    local uint2 right[16 * 16];
    int x = get_local_id(0), y = get_local_id(1), id = y * 8 + x;
    uint4 upper = 0, lower = 0;
    for (int start = 0; start < n; start += 16) {
        left[id] = a[(start + id / 8) * (n / 4) + get_group_id(0) * 8 + id % 8];
        for (int row = id / 16 * 2; row < id / 16 * 2 + 2; row++)
            right[row * 16 + id % 16] = b[(start + row) * (n / 2) + get_group_id(1) * 16 + id % 16];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) {
            upper += left[k * 8 + x] * right[k * 16 + y].x;
            lower += left[k * 8 + x] * right[k * 16 + y].y;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[2 * get_global_id(1) * (n / 4) + get_global_id(0)] = upper;
    c[(2 * get_global_id(1) + 1) * (n / 4) + get_global_id(0)] = lower;
}
