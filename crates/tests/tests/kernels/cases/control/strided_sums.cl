// Loops with a variable step, of no pass to nine, and with a step that would never reach the bound.
//! buffer int in[64] = 0..64
//! buffer int out[4]
//! run test(in, out, int 26, int 3) global 4
//! expect out = 108 99 63 0
//! run test(in, out, int 0, int 0) global 4
//! expect out = 0
//! run once(in, out, int 0, int -2) global 4
//! expect out = 2 3 4 5
kernel void test(global const int *in, global int *out, int count, int step) {
    int sum = 0;
    for (int i = 9 * (int)get_global_id(0); i < count; i += step) sum += in[i];
    out[get_global_id(0)] = sum;
}

kernel void once(global const int *in, global int *out, int count, int step) {
    int sum = 0, i = get_global_id(0) + 2;
    do sum += in[i];
    while ((i += step) < count);
    out[get_global_id(0)] = sum;
}
