// Each offset is a `size_t` that has wrapped below zero, and each address lies in the buffer.
//! buffer char in[64] = 0..64
//! buffer int left[64]
//! buffer int before[64]
//! buffer int above[64]
//! run test(in, left, before, above) global 16 4
//! expect left = 0 0..63
//! expect before = 0*16 1*48
//! expect above = 0*16 0..48
//! buffer int rows[1024]
//! buffer int seen[64]
//! run vectors(rows, seen, int -2) global 64
//! expect seen = 57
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

kernel void vectors(global int *rows, global int *seen, int back) {
    const size_t i = get_global_id(0);
    global int *row = rows + 16 * i;
    row[0] = 7;
    const int before = vload4(back, row + 8).x;
    vstore4((int4)5, back, row + 8);
    seen[i] = 10 * row[0] + before;
}
