// Clang's own functions need no C library. Its math is ours, to the bit.
//! needs cl_khr_fp64
//! buffer int failed[4] = -1
//! run test(failed, float 0.7, double 2.5) global 4
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__
#define SAME(name, ...) CHECK(__builtin_##name##f(__VA_ARGS__) == name(__VA_ARGS__))

kernel void test(global int *failed, float x, double y) {
    int line = 0, exponent;
    float whole;
    SAME(tan, x);
    SAME(cbrt, x);
    SAME(pow, x, 3.5f);
    SAME(fmod, 5.0f, x);
    SAME(fma, x, x, -x);
    SAME(ldexp, x, 5);
    CHECK(__builtin_log(y) == log(y));
    CHECK(__builtin_hypot(y, y) == hypot(y, y));
    CHECK((__builtin_lround(y) == 3) & (__builtin_lrint(y) == 2));
    CHECK(__builtin_powif(x, line + 5) == pown(x, 5));
    CHECK((__builtin_frexp(y, &exponent) == 0.625) & (exponent == 2));
    CHECK((__builtin_modff(y, &whole) == 0.5f) & (whole == 2));
    CHECK(all(__builtin_elementwise_exp2((float2)(x, 3)) == exp2((float2)(x, 3))));
    char word[] = {'a', 'b' + (int)y, 0, 'z'}, other[] = {'a', 'e', 0, 0};
    CHECK((__builtin_strlen(word) == 2) & (__builtin_strcmp(word, other) < 0));
    CHECK((__builtin_memcmp(other, word, (int)y) > 0) & !__builtin_bcmp(word, other, (int)y - 1));
    failed[get_global_id(0)] = line;
}
