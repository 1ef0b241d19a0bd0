// A program may cast a pointer to bytes, as it can on other CPU drivers.
//! needs cpu
//! buffer uchar bytes[256] = 0..256
//! buffer int at[64] = 3 7 1 11
//! buffer int out[64]
//! run test(bytes, at, out) global 64 local 64
//! expect out = 1027 2055 513 3083
kernel void test(global const uchar *bytes, global const int *at, global int *out) {
    int i = get_global_id(0);
    out[i] = *(global const ushort *)(bytes + at[i]);
}
