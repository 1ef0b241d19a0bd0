//! buffer int in[400] = 0..400
//! buffer int out[40]
//! run test(in, out, int 40) global 40
//! expect out = reference
//! run ends(in, out) global 40
//! expect out = 0 1 3 6 10
kernel void test(global const int *in, global int *out, int width) {
    int x = get_global_id(0), sum = 0;
    global const int *column = in + x;
    for (int y = 0; y < x % 7; y++, column += width)
        for (global const int *p = column; p < column + x % 3; p++) sum += *p;
    out[x] = sum + *column;
}

kernel void ends(global const int *in, global int *out) {
    global const int *p = in;
    for (int step = 1; step <= get_global_id(0) % 5; step++) p += step;
    out[get_global_id(0)] = *p;
}
