// Converts between a pixel in memory and its colour.
#include "pixel.h"

#pragma OPENCL FP_CONTRACT ON

HELPER uint word_at(uint4 words, uint position) {
    uint low = position & 32 ? words.y : words.x, high = position & 32 ? words.w : words.z;
    return position & 64 ? high : low;
}

// Each component's bits, extended to 32. The border colour is that of a pixel of zero bits.
HELPER uint4 load(uint format, __global uchar *pixel, bool inside) {
    uint bytes = pixel_bytes(format);
    uint4 words = 0;
    if (bytes == 4) words.x = *(__global uint *)pixel;
    else if (bytes == 16 && uses_textures()) words = *(__global uint4 *)pixel;
    else if (bytes == 16) words = *(__global Words4 *)pixel;
    else if (bytes == 8 && uses_textures()) words.xy = *(__global uint2 *)pixel;
    else if (bytes == 8) words.xy = *(__global Words2 *)pixel;
    else if (bytes == 2) words.x = *(__global ushort *)pixel;
    else words.x = *pixel;
    words = inside ? words : 0;

    uint4 at = positions_of(format);
    uint spare = spare_bits(format);
    uint4 word = (uint4)(word_at(words, at.x), word_at(words, at.y), word_at(words, at.z),
                         word_at(words, at.w));
    uint4 top = word << (spare - (at & 31));
    return is_signed(format) ? as_uint4(as_int4(top) >> spare) : top >> spare;
}

HELPER uint4 placed(uint component, uint position) {
    return position / 32 == (uint4)(0, 1, 2, 3) ? component << position : 0;
}

// As `store`, for an image that has a texture. Channels that the format lacks fall outside the pixel.
HELPER void store_in_order(uint format, __global uchar *pixel, uint4 components) {
    uint bytes = pixel_bytes(format);
    uint4 c = swapped_if_bgra(format, components);
    uint2 pairs = (c.even & 0xffff) | c.odd << 16;
    uint four = (c.x & 0xff) | (c.y & 0xff) << 8 | (c.z & 0xff) << 16 | c.w << 24;
    uint2 words = channel_bytes(format) == 4 ? c.xy : pairs;
    words.x = channel_bytes(format) == 1 ? four : words.x;

    if (bytes == 4) *(__global uint *)pixel = words.x;
    else if (bytes == 16) *(__global uint4 *)pixel = components;
    else if (bytes == 8) *(__global uint2 *)pixel = words;
    else if (bytes == 2) *(__global ushort *)pixel = words.x;
    else *pixel = words.x;
}

HELPER void store(uint format, __global uchar *pixel, uint4 components) {
    if (uses_textures()) return store_in_order(format, pixel, components);
    uint bytes = pixel_bytes(format);
    // Where several components share a channel, red is written.
    uint4 at = positions_of(format), channels = channels_of(format);
    int4 written = is_present(format) & (int4)(-1, channels.yzw != channels.x);
    uint4 bits = components & (as_uint4(written) >> spare_bits(format));
    uint4 words =
        placed(bits.x, at.x) | placed(bits.y, at.y) | placed(bits.z, at.z) | placed(bits.w, at.w);

    if (bytes == 4) *(__global uint *)pixel = words.x;
    else if (bytes == 16) *(__global Words4 *)pixel = words;
    else if (bytes == 8) *(__global Words2 *)pixel = words.xy;
    else if (bytes == 2) *(__global ushort *)pixel = words.x;
    else *pixel = words.x;
}

// The two powers are least-squares polynomials in a root of their base, exact at 1 and within
// 1e-5 elsewhere: a four-hundredth of a step of the 8-bit encoding.
HELPER float3 from_srgb(float3 c) {
    float3 base = 1 + (c - 1) * (1 / 1.055f), d = __builtin_elementwise_sqrt(base) - 1;
    float3 p = 0.010451391f + d * (-0.097324568f + d * (-0.12699017f + d * -0.10469802f));
    float3 power = base * base * (1 + d * (0.799899f + d * (-0.082579902f + d * p)));
    return c <= 0.04045f ? c * (1 / 12.92f) : power;
}

HELPER float3 to_srgb(float3 c) {
    float3 d = __builtin_elementwise_sqrt(__builtin_elementwise_sqrt(c)) - 1;
    float3 p = 0.58063145f + d * (-0.094335327f + d * (-0.042040643f + d * -0.063529346f));
    return c < 0.0031308f ? c * 12.92f : 1 + d * (1.758009f + d * p);
}

// A GPU converts between integers and floats at an eighth of its speed. These two use that the
// floats from 2^23 to 2^24 are the integers.

// `value * scale`, rounded once, for values of up to 16 bits.
HELPER float4 scaled_float(int4 value, float scale, bool is_signed) {
    if (!__sorrel_has_slow_int_to_float() || is_signed) {
        return __builtin_convertvector(value, float4) * scale;
    }
    float4 above = as_float4(value | as_int(0x1p23f));
    return __builtin_elementwise_fma(above, (float4)scale, (float4)(-0x1p23f * scale));
}

