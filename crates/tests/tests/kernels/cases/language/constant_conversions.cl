// A floating-point constant that is out of an integer's range gives the nearest integer.
//! buffer int in[4] = 7 -3 9 -1
//! buffer int out[5]
//! run test(in, out, float -2.5) global 1
//! expect out = 1 2147483647 -2147483648 255 -2
kernel void test(global const int *in, global int *out, float variable) {
    int best = INFINITY, place = -1;
    for (int i = 0; i < 4; i++) {
        if (in[i] < best) best = in[i], place = i;
    }
    out[0] = place;
    out[1] = MAXFLOAT;
    out[2] = -INFINITY;
    out[3] = (uchar)300.0f;
    out[4] = variable;
}
