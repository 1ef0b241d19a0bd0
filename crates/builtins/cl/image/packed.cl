// The formats whose channels are bit fields of one word: 565, 555, 101010 and 101010_2.
#include "pixel.h"

HELPER bool has_alpha(uint format) { return type_of(format) == CLK_UNORM_INT_101010_2; }

// The bits of red, green, blue and alpha. Red has the highest place in the word.
HELPER uint4 widths_of(uint format) {
    uint red = any_pixel_bytes(format) == 2 ? 5 : 10;
    return (uint4)(red, red + (type_of(format) == CLK_UNORM_SHORT_565), red, 2 * has_alpha(format));
}

HELPER uint4 shifts_of(uint4 widths) {
    return (uint4)(widths.y + widths.z, widths.z, 0, -widths.w) + widths.w;
}

HELPER __global uchar *word_at(Image image, ulong row, int x) {
    return data_of(image) + row + (long)x * any_pixel_bytes(format_of(image));
}

OVERLOAD float4 __read_packed(Image image, ulong row, int x, bool inside) {
    uint format = format_of(image);
    __global uchar *pixel = word_at(image, row, x);
    uint word = any_pixel_bytes(format) == 2 ? *(__global ushort *)pixel : *(__global uint *)pixel;
    uint4 widths = widths_of(format), most = ((uint4)1 << widths) - 1;
    uint4 fields = (uint4)(inside ? word : 0) >> shifts_of(widths) & most;
    // For each width, the largest value times its rounded reciprocal is exactly 1.
    float3 steps = most.xyz == 31 ? (float3)(1.0f / 31) : most.xyz == 63 ? (float3)(1.0f / 63) : (float3)(1.0f / 1023);
    float4 colour = __builtin_convertvector(as_int4(fields), float4) * (float4)(steps, 1.0f / 3);
    return (float4)(colour.xyz, has_alpha(format) ? colour.w : 1);
}

OVERLOAD void __write_packed(Image image, ulong row, int x, float4 colour) {
    uint format = format_of(image);
    uint4 widths = widths_of(format), most = ((uint4)1 << widths) - 1;
    colour = colour > 1 ? 1 : colour;
    colour = colour > 0 ? colour : 0;
    float4 rounded = __builtin_elementwise_rint(colour * __builtin_convertvector(as_int4(most), float4));
    uint4 fields = as_uint4(__builtin_convertvector(rounded, int4)) << shifts_of(widths);
    uint word = fields.x | fields.y | fields.z | fields.w;
    __global uchar *pixel = word_at(image, row, x);
    if (any_pixel_bytes(format) == 2) *(__global ushort *)pixel = word;
    else *(__global uint *)pixel = word;
}
