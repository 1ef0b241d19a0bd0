// A test of a denormal's bits sees them all, even where arithmetic may flush it.
//! options -cl-denorms-are-zero
//! buffer float in[8] = 0 0x80000000 0x00000001 0x80000100
//! buffer uint zeros[8]
//! buffer uint flipped[8]
//! buffer float sums[8]
//! run test(in, zeros, flipped, sums) global 8
//! expect zeros = 1 1 0 0
//! expect flipped = 0x80000000 0 0x80000001 0x00000100
//! expect sums = 1
kernel void test(global float *in, global uint *zeros, global uint *flipped, global float *sums) {
    size_t i = get_global_id(0);
    float x = in[i];
    sums[i] = x + 1;
    zeros[i] = (as_uint(x) & 0x7fffffff) == 0;
    flipped[i] = as_uint(x) ^ 0x80000000;
}
