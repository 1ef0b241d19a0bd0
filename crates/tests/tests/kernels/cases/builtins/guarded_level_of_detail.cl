// A read at a level of detail that never runs may be hoisted, and its level is far out of range.
//! options -cl-std=CL2.0
//! needs cl_khr_mipmap_image
//! image picture 4 3 RGBA UNORM_INT8
//! buffer float out[4]
//! run test(picture, out, float -100000000, int 3) global 4
//! expect out = 3
#pragma OPENCL EXTENSION cl_khr_mipmap_image : enable
constant sampler_t nearest = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
kernel void test(read_only image2d_t picture, global float *out, float lod, int rows) {
    int x = get_global_id(0);
    float sum = 0;
    for (int y = 0; y < rows; y++) {
        sum += 1;
        if (lod > 0) sum += read_imagef(picture, nearest, (float2)(x, y) * 0.25f, lod).x;
    }
    out[x] = sum;
}
