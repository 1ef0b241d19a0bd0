// Macros that make a function's vector overloads from its scalar one.
//
// A vector overload calls the scalar function once for each element. The compiler splits OpenCL
// vectors into scalars anyway, and then puts work-items in the SIMD lanes.
//
// Any built-in may be called without a declaration. But once a file declares one overload of a
// name, Clang hides its own, so define an overload before calling it. Exported functions are not
// inlined into each other when the library is built; `static` ones are.
#pragma once
#include "primitives.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define OVERLOAD __attribute__((overloadable))
// For a function that reaches a barrier or a sub-group primitive.
#define CONVERGENT __attribute__((overloadable, convergent))
#define HELPER static inline __attribute__((overloadable, always_inline))

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

// Each list calls `M(item, ...)` for its items. The empty width is the scalar.
#define EACH_VECTOR_WIDTH(M, ...) \
    M(2, __VA_ARGS__) M(3, __VA_ARGS__) M(4, __VA_ARGS__) M(8, __VA_ARGS__) M(16, __VA_ARGS__)
#define EACH_WIDTH(M, ...) M(, __VA_ARGS__) EACH_VECTOR_WIDTH(M, __VA_ARGS__)
#define EACH_SIGNED(M, ...) \
    M(char, __VA_ARGS__) M(short, __VA_ARGS__) M(int, __VA_ARGS__) M(long, __VA_ARGS__)
#define EACH_UNSIGNED(M, ...) \
    M(uchar, __VA_ARGS__) M(ushort, __VA_ARGS__) M(uint, __VA_ARGS__) M(ulong, __VA_ARGS__)
#define EACH_INTEGER(M, ...) EACH_SIGNED(M, __VA_ARGS__) EACH_UNSIGNED(M, __VA_ARGS__)
#define EACH_FLOAT(M, ...) M(half, __VA_ARGS__) M(float, __VA_ARGS__) M(double, __VA_ARGS__)
#define EACH_TYPE(M, ...) EACH_INTEGER(M, __VA_ARGS__) EACH_FLOAT(M, __VA_ARGS__)
#define EACH_WRITABLE_SPACE(M, ...)                                            \
    M(__private, __VA_ARGS__) M(__global, __VA_ARGS__) M(__local, __VA_ARGS__) \
    M(__generic, __VA_ARGS__)
#define EACH_SPACE(M, ...) EACH_WRITABLE_SPACE(M, __VA_ARGS__) M(__constant, __VA_ARGS__)

// `M(0, ...), M(1, ...), ...`, with commas between.
#define LANES_2(M, ...) M(0, __VA_ARGS__), M(1, __VA_ARGS__)
#define LANES_3(M, ...) LANES_2(M, __VA_ARGS__), M(2, __VA_ARGS__)
#define LANES_4(M, ...) LANES_3(M, __VA_ARGS__), M(3, __VA_ARGS__)
#define LANES_8(M, ...)                                                               \
    LANES_4(M, __VA_ARGS__), M(4, __VA_ARGS__), M(5, __VA_ARGS__), M(6, __VA_ARGS__), \
    M(7, __VA_ARGS__)
#define LANES_16(M, ...)                                                               \
    LANES_8(M, __VA_ARGS__), M(8, __VA_ARGS__), M(9, __VA_ARGS__), M(10, __VA_ARGS__), \
    M(11, __VA_ARGS__), M(12, __VA_ARGS__), M(13, __VA_ARGS__), M(14, __VA_ARGS__),    \
    M(15, __VA_ARGS__)

#define LANE_V(i, f) f(a[i])
#define LANE_VV(i, f) f(a[i], b[i])
#define LANE_VS(i, f) f(a[i], b)
#define LANE_SV(i, f) f(a, b[i])
#define LANE_VVV(i, f) f(a[i], b[i], c[i])
#define LANE_VVS(i, f) f(a[i], b[i], c)
#define LANE_VSS(i, f) f(a[i], b, c)
#define LANE_SSV(i, f) f(a, b, c[i])

#define WIDE_V(N, R, f, A) \
    OVERLOAD R##N f(A##N a) { return (R##N){LANES_##N(LANE_V, f)}; }
#define WIDE_VV(N, R, f, A, B) \
    OVERLOAD R##N f(A##N a, B##N b) { return (R##N){LANES_##N(LANE_VV, f)}; }
#define WIDE_VS(N, R, f, A, B) \
    OVERLOAD R##N f(A##N a, B b) { return (R##N){LANES_##N(LANE_VS, f)}; }
#define WIDE_SV(N, R, f, A, B) \
    OVERLOAD R##N f(A a, B##N b) { return (R##N){LANES_##N(LANE_SV, f)}; }
#define WIDE_VVV(N, R, f, A, B, C) \
    OVERLOAD R##N f(A##N a, B##N b, C##N c) { return (R##N){LANES_##N(LANE_VVV, f)}; }
#define WIDE_VVS(N, R, f, A, B, C) \
    OVERLOAD R##N f(A##N a, B##N b, C c) { return (R##N){LANES_##N(LANE_VVS, f)}; }
