// A merge sort whose kernel enqueues itself for each half, and a chain of a thousand generations.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! queue default 65536
//! buffer int keys[50] = 30..50 10..30 5..10 0..5
//! buffer int spare[50]
//! run sort(keys, spare, int 50) global 1
//! expect keys = 0..50
//! buffer int steps[1]
//! run chain(steps, int 1000) global 1
//! expect steps = 1000
#define RUN(items, ...) \
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(items), __VA_ARGS__)

kernel void sort(global int *keys, global int *spare, int count) {
    if (count < 2) return;
    int low = count / 2;
    clk_event_t halves[2], merged;
    RUN(1, 0, NULL, &halves[0], ^{ sort(keys, spare, low); });
    RUN(1, 0, NULL, halves + 1, ^{ sort(keys + low, spare + low, count - low); });
    RUN(count, 2, halves, &merged, ^{
        int own = get_global_id(0), place = own < low ? own : own - low;
        for (int i = own < low ? low : 0; i < (own < low ? count : low); i++) place += keys[i] < keys[own];
        spare[place] = keys[own];
    });
    RUN(count, 1, &merged, NULL, ^{ keys[get_global_id(0)] = spare[get_global_id(0)]; });
    release_event(halves[0]), release_event(halves[1]), release_event(merged);
}

kernel void chain(global int *steps, int left) {
    ++*steps;
    if (left > 1) RUN(1, ^{ chain(steps, left - 1); });
}
