// Carries that ripple through all four limbs, and the high halves of products.
//! buffer ulong a[40] = 0xffffffffffffffff*4 5 0xffffffffffffffff 0 7
//! buffer ulong b[40] = 1 0 0 0 0xfffffffffffffffe 1 0xffffffffffffffff 8
//! buffer ulong out[50]
//! run sum(a, b, out) global 10
//! expect out = 0 0 0 0 1 3 1 0 16 0
//! run product(a, b, out, ulong 0x8000000000000001) global 10
//! expect out = reference
kernel void sum(global const ulong *a, global const ulong *b, global ulong *out) {
    size_t at = get_global_id(0);
    ulong carry = 0;
    for (int i = 0; i < 4; i++) {
        ulong first = a[4 * at + i] + b[4 * at + i], second = first + carry;
        carry = first < a[4 * at + i] | second < first;
        out[5 * at + i] = second;
    }
    out[5 * at + 4] = carry;
}

kernel void product(global const ulong *a, global const ulong *b, global ulong *out, ulong by) {
    size_t at = get_global_id(0);
    ulong carry = mul_hi((long)a[4 * at], (long)by);
    for (int i = 0; i < 4; i++) {
        ulong low = a[4 * at + i] * by + b[4 * at + i], high = mul_hi(a[4 * at + i], by);
        high += low < b[4 * at + i];
        low += carry;
        carry = high + (carry > low);
        out[5 * at + i] = low;
    }
    out[5 * at + 4] = carry;
}
