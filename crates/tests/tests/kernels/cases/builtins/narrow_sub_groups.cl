// Kernels of one program require different sizes, and share a helper that stays out of line. The
// group of 40 leaves the last sub-group of 16 half full.
//! options -cl-std=CL3.0
//! needs cl_intel_required_subgroup_size cl_khr_subgroup_ballot cl_khr_subgroup_shuffle
//! buffer uint wrong[3]
//! run by_8(wrong) global 80 local 40
//! run by_16(wrong) global 80 local 40
//! run by_32(wrong) global 80 local 40
//! expect wrong = 1000 1000 1000
__attribute__((noinline)) uint place(void) {
    return get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id();
}

// Counts the answers that differ from those which follow from the local id, on top of 1000.
#define TEST(size, index)                                                                        \
    __attribute__((intel_reqd_sub_group_size(size))) kernel void by_##size(global uint *wrong) { \
        uint id = get_local_id(0), first = id / size * size, count = min(40 - first, (uint)size); \
        uint faults = (place() != id) + (get_sub_group_size() != count);                         \
        faults += sub_group_reduce_add(id) != count * first + count * (count - 1) / 2;           \
        faults += sub_group_scan_exclusive_add(1u) != id - first;                                \
        faults += sub_group_broadcast(id, 3) != first + 3;                                       \
        faults += sub_group_shuffle_xor((ulong)id << 32, 5) != (ulong)(id ^ 5) << 32;            \
        faults += sub_group_ballot(id % 2).x != (0xaaaaaaaa & ~0u >> (32 - count));              \
        if (id % 4 == 1) faults += sub_group_ballot(1).x != (0x22222222 & ~0u >> (32 - count));  \
        atomic_add(wrong + index, faults + (get_global_id(0) == 0 ? 1000 : 0));                  \
    }
TEST(8, 0)
TEST(16, 1)
TEST(32, 2)
