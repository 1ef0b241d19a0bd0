//! options -cl-std=CL3.0
//! needs cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_subgroup_rotate
//! buffer int failed[128] = -1
//! run test(failed, int 3) global 128 local 64
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

kernel void test(global int *failed, int three) {
    int line = 0, lane = get_sub_group_local_id(), size = get_sub_group_size();
    CHECK(sub_group_shuffle((double)lane, lane * three % size) == lane * 3 % size);
    CHECK(sub_group_shuffle_xor((uchar)lane, three) == (lane ^ 3));
    CHECK((sub_group_shuffle_up((float)lane, 1) == lane - 1) | (lane == 0));
    CHECK((sub_group_shuffle_down((short)-lane, three) == -lane - 3) | (lane + 3 >= size));
    CHECK(sub_group_rotate((long)lane, -three) == (lane + size - 3) % size);
    CHECK(sub_group_clustered_rotate(lane, three, 4) == lane / 4 * 4 + (lane + 3) % 4);
    failed[get_global_id(0)] = line;
}
