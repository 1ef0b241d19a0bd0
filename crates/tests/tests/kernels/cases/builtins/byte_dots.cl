// Every form of the dot product of bytes agrees with a sum of products.
//! options -cl-std=CL3.0
//! needs cl_khr_integer_dot_product __opencl_c_integer_dot_product_input_4x8bit
//! needs __opencl_c_integer_dot_product_input_4x8bit_packed
//! buffer uint in[202] = random 8
//! buffer int wrong[101] = -1
//! run test(in, wrong) global 101
//! expect wrong = 0
#define CHECK(R, A, B, signs, start)                                                   \
    {                                                                                  \
        int4 products = convert_int4(as_##A(x)) * convert_int4(as_##B(y));             \
        R sum = products.x + products.y + products.z + products.w;                     \
        count += dot(as_##A(x), as_##B(y)) != sum;                                     \
        count += dot_4x8packed_##signs##_##R(x, y) != sum;                             \
        count += dot_acc_sat(as_##A(x), as_##B(y), start) != add_sat(sum, start);      \
        count += dot_acc_sat_4x8packed_##signs##_##R(x, y, start) != add_sat(sum, start); \
    }

kernel void test(global const uint *in, global int *wrong) {
    int i = get_global_id(0), count = 0;
    uint x = in[i], y = in[i + 101];
    CHECK(uint, uchar4, uchar4, uu, (UINT_MAX - 60000))
    CHECK(int, char4, char4, ss, (INT_MAX - 99))
    CHECK(int, uchar4, char4, us, (INT_MIN + 99))
    CHECK(int, char4, uchar4, su, (INT_MAX - 99))
    wrong[i] = count;
}
