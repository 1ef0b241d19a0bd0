// Lets the texture units convert and filter the pixels of read-only images.
#include "texture.h"

// `one` is the alpha of a format that has none.
HELPER uint4 colour_of(Image image, uint4 channels, uint one) {
    uint format = format_of(image);
    channels.w = COLUMN(CHANNELS, format) == 4 ? channels.w : one;
    return swapped_if_bgra(format, channels);
}

// A texture gives zeros outside itself, which are the channels of the border colour.
HELPER uint4 fetch(Image image, int x, int y, int z, bool inside, uint one) {
    int index = first_pixel_of(image) + z * slice_pixels_of(image) + y * row_pixels_of(image) + x;
    return colour_of(image, __sorrel_texture_fetch(pixel_texture_of(image), inside ? index : -1), one);
}

HELPER bool is_integer(uint format) {
    return type_of(format) >= CLK_SIGNED_INT8 && type_of(format) <= CLK_UNSIGNED_INT32;
}

// Code that knows the format gives the same bits with plain loads, which on an H100 are up to twice
// as fast. The texture wins only where it scales four channels of a lone pixel. It also keeps `half`,
// whose NaNs may differ, and reads of the wrong kind for their format.
OVERLOAD float4 __fetch_pixel(float4 kind, Image image, int x, int y, int z, bool inside,
                              bool is_blended) {
    uint format = format_of(image);
    bool loads = type_of(format) == CLK_FLOAT ||
                 (type_of(format) < CLK_SIGNED_INT8 && (is_blended || COLUMN(CHANNELS, format) < 4));
    if (!uses_textures() || (__sorrel_knows_image_formats() && loads)) {
        return __read_pixel(kind, image, x, y, z, inside);
    }
    return as_float4(fetch(image, x, y, z, inside, as_uint(1.0f)));
}

OVERLOAD uint4 __fetch_pixel(uint4 kind, Image image, int x, int y, int z, bool inside,
                             bool is_blended) {
    if (!uses_textures() || (__sorrel_knows_image_formats() && is_integer(format_of(image)))) {
        return __read_pixel(kind, image, x, y, z, inside);
    }
    return fetch(image, x, y, z, inside, 1);
}

OVERLOAD float4 __filter_pixels(Image image, float2 at, bool has_border) {
    ulong texture = has_border ? border_texture_of(image) : edge_texture_of(image);
    return as_float4(colour_of(image, __sorrel_texture_filter(texture, at.x, at.y), as_uint(1.0f)));
}
