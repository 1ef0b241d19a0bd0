// The integer functions, with the extended bit operations and the integer dot products.
#include "limits.h"

// W is twice as wide as T.
#define WIDENING(T, W, U)                                                                  \
    OVERLOAD T mul_hi(T a, T b) { return (W)((W)a * (W)b) >> BITS(T); }                    \
    OVERLOAD T mad_sat(T a, T b, T c) {                                                    \
        W exact = (W)a * (W)b + (W)c;                                                      \
        return __builtin_elementwise_min(__builtin_elementwise_max(exact, (W)SMALLEST(T)), \
                                         (W)LARGEST(T));                                   \
    }                                                                                      \
    OVERLOAD W upsample(T high, U low) { return (UNSIGNED(W))high << BITS(T) | low; }      \
    VECTORS_VV(W, upsample, T, U)
WIDENING(char, short, uchar)
WIDENING(uchar, ushort, uchar)
WIDENING(short, int, ushort)
WIDENING(ushort, uint, ushort)
WIDENING(int, long, uint)
WIDENING(uint, ulong, uint)

// Kept apart from `mul_hi`, so that LLVM does not see a 128-bit product in the whole: SIMD units
// have none, and it would be computed one lane at a time.
ulong __product_32(uint a, uint b) { return (ulong)a * b; }

OVERLOAD ulong mul_hi(ulong a, ulong b) {
    if (__sorrel_has_wide_multiply()) return (unsigned _BitInt(128))a * b >> 64;
    ulong low = __product_32(a, b);
    ulong first = __product_32(a >> 32, b) + (low >> 32);
    ulong second = __product_32(a, b >> 32) + (uint)first;
    return __product_32(a >> 32, b >> 32) + (first >> 32) + (second >> 32);
}

OVERLOAD long mul_hi(long a, long b) {
    return mul_hi((ulong)a, (ulong)b) - (a >> 63 & b) - (b >> 63 & a);
}

OVERLOAD ulong mad_sat(ulong a, ulong b, ulong c) {
    ulong sum = __builtin_elementwise_add_sat(a * b, c);
    return mul_hi(a, b) != 0 ? ULONG_MAX : sum;
}

OVERLOAD long mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    long limit = high >> 63 ^ LONG_MAX;
    return high == (long)low >> 63 ? (long)low : limit;
}

#define BASIC(T, U)                                                                     \
    OVERLOAD U abs(T x) { return x < 0 ? -(U)x : (U)x; }                                \
    OVERLOAD U abs_diff(T a, T b) {                                                     \
        return (U)__builtin_elementwise_max(a, b) - (U)__builtin_elementwise_min(a, b); \
    }                                                                                   \
    OVERLOAD T add_sat(T a, T b) { return __builtin_elementwise_add_sat(a, b); }        \
    OVERLOAD T sub_sat(T a, T b) { return __builtin_elementwise_sub_sat(a, b); }        \
    OVERLOAD T hadd(T a, T b) { return (a & b) + ((a ^ b) >> 1); }                      \
    OVERLOAD T rhadd(T a, T b) { return (a | b) - ((a ^ b) >> 1); }                     \
    OVERLOAD T max(T a, T b) { return __builtin_elementwise_max(a, b); }                \
    OVERLOAD T min(T a, T b) { return __builtin_elementwise_min(a, b); }                \
    OVERLOAD T clamp(T x, T low, T high) {                                              \
        return __builtin_elementwise_min(__builtin_elementwise_max(x, low), high);      \
    }                                                                                   \
    OVERLOAD T clz(T x) { return __builtin_clzg((U)x, BITS(T)); }                       \
    OVERLOAD T ctz(T x) { return __builtin_ctzg((U)x, BITS(T)); }                       \
    OVERLOAD T popcount(T x) { return __builtin_elementwise_popcount(x); }              \
    OVERLOAD T rotate(T x, T count) { return __builtin_elementwise_fshl(x, x, count); } \
    OVERLOAD T bit_reverse(T x) { return __builtin_elementwise_bitreverse(x); }         \
    OVERLOAD T mad_hi(T a, T b, T c) { return (U)mul_hi(a, b) + (U)c; }                 \
    VECTORS_V(U, abs, T)                                                                \
    VECTORS_VV(U, abs_diff, T, T)                                                       \
    VECTORS_VV(T, add_sat, T, T)                                                        \
    VECTORS_VV(T, sub_sat, T, T)                                                        \
    VECTORS_VV(T, hadd, T, T)                                                           \
    VECTORS_VV(T, rhadd, T, T)                                                          \
    VECTORS_VV(T, max, T, T)                                                            \
    VECTORS_VS(T, max, T, T)                                                            \
    VECTORS_VV(T, min, T, T)                                                            \
    VECTORS_VS(T, min, T, T)                                                            \
    VECTORS_VVV(T, clamp, T, T, T)                                                      \
    VECTORS_VSS(T, clamp, T, T, T)                                                      \
    VECTORS_V(T, clz, T)                                                                \
    VECTORS_V(T, ctz, T)                                                                \
    VECTORS_V(T, popcount, T)                                                           \
    VECTORS_VV(T, rotate, T, T)                                                         \
    VECTORS_V(T, bit_reverse, T)                                                        \
    VECTORS_VV(T, mul_hi, T, T)                                                         \
    VECTORS_VVV(T, mad_hi, T, T, T)                                                     \
    VECTORS_VVV(T, mad_sat, T, T, T)
