// Reads and writes at a level of detail: `cl_khr_mipmap_image` and `cl_khr_mipmap_image_writes`.
//
// The levels lie one after another, with no gaps. An image that has one level may have any pitches.
#include "pixel.h"

typedef struct {
    Image image;
    int number;
} Level;

HELPER int halved(int size, Level level) { return max(size >> level.number, 1); }
HELPER int width_of(Level level) { return halved(width_of(level.image), level); }
HELPER int height_of(Level level) { return halved(height_of(level.image), level); }
HELPER int depth_of(Level level) { return halved(depth_of(level.image), level); }

// The bytes from the image's start to a row of a level.
HELPER ulong row_at(Level level, int y, int z) {
    Image image = level.image;
    ulong rows = (ulong)z * height_of(level) + y;
    ulong within = rows * width_of(level) * any_pixel_bytes(format_of(image));
    if (level.number == 0) within = z * slice_pitch_of(image) + y * row_pitch_of(image);
    return level_start_of(image, level.number) + within;
}

#define READ_PIXEL(R)                                                                 \
    HELPER R __read_pixel(R kind, Level level, int x, int y, int z, bool inside) {    \
        return __read_in_row(kind, level.image, row_at(level, y, z), x, inside);      \
    }
READ_PIXEL(float4)
READ_PIXEL(uint4)

typedef Level Source;
#include "sample.h"

// A sampler's bits above those of OpenCL C's constants, as `Sampler::bits` sets them.
#define BLENDS_LEVELS(sampler) ((sampler) & 0x40)
#define LOD_FIELD(sampler, first) ((int)((sampler) >> (first) & 0xffffff) * 0x1p-19f)

// The level of detail within the sampler's range and the image's. NaN becomes the lowest.
HELPER float clamped(Image image, Sampler sampler, float lod) {
    float lowest = LOD_FIELD(sampler, 8), highest = 16 - LOD_FIELD(sampler, 32);
    float last = levels_of(image) - 1;
    lod = lod > lowest ? lod : lowest;
    lod = lod < highest ? lod : highest;
    return lod < last ? lod : last;
}

// Half way between two levels, the larger is the nearest.
HELPER Level nearest_level(Image image, float lod) {
    return (Level){image, (int)__builtin_elementwise_ceil(lod - 0.5f)};
}

// `D` is the number of dimensions.
#define SAMPLERS(D)                                                                               \
    OVERLOAD float4 __sample_##D(float4 kind, Image image, Sampler sampler, float3 at, int index, \
                                 float lod) {                                                     \
        lod = clamped(image, sampler, lod);                                                       \
        Level level = BLENDS_LEVELS(sampler) ? (Level){image, lod} : nearest_level(image, lod);   \
        float4 colour = filtered(level, sampler, D, at, index);                                   \
        float weight = lod - level.number++;                                                      \
        if (!BLENDS_LEVELS(sampler) || weight == 0) return colour;                                \
        return blend(colour, filtered(level, sampler, D, at, index), weight);                     \
    }                                                                                             \
    OVERLOAD uint4 __sample_##D(uint4 kind, Image image, Sampler sampler, float3 at, int index,   \
                                float lod) {                                                      \
        Level level = nearest_level(image, clamped(image, sampler, lod));                         \
        return unfiltered(kind, level, sampler, D, at, index);                                    \
    }
SAMPLERS(1)
SAMPLERS(2)
SAMPLERS(3)

// The level at which the longer of two steps in normalised coordinates is one pixel.
HELPER float lod_of(Image image, float3 along_x, float3 along_y) {
    float3 size = (float3)(width_of(image), height_of(image), depth_of(image));
    along_x *= size;
    along_y *= size;
    return 0.5f * log2(fmax(dot(along_x, along_x), dot(along_y, along_y)));
}

HELPER Level level_within(Image image, int number) {
    return (Level){image, clamp_index(number, levels_of(image))};
}

// `parameters` is in parentheses. The rest are the arguments of `read` after the kind of colour.
#define COLOUR_READS(parameters, read, ...)                                                     \
    OVERLOAD float4 read_imagef parameters { return read((float4)0, __VA_ARGS__); }             \
    OVERLOAD half4 read_imageh parameters { return convert_half4(read((float4)0, __VA_ARGS__)); } \
    OVERLOAD uint4 read_imageui parameters { return read((uint4)0, __VA_ARGS__); }              \
    OVERLOAD int4 read_imagei parameters { return as_int4(read((uint4)0, __VA_ARGS__)); }
