// Addressing and filtering. The file that includes this first defines the type `Source`, with its
// own `width_of`, `height_of`, `depth_of` and `__read_pixel`.
//
// Whatever the sampler and the coordinates, no read leaves the image. Where the specification
// leaves the result undefined it is the nearest edge's, as programs written for a GPU expect.
#pragma once
#include "pixel.h"

#pragma OPENCL FP_CONTRACT ON

#define ADDRESSING(sampler) ((uint)(sampler) & 0xe)
#define NO_SAMPLER ((Sampler)CLK_ADDRESS_NONE)

// A place along one axis. Unless it is `inside`, the border colour stands in for its pixel.
typedef struct {
    int index;
    bool inside;
} Place;

// The two places that a linear filter blends, and the weight of the second.
typedef struct {
    Place first, second;
    float weight;
} Span;

HELPER int clamp_index(int index, int size) {
    return __builtin_elementwise_max(__builtin_elementwise_min(index, size - 1), 0);
}

HELPER Place place(int index, int size, Sampler sampler) {
    bool inside = (ADDRESSING(sampler) != CLK_ADDRESS_CLAMP) | ((uint)index < (uint)size);
    return (Place){clamp_index(index, size), inside};
}

// `whole` is a whole number, an infinity or NaN. The result is out of range if it is.
HELPER int to_index(float whole) {
    whole = whole > -0x1p30f ? whole : -0x1p30f;
    return whole < 0x1p30f ? whole : 0x1p30f;
}

// The coordinate in pixels, with a repeating image folded onto its first copy.
HELPER float in_pixels(float s, int size, Sampler sampler) {
    float repeated = s - __builtin_elementwise_floor(s);
    float mirrored = __builtin_elementwise_abs(s - 2 * __builtin_elementwise_rint(0.5f * s));
    s = ADDRESSING(sampler) == CLK_ADDRESS_REPEAT ? repeated : s;
    s = ADDRESSING(sampler) == CLK_ADDRESS_MIRRORED_REPEAT ? mirrored : s;
    return sampler & CLK_NORMALIZED_COORDS_TRUE ? s * size : s;
}

HELPER int wrap(int index, int size, Sampler sampler) {
    int period = ADDRESSING(sampler) == CLK_ADDRESS_REPEAT ? size : 0;
    return index < 0 ? index + period : index >= size ? index - period : index;
}

HELPER Place nearest(int index, int size, Sampler sampler) { return place(index, size, sampler); }

HELPER Place nearest(float s, int size, Sampler sampler) {
    int index = to_index(__builtin_elementwise_floor(in_pixels(s, size, sampler)));
    return place(wrap(index, size, sampler), size, sampler);
}

HELPER Span span(float s, int size, Sampler sampler) {
    float u = in_pixels(s, size, sampler);
    u -= 0.5f;
    float whole = __builtin_elementwise_floor(u);
    int index = to_index(whole);
    return (Span){place(wrap(index, size, sampler), size, sampler),
                  place(wrap(index + 1, size, sampler), size, sampler), u - whole};
}

HELPER int layer(Image image, int index) { return clamp_index(index, layers_of(image)); }

HELPER int layer(Image image, float index) {
    return layer(image, to_index(__builtin_elementwise_rint(index)));
}

#define FIXED(index) ((Place){index, true})
#define PIXEL(kind, x, y, z) \
    __read_pixel(kind, image, (x).index, (y).index, (z).index, (x).inside & (y).inside & (z).inside)

HELPER float4 blend(float4 first, float4 second, float weight) {
    return (1 - weight) * first + weight * second;
}

HELPER float4 along_row(Source image, Span x, Place y, Place z) {
    return blend(PIXEL((float4)0, x.first, y, z), PIXEL((float4)0, x.second, y, z), x.weight);
}

HELPER float4 across_slice(Source image, Span x, Span y, Place z) {
    return blend(along_row(image, x, y.first, z), along_row(image, x, y.second, z), y.weight);
}

// `dimensions` is a constant. Below three, the slice is `array_layer`.
HELPER float4 linear(Source image, Sampler sampler, int dimensions, float3 at, int array_layer) {
    Span x = span(at.x, width_of(image), sampler);
    if (dimensions == 1) return along_row(image, x, FIXED(0), FIXED(array_layer));
    Span y = span(at.y, height_of(image), sampler);
    if (dimensions == 2) return across_slice(image, x, y, FIXED(array_layer));
    Span z = span(at.z, depth_of(image), sampler);
    return blend(across_slice(image, x, y, z.first), across_slice(image, x, y, z.second), z.weight);
}

#define UNFILTERED(R, C)                                                                         \
    HELPER R unfiltered(R kind, Source image, Sampler sampler, int dimensions, C at,              \
                        int array_layer) {                                                       \
        Place x = nearest(at.x, width_of(image), sampler);                                       \
        Place y = dimensions > 1 ? nearest(at.y, height_of(image), sampler) : FIXED(0);          \
        Place z = dimensions > 2 ? nearest(at.z, depth_of(image), sampler) : FIXED(array_layer); \
        return PIXEL(kind, x, y, z);                                                             \
    }
UNFILTERED(float4, int3)
UNFILTERED(float4, float3)
UNFILTERED(uint4, int3)
UNFILTERED(uint4, float3)

// Only floating-point colours at floating-point coordinates can be filtered.
HELPER float4 filtered(Source image, Sampler sampler, int dimensions, int3 at, int array_layer) {
    return unfiltered((float4)0, image, sampler, dimensions, at, array_layer);
}

HELPER float4 filtered(Source image, Sampler sampler, int dimensions, float3 at, int array_layer) {
    if (sampler & CLK_FILTER_LINEAR) return linear(image, sampler, dimensions, at, array_layer);
    return unfiltered((float4)0, image, sampler, dimensions, at, array_layer);
}
