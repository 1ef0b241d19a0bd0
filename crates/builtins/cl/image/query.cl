// The image query functions.
#include "image.h"

#define COMMON(I)                                                                           \
    OVERLOAD int get_image_width(I image) { return width_of(image); }                       \
    OVERLOAD int get_image_channel_data_type(I image) { return type_of(format_of(image)); } \
    OVERLOAD int get_image_channel_order(I image) { return order_of(format_of(image)); }
#define LEVELS(I) OVERLOAD int get_image_num_mip_levels(I image) { return levels_of(image); }
#define HEIGHT(I) OVERLOAD int get_image_height(I image) { return height_of(image); }
#define LAYERS(I) OVERLOAD size_t get_image_array_size(I image) { return layers_of(image); }
#define FLAT(I) \
    COMMON(I)   \
    HEIGHT(I)   \
    OVERLOAD int2 get_image_dim(I image) { return (int2)(width_of(image), height_of(image)); }
#define SOLID(I)                                                              \
    COMMON(I)                                                                 \
    HEIGHT(I)                                                                 \
    OVERLOAD int get_image_depth(I image) { return depth_of(image); }         \
    OVERLOAD int4 get_image_dim(I image) {                                    \
        return (int4)(width_of(image), height_of(image), depth_of(image), 0); \
    }

#define EACH_ACCESS(M, name) \
    M(enum ocl_##name##_ro) M(enum ocl_##name##_wo) M(enum ocl_##name##_rw)
EACH_ACCESS(COMMON, image1d)
EACH_ACCESS(COMMON, image1d_buffer)
EACH_ACCESS(COMMON, image1d_array)
EACH_ACCESS(LAYERS, image1d_array)
EACH_ACCESS(FLAT, image2d)
EACH_ACCESS(FLAT, image2d_depth)
EACH_ACCESS(FLAT, image2d_array)
EACH_ACCESS(LAYERS, image2d_array)
EACH_ACCESS(FLAT, image2d_array_depth)
EACH_ACCESS(LAYERS, image2d_array_depth)
EACH_ACCESS(SOLID, image3d)
EACH_ACCESS(LEVELS, image1d)
EACH_ACCESS(LEVELS, image1d_array)
EACH_ACCESS(LEVELS, image2d)
EACH_ACCESS(LEVELS, image2d_depth)
EACH_ACCESS(LEVELS, image2d_array)
EACH_ACCESS(LEVELS, image2d_array_depth)
EACH_ACCESS(LEVELS, image3d)