#define BASIC_OF(T, _) BASIC(T, UNSIGNED(T))
EACH_INTEGER(BASIC_OF)

// Operands beyond 24 bits give an implementation-defined result, which here is the full product.
#define FAST_24(T)                                                          \
    OVERLOAD T mul24(T a, T b) { return (uint)a * (uint)b; }                \
    OVERLOAD T mad24(T a, T b, T c) { return (uint)a * (uint)b + (uint)c; } \
    VECTORS_VV(T, mul24, T, T)                                              \
    VECTORS_VVV(T, mad24, T, T, T)
FAST_24(int)
FAST_24(uint)

#define LANE_INSERT(i, f) f(a[i], b[i], offset, count)
#define WIDE_INSERT(N, T)                                                    \
    OVERLOAD T##N bitfield_insert(T##N a, T##N b, uint offset, uint count) { \
        return (T##N){LANES_##N(LANE_INSERT, bitfield_insert)};              \
    }

// A shift counts modulo the width, so a field of no bits, or of all, needs care.
#define BIT_FIELDS(T, U, S)                                                 \
    HELPER U low_bits(T _, uint count) {                                    \
        return count >= BITS(T) ? (U)-1 : ((U)1 << count) - 1;              \
    }                                                                       \
    OVERLOAD T bitfield_insert(T base, T insert, uint offset, uint count) { \
        U field = (ulong)low_bits(base, count) << offset;                   \
        return (base & ~field) | ((U)insert << offset & field);             \
    }                                                                       \
    OVERLOAD U bitfield_extract_unsigned(T base, uint offset, uint count) { \
        return (U)base >> offset & low_bits(base, count);                   \
    }                                                                       \
    OVERLOAD S bitfield_extract_signed(T base, uint offset, uint count) {   \
        S top = (U)base << (BITS(T) - offset - count);                      \
        return count == 0 ? 0 : top >> (BITS(T) - count);                   \
    }                                                                       \
    EACH_VECTOR_WIDTH(WIDE_INSERT, T)                                       \
    VECTORS_VSS(U, bitfield_extract_unsigned, T, uint, uint)                \
    VECTORS_VSS(S, bitfield_extract_signed, T, uint, uint)
#define BIT_FIELDS_OF(T, _) BIT_FIELDS(T, UNSIGNED(T), SIGNED(T))
EACH_INTEGER(BIT_FIELDS_OF)

#define DOT(R, A, B, signs)                                                             \
    OVERLOAD R dot(A a, B b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }  \
    OVERLOAD R dot_acc_sat(A a, B b, R sum) { return add_sat(dot(a, b), sum); }         \
    OVERLOAD R dot_4x8packed_##signs##_##R(uint a, uint b) {                            \
        return dot((A){a, a >> 8, a >> 16, a >> 24}, (B){b, b >> 8, b >> 16, b >> 24}); \
    }                                                                                   \
    OVERLOAD R dot_acc_sat_4x8packed_##signs##_##R(uint a, uint b, R sum) {             \
        return add_sat(dot_4x8packed_##signs##_##R(a, b), sum);                         \
    }
DOT(uint, uchar4, uchar4, uu)
DOT(int, char4, char4, ss)
DOT(int, uchar4, char4, us)
DOT(int, char4, uchar4, su)
