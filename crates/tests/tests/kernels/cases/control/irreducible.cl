// A loop with two entries.
//! buffer int out[6]
//! run test(out) global 6
//! expect out = 12 2 12 212 1212 21212
kernel void test(global int *out) {
    int i = get_global_id(0), trace = 0, steps = 0;
    if (i % 2) goto second;
first:
    trace = trace * 10 + 1;
    steps++;
second:
    trace = trace * 10 + 2;
    if (++steps < i) goto first;
    out[i] = trace;
}
