// An image's descriptor, and where its format puts each component in a pixel.
//
// All that follows from the format is arithmetic on it, with no table and few branches. In code
// that is specialised on the format it folds away; otherwise it is computed once for all lanes.
#pragma once
#include "../opaque.h"

// The address of an `abi::ImageDescriptor`.
typedef ulong Image;

#define IMAGE_TYPE(name) OPAQUE(name##_ro); OPAQUE(name##_wo); OPAQUE(name##_rw);
IMAGE_TYPE(image1d)
IMAGE_TYPE(image1d_buffer)
IMAGE_TYPE(image1d_array)
IMAGE_TYPE(image2d)
IMAGE_TYPE(image2d_depth)
IMAGE_TYPE(image2d_array)
IMAGE_TYPE(image2d_array_depth)
IMAGE_TYPE(image3d)

HELPER __global uchar *data_of(Image i) { return (__global uchar *)__sorrel_image_field(i, 0, 8); }
HELPER ulong row_pitch_of(Image i) { return __sorrel_image_field(i, 8, 8); }
HELPER ulong slice_pitch_of(Image i) { return __sorrel_image_field(i, 16, 8); }
HELPER int width_of(Image i) { return __sorrel_image_field(i, 24, 4); }
HELPER int height_of(Image i) { return __sorrel_image_field(i, 28, 4); }
HELPER int depth_of(Image i) { return __sorrel_image_field(i, 32, 4); }
HELPER int layers_of(Image i) { return __sorrel_image_field(i, 36, 4); }
HELPER uint format_of(Image i) { return __sorrel_image_field(i, 40, 4); }
HELPER int levels_of(Image i) { return __sorrel_image_field(i, 48, 4); }
HELPER ulong level_start_of(Image i, int level) { return __sorrel_image_field(i, 96 + 8 * level, 8); }
HELPER uint order_of(uint format) { return format >> 16; }
HELPER uint type_of(uint format) { return format & 0xffff; }

// The channel that holds red, green, blue and alpha, or 4 for none; then the number of channels.
#define EACH_ORDER(M)                                                                \
    M(CLK_R, 0, 4, 4, 4, 1) M(CLK_A, 4, 4, 4, 0, 1) M(CLK_RG, 0, 1, 4, 4, 2)         \
    M(CLK_RA, 0, 4, 4, 1, 2) M(CLK_RGBA, 0, 1, 2, 3, 4)                              \
    M(CLK_BGRA, 2, 1, 0, 3, 4) M(CLK_ARGB, 1, 2, 3, 0, 4) M(CLK_ABGR, 3, 2, 1, 0, 4) \
    M(CLK_INTENSITY, 0, 0, 0, 0, 1) M(CLK_LUMINANCE, 0, 0, 0, 4, 1)                  \
    M(CLK_DEPTH, 0, 4, 4, 4, 1) M(CLK_sRGBA, 0, 1, 2, 3, 4) M(CLK_sBGRA, 2, 1, 0, 3, 4)

// Each column of the list becomes a constant with three bits for each order.
#define FIELD(order, value) | (ulong)value << 3 * (order - CLK_R)
#define RED(order, r, g, b, a, count) FIELD(order, r)
#define GREEN(order, r, g, b, a, count) FIELD(order, g)
#define BLUE(order, r, g, b, a, count) FIELD(order, b)
#define ALPHA(order, r, g, b, a, count) FIELD(order, a)
#define CHANNELS(order, r, g, b, a, count) FIELD(order, count)
#define COLUMN(name, format) ((uint)((0 EACH_ORDER(name)) >> 3 * (order_of(format) - CLK_R)) & 7)

#define TYPE_BIT(type) (1u << (type - CLK_SNORM_INT8))
#define TYPE_BITS(a, b, c, d, e, ...) \
    (TYPE_BIT(a) | TYPE_BIT(b) | TYPE_BIT(c) | TYPE_BIT(d) | TYPE_BIT(e))
// Whether the format's type is one of up to five.
#define TYPE_IN(format, a, ...) \
    ((TYPE_BIT(type_of(format)) & TYPE_BITS(a, __VA_ARGS__, a, a, a)) != 0)

HELPER bool is_snorm(uint format) { return TYPE_IN(format, CLK_SNORM_INT8, CLK_SNORM_INT16); }

HELPER bool is_signed(uint format) {
    return TYPE_IN(format, CLK_SNORM_INT8, CLK_SNORM_INT16, CLK_SIGNED_INT8, CLK_SIGNED_INT16,
                   CLK_SIGNED_INT32);
}

// Whether each image has a texture. Its order is then R, RG, RGBA, BGRA or DEPTH, and each pixel is
// aligned to its size. A launch with any other image gets other code.
HELPER bool uses_textures(void) {
    return __sorrel_has_texture_units() && !__sorrel_meets_unusual_images();
}

HELPER bool is_srgb(uint format) {
    return !uses_textures() && (order_of(format) == CLK_sRGBA || order_of(format) == CLK_sBGRA);
}

HELPER uint channel_bytes(uint format) {
    bool one = TYPE_IN(format, CLK_SNORM_INT8, CLK_UNORM_INT8, CLK_SIGNED_INT8, CLK_UNSIGNED_INT8);
    bool four = TYPE_IN(format, CLK_SIGNED_INT32, CLK_UNSIGNED_INT32, CLK_FLOAT);
    return one ? 1 : four ? 4 : 2;
}

HELPER uint pixel_bytes(uint format) { return channel_bytes(format) * COLUMN(CHANNELS, format); }

// Code that meets no packed format has none of theirs. No other function here knows them.
HELPER bool is_packed(uint format) {
    return __sorrel_meets_unusual_images() &&
           (order_of(format) == CLK_RGB || type_of(format) == CLK_UNORM_INT_101010_2);
}

HELPER uint any_pixel_bytes(uint format) {
    return !is_packed(format) ? pixel_bytes(format) : type_of(format) < CLK_UNORM_INT_101010 ? 2 : 4;
}

// The channel of each component, as above.
HELPER uint4 channels_of(uint format) {
    return (uint4)(COLUMN(RED, format), COLUMN(GREEN, format), COLUMN(BLUE, format),
                   COLUMN(ALPHA, format));
}

HELPER int4 is_present(uint format) { return channels_of(format) != 4; }

// Between a colour and the channels of an image that has a texture, in either direction.
HELPER uint4 swapped_if_bgra(uint format, uint4 four) {
    return (int4)-(order_of(format) == CLK_BGRA) ? four.zyxw : four;
}

// Each component's first bit in the pixel.
HELPER uint4 positions_of(uint format) {
    return (channels_of(format) & 3) * (8 * channel_bytes(format));
}

// The bits of a word that a channel does not fill.
HELPER uint spare_bits(uint format) { return 32 - 8 * channel_bytes(format); }

// The largest value of a channel, as an integer.
HELPER int largest(uint format) { return UINT_MAX >> (spare_bits(format) + is_signed(format)); }

// `z` counts the slices of a 3D image, or the layers of an array.
HELPER __global uchar *pixel_at(Image image, int x, int y, int z) {
    return data_of(image) + z * slice_pitch_of(image) + y * row_pitch_of(image) +
           (long)x * pixel_bytes(format_of(image));
}

// A user's pointer need not be aligned to a whole pixel.
typedef uint2 __attribute__((aligned(4))) Words2;
typedef uint4 __attribute__((aligned(4))) Words4;
