// Half of an index into a small private array that also has a generic address.
//! needs __opencl_c_generic_address_space
//! options -cl-std=CL3.0
//! buffer long deltas[2] = -1700000000 -1700000000
//! buffer int in[4] = 100..104
//! buffer int out[2]
//! run test(deltas, in, out, uint 1700000000, int 1) global 2 local 2
//! expect out = 100 101
//! run test(deltas, in, out, uint 1700000000, int 0) global 2 local 2
//! expect out = 200 201
__attribute__((noinline)) void fill(int *to, const int *from, int more) {
    for (int k = 0; k < 2; k++) to[k] = from[k] + more;
}
kernel void test(global const long *deltas, global const int *in, global int *out, uint start, int is_first) {
    int first[2], second[2];
    fill(first, in, 0);
    fill(second, first, 100);
    long stamp = start + (uint)get_global_id(0);
    out[get_global_id(0)] = is_first ? first[deltas[0] + stamp] : second[deltas[1] + stamp];
}
