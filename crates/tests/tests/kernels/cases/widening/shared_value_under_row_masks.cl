// A value that depends on x alone is computed once for all rows of a tile, whichever rows want it.
//! buffer ulong out[1024]
//! run test(out, ulong 999983, int 9) global 64 16
//! expect out = reference
//! run test(out, ulong 0x500000003, int 5) global 64 16 local 32 8
//! expect out = reference
kernel void test(global ulong *out, ulong divisor, int rounds) {
    uint x = get_global_id(0), y = get_global_id(1), hash = y;
    for (int i = 0; i < rounds; i++) hash = hash * 31 + (x ^ i);
    out[y * 64 + x] = hash;
    if (y & 1) out[y * 64 + x] += (x + 1) * 0xc2b2ae3d27d4eb4f / divisor;
    if (y % 4 == 2) out[y * 64 + x] ^= (long)(x * -0x123456789l) % (long)divisor;
}
