// The core functions, with a last sub-group that is only partly filled.
//! options -cl-std=CL3.0
//! needs __opencl_c_subgroups cl_khr_subgroup_extended_types cl_khr_subgroup_ballot
//! buffer int failed[150] = -1
//! run test(failed) global 150 local 75
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

kernel void test(global int *failed) {
    int line = 0, lane = get_sub_group_local_id(), size = get_sub_group_size();
    int most = get_max_sub_group_size(), first = get_sub_group_id() * most;
    CHECK(first + lane == get_local_id(0) && size == min(most, 75 - first));
    CHECK(get_num_sub_groups() == (74 + most) / most);
    CHECK(get_enqueued_num_sub_groups() == get_num_sub_groups());
    CHECK(sub_group_all(lane < size) && !sub_group_all(lane) && !sub_group_any(lane == size));
    CHECK(sub_group_reduce_add(lane) == size * (size - 1) / 2);
    CHECK(sub_group_scan_inclusive_add(0.5f) == (lane + 1) * 0.5f);
    CHECK(sub_group_scan_exclusive_add(1ul << 40) == (ulong)lane << 40);
    CHECK(sub_group_reduce_max((uint)-lane) == (size > 1 ? UINT_MAX : 0));
    CHECK(sub_group_reduce_min(-(double)lane) == 1 - size);
    CHECK(sub_group_scan_exclusive_min((char)-lane) == (lane ? 1 - lane : CHAR_MAX));
    CHECK(sub_group_scan_exclusive_max((short)lane) == (lane ? lane - 1 : SHRT_MIN));
    CHECK(sub_group_scan_exclusive_min((uchar)9) == (lane ? 9 : UCHAR_MAX));
    CHECK(sub_group_scan_exclusive_max(1.0f) == (lane ? 1 : -INFINITY));
    CHECK(sub_group_broadcast((long)lane << 33, size - 1) == (long)(size - 1) << 33);
    CHECK(sub_group_broadcast((char3)(1, 2, -lane), size - 1).z == 1 - size);
    // A ballot has a bit for each lane, filled or not.
    CHECK(sub_group_ballot_find_msb((uint4)UINT_MAX) == most - 1);

    local int shared[75];
    shared[first + lane] = lane;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(shared[first + size - 1 - lane] == size - 1 - lane);
    failed[get_global_id(0)] = line;
}
