// A vector of 128 bytes that is only stored again has the value from the time of its load.
//! buffer long a[16] = 0..16
//! buffer long b[16] = 16..32
//! buffer long taken[16] = 1..17
//! buffer long out[16]
//! buffer long row[17] = 0..17
//! run test(a, b, taken, out, row) global 1
//! expect a = 16..32
//! expect b = 0..16
//! expect taken = 0
//! expect out = 1..17
//! expect row = 0 0..16
kernel void test(global long16 *a, global long16 *b, global long16 *taken, global long16 *out, global long *row) {
    long16 first = *a, second = *b;
    *a = second;
    *b = first;
    long16 held = *taken;
    *taken = 0;
    *out = held;
    vstore16(vload16(0, row), 0, row + 1);
}
