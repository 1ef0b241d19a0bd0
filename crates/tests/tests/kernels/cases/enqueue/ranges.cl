// Each form of a range reaches its block, with ragged groups, local arguments and barriers. The block's
// answers about itself are true.
//! options -cl-std=CL3.0
//! needs __opencl_c_device_enqueue __opencl_c_subgroups
//! queue other 4096
//! buffer int seen[20]
//! buffer int sums[3]
//! buffer int wrong[1]
//! run test(other, seen, sums, wrong) global 1
//! expect seen = 1 5 0 0  1 7 3 70  2 12 0 0  2 15 6 30  3 24 4 144
//! expect sums = 2016 6112 4710
//! expect wrong = 0
void note(global int *seen, bool has_local_size) {
    seen[0] = get_work_dim();
    atomic_inc(seen + 1);
    if (!has_local_size) return;
    seen[2] = get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
    atomic_add(seen + 3, get_global_offset(0) + get_global_offset(1) + get_global_offset(2));
}

#define RUN(...) *wrong += enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, __VA_ARGS__) != 0

kernel void test(queue_t queue, global int *seen, global int *sums, global int *wrong) {
    size_t plane[] = {4, 3}, ragged[] = {5, 3}, tile[] = {3, 2}, shift[] = {0, 2};
    size_t box[] = {2, 3, 4}, cell[] = {2, 1, 2}, corner[] = {1, 2, 3};
    RUN(ndrange_1D(5), ^{ note(seen, false); });
    RUN(ndrange_1D(10, 7, 3), ^{ note(seen + 4, true); });
    RUN(ndrange_2D(plane), ^{ note(seen + 8, false); });
    RUN(ndrange_2D(shift, ragged, tile), ^{ note(seen + 12, true); });
    RUN(ndrange_3D(corner, box, cell), ^{ note(seen + 16, true); });
    RUN(ndrange_1D(0), ^{ atomic_inc(wrong); });
    RUN(ndrange_1D(160, 64), ^(local void *first, local void *second) {
        local uchar *bytes = first;
        local int *tile = second;
        tile[get_local_id(0)] = get_global_id(0) + (get_group_id(0) == 2 && get_local_id(0) == 0) * 118;
        bytes[get_local_id(0)] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0)
            for (int i = 0; i < get_local_size(0); i++) sums[get_group_id(0)] += tile[i] * bytes[i];
    }, 65u, 256u);

    void (^plain)(void) = ^{};
    uint most = get_kernel_work_group_size(plain);
    *wrong += most < 64 || get_kernel_preferred_work_group_size_multiple(plain) - 1 >= most;
    RUN(ndrange_1D(most, most), plain);

    // Where the range leaves the local size open, the answer still holds for the launch.
    global uint *answers = (global uint *)seen + 2;
    void (^counted)(void) = ^{
        if (get_global_id(0) != 0) return;
        if (answers[0] != get_num_sub_groups() || answers[1] != get_max_sub_group_size()) atomic_inc(wrong);
        answers[0] = answers[1] = 0;
    };
    answers[0] = get_kernel_sub_group_count_for_ndrange(ndrange_1D(1000), counted);
    answers[1] = get_kernel_max_sub_group_size_for_ndrange(ndrange_1D(1000), counted);
    RUN(ndrange_1D(1000), counted);
}
