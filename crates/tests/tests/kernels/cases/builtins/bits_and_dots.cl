// Fields of no bits and of all, and dot products at the ends of their range.
//! options -cl-std=CL3.0
//! needs cl_khr_extended_bit_ops cl_khr_integer_dot_product cl_khr_expect_assume
//! needs __opencl_c_integer_dot_product_input_4x8bit
//! needs __opencl_c_integer_dot_product_input_4x8bit_packed
//! buffer uint zeros[9]
//! buffer int failed[9] = -1
//! run test(zeros, failed) global 9
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

kernel void test(global uint *zeros, global int *failed) {
    int line = 0;
    uint zero = zeros[get_global_id(0)], ones = ~zero;
    __builtin_assume(zero < 2);
    if (__builtin_expect(zero, 0)) return;
    CHECK(bitfield_insert(5u, ones, 32, zero) == 5);
    CHECK(bitfield_insert(5u, 9u, zero, zero + 32) == 9);
    CHECK(bitfield_extract_signed(ones, 7, zero) == 0);
    CHECK(bitfield_extract_signed(ones, 0, 32) == -1);
    CHECK(bitfield_extract_unsigned((char)ones, zero, zero + 8) == 255);
    CHECK(bitfield_extract_unsigned((long)ones << 32, zero, zero + 64) == 0xffffffff00000000);
    CHECK(dot(as_uchar4(ones), as_uchar4(ones)) == 260100 && dot(as_char4(ones), (uchar4)2) == -8);
    CHECK(dot_4x8packed_ss_int(0x80808080 + zero, 0x80808080) == 65536);
    CHECK(dot_4x8packed_us_int(ones, 0x010203ff) == 1275);
    CHECK(dot_acc_sat_4x8packed_uu_uint(ones, 1, UINT_MAX - 9) == UINT_MAX);
    CHECK(dot_acc_sat(as_char4(ones), (char4)1, INT_MIN + 3) == INT_MIN);
    CHECK(mul24((int)ones, 0x7fffff) == -0x7fffff);
    CHECK(mad24(0xffffffu + zero, 0x100u, 0x1ffu) == 0xff);
    CHECK(upsample((char)ones, (uchar)2) == -254 && upsample(ones, zero) == 0xffffffff00000000);
    failed[get_global_id(0)] = line;
}