#define WIDE_VSS(N, R, f, A, B, C) \
    OVERLOAD R##N f(A##N a, B b, C c) { return (R##N){LANES_##N(LANE_VSS, f)}; }
#define WIDE_SSV(N, R, f, A, B, C) \
    OVERLOAD R##N f(A a, B b, C##N c) { return (R##N){LANES_##N(LANE_SSV, f)}; }

// `VECTORS_VS(float, ldexp, float, int)` defines `floatN ldexp(floatN, int)` for every width.
// The letters say which parameters are vectors (V) and which stay scalars (S).
#define VECTORS_V(R, f, A) EACH_VECTOR_WIDTH(WIDE_V, R, f, A)
#define VECTORS_VV(R, f, A, B) EACH_VECTOR_WIDTH(WIDE_VV, R, f, A, B)
#define VECTORS_VS(R, f, A, B) EACH_VECTOR_WIDTH(WIDE_VS, R, f, A, B)
#define VECTORS_SV(R, f, A, B) EACH_VECTOR_WIDTH(WIDE_SV, R, f, A, B)
#define VECTORS_VVV(R, f, A, B, C) EACH_VECTOR_WIDTH(WIDE_VVV, R, f, A, B, C)
#define VECTORS_VVS(R, f, A, B, C) EACH_VECTOR_WIDTH(WIDE_VVS, R, f, A, B, C)
#define VECTORS_VSS(R, f, A, B, C) EACH_VECTOR_WIDTH(WIDE_VSS, R, f, A, B, C)
#define VECTORS_SSV(R, f, A, B, C) EACH_VECTOR_WIDTH(WIDE_SSV, R, f, A, B, C)

// Functions with a second result, of element type P, which they store through a pointer (P).
// Define the scalar function for a `__private` pointer. `VECTORS_VP(float, frexp, float, int)`
// adds the other address spaces, and every width in every space.
#define LANE_VP(i, f) (result[i] = f(a[i], &lane), second[i] = lane)
#define LANE_VVP(i, f) (result[i] = f(a[i], b[i], &lane), second[i] = lane)
#define WITH_SECOND(N, R, P, lane_macro, f) \
    {                                       \
        R##N result = 0;                    \
        P##N second = 0;                    \
        P lane;                             \
        LANES_##N(lane_macro, f);           \
        *p = second;                        \
        return result;                      \
    }
#define STORE_SECOND(R, P, call) \
    {                            \
        P second;                \
        R result = call;         \
        *p = second;             \
        return result;           \
    }
#define WIDE_VP(N, R, f, A, P) \
    OVERLOAD R##N f(A##N a, __private P##N *p) WITH_SECOND(N, R, P, LANE_VP, f)
#define WIDE_VVP(N, R, f, A, B, P) \
    OVERLOAD R##N f(A##N a, B##N b, __private P##N *p) WITH_SECOND(N, R, P, LANE_VVP, f)
#define SPACE_VP(N, space, R, f, A, P) \
    OVERLOAD R##N f(A##N a, space P##N *p) STORE_SECOND(R##N, P##N, f(a, &second))
#define SPACE_VVP(N, space, R, f, A, B, P) \
    OVERLOAD R##N f(A##N a, B##N b, space P##N *p) STORE_SECOND(R##N, P##N, f(a, b, &second))
#define OTHER_SPACES(M, ...)             \
    EACH_WIDTH(M, __global, __VA_ARGS__) \
    EACH_WIDTH(M, __local, __VA_ARGS__)  \
    EACH_WIDTH(M, __generic, __VA_ARGS__)
#define VECTORS_VP(R, f, A, P) \
    EACH_VECTOR_WIDTH(WIDE_VP, R, f, A, P) OTHER_SPACES(SPACE_VP, R, f, A, P)
#define VECTORS_VVP(R, f, A, B, P) \
    EACH_VECTOR_WIDTH(WIDE_VVP, R, f, A, B, P) OTHER_SPACES(SPACE_VVP, R, f, A, B, P)

// The unsigned and signed integer types as wide as a type: `UNSIGNED(float)` is `uint`.
#define UNSIGNED(T) UNSIGNED_##T
#define UNSIGNED_char uchar
#define UNSIGNED_uchar uchar
#define UNSIGNED_short ushort
#define UNSIGNED_ushort ushort
#define UNSIGNED_half ushort
#define UNSIGNED_int uint
#define UNSIGNED_uint uint
#define UNSIGNED_float uint
#define UNSIGNED_long ulong
#define UNSIGNED_ulong ulong
#define UNSIGNED_double ulong
#define SIGNED(T) SIGNED_##T
#define SIGNED_char char
#define SIGNED_uchar char
#define SIGNED_short short
#define SIGNED_ushort short
#define SIGNED_half short
#define SIGNED_int int
#define SIGNED_uint int
#define SIGNED_float int
#define SIGNED_long long
#define SIGNED_ulong long
#define SIGNED_double long

#define BITS(T) (8 * (int)sizeof(T))
#define AS(T, x) __builtin_astype(x, T)
