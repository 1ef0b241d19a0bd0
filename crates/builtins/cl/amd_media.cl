// The functions of `cl_amd_media_ops` and `cl_amd_media_ops2`.
#include "overloads.h"

#define ON_WORDS(name) VECTORS_VVV(uint, name, uint, uint, uint)

HELPER uint4 bytes_of(uint word) { return ((uint4)word >> (uint4)(0, 8, 16, 24)) & 255; }
HELPER uint from_bytes(uint4 b) { return b.x | b.y << 8 | b.z << 16 | b.w << 24; }
HELPER uint total(uint4 terms) { return terms.x + terms.y + terms.z + terms.w; }
HELPER uint4 distances(uint a, uint b) { return abs_diff(bytes_of(a), bytes_of(b)); }

// AMD's hardware saturates a number that is out of range.
OVERLOAD uint amd_pack(float4 x) { return as_uint(convert_uchar4_sat(x)); }

#define UNPACK(index)                                                        \
    OVERLOAD float amd_unpack##index(uint x) { return bytes_of(x)[index]; } \
    VECTORS_V(float, amd_unpack##index, uint)
UNPACK(0)
UNPACK(1)
UNPACK(2)
UNPACK(3)

OVERLOAD uint amd_bitalign(uint a, uint b, uint c) { return a << 1 << (~c & 31) | b >> (c & 31); }
ON_WORDS(amd_bitalign)
OVERLOAD uint amd_bytealign(uint a, uint b, uint c) { return amd_bitalign(a, b, 8 * c); }
ON_WORDS(amd_bytealign)

OVERLOAD uint amd_lerp(uint a, uint b, uint c) {
    return from_bytes((bytes_of(a) + bytes_of(b) + (bytes_of(c) & 1)) >> 1);
}
ON_WORDS(amd_lerp)

// Sums of absolute differences, added to `c`.
OVERLOAD uint amd_sad(uint a, uint b, uint c) { return c + total(distances(a, b)); }
ON_WORDS(amd_sad)
OVERLOAD uint amd_sadhi(uint a, uint b, uint c) { return c + (total(distances(a, b)) << 16); }
ON_WORDS(amd_sadhi)
OVERLOAD uint amd_sad4(uint4 a, uint4 b, uint c) { return c + total(amd_sad(a, b, (uint4)0)); }
OVERLOAD uint amd_msad(uint a, uint b, uint c) {
    return c + total(bytes_of(b) == 0 ? 0 : distances(a, b));
}
ON_WORDS(amd_msad)
OVERLOAD uint amd_sadw(uint a, uint b, uint c) {
    return c + abs_diff(a & 0xffff, b & 0xffff) + abs_diff(a >> 16, b >> 16);
}
ON_WORDS(amd_sadw)
OVERLOAD uint amd_sadd(uint a, uint b, uint c) { return c + abs_diff(a, b); }
ON_WORDS(amd_sadd)

// Four sums, each of a window that starts a byte further into `a`, and each in 16 bits of `c`.
#define WINDOW(i, sum) (ushort)sum((uint)(a >> 8 * i), b, (uint)as_ushort4(c)[i])
#define QUAD(name, sum)                                     \
    OVERLOAD ulong name(ulong a, uint b, ulong c) {         \
        return as_ulong(((ushort4){LANES_4(WINDOW, sum)})); \
    }                                                       \
    VECTORS_VVV(ulong, name, ulong, uint, ulong)
QUAD(amd_qsad, amd_sad)
QUAD(amd_mqsad, amd_msad)

OVERLOAD uint amd_bfm(uint width, uint offset) { return ((1u << width) - 1) << offset; }
VECTORS_VV(uint, amd_bfm, uint, uint)

#define BIT_FIELD(T)                                              \
    OVERLOAD T amd_bfe(T x, uint offset, uint width) {            \
        uint end = min((offset & 31) + (width & 31), 32u);        \
        T top = (uint)x << (32 - end);                            \
        return width & 31 ? top >> (32 - end + (offset & 31)) : 0; \
    }                                                             \
    VECTORS_VVV(T, amd_bfe, T, uint, uint)
BIT_FIELD(int)
BIT_FIELD(uint)

#define OF_THREE(T, min, max)                                                           \
    OVERLOAD T amd_min3(T a, T b, T c) { return min(min(a, b), c); }                    \
    OVERLOAD T amd_max3(T a, T b, T c) { return max(max(a, b), c); }                    \
    OVERLOAD T amd_median3(T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); } \
    VECTORS_VVV(T, amd_min3, T, T, T)                                                   \
    VECTORS_VVV(T, amd_max3, T, T, T)                                                   \
    VECTORS_VVV(T, amd_median3, T, T, T)
OF_THREE(int, min, max)
OF_THREE(uint, min, max)
OF_THREE(float, fmin, fmax)
