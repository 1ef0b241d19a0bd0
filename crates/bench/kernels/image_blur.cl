__constant sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel void image_blur(__read_only image2d_t src, __write_only image2d_t dst)
{
    const float weights[3] = {0.25f, 0.5f, 0.25f};
    int2 coord = (int2)(get_global_id(0), get_global_id(1));
    float4 colour = (float4)(0.0f);
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            colour += weights[x + 1] * weights[y + 1] * read_imagef(src, sampler, coord + (int2)(x, y));
    write_imagef(dst, coord, colour);
}
