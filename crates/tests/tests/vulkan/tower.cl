// Products in a tower of extensions of a 256-bit prime field, as pairing libraries have them. With
// every call inlined, the kernel would hold over a thousand copies of `fp_mul`.

typedef struct { uint limb[8]; } Fp;
typedef struct { Fp c[2]; } Fp2;
typedef struct { Fp2 c[3]; } Fp6;
typedef struct { Fp6 c[2]; } Fp12;

// 2^256 - 189, and the negated inverse of its lowest limb.
constant uint PRIME[8] = {0xffffff43, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u};
#define INVERSE 0xea53fa95u

Fp reduce(Fp a, uint carry) {
    Fp less;
    long borrow = 0;
    for (int i = 0; i < 8; i++) {
        borrow += (long)a.limb[i] - PRIME[i];
        less.limb[i] = borrow;
        borrow >>= 32;
    }
    if (carry || !borrow) return less;
    return a;
}

Fp fp_add(Fp a, Fp b) {
    ulong carry = 0;
    for (int i = 0; i < 8; i++) {
        carry += (ulong)a.limb[i] + b.limb[i];
        a.limb[i] = carry;
        carry >>= 32;
    }
    return reduce(a, carry);
}

Fp fp_sub(Fp a, Fp b) {
    long borrow = 0;
    for (int i = 0; i < 8; i++) {
        borrow += (long)PRIME[i] - b.limb[i];
        b.limb[i] = borrow;
        borrow >>= 32;
    }
    return fp_add(a, b);
}

Fp fp_mul(Fp a, Fp b) {
    Fp sum = {{0}};
    ulong top = 0;
    for (int i = 0; i < 8; i++) {
        uint factor = (sum.limb[0] + a.limb[0] * b.limb[i]) * INVERSE;
        ulong product = 0, multiple = 0;
        for (int j = 0; j < 8; j++) {
            product = (product >> 32) + (ulong)a.limb[j] * b.limb[i] + sum.limb[j];
            multiple = (multiple >> 32) + (ulong)factor * PRIME[j] + (uint)product;
            if (j > 0) sum.limb[j - 1] = multiple;
        }
        top += (product >> 32) + (multiple >> 32);
        sum.limb[7] = top;
        top >>= 32;
    }
    return reduce(sum, top);
}

#define EACH(Type, name, parts, operation)                              \
    Type name(Type a, Type b) {                                         \
        for (int i = 0; i < parts; i++) a.c[i] = operation(a.c[i], b.c[i]); \
        return a;                                                       \
    }
EACH(Fp2, fp2_add, 2, fp_add)
EACH(Fp2, fp2_sub, 2, fp_sub)
EACH(Fp6, fp6_add, 3, fp2_add)
EACH(Fp6, fp6_sub, 3, fp2_sub)

Fp2 fp2_mul(Fp2 a, Fp2 b) {
    Fp low = fp_mul(a.c[0], b.c[0]), high = fp_mul(a.c[1], b.c[1]);
    Fp all = fp_mul(fp_add(a.c[0], a.c[1]), fp_add(b.c[0], b.c[1]));
    return (Fp2){{fp_sub(low, high), fp_sub(all, fp_add(low, high))}};
}

Fp2 fp2_twist(Fp2 a) { return (Fp2){{fp_sub(a.c[0], a.c[1]), fp_add(a.c[0], a.c[1])}}; }

// The sum of the two cross products of parts i and j, given their straight ones.
Fp2 cross(Fp6 a, Fp6 b, int i, int j, Fp2 straight_i, Fp2 straight_j) {
    Fp2 all = fp2_mul(fp2_add(a.c[i], a.c[j]), fp2_add(b.c[i], b.c[j]));
    return fp2_sub(all, fp2_add(straight_i, straight_j));
}

Fp6 fp6_mul(Fp6 a, Fp6 b) {
    Fp2 p = fp2_mul(a.c[0], b.c[0]), q = fp2_mul(a.c[1], b.c[1]), r = fp2_mul(a.c[2], b.c[2]);
    return (Fp6){{
        fp2_add(p, fp2_twist(cross(a, b, 1, 2, q, r))),
        fp2_add(cross(a, b, 0, 1, p, q), fp2_twist(r)),
        fp2_add(cross(a, b, 0, 2, p, r), q),
    }};
}

Fp12 fp12_mul(Fp12 a, Fp12 b) {
    Fp6 low = fp6_mul(a.c[0], b.c[0]), high = fp6_mul(a.c[1], b.c[1]);
    Fp6 all = fp6_mul(fp6_add(a.c[0], a.c[1]), fp6_add(b.c[0], b.c[1]));
    Fp6 shifted = {{fp2_twist(high.c[2]), high.c[0], high.c[1]}};
    return (Fp12){{fp6_add(low, shifted), fp6_sub(all, fp6_add(low, high))}};
}

#define THREE_PRODUCTS(a, b) a = fp12_mul(a, b), b = fp12_mul(a, a), a = fp12_mul(b, a)

kernel void tower(global Fp12 *values) {
    Fp12 a = values[2 * get_global_id(0)], b = values[2 * get_global_id(0) + 1];
    THREE_PRODUCTS(a, b), THREE_PRODUCTS(b, a), THREE_PRODUCTS(a, b), THREE_PRODUCTS(b, a);
    THREE_PRODUCTS(a, b), THREE_PRODUCTS(b, a), THREE_PRODUCTS(a, b);
    values[2 * get_global_id(0)] = a;
}