// The low 16 bits of the nearest integer, for values of up to 16 bits.
HELPER uint4 nearest_bits(float4 value) { return as_uint4(value + 0x1.8p23f); }

// `value / largest(format)`, correctly rounded as by a texture unit. That is `part * (1 + scale)`,
// and the error of `scale` decides the rounding of no value of 8 or 16 bits.
HELPER float4 exact_quotient(int4 value, float scale, uint format) {
    uint bits = 32 - spare_bits(format) - is_signed(format);
    float4 part = scaled_float(value, as_float(as_uint(1.0f) - (bits << 23)), is_snorm(format));
    return __builtin_elementwise_fma(part, (float4)scale, part);
}

HELPER float4 read(float4 kind, uint format, __global uchar *pixel, bool inside) {
    uint4 bits = load(format, pixel, inside);
    float4 colour;
    if (type_of(format) == CLK_FLOAT) {
        colour = as_float4(bits);
    } else if (type_of(format) == CLK_HALF_FLOAT) {
        colour = __builtin_convertvector(as_half4(__builtin_convertvector(bits, ushort4)), float4);
    } else {
        // For each width in use, the largest value times its rounded reciprocal is exactly 1.
        float scale = 1.0f / largest(format);
        int4 value = as_int4(bits);
        if (is_snorm(format)) value = __builtin_elementwise_max(value, (int4)-largest(format));
        colour = __sorrel_has_texture_units() ? exact_quotient(value, scale, format)
                                              : scaled_float(value, scale, is_snorm(format));
        if (is_srgb(format)) colour.xyz = from_srgb(colour.xyz);
    }
    return is_present(format) ? colour : (float4)(0, 0, 0, 1);
}

// SPIR-V does not say whether an integer colour is signed, so the format alone decides.
HELPER uint4 read(uint4 kind, uint format, __global uchar *pixel, bool inside) {
    uint4 bits = load(format, pixel, inside);
    return is_present(format) ? bits : (uint4)(0, 0, 0, 1);
}

HELPER void write(uint format, __global uchar *pixel, float4 colour) {
    uint4 bits;
    if (type_of(format) == CLK_FLOAT) {
        bits = as_uint4(colour);
    } else if (type_of(format) == CLK_HALF_FLOAT) {
        bits = __builtin_convertvector(as_ushort4(__builtin_convertvector(colour, half4)), uint4);
    } else {
        float scale = largest(format);
        colour = colour > 1 ? 1 : colour;
        colour = is_snorm(format) ? (colour == colour ? colour : 0) : (colour > 0 ? colour : 0);
        if (is_srgb(format)) colour.xyz = to_srgb(colour.xyz);
        float4 scaled = colour * scale, lowest = -1 - scale;
        if (is_snorm(format)) scaled = scaled > lowest ? scaled : lowest;
        bits = nearest_bits(scaled);
    }
    store(format, pixel, bits);
}

HELPER void write(uint format, __global uchar *pixel, uint4 colour) {
    int4 high = largest(format);
    int4 capped = __builtin_elementwise_min(as_int4(colour), high);
    int4 clamped = __builtin_elementwise_max(capped, ~high);
    uint4 bits =
        is_signed(format) ? as_uint4(clamped) : __builtin_elementwise_min(colour, as_uint4(high));
    store(format, pixel, bits);
}

HELPER __global uchar *in_row(Image image, ulong row, int x) {
    return data_of(image) + row + (long)x * pixel_bytes(format_of(image));
}

// `ROW` is the row's offset and `PIXEL` the pixel's address, from the rest of the parameters. An
// integer colour of a packed format is undefined, and here is that of a pixel that is not there.
#define ACCESSES(READ, WRITE, ROW, PIXEL, ...)                                                  \
    OVERLOAD float4 READ(float4 kind, Image image, __VA_ARGS__, bool inside) {                  \
        if (is_packed(format_of(image))) return __read_packed(image, ROW, x, inside);           \
        return read(kind, format_of(image), PIXEL, inside);                                     \
    }                                                                                           \
    OVERLOAD uint4 READ(uint4 kind, Image image, __VA_ARGS__, bool inside) {                    \
        if (is_packed(format_of(image))) return (uint4)(0, 0, 0, 1);                            \
        return read(kind, format_of(image), PIXEL, inside);                                     \
    }                                                                                           \
    OVERLOAD void WRITE(Image image, __VA_ARGS__, float4 colour) {                              \
        if (is_packed(format_of(image))) __write_packed(image, ROW, x, colour);                 \
        else write(format_of(image), PIXEL, colour);                                            \
    }                                                                                           \
    OVERLOAD void WRITE(Image image, __VA_ARGS__, uint4 colour) {                               \
        if (!is_packed(format_of(image))) write(format_of(image), PIXEL, colour);               \
    }
ACCESSES(__read_pixel, __write_pixel, z * slice_pitch_of(image) + y * row_pitch_of(image),
         pixel_at(image, x, y, z), int x, int y, int z)
ACCESSES(__read_in_row, __write_in_row, row, in_row(image, row, x), ulong row, int x)
