//! needs cl_intel_subgroups
//! buffer int failed[8] = -1
//! run shuffles(failed, int 3) global 8 local 8
//! expect failed = 0
//! buffer uint numbers[32] = 0..32
//! buffer uint swapped[32]
//! run blocks(numbers, swapped) global 16 local 16
//! expect swapped = 8..16 0..8 24..32 16..24
//! buffer uint pixels[512] = 0..512
//! image picture 256 2 R FLOAT = pixels
//! buffer uint seen[16]
//! run read_block(picture, seen) global 8 local 8
//! expect seen = 251 507 252 508 253 509 254 510 255 511 255 511 255 511 255 511
//! run write_block(picture) global 8 local 8
//! expect pixels = 0..508 900..904
#define CHECK(holds) line = (holds) ? line : __LINE__
#define KERNEL __attribute__((intel_reqd_sub_group_size(8))) kernel void

KERNEL shuffles(global int *failed, int three) {
    int line = 0, lane = get_sub_group_local_id();
    CHECK(all(intel_sub_group_shuffle((float3)(lane, 1, -lane), three) == (float3)(3, 1, -3)));
    CHECK(intel_sub_group_shuffle_xor((long)lane << 40, three) == (long)(lane ^ 3) << 40);
    CHECK(intel_sub_group_shuffle_down(lane, lane + 8, three) == lane + 3);
    CHECK(all(intel_sub_group_shuffle_up((int2)(lane - 8), (int2)lane, three) == lane - 3));
    CHECK(intel_sub_group_shuffle_up(-1.0f, (float)lane, 0) == lane);
    failed[lane] = line;
}

KERNEL blocks(global const uint *numbers, global uint *swapped) {
    uint start = 16 * get_sub_group_id();
    intel_sub_group_block_write2(swapped + start, intel_sub_group_block_read2(numbers + start).yx);
}

KERNEL read_block(read_only image2d_t picture, global uint2 *seen) {
    seen[get_global_id(0)] = intel_sub_group_block_read2(picture, (int2)(4 * 251, 0));
}

KERNEL write_block(write_only image2d_t picture) {
    intel_sub_group_block_write2(picture, (int2)(4 * 252, 1), (uint2)(900 + get_global_id(0)));
}
