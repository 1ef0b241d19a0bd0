// A store of the low bits of a computed float keeps those bits, and converts nothing.
//! needs cl_khr_fp64
//! buffer float in[8] = 0.2
//! buffer uchar bytes[8]
//! buffer ushort shorts[8]
//! buffer uint words[8]
//! run test(in, bytes, shorts, words) global 8
//! expect bytes = 51
//! expect shorts = 200
//! expect words = 20000
kernel void test(global float *in, global uchar *bytes, global ushort *shorts, global uint *words) {
    size_t i = get_global_id(0);
    bytes[i] = as_uint(in[i] * 255 + 0x1.8p23f);
    shorts[i] = as_uint(in[i] * 1000 + 0x1.8p23f);
    words[i] = as_ulong(in[i] * 1e5 + 0x1.8p52);
}
