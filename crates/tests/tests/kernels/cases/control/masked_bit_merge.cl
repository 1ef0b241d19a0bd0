// A merge of bits by a constant, under a mask, is one instruction on AVX-512.
//! buffer uint x[32] = 0x11223344
//! buffer uint y[32] = 0xaabbccdd 0x55667788
//! buffer float f[32] = 3 -5
//! run test(x, y, f) global 32
//! expect x = 0x112233dd 0x11223344
//! expect y = 0xaabbccdd 0x55663344
//! expect f = 3 -1
//! buffer uint z[32] = 0x11223344
//! run by_lane(z, y) global 32 local 16
//! expect z = 0x11223345 0x55223345
//! buffer uint v[16] = 0x11223344
//! run by_component(v, y) global 1
//! expect v = 0x11223345 0x55223345
kernel void by_lane(global uint *z, global const uint *y) {
    uint a = z[get_global_id(0)] + 1, b = y[get_global_id(0)] + 1;
    z[get_global_id(0)] = get_local_id(0) & 1 ? bitselect(a, b, 0xff000000) : a;
}

kernel void by_component(global uint16 *v, global const uint16 *y) {
    uint16 a = *v + 1, b = *y + 1;
    a.odd = bitselect(a, b, (uint16)0xff000000).odd;
    *v = a;
}

kernel void test(global uint *x, global uint *y, global float *f) {
    int i = get_global_id(0);
    uint a = x[i], b = y[i];
    x[i] = b & 1 ? a & 0xffffff00 | b & 0xff : a;
    y[i] = b & 1 ? b : b & 0xffff0000 | a & 0xffff;
    f[i] = b & 1 ? f[i] : copysign(1.0f, f[i]);
}
