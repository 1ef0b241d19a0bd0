// Under -g each wrong enqueue has its own code, and runs nothing. A full queue keeps all that it took,
// and has room again once those commands have started.
//! options -cl-std=CL3.0 -g -cl-uniform-work-group-size
//! needs __opencl_c_device_enqueue
//! queue small 1000
//! buffer int codes[13]
//! run wrong(small, codes) global 1
//! expect codes = -102 -160 -160 -160 -160 -160 -57 -57 -57 -57 -51 -5 0
//! buffer int counts[4]
//! run full(small, counts) global 64
//! run compare(counts) global 1
//! expect counts = 0
#define TRY(queue, ...) enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, __VA_ARGS__)

kernel void wrong(queue_t queue, global int *codes) {
    void (^block)(void) = ^{ codes[12] = 1; };
    void (^with_local)(local void *) = ^(local void *tile) { codes[12] = 1; };
    size_t huge[] = {1ul << 32, 1ul << 32}, plane[] = {4, 4}, flat[] = {2, 0};
    size_t beyond = get_kernel_work_group_size(block) + 1;
    clk_event_t released = create_user_event(), result;
    release_event(released);
    codes[0] = TRY(get_default_queue(), ndrange_1D(1), block);
    codes[1] = TRY(queue, ndrange_2D(huge), block);
    codes[2] = TRY(queue, ndrange_1D(-2, 4, 1), block);
    codes[3] = TRY(queue, ndrange_2D(plane, flat), block);
    codes[4] = TRY(queue, ndrange_1D(beyond, beyond), block);
    codes[5] = TRY(queue, ndrange_1D(7, 2), block);
    codes[6] = TRY(queue, ndrange_1D(1), 1, NULL, NULL, block);
    codes[7] = TRY(queue, ndrange_1D(1), 0, &released, NULL, block);
    codes[8] = TRY(queue, ndrange_1D(1), 1, &released, NULL, block);
    codes[9] = enqueue_marker(queue, 0, NULL, &result);
    codes[10] = TRY(queue, ndrange_1D(1), with_local, 0u);
    codes[11] = TRY(queue, ndrange_1D(1), with_local, 1u << 30);
}

// The counts are of commands that were taken, that were refused, that ran, and that their children ran.
kernel void full(queue_t queue, global int *counts) {
    int code = TRY(queue, ndrange_1D(1), ^{
        atomic_inc(counts + 2);
        TRY(queue, ndrange_1D(1), ^{ atomic_inc(counts + 3); });
    });
    if (code == CLK_SUCCESS || code == CLK_DEVICE_QUEUE_FULL) atomic_inc(counts + (code != CLK_SUCCESS));
}

kernel void compare(global int *counts) {
    int4 all = vload4(0, counts);
    vstore4((int4)(all.x == 0 || all.y == 0, all.x + all.y - 64, all.z - all.x, all.w - all.x), 0, counts);
}
