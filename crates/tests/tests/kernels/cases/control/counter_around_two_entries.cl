// The work-items go round the inner cycle a different number of times, and round the loop twice each.
//! buffer uint values[64] = 1
//! buffer uint spare[2]
//! buffer uint out[2]
//! run test(values, spare, out, int 53, int 15, int 2) global 2 local 2
//! expect out = 8090 2030
kernel void test(global uint *values, global uint *spare, global uint *out, int n, int length, int width) {
    int x = get_global_id(0);
    uint sum = 0, passes = 0;
    _Pragma("unroll 1") for (int outer = 0; outer < 2; outer++) {
        int inner = 0;
        if (x == 0) goto second;
    first:
        for (global uint *walk = values + x, *end = walk + length * width; walk < end; walk += width) sum += *walk;
    second:
        if (n - x > 2) passes++;
        else spare[x]++;
        if (++inner < 4 && x == 0) goto first;
    }
    out[x] = 1000 * passes + sum;
}
