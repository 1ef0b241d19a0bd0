// Two arguments may be one buffer, whatever an earlier launch was specialised on.
//! buffer int a[32] = 1
//! buffer int b[32] = 1
//! run test(a, b) global 32
//! expect a = 6
//! run test(b, b) global 32
//! expect b = 10
//! buffer int c[8] = 1
//! run sums(c, c, int 7) global 1
//! expect c = 1 2 4 8 16 32 64 128
kernel void sums(global int *to, global const int *from, int n) {
    for (int i = 0; i < n; i++) to[i + 1] = 2 * from[i];
}

kernel void test(global int *a, global const int *b) {
    size_t i = get_global_id(0);
    a[i] = 4 + b[i];
    a[i] += b[i];
}
