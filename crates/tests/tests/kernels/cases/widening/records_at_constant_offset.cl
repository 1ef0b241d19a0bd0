// The frame offset of `records` is a constant that is added to two vectors of small indices. If
// LLVM's code generator hoists that constant, it never ends with AVX2.
//! needs sub_groups_of_16
//! options -cl-std=CL3.0
//! buffer uint in[64] = random 3
//! buffer uint out[64]
//! run test(in, out, uint 7) global 64 local 32
//! expect out = reference
typedef struct { ulong first[2]; short parts[4]; ulong last; } Record;

__attribute__((noinline)) uint shuffle_parts(uint own, uint other, uint n) {
    uint before[4] = {0};
    Record records[3] = {0};
    before[n % 4] = own;
    records[own % 3].parts[n % 3] = own;
    return records[other % 3].parts[n % 3] + before[n / 2 % 4];
}

__attribute__((intel_reqd_sub_group_size(16)))
kernel void test(global const uint *in, global uint *out, uint n) {
    uint i = get_global_id(0);
    out[i] = shuffle_parts(in[i], in[i ^ 1], n) + get_sub_group_local_id();
}
