// Some vectors of a tile count themselves and leave, and the others meet a guard that some fail.
// The tile then goes to the masked code, which must not count the first ones again.
//! buffer int in[1024] = 0..1024
//! buffer int out[1024]
//! run first_row(in, out, int 29, int 32) global 32 32 local 32 8
//! expect out = reference
//! buffer int wide[64]
//! run first_vectors(in, wide, int 61, int 16) global 64 local 64
//! expect wide = reference
kernel void first_row(global const int *in, global int *out, int width, int n) {
    int x = get_global_id(0), y = get_global_id(1), sum = 0;
    if (y == 0) {
        atomic_inc(&out[x]);
    } else if (x < width) {
        for (int k = 0; k < n; k++) sum += in[y * n + k] * in[k * 32 + x];
        out[y * 32 + x] = sum;
    }
}

kernel void first_vectors(global const int *in, global int *out, int width, int n) {
    uint x = get_local_id(0), hash = 1;
    if (!(x & 16)) {
        atomic_inc(&out[x]);
    } else if (x < width) {
        for (int k = 0; k < n; k++) hash = hash * hash + in[k * 64 + x];
        out[x] = hash;
    }
}
