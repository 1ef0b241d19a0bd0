// Products, bitwise and logical operations over a group that does not fill its last sub-group.
//! options -cl-std=CL3.0
//! needs cl_khr_work_group_uniform_arithmetic
//! buffer int wrong[70]
//! buffer long totals[5]
//! run test(wrong, totals) global 70 local 70
//! expect wrong = 0
//! expect totals = 2187 128 127 1 0
kernel void test(global int *wrong, global long *totals) {
    int id = get_local_id(0), faults = 0, product = 1;
    ulong bits = 0;
    for (int i = 0; i < id; i++) product *= i % 10 ? 1 : 3, bits ^= (ulong)i << 30;
    int factor = id % 10 ? 1 : 3;
    faults += work_group_scan_exclusive_mul(factor) != product;
    faults += work_group_scan_inclusive_mul((float)factor) != product * factor;
    faults += work_group_scan_exclusive_xor((ulong)id << 30) != bits;
    faults += work_group_scan_exclusive_and(id < 40 ? 7u : 1u) != (id == 0 ? ~0u : id <= 40 ? 7u : 1u);
    faults += work_group_scan_inclusive_logical_and(id - 50) != (id < 50);
    faults += work_group_scan_exclusive_logical_or(id == 20 ? 8 : 0) != (id > 20);
    wrong[id] = faults;
    long all[] = {work_group_reduce_mul((long)factor), work_group_reduce_and(id | 128),
                  work_group_reduce_or(id), work_group_reduce_logical_xor(id),
                  work_group_reduce_logical_and(id)};
    if (id < 5) totals[id] = all[id];
}
