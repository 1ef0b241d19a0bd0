// The step becomes a constant late, and so stands first in its sum when the loop is unrolled.
//! buffer int in[4096] = 0..4096
//! buffer int out[64]
//! run test(in, out, int 64, int 64) global 64 local 64
//! expect out = reference
kernel void test(global const int *in, global int *out, int n, int w) {
    int g = get_global_id(0);
    uint m;
    if (g < n) { out[g] = in[g] * 3 + in[g + 1] * in[g + 2] + in[g+3] * in[g+4] + in[g+5] * in[g+7]; m = 1; } else { m = in[g]; }
    m = (m * 77 + 5) ^ (m << 3); m = (m * 31 + 9) ^ (m << 5); m = (m * 13 + 1) ^ (m << 2); m = (m * 11 + 7) ^ (m << 7);
    int step = 3;
    if (m == 12345) { step = in[g + 9]; out[g] = step; }
    int sum = 0, j = g;
    for (int k = 0; k < w; k++) { sum += in[g * w + k] ^ j; j = step + j; }
    out[g] += sum;
}
