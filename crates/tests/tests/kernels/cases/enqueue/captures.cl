// A block sees what it captured as it was at the enqueue, and all that its parent wrote.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue __opencl_c_images
//! queue default 65536
//! image picture 4 3 RGBA UNORM_INT8
//! buffer int in[40]
//! buffer int out[41]
//! buffer int fixed[2] = 1000 2000
//! run test(in, out, fixed, picture) global 20 local 10
//! expect out = 2405 2407 2409 2411 2413 2415 2417 2419 2421 2423 2425 2427 2429 2431 2433 2435 2437
//!   2439 2441 2443 -1*20 0
//! run count(out) global 1
//! expect out = 20 2407 2409 2411 2413 2415 2417 2419 2421 2423 2425 2427 2429 2431 2433 2435 2437
//!   2439 2441 2443 -1*20 0
typedef struct {
    char small;
    float4 wide;
    short list[3];
} Mixed;

global atomic_int calls;
void (^const call)(void) = ^{ atomic_fetch_add(&calls, 1); };

kernel void test(global int *in, global int *out, constant int *fixed, read_only image2d_t picture) {
    int id = get_global_id(0);
    bool is_wanted = id < 100;
    Mixed mixed = {id, (float4)(0, 0, 0, 400), {0, 0, 1}};
    void (^block)(void) = ^{
        int sum = mixed.small + mixed.wide.w + mixed.list[2] + fixed[1] + get_image_width(picture);
        out[id + 20 * get_global_id(0)] = get_global_id(0) == 0 && is_wanted ? sum + in[id] : -1;
    };
    int status = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(2), block);
    status |= enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), call);
    mixed.small = 0;
    in[id] = id;
    atomic_or(out + 40, status);
}

kernel void count(global int *out) { *out = atomic_exchange(&calls, 0); }
