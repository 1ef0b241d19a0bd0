// Half of the work-items skip the sum in each pass, and must not join the others from the next pass.
//! options -cl-std=CL3.0
//! needs cl_khr_subgroup_non_uniform_arithmetic
//! buffer uint out[64]
//! buffer uint nested[64]
//! run test(out, int 1) global 64 local 64
//! run inner(nested, int 1) global 64 local 64
//! expect out = 22
//! expect nested = 222
#define COUNT \
    if ((x + k) & 1) h = h * 10 + sub_group_non_uniform_reduce_add(4u) / get_sub_group_size()

kernel void test(global uint *out, int n) {
    uint x = get_global_id(0), h = 0;
    int k = 0;
    if (n == 7) goto second;
first:
    COUNT;
second:
    if (++k < n + 3) goto first;
    out[x] = h;
}

// One branch leads to two of the entries.
kernel void inner(global uint *out, int n) {
    uint x = get_global_id(0), h = 0;
    int k = 0;
    switch (n) {
        case 7: goto third;
        case 8: goto second;
    }
first:
    h ^= n >> 4;
second:
    COUNT;
    if (++k < n + 1) goto first;
third:
    h ^= n >> 5;
    if (++k < n + 6) goto second;
    out[x] = h + x % 2 * 220;
}
