//! buffer uint in[296] = random 5
//! buffer uint out[37]
//! run test(in, out) global 37
//! expect out = reference
kernel void test(global const uint8 *in, global uint *out) {
    uint8 a = in[get_global_id(0)], b = a * 3, c = a ^ 0x5bd1e995, d = ~a;
#pragma unroll
    for (int round = 0; round < 8; round++) {
        const uint8 mixed = round % 2 ? (a & b) | (c & (a ^ b)) : b ^ (a | ~c) ^ (a & c);
        const uint8 next = rotate(d + mixed + round, (uint8)7) + a;
        d = c, c = b, b = a, a = next;
    }
    out[get_global_id(0)] = a.s0 + 3 * a.s1 + a.s2 + 5 * a.s3 + a.s4 + 7 * a.s5 + a.s6 + 9 * a.s7;
}
