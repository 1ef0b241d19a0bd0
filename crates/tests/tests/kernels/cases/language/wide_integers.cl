// Integers of 128 bits convert to and from floats, and divide.
//! needs cl_khr_fp64
//! sequential test
//! buffer int failed[2] = -1
//! run test(failed, long 3) global 2
//! expect failed = 0
//! sequential high_half
//! buffer long high[2]
//! run high_half(high, long 5 9) global 2
//! expect high = 9
#define CHECK(holds) line = (holds) ? line : __LINE__

typedef long long Wide;
typedef unsigned long long Unsigned;

kernel void test(global int *failed, long three) {
    int line = 0;
    Wide wide = (Wide)three << 100;
    CHECK(((float)-wide == -0x3p100f) & ((double)(Unsigned)-three == 0x1p128));
    // The last bit breaks a tie.
    CHECK((float)(wide + ((Wide)1 << 77) + 1) == 0x3.000004p100f);
    CHECK((Wide)(three * -0x1p100) == -wide);
    CHECK((Unsigned)(three * 0.5f) == 1);
    CHECK((wide + 1) / three == (Wide)1 << 100);
    failed[get_global_id(0)] = line;
}

kernel void high_half(global long *out, Wide both) {
    for (int i = 0; i < (int)both; i++) out[get_global_id(0)] ^= both >> 64;
}
