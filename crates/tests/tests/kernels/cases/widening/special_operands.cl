// Vector code promises LLVM no more about an operation than the source did.
//! buffer float x[32] = 0x7f800000 1
//! buffer uint words[32] = 0 8
//! buffer int out[32]
//! run test(x, words, out) global 32 local 32
//! expect out = 7 0
kernel void test(global const float *x, global const uint *words, global int *out) {
    int i = get_global_id(0);
    float difference = x[i] - x[i ^ 2];
    out[i] = (difference != difference) + 2 * (clz(words[i]) > 31) + 4 * (clz(words[i] & 1) + i % 2 == 32);
}
