// `fma`, which rounds once even on a CPU that has no instruction for it.
#include "declarations.h"

// a + b, rounded to the neighbour with an odd significand unless it is exact. Rounding that to a
// type with at least two bits fewer gives what rounding the exact sum would.
#define ODD_SUM(T)                                                       \
    HELPER T odd_sum(T a, T b) {                                         \
        T sum = a + b, b_part = sum - a;                                 \
        T error = (a - (sum - b_part)) + (b - b_part);                   \
        UNSIGNED(T) bits = AS(UNSIGNED(T), sum);                         \
        UNSIGNED(T) toward_zero = bits - ((error < 0) != (sum < 0));     \
        return fabs(error) > 0 ? AS(T, toward_zero | 1) : sum;           \
    }
ODD_SUM(float)
ODD_SUM(double)

typedef struct {
    ulong high, low;
} Wide;

HELPER Wide add(Wide a, Wide b) {
    ulong low = a.low + b.low;
    return (Wide){a.high + b.high + (low < a.low), low};
}

HELPER Wide negate(Wide a) { return add((Wide){~a.high, ~a.low}, (Wide){0, 1}); }

HELPER Wide shift_left(Wide a, int count) {
    if (count >= 64) return (Wide){a.low << (count - 64), 0};
    return (Wide){a.high << count | a.low >> 1 >> (63 - count), a.low << count};
}

// Sets the lowest bit if any bit is lost.
HELPER Wide shift_right(Wide a, int count) {
    if (count >= 128) return (Wide){0, (a.high | a.low) != 0};
    if (count >= 64) a = (Wide){0, a.high | (a.low != 0)}, count -= 64;
    bool is_inexact = a.low << 1 << (63 - count) != 0;
    return (Wide){a.high >> count, a.high << 1 << (63 - count) | a.low >> count | is_inexact};
}

// |x| is the result times 2^(exponent - 62).
HELPER ulong significand(double x, int *exponent) {
    return (long)(fabs(frexp(x, exponent)) * 0x1p62);
}

static __attribute__((noinline, const)) double integer_fma(double a, double b, double c) {
    if (a == 0 || b == 0 || !(fabs(a) <= DBL_MAX && fabs(b) <= DBL_MAX)) return a * b + c;
    if (c == 0) return a * b;
    if (!(fabs(c) <= DBL_MAX)) return c + c;

    // Both terms are an integer under 2^124 times 2^(exponent - 124).
    int a_exponent, b_exponent, c_exponent;
    ulong a_bits = significand(a, &a_exponent), b_bits = significand(b, &b_exponent);
    Wide product = {mul_hi(a_bits, b_bits), a_bits * b_bits};
    Wide addend = shift_left((Wide){0, significand(c, &c_exponent)}, 62);
    int product_exponent = a_exponent + b_exponent, exponent = max(product_exponent, c_exponent);
    product = shift_right(product, exponent - product_exponent);
    addend = shift_right(addend, exponent - c_exponent);
    Wide sum = add((a < 0) != (b < 0) ? negate(product) : product, c < 0 ? negate(addend) : addend);
    if ((sum.high | sum.low) == 0) return 0;
    ulong sign = sum.high & (ulong)1 << 63;
    sum = sign ? negate(sum) : sum;

    // With its top bit at the top, the sum's upper 53 bits are the significand of a normal result.
    int zeros = sum.high ? clz(sum.high) : 64 + clz(sum.low);
    int biased = exponent + 3 - zeros + 1023;
    if (biased >= 2047) return AS(double, sign | AS(ulong, (double)INFINITY));
    sum = shift_right(shift_left(sum, zeros), 11 + max(1 - biased, 0));
    ulong bits = ((ulong)max(biased - 1, 0) << 52) + sum.high;
    bits += (sum.low | (bits & 1)) > (ulong)1 << 63;
    return AS(double, sign | bits);
}

// Rounding twice can go wrong only where the first result lies half-way between two halves.
HELPER half soft_fma(half a, half b, half c) {
    float product = (float)a * b, sum = product + c;
    if (__builtin_expect((AS(uint, sum) & 0xfff) == 0, 0)) sum = odd_sum(product, (float)c);
    return (half)sum;
}
HELPER float soft_fma(float a, float b, float c) { return (float)odd_sum((double)a * b, (double)c); }
HELPER double soft_fma(double a, double b, double c) { return integer_fma(a, b, c); }

#define IS_FUSED(T)                        \
    (sizeof(T) == 2   ? __sorrel_has_fma_f16() \
     : sizeof(T) == 4 ? __sorrel_has_fma_f32() \
                      : __sorrel_has_fma_f64())
#define VECTOR_FMA(N, T)                                                 \
    OVERLOAD T##N fma(T##N a, T##N b, T##N c) {                          \
        if (IS_FUSED(T)) return __builtin_elementwise_fma(a, b, c);      \
        return (T##N){LANES_##N(LANE_VVV, fma)};                         \
    }
#define FMA(T, ...)                                                      \
    OVERLOAD T fma(T a, T b, T c) {                                      \
        if (IS_FUSED(T)) return __builtin_elementwise_fma(a, b, c);      \
        return soft_fma(a, b, c);                                        \
    }                                                                    \
    EACH_VECTOR_WIDTH(VECTOR_FMA, T)

EACH_FLOAT(FMA)