#define DEPTH_READS(parameters, read, ...) \
    OVERLOAD float read_imagef parameters { return read((float4)0, __VA_ARGS__).x; }

// The coordinates `c` have N elements and a gradient has G. `WIDEN` makes three of either, and
// `index` is the array layer. Only SPIR-V has the form without a sampler.
#define READS(KINDS, I, N, G, D, WIDEN, index)                                                    \
    KINDS((I image, Sampler sampler, float##N c, float lod), __sample_##D, image, sampler,        \
          WIDEN(float, c), index, lod)                                                            \
    KINDS((I image, Sampler sampler, float##N c, float##G x, float##G y), __sample_##D, image,    \
          sampler, WIDEN(float, c), index, lod_of(image, WIDEN(float, x), WIDEN(float, y)))       \
    KINDS((I image, int##N c, int lod), unfiltered, level_within(image, lod), NO_SAMPLER, D,      \
          WIDEN(int, c), index)
#define LINE(T, v) (T##3)(((T##2)(v)).x, 0, 0)
#define PLANE(T, v) (T##3)((v).xy, 0)
#define SPACE(T, v) (v).xyz
#define READABLE(KINDS, name, ...) \
    READS(KINDS, enum ocl_##name##_ro, __VA_ARGS__) READS(KINDS, enum ocl_##name##_rw, __VA_ARGS__)

READABLE(COLOUR_READS, image1d, , , 1, LINE, 0)
READABLE(COLOUR_READS, image1d_array, 2, , 1, LINE, layer(image, c.y))
READABLE(COLOUR_READS, image2d, 2, 2, 2, PLANE, 0)
READABLE(DEPTH_READS, image2d_depth, 2, 2, 2, PLANE, 0)
READABLE(COLOUR_READS, image2d_array, 4, 2, 2, PLANE, layer(image, c.z))
READABLE(DEPTH_READS, image2d_array_depth, 4, 2, 2, PLANE, layer(image, c.z))
READABLE(COLOUR_READS, image3d, 4, 4, 3, SPACE, 0)

// `at.z` is a slice or a layer, and an image has only one of the other. A write outside the image
// or its levels does nothing.
#define WRITE_AT(Colour)                                                                     \
    OVERLOAD void __write_at_level(Image image, int3 at, int lod, Colour colour) {           \
        Level level = level_within(image, lod);                                              \
        uint3 size = (uint3)(width_of(level), height_of(level), depth_of(level) * layers_of(image)); \
        if ((lod == level.number) & ((uint)at.x < size.x) & ((uint)at.y < size.y) & ((uint)at.z < size.z)) \
            __write_in_row(image, row_at(level, at.y, at.z), at.x, colour);                  \
    }
WRITE_AT(float4)
WRITE_AT(uint4)

#define WRITE(name, I, N, at, Colour, value)                          \
    OVERLOAD void name(I image, int##N c, int lod, Colour colour) {   \
        __write_at_level(image, (int3)at, lod, value);                \
    }
#define COLOUR_WRITES(...)                                          \
    WRITE(write_imagef, __VA_ARGS__, float4, colour)                \
    WRITE(write_imageh, __VA_ARGS__, half4, convert_float4(colour)) \
    WRITE(write_imagei, __VA_ARGS__, int4, as_uint4(colour))        \
    WRITE(write_imageui, __VA_ARGS__, uint4, colour)
#define DEPTH_WRITES(...) WRITE(write_imagef, __VA_ARGS__, float, (float4)colour)
#define WRITABLE(WRITES, name, ...) \
    WRITES(enum ocl_##name##_wo, __VA_ARGS__) WRITES(enum ocl_##name##_rw, __VA_ARGS__)

WRITABLE(COLOUR_WRITES, image1d, , (c, 0, 0))
WRITABLE(COLOUR_WRITES, image1d_array, 2, (c.x, 0, c.y))
WRITABLE(COLOUR_WRITES, image2d, 2, (c, 0))
WRITABLE(DEPTH_WRITES, image2d_depth, 2, (c, 0))
WRITABLE(COLOUR_WRITES, image2d_array, 4, (c.xyz))
WRITABLE(DEPTH_WRITES, image2d_array_depth, 4, (c.xyz))
WRITABLE(COLOUR_WRITES, image3d, 4, (c.xyz))
