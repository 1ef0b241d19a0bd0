// Inside a branch, only the work-items that took it count.
//! options -cl-std=CL3.0
//! needs cl_khr_subgroup_ballot cl_khr_subgroup_non_uniform_vote
//! needs cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_clustered_reduce
//! buffer int failed[128] = -1
//! run test(failed) global 128 local 64
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

kernel void test(global int *failed) {
    int line = 0, lane = get_sub_group_local_id(), size = get_sub_group_size();
    ulong all = ULONG_MAX >> (64 - size), odd = all & 0xaaaaaaaaaaaaaaaa;
    CHECK(as_ulong(get_sub_group_ge_mask().xy) == (all >> lane << lane));
    CHECK(as_ulong((get_sub_group_lt_mask() | get_sub_group_eq_mask()).xy) ==
          as_ulong(get_sub_group_le_mask().xy));
    CHECK(as_ulong((get_sub_group_gt_mask() ^ get_sub_group_le_mask()).xy) == all);
    CHECK(sub_group_clustered_reduce_add(lane, 4) == lane / 4 * 16 + 6);
    if (lane & 1) {
        uint4 ballot = sub_group_ballot(1);
        CHECK(as_ulong(ballot.xy) == odd);
        CHECK(sub_group_inverse_ballot(ballot) & !sub_group_ballot_bit_extract(ballot, 2));
        CHECK(sub_group_ballot_bit_count(ballot) == size / 2);
        CHECK(sub_group_ballot_inclusive_scan(ballot) == lane / 2 + 1);
        CHECK(sub_group_ballot_exclusive_scan(ballot) == lane / 2);
        CHECK(sub_group_ballot_find_lsb(ballot) == 1);
        CHECK(sub_group_ballot_find_msb((uint4)UINT_MAX) == size - 1);
        CHECK(sub_group_elect() == (lane == 1));
        CHECK(sub_group_broadcast_first((float)lane) == 1);
        CHECK(sub_group_non_uniform_broadcast(lane, 3) == 3);
        CHECK(sub_group_non_uniform_all(lane & 1) & !sub_group_non_uniform_any(lane == 0));
        CHECK(sub_group_non_uniform_all_equal(lane & 1) & !sub_group_non_uniform_all_equal(lane));
        CHECK(sub_group_non_uniform_reduce_add(lane) == size * size / 4);
        CHECK(sub_group_non_uniform_scan_exclusive_mul(2.0f) == 1ul << lane / 2);
        CHECK(sub_group_non_uniform_reduce_or(1ul << lane) == odd);
        CHECK(sub_group_non_uniform_scan_exclusive_and((uchar)6) == (lane == 1 ? 255 : 6));
        CHECK(sub_group_non_uniform_scan_exclusive_logical_and(8) == 1);
        CHECK(sub_group_non_uniform_scan_inclusive_logical_xor(lane) == (~lane >> 1 & 1));
        CHECK(sub_group_clustered_reduce_add(lane, 4) == lane / 4 * 8 + 4);
        CHECK(sub_group_clustered_reduce_min((double)lane, 4) == lane / 4 * 4 + 1);
    }
    failed[get_global_id(0)] = line;
}
