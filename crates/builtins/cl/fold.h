// The sub-group primitives for every scalar type, and what their operations do to two values.
#pragma once
#include "limits.h"

#define COLLECTIVE_HELPER HELPER __attribute__((convergent))

#define INTEGER_COMBINE(T, _)                                  \
    HELPER T combine(T a, T b, uint operation) {               \
        switch (operation) {                                   \
        case FOLD_ADD: return (ulong)a + (ulong)b;             \
        case FOLD_MUL: return (ulong)a * (ulong)b;             \
        case FOLD_MIN: return __builtin_elementwise_min(a, b); \
        case FOLD_MAX: return __builtin_elementwise_max(a, b); \
        case FOLD_AND: return a & b;                           \
        case FOLD_OR: return a | b;                            \
        default: return a ^ b;                                 \
        }                                                      \
    }
EACH_INTEGER(INTEGER_COMBINE)

#define FLOAT_COMBINE(T, _)                      \
    HELPER T combine(T a, T b, uint operation) { \
        switch (operation) {                     \
        case FOLD_ADD: return a + b;             \
        case FOLD_MUL: return a * b;             \
        case FOLD_MIN: return fmin(a, b);        \
        default: return fmax(a, b);              \
        }                                        \
    }
EACH_FLOAT(FLOAT_COMBINE)

// FOLD_MIN and FOLD_MAX follow the sign of T. A narrow type is folded as a wide one, W, whose
// identity for those two lies outside the narrow range.
#define INTEGER_FOLD(T, W, primitive)                                     \
    COLLECTIVE_HELPER T fold(T x, uint operation, uint form) {            \
        bool extreme = operation == FOLD_MIN || operation == FOLD_MAX;    \
        uint shift = extreme && !IS_SIGNED(T) ? FOLD_UMIN - FOLD_MIN : 0; \
        W wide = primitive(x, operation + shift, form);                   \
        if (extreme && form == FORM_EXCLUSIVE) {                          \
            wide = __builtin_elementwise_max(wide, (W)SMALLEST(T));       \
            wide = __builtin_elementwise_min(wide, (W)LARGEST(T));        \
        }                                                                 \
        return wide;                                                      \
    }
INTEGER_FOLD(char, int, __sorrel_fold_i32)
INTEGER_FOLD(uchar, uint, __sorrel_fold_i32)
INTEGER_FOLD(short, int, __sorrel_fold_i32)
INTEGER_FOLD(ushort, uint, __sorrel_fold_i32)
INTEGER_FOLD(int, int, __sorrel_fold_i32)
INTEGER_FOLD(uint, uint, __sorrel_fold_i32)
INTEGER_FOLD(long, long, __sorrel_fold_i64)
INTEGER_FOLD(ulong, ulong, __sorrel_fold_i64)

#define FLOAT_FOLD(T, primitive)                               \
    COLLECTIVE_HELPER T fold(T x, uint operation, uint form) { \
        return primitive(x, operation, form);                  \
    }
FLOAT_FOLD(half, __sorrel_fold_f32)
FLOAT_FOLD(float, __sorrel_fold_f32)
FLOAT_FOLD(double, __sorrel_fold_f64)

#define FROM_LANE(T, _)                                           \
    COLLECTIVE_HELPER T from_lane(T x, uint lane) {               \
        UNSIGNED(T) bits = AS(UNSIGNED(T), x);                    \
        bits = sizeof(T) == 8 ? __sorrel_shuffle_i64(bits, lane)  \
                              : __sorrel_shuffle_i32(bits, lane); \
        return AS(T, bits);                                       \
    }
EACH_TYPE(FROM_LANE)

// Each list calls `M(name, operation, ...)`.
#define EACH_ARITHMETIC(M, ...)                                 \
    M(add, FOLD_ADD, __VA_ARGS__) M(mul, FOLD_MUL, __VA_ARGS__) \
    M(min, FOLD_MIN, __VA_ARGS__) M(max, FOLD_MAX, __VA_ARGS__)
#define EACH_BITWISE(M, ...) \
    M(and, FOLD_AND, __VA_ARGS__) M(or, FOLD_OR, __VA_ARGS__) M(xor, FOLD_XOR, __VA_ARGS__)

// A logical operation is a bitwise one on 0 and 1. The identity of `and` has more bits than one.
#define LOGICAL(name, operation, prefix)            \
    CONVERGENT int prefix##_logical_##name(int x) { \
        return prefix##_##name((int)(x != 0)) & 1;  \
    }
