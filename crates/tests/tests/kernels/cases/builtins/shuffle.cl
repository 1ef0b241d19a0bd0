// Only a mask's low bits count.
//! buffer uint masks[16] = 0 1 2 3 7 6 5 4 8 13 255 2 3 3 4 4
//! buffer float one[16]
//! buffer short two[16]
//! run test(masks, one, two) global 4
//! expect one = 10 11 12 13 13 12 11 10 10 11 13 12 13 13 10 10
//! expect two = 0 1 2 3 -7 -6 -5 -4 0 -5 -7 2 3 3 -4 -4
kernel void test(global uint4 *masks, global float4 *one, global short4 *two) {
    size_t i = get_global_id(0);
    one[i] = shuffle((float4)(10, 11, 12, 13), masks[i]);
    two[i] = shuffle2((short4)(0, 1, 2, 3), (short4)(-4, -5, -6, -7), convert_ushort4(masks[i]));
}
