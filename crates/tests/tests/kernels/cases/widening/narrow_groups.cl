// Groups too narrow for a vector are merged, and each work-item still sees its own group.
//! buffer uint out[360]
//! run test(out) global 120 3 local 1 1
//! expect out = reference
//! run test(out) global 120 3 local 3 3 offset 5 1
//! expect out = reference
//! run test(out) global 120 3 local 4 1
//! expect out = reference
kernel void test(global uint *out) {
    uint h = get_group_id(0) + 1000 * get_group_id(1) + 7 * get_num_groups(0);
    for (int round = 0; round < 50; round++) h = h * 2654435761u ^ h >> 13;
    h += get_local_id(0) + 10 * get_local_id(1) + 100 * get_local_size(0) + get_global_id(0);
    out[(get_global_id(1) - get_global_offset(1)) * 120 + get_global_id(0) - get_global_offset(0)] = h;
}
