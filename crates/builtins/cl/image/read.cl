// `read_image*`, at an image's first level.
#include "texture.h"

// A texture's cache does not see the kernel's own writes, so only a read-only image uses one.
typedef struct {
    Image image;
    bool is_read_only, is_blended;
} Source;

HELPER int width_of(Source source) { return width_of(source.image); }
HELPER int height_of(Source source) { return height_of(source.image); }
HELPER int depth_of(Source source) { return depth_of(source.image); }

#define READ_PIXEL(R)                                                                       \
    HELPER R __read_pixel(R kind, Source source, int x, int y, int z, bool inside) {        \
        if (!source.is_read_only) return __read_pixel(kind, source.image, x, y, z, inside); \
        return __fetch_pixel(kind, source.image, x, y, z, inside, source.is_blended);       \
    }
READ_PIXEL(float4)
READ_PIXEL(uint4)

#include "sample.h"

HELPER Source source(Image image, bool is_read_only) { return (Source){image, is_read_only, false}; }

// As `filtered`, by the texture units where they can. A mirrored image ends as its edges do.
HELPER float4 sampled(Source source, Sampler sampler, int dimensions, float3 at, int array_layer) {
    if (dimensions == 2 && uses_textures() && (sampler & CLK_FILTER_LINEAR) &&
        ADDRESSING(sampler) != CLK_ADDRESS_REPEAT && has_filters(source.image)) {
        float2 place = (float2)(in_pixels(at.x, width_of(source), sampler),
                                in_pixels(at.y, height_of(source), sampler));
        return __filter_pixels(source.image, place, ADDRESSING(sampler) == CLK_ADDRESS_CLAMP);
    }
    source.is_blended = sampler & CLK_FILTER_LINEAR;
    return filtered(source, sampler, dimensions, at, array_layer);
}

HELPER float4 sampled(Source source, Sampler sampler, int dimensions, int3 at, int array_layer) {
    return filtered(source, sampler, dimensions, at, array_layer);
}

// `parameters` is in parentheses; the rest are the arguments of `sampled`.
#define COLOUR_READS(parameters, ...)                                                     \
    OVERLOAD float4 read_imagef parameters { return sampled(__VA_ARGS__); }               \
    OVERLOAD half4 read_imageh parameters { return convert_half4(sampled(__VA_ARGS__)); } \
    OVERLOAD uint4 read_imageui parameters { return unfiltered((uint4)0, __VA_ARGS__); }  \
    OVERLOAD int4 read_imagei parameters { return as_int4(unfiltered((uint4)0, __VA_ARGS__)); }
#define DEPTH_READS(parameters, ...) \
    OVERLOAD float read_imagef parameters { return sampled(__VA_ARGS__).x; }

// The coordinates `c` have N elements. `at` makes three of them, and `index` is the array layer.
#define WITHOUT_SAMPLER(READS, name, N, dimensions, at, index)                                  \
    READS((enum ocl_##name##_ro image, int##N c), source(image, true), NO_SAMPLER, dimensions,  \
          (int3)at, index)                                                                      \
    READS((enum ocl_##name##_rw image, int##N c), source(image, false), NO_SAMPLER, dimensions, \
          (int3)at, index)
#define SAMPLED(READS, name, C, N, dimensions, at, index)                                    \
    READS((enum ocl_##name##_ro image, Sampler sampler, C##N c), source(image, true), sampler, \
          dimensions, (C##3)at, index)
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
