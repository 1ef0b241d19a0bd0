// Each index is in its table, but either of its terms alone is gigabytes off. LLVM adds `delta` on
// each side of the branch, and `stamp` where the sides meet.
//! buffer long stamps[32] = 1700000000..1700000032
//! buffer long deltas[2] = -1700000000 -1699999998
//! buffer int first[40] = 100..140
//! buffer int second[40] = 200..240
//! buffer int out[32]
//! run test(stamps, deltas, first, second, out, int 1) global 32 local 32
//! expect out = 100..132
//! run test(stamps, deltas, first, second, out, int 0) global 32 local 32
//! expect out = 202..234
kernel void test(global const long *stamps, global const long *deltas, global const int *first,
                 global const int *second, global int *out, int is_first) {
    long stamp = stamps[get_global_id(0)];
    out[get_global_id(0)] = is_first ? first[deltas[0] + stamp] : second[deltas[1] + stamp];
}
