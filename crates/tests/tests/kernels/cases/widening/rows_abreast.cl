//! buffer uint a[12288] = random 1
//! buffer uint b[12288] = random 2
//! buffer uint out[4096]
//! run test(a, b, out, int 48) global 32 16 local 16 8
//! expect out = reference
kernel void test(global const uint4 *a, global const uint *b, global uint4 *out, int depth) {
    const int x = get_group_id(0) * 32 + get_local_id(0), y = get_group_id(1) * 8 + get_local_id(1);
    uint4 sum = 0;
    for (int tile = 0; tile < depth; tile += 16)
#pragma nounroll
        for (int k = 0; k < 16; k++) sum += a[(tile + k) * 64 + x] * b[(tile + k) * 256 + y];
    out[y * 64 + x] = sum;
}
