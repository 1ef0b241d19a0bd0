// Each offset is a `size_t` that has wrapped below zero, and each address lies in the buffer.
//! buffer char in[64] = 0..64
//! buffer int left[64]
//! buffer int before[64]
//! buffer int above[64]
//! run test(in, left, before, above) global 16 4
//! expect left = 0 0..63
//! expect before = 0*16 1*48
//! expect above = 0*16 0..48
kernel void test(global const char *in, global int *left, global int *before, global int *above) {
    const size_t x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), at = y * width + x;
    size_t step = 1;
    int dy = -1;
    global const char *row = in + y * width, *own = in + at;
    if (at > 0) left[at] = own[-step];
    if (y == 0) return;
    before[at] = own + dy * width < own;
    size_t column = 0;
    for (global const char *p = row + dy * width; p < row; p++)
        if (column++ == x) above[at] = *p;
}
