// Each index is a wide sum with a narrow part that wraps. It has two uses, so it stays a sum.
//! buffer int a[600] = 0..600
//! buffer int b[600] = 0..600
//! buffer int out[7]
//! buffer char cut[2]
//! run test(a, b, out, cut, char 127, int 127, long 128) global 1
//! expect out = 255 255 0 0 128 128 128
kernel void test(global const int *a, global const int *b, global int *out, global char *cut, char x, int m, long y) {
    const int i = x + 128, j = (char)(x + 1) + 128;
    out[0] = a[i] - a[j];
    out[1] = b[i] - b[j];
    const int n = m + 1;
    out[2] = a[(char)n + y];
    out[3] = b[(char)n + y];
    out[4] = n;
    const uint u = (m & 255) + 129;
    out[5] = a[(uchar)u + y];
    out[6] = b[(uchar)u + y];
    cut[0] = n;
    cut[1] = u;
}
