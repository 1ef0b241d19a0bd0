// Comparisons and branches that look like a minimum do not become one.
//! buffer float x[8] = 0x7f800001 0x80000000
//! buffer float y[8] = -1 1
//! buffer int out[8]
//! run either(x, y, out) global 8
//! expect out = 1 0
//! buffer float wide[16] = 0x7f800001*4 -1*4
//! run halves(wide, out) global 2
//! expect out = -1
//! run products(wide, out) global 2
//! expect out = -1
//! buffer uint stored[6]
//! run branches(x, stored, int 3) global 2 local 1
//! expect stored = 0
kernel void either(global float *x, global float *y, global int *out) {
    size_t i = get_global_id(0);
    float first = x[i], second = y[i];
    out[i] = first < 0 || second < 0;
}

kernel void halves(global float8 *wide, global int4 *out) {
    int8 is_negative = wide[get_global_id(0)] < 0;
    out[get_global_id(0)] = is_negative.lo | is_negative.hi;
}

kernel void products(global float8 *wide, global int4 *out) {
    int8 is_negative = wide[get_global_id(0)] * (float8)(1, 1, 1, 1, 2, 2, 2, 2) < 0;
    out[get_global_id(0)] = is_negative.lo | is_negative.hi;
}

kernel void branches(global float *x, global float *stored, int n) {
    size_t group = get_group_id(0);
    float value = x[group];
    for (int i = 0; i < n; i++) {
        if (value < 0) stored[group * n + i] = value;
        else stored[group * n + i] = 0;
    }
}
