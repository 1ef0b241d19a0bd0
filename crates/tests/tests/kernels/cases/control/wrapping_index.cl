// Indices that look contiguous until they wrap.
//! buffer int in[256] = 0..256
//! buffer int narrow[32]
//! buffer int wide[32]
//! run test(in, narrow, wide, uint 0xfffffff5) global 32
//! expect narrow = 245..256 0..21
//! expect wide = 0*11 0..21
kernel void test(global int *in, global int *narrow, global int *wide, uint start) {
    uint i = get_global_id(0), index = start + i;
    narrow[i] = in[(uchar)index];
    if (index < 256) wide[i] = in[index];
}
