// `read_image*`, at an image's first level.
#include "pixel.h"

typedef Image Source;
#include "sample.h"

// `parameters` is in parentheses; the rest are the arguments of `filtered` after the image.
#define COLOUR_READS(parameters, ...)                                                             \
    OVERLOAD float4 read_imagef parameters { return filtered(image, __VA_ARGS__); }               \
    OVERLOAD half4 read_imageh parameters { return convert_half4(filtered(image, __VA_ARGS__)); } \
    OVERLOAD uint4 read_imageui parameters { return unfiltered((uint4)0, image, __VA_ARGS__); }   \
    OVERLOAD int4 read_imagei parameters {                                                        \
        return as_int4(unfiltered((uint4)0, image, __VA_ARGS__));                                 \
    }
#define DEPTH_READS(parameters, ...) \
    OVERLOAD float read_imagef parameters { return filtered(image, __VA_ARGS__).x; }

// The coordinates `c` have N elements. `at` makes three of them, and `index` is the array layer.
#define WITHOUT_SAMPLER(READS, name, N, dimensions, at, index)                             \
    READS((enum ocl_##name##_ro image, int##N c), NO_SAMPLER, dimensions, (int3)at, index) \
    READS((enum ocl_##name##_rw image, int##N c), NO_SAMPLER, dimensions, (int3)at, index)
#define SAMPLED(READS, name, C, N, dimensions, at, index)                             \
    READS((enum ocl_##name##_ro image, Sampler sampler, C##N c), sampler, dimensions, \
          (C##3)at, index)
#define EVERY_FORM(READS, name, ...)          \
    WITHOUT_SAMPLER(READS, name, __VA_ARGS__) \
    SAMPLED(READS, name, int, __VA_ARGS__)    \
    SAMPLED(READS, name, float, __VA_ARGS__)

WITHOUT_SAMPLER(COLOUR_READS, image1d_buffer, , 1, (c, 0, 0), 0)
EVERY_FORM(COLOUR_READS, image1d, , 1, (c, 0, 0), 0)
EVERY_FORM(COLOUR_READS, image1d_array, 2, 1, (c.x, 0, 0), layer(image, c.y))
EVERY_FORM(COLOUR_READS, image2d, 2, 2, (c, 0), 0)
EVERY_FORM(DEPTH_READS, image2d_depth, 2, 2, (c, 0), 0)
EVERY_FORM(COLOUR_READS, image2d_array, 4, 2, (c.xy, 0), layer(image, c.z))
EVERY_FORM(DEPTH_READS, image2d_array_depth, 4, 2, (c.xy, 0), layer(image, c.z))
EVERY_FORM(COLOUR_READS, image3d, 4, 3, (c.xyz), 0)
