// LLVM loads a vector of single bits when only the lowest bit of a component is used.
//! buffer uint in[8] = 0 9 1 9 2 9 7 9
//! buffer uint out[4]
//! run test(in, out, int 5) global 4
//! expect out = 1 1 0 1
kernel void test(const global uint *in, global uint *out, int n) {
    int i = get_global_id(0);
    out[i] = (vload2(i, in).x ^ (uint)(i == 0)) & 1;
}
