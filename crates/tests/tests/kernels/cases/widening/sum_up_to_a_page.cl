// Each sum is one masked load that ends at an inaccessible page, and the second lies in a cycle.
//! sequential test
//! buffer uint out[6]
//! guarded uint in[8192] = 1
//! run test(out, in) global 6
//! warm
//! expect out = 11 13 21 26 31 36
static uint tail(const global uint *in) {
    uint sum = 1;
    for (int j = 8191 - (int)get_global_id(0) % 7; j < 8192; j++) sum += in[j];
    return sum;
}

kernel void test(global uint *out, const global uint *in) {
    int x = get_global_id(0), passes = 0;
    uint sum = 1 + tail(in);
    if (x == 1) goto second;
first:
    sum += tail(in);
second:
    if (++passes < 4) goto first;
    out[x] = sum;
}
