// A block has no argument that shows the format of an image that it has captured.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue __opencl_c_images cl_khr_image2d_from_buffer
//! queue default 65536
//! buffer ushort bits[64] = 63488 2016 31 2113 0*60
//! image picture 64 1 RGB UNORM_SHORT_565 = bits
//! buffer int out[12]
//! run test(picture, out) global 1
//! expect out = 31 0 0 0 63 0 0 0 31 1 2 1
kernel void test(read_only image2d_t picture, global int *out) {
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(4), ^{
        int x = get_global_id(0);
        float3 colour = read_imagef(picture, (int2)(x, 0)).xyz;
        vstore3(convert_int3_rte(colour * (float3)(31, 63, 31)), x, out);
    });
}
