// Ids and sizes in three dimensions, with offsets, and past the last dimension.
//! options -cl-std=CL3.0
//! needs __opencl_c_int64
//! buffer int failed[360] = -1
//! run test(failed, int 3) global 10 6 6 local 5 2 3 offset 100 20 3
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

kernel void test(global int *failed, int three) {
    int line = 0;
    size_t offset[] = {100, 20, 3}, local_size[] = {5, 2, 3}, global_size[] = {10, 6, 6};
    for (int d = 0; d < three; d++) {
        CHECK(get_global_id(d) == offset[d] + get_group_id(d) * local_size[d] + get_local_id(d));
        CHECK(get_global_offset(d) == offset[d] && get_global_size(d) == global_size[d]);
        CHECK(get_local_size(d) == local_size[d] && get_enqueued_local_size(d) == local_size[d]);
        CHECK(get_num_groups(d) == global_size[d] / local_size[d]);
    }
    CHECK(get_work_dim() == 3);
    CHECK(get_global_id(three) == 0 && get_local_id(three) == 0 && get_group_id(three) == 0);
    CHECK(get_global_size(three) == 1 && get_local_size(three) == 1 && get_num_groups(9) == 1);
    CHECK(get_local_linear_id() == get_local_id(0) + 5 * get_local_id(1) + 10 * get_local_id(2));
    failed[get_global_linear_id()] = line;
}
