// A true scalar is 1 and a true element is -1, and `select` tests each in its own way.
//! needs cl_khr_fp64 __opencl_c_fp64 denormals
//! buffer float in[8] = 0 -0 1.5 -inf inf nan 1e-40 -2
//! buffer int scalars[8]
//! buffer int vectors[8]
//! buffer int failed[8] = -1
//! run test(in, scalars, vectors, failed) global 8
//! expect scalars = 132 404 524 272 2 33 4 284
//! expect vectors = 132 404 524 272 2 33 4 284
//! expect failed = 0
#define CHECK(holds) line = (holds) ? line : __LINE__

#define CLASSES(x, true)                                                           \
    (isnan(x) * 1 + (isinf(x) & (x > 0)) * 2 + isfinite(x) * 4 + isnormal(x) * 8 + \
     signbit(x) * 16 + isnotequal(x, x) * 32 +                                     \
     isequal(x, x - x) * 128 + signbit(x) * 256 +                                  \
     (isgreater(x, x * 0.5f) & isnormal(x)) * 512) * true

kernel void test(global float *in, global int *scalars, global int *vectors, global int *failed) {
    int i = get_global_id(0), line = 0;
    float x = in[i];
    float4 wide = x;
    scalars[i] = CLASSES(x, 1);
    vectors[i] = (CLASSES(wide, -1)).z;
    CHECK(isnan((double2)x).y == -(long)isnan(x) && isinf((double)x) == isinf(x));
    CHECK(islessgreater(x, 1.5f) == (i != 2 && i != 5) && isordered(x, 0.0f) == (i != 5));
    CHECK(select(3, 4, i) == (i ? 4 : 3) && select((int2)3, (int2)4, (int2)(i, -i)).x == 3);
    CHECK(select((float2)3, (float2)4, (uint2)(i, -i)).y == (i ? 4 : 3));
    CHECK(any((char3)(0, -i, 1)) == (i > 0) && all((long4)(-1, -1, -i, -1)) == (i > 0) && !any(i));
    CHECK(bitselect(1.0f, x, -0.0f) == (signbit(x) ? -1 : 1));
    failed[i] = line;
}
