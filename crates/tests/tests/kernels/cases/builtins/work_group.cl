// Collectives one after another, which share their memory, in a group of odd size.
//! options -cl-std=CL3.0
//! needs __opencl_c_work_group_collective_functions
//! buffer int failed[210] = -1
//! run test(failed) global 14 5 3 local 7 5 3
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

kernel void test(global int *failed) {
    int line = 0, i = get_local_linear_id();
    CHECK(work_group_reduce_add(i) == 105 * 104 / 2);
    CHECK(work_group_scan_inclusive_add(0.5) == (i + 1) * 0.5);
    CHECK(work_group_scan_exclusive_add((ulong)i) == i * (i - 1) / 2);
    CHECK(work_group_scan_exclusive_min(-i) == (i ? 1 - i : INT_MAX));
    CHECK(work_group_reduce_max((uint)-i) == UINT_MAX);
    CHECK(work_group_broadcast((float)i, 6, 1, 2) == 83);
    CHECK(work_group_reduce_min((float)i - 3) == -3);
    CHECK(work_group_any(i == 104) & !work_group_any(i < 0));
    CHECK(work_group_all(i + 1) & !work_group_all(i));
    failed[get_global_linear_id()] = line;
}
