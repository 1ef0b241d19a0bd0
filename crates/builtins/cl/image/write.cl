// `write_image*`. A write outside the image does nothing, as programs written for a GPU expect.
#include "pixel.h"

#define WITHIN(index, size) ((uint)(index) < (uint)size(image))

// The rest are the pixel's three coordinates.
#define WRITE(name, I, N, Colour, value, inside, ...)         \
    OVERLOAD void name(I image, int##N c, Colour colour) {    \
        if (inside) __write_pixel(image, __VA_ARGS__, value); \
    }
#define COLOUR_WRITES(I, N, ...)                                          \
    WRITE(write_imagef, I, N, float4, colour, __VA_ARGS__)                \
    WRITE(write_imageh, I, N, half4, convert_float4(colour), __VA_ARGS__) \
    WRITE(write_imagei, I, N, int4, as_uint4(colour), __VA_ARGS__)        \
    WRITE(write_imageui, I, N, uint4, colour, __VA_ARGS__)
#define DEPTH_WRITES(I, N, ...) WRITE(write_imagef, I, N, float, (float4)colour, __VA_ARGS__)
#define BOTH(WRITES, name, ...) \
    WRITES(enum ocl_##name##_wo, __VA_ARGS__) WRITES(enum ocl_##name##_rw, __VA_ARGS__)

#define IN_SLICE (WITHIN(c.x, width_of) & WITHIN(c.y, height_of))
BOTH(COLOUR_WRITES, image1d, , WITHIN(c, width_of), c, 0, 0)
BOTH(COLOUR_WRITES, image1d_buffer, , WITHIN(c, width_of), c, 0, 0)
BOTH(COLOUR_WRITES, image1d_array, 2, WITHIN(c.x, width_of) & WITHIN(c.y, layers_of), c.x, 0, c.y)
BOTH(COLOUR_WRITES, image2d, 2, IN_SLICE, c.x, c.y, 0)
BOTH(DEPTH_WRITES, image2d_depth, 2, IN_SLICE, c.x, c.y, 0)
BOTH(COLOUR_WRITES, image2d_array, 4, IN_SLICE & WITHIN(c.z, layers_of), c.x, c.y, c.z)
BOTH(DEPTH_WRITES, image2d_array_depth, 4, IN_SLICE & WITHIN(c.z, layers_of), c.x, c.y, c.z)
BOTH(COLOUR_WRITES, image3d, 4, IN_SLICE & WITHIN(c.z, depth_of), c.x, c.y, c.z)
