//! needs cl_amd_media_ops cl_amd_media_ops2
//! buffer int failed[4] = -1
//! run test(failed, uint 0x80402010, uint 0x0300ff11) global 4
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

kernel void test(global int *failed, uint a, uint b) {
    int line = 0;
    CHECK(amd_pack((float4)(1, 2, 300, a >> 24)) == 0x80ff0201);
    CHECK((amd_unpack0(a) == 16) & (amd_unpack1(a) == 32) & (amd_unpack2(a) == 64));
    CHECK(all(amd_unpack3((uint2)(a, b)) == (float2)(128, 3)));
    CHECK((amd_bitalign(a, b, 36u) == 0x00300ff1) & (amd_bitalign(a, b, 0u) == b));
    CHECK(amd_bytealign(a, b, 7u) == 0x40201003);
    CHECK(amd_lerp(a, b, 0x01000000u) == 0x42208f10);
    CHECK((amd_sad(a, b, 1000u) == 1413) & (amd_sadhi(a, b, 5u) == (413 << 16) + 5));
    CHECK(amd_sad4((uint4)a, (uint4)(b, b, a, a), 1u) == 827);
    CHECK(amd_msad(a, b, 0u) == 349);
    CHECK((amd_sadw(a, b, 1u) == 0x7d40 + 0xdf01 + 1) & (amd_sadd(b, a, 2u) == a - b + 2));
    CHECK(amd_qsad((ulong)a, 0u, 0x1000000000000ul) == 0x008100c000e000f0);
    CHECK(amd_mqsad((ulong)a, 1u, 0ul) == 0x007f003f001f000f);
    CHECK(amd_bfm(b, 36u) == 0x1ffff0);
    CHECK((amd_bfe(b, 4u, 8u) == 0xf1) & (amd_bfe((int)b, 4u, 8u) == -15));
    CHECK((amd_bfe((int)a, 28u, 9u) == -8) & (amd_bfe(a, 3u, 32u) == 0));
    CHECK((amd_min3((int)a, 0, 1) == (int)a) & (amd_max3(a, b, 1u) == a));
    CHECK(amd_median3(7.0f, (float)b, 2.0f) == 7);
    failed[get_global_id(0)] = line;
}
