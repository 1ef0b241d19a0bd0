// A work-efficient exclusive prefix sum of two elements per work-item: up the tree, then down.
__kernel void scan_sweeps(__global const uint *src, __global uint *dst, __local uint *tree, const uint block)
{
    const uint t = get_local_id(0);
    const uint base = get_group_id(0) * block;
    tree[2 * t] = src[base + 2 * t];
    tree[2 * t + 1] = src[base + 2 * t + 1];

    uint stride = 1;
    for (uint active = block >> 1; active > 0; active >>= 1, stride <<= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < active) {
            uint right = stride * (2 * t + 2) - 1;
            tree[right] += tree[right - stride];
        }
    }
    if (t == 0) tree[block - 1] = 0;
    for (uint active = 1; active < block; active <<= 1) {
        stride >>= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < active) {
            uint right = stride * (2 * t + 2) - 1;
            uint carried = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += carried;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    dst[base + 2 * t] = tree[2 * t];
    dst[base + 2 * t + 1] = tree[2 * t + 1];
}
