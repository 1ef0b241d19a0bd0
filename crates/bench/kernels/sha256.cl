#define ROTR(x, n) rotate((uint)(x), (uint)(32 - (n)))
#define CH(x, y, z) bitselect((z), (y), (x))
#define MAJ(x, y, z) (((x) & (y)) | ((z) & ((x) | (y))))

// One compression per work-item, of a block whose first word is its nonce.
__kernel void sha256(__constant uint *K, __constant uint *initial, __global const uint *block, __global uint *digests)
{
    const uint nonce = get_global_id(0);
    uint w[64];
    for (int i = 0; i < 16; i++) w[i] = block[i];
    w[0] = nonce;
    for (int i = 16; i < 64; i++) {
        uint s0 = ROTR(w[i - 15], 7) ^ ROTR(w[i - 15], 18) ^ (w[i - 15] >> 3);
        uint s1 = ROTR(w[i - 2], 17) ^ ROTR(w[i - 2], 19) ^ (w[i - 2] >> 10);
        w[i] = w[i - 16] + s0 + w[i - 7] + s1;
    }

    uint a = initial[0], b = initial[1], c = initial[2], d = initial[3];
    uint e = initial[4], f = initial[5], g = initial[6], h = initial[7];
    for (int i = 0; i < 64; i++) {
        uint t1 = h + (ROTR(e, 6) ^ ROTR(e, 11) ^ ROTR(e, 25)) + CH(e, f, g) + K[i] + w[i];
        uint t2 = (ROTR(a, 2) ^ ROTR(a, 13) ^ ROTR(a, 22)) + MAJ(a, b, c);
        h = g; g = f; f = e; e = d + t1;
        d = c; c = b; b = a; a = t1 + t2;
    }
    vstore8((uint8)(a, b, c, d, e, f, g, h) + vload8(0, initial), nonce, digests);
}
