// A select keeps the zero that it picks, and an integer operation keeps a NaN's other bits.
//! buffer float in[8] = 0x80000000 0 0x7fc12345 0xff812345
//! buffer uint least[8]
//! buffer uint flipped[8]
//! buffer uint cleared[8]
//! buffer float sums[8]
//! run test(in, least, flipped, cleared, sums) global 8
//! expect least = 0
//! expect flipped = 0 0x80000000 0xffc12345 0x7f812345
//! expect cleared = 0 0 0x7fc12345 0x7f812345
//! buffer float wholes[8]
//! run bounded(wholes, least, flipped, float 0x7f800001) global 8
//! expect least = 0
//! expect flipped = 0x3f800000
//! buffer uint nan[1]
//! run initialised(nan) global 1
//! expect nan = 0x7fffffff
kernel void test(global float *in, global uint *least, global uint *flipped, global uint *cleared,
                 global float *sums) {
    size_t i = get_global_id(0);
    float x = in[i];
    sums[i] = x + 1;
    least[i] = as_uint(x < 0.0f ? x : 0.0f);
    flipped[i] = as_uint(x) ^ 0x80000000;
    cleared[i] = as_uint(x) & 0x7fffffff;
}

kernel void bounded(global float *wholes, global uint *least, global uint *bound, float signalling) {
    size_t i = get_global_id(0);
    float x = (int)wholes[i] * -0.5f;
    least[i] = as_uint(x < 0.0f ? x : 0.0f);
    bound[i] = as_uint(signalling < 1.0f ? signalling : 1.0f);
}

constant float missing[] = {NAN, 1};

kernel void initialised(global uint *nan) { nan[get_global_id(0)] = as_uint(missing[get_global_id(0)]); }
