// Reading through a device's texture units, which `texture.cl` defines.
#pragma once
#include "pixel.h"

// The fields of the image's `abi::Textures`.
HELPER ulong pixel_texture_of(Image i) { return __sorrel_image_field(i, 56, 8); }
HELPER ulong edge_texture_of(Image i) { return __sorrel_image_field(i, 64, 8); }
HELPER ulong border_texture_of(Image i) { return __sorrel_image_field(i, 72, 8); }
HELPER int first_pixel_of(Image i) { return __sorrel_image_field(i, 80, 8); }
HELPER int row_pixels_of(Image i) { return __sorrel_image_field(i, 88, 4); }
HELPER int slice_pixels_of(Image i) { return __sorrel_image_field(i, 92, 4); }

// As `__read_pixel`, for a read-only image. A pixel that `is_blended` is one of a filter's several.
OVERLOAD float4 __fetch_pixel(float4 kind, Image image, int x, int y, int z, bool inside,
                              bool is_blended);
OVERLOAD uint4 __fetch_pixel(uint4 kind, Image image, int x, int y, int z, bool inside,
                             bool is_blended);

// No pixel of 16 bytes has these: an H100 filters those at under half the speed of code.
HELPER bool has_filters(Image image) {
    return !(__sorrel_knows_image_formats() && pixel_bytes(format_of(image)) == 16) &&
           edge_texture_of(image);
}

// The linear filter of a 2D image that `has_filters`. `at` is in pixels.
OVERLOAD float4 __filter_pixels(Image image, float2 at, bool has_border);
