// Writes a positive number as 2^exponent (1 + offset), with a small offset.
#pragma once
#include "real.h"

#define ROOT_HALF BY_TYPE(0x1.6a09e6p-1f, 0x1.6a09e667f3bcdp-1)
// Scaling by this power of two makes a denormal normal.
#define DENORMAL_SHIFT BY_TYPE(24, 54)

typedef struct {
    real exponent, offset;
    // The exponent, at its place in a number's bits.
    real_bits shifted_exponent;
} Factors;

// For a positive normal `x`. 1 + offset lies in [low, 2 low).
HELPER Factors factorise(real x, real low) {
    real_bits above = to_bits(x) - to_bits(low);
    real_bits shifted = above & ~(real_bits)0 << FRACTION_BITS;
#if IS_FLOAT
    real exponent = (signed_bits)above >> FRACTION_BITS;
#else
    // AVX2 neither shifts nor converts signed 64-bit integers.
    real_bits biased = (above + to_bits(1.0)) >> FRACTION_BITS;
    real exponent = from_bits(biased | to_bits(ROUNDER)) - (ROUNDER + BIAS);
#endif
    return (Factors){exponent, from_bits(to_bits(x) - shifted) - 1, shifted};
}

// For any positive finite `x`.
HELPER Factors factorise_denormal(real x) {
    bool is_small = x < LEAST_NORMAL;
    Factors factors = factorise(is_small ? x * power_of_two(DENORMAL_SHIFT) : x, ROOT_HALF);
    factors.exponent -= is_small ? DENORMAL_SHIFT : 0;
    return factors;
}
