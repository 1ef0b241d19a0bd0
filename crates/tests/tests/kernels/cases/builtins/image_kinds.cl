// Writes to 3D, depth and sRGB images, and reads of an image that the same kernel has written.
//! options -cl-std=CL3.0
//! needs __opencl_c_images __opencl_c_read_write_images __opencl_c_3d_image_writes
//! needs cl_khr_3d_image_writes cl_khr_depth_images cl_khr_srgb_image_writes
//! image solid 4 3 2 RGBA SIGNED_INT8
//! image depth 4 3 DEPTH UNORM_INT16
//! image colour 4 3 sRGBA UNORM_INT8
//! buffer int failed[24] = -1
//! run paint(solid, colour) global 4 3 2
//! run test(solid, depth, colour, failed) global 4 3 2
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

kernel void paint(write_only image3d_t solid, write_only image2d_t colour) {
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    write_imagei(solid, at, (int4)(at.xyz, -1000));
    if (at.z == 0) write_imagef(colour, at.xy, (float4)(-1, 0.2158605f, 2, NAN));
}

kernel void test(read_only image3d_t solid, read_write image2d_depth_t depth,
                 read_only image2d_t colour, global int *failed) {
    int line = 0;
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    CHECK(all(read_imagei(solid, at) == (int4)(at.xyz, -128)));
    CHECK(all(get_image_dim(solid) == (int4)(4, 3, 2, 0)) && get_image_height(depth) == 3);
    CHECK(get_image_channel_order(depth) == CLK_DEPTH);
    CHECK(get_image_channel_data_type(solid) == CLK_SIGNED_INT8);
    CHECK(all(fabs(read_imagef(colour, at.xy) - (float4)(0, 0.2158605f, 1, 0)) < 1e-5f));
    const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE;
    CHECK(read_imagei(solid, border, at - 1).w == (all(at.xyz > 0) ? -128 : 0));
    if (at.z == 0) {
        write_imagef(depth, at.xy, at.x / 2.0f);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        CHECK(fabs(read_imagef(depth, at.xy) - fmin(at.x / 2.0f, 1)) < 1e-5f);
    }
    failed[get_global_linear_id()] = line;
}
