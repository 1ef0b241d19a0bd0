// An image without mipmaps has one level. A read takes that for any other, and a write is dropped.
//! options -cl-std=CL3.0
//! needs cl_khr_mipmap_image cl_khr_mipmap_image_writes
//! buffer float out[8]
//! image picture 4 2 R FLOAT
//! run paint(picture) global 4 2 3
//! run look(picture, out) global 8
//! expect out = 1 2 3 4 11 12 13 14
kernel void paint(write_only image2d_t picture) {
    int x = get_global_id(0), y = get_global_id(1), level = get_global_id(2);
    write_imagef(picture, (int2)(x, y), level, (float4)(x + 10 * y + 100 * level));
}

kernel void look(read_only image2d_t picture, global float *out) {
    const sampler_t sampler = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
    int i = get_global_id(0);
    float2 at = (float2)(i % 4 + 0.5f, i / 4 + 0.5f) / (float2)(4, 2);
    out[i] = read_imagef(picture, sampler, at, i - 2.0f).x + get_image_num_mip_levels(picture);
}
