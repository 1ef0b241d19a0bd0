// `&&`, `||` and `!` of vectors give -1 for true in constants too.
//! buffer int out[20]
//! run test(out) global 1
//! expect out = -1 0 0 0  -1 0 0 0  -1 0 -1 0  7 9 9 9  -1 0 -1 0
constant int4 table[1] = {(float4)(1, 0, 1, 0) || (float4)(0)};
constant int4 halved = !(uint4)(0, 1, 0, 2) >> 1;
kernel void test(global int4 *out) {
    int4 plain = (int4)(1, 0, 1, 0) && (int4)(1, 1, 0, 0);
    const int4 fixed = (int4)(1, 0, 1, 0) && (int4)(1, 1, 0, 0);
    out[0] = plain;
    out[1] = fixed;
    out[2] = table[0];
    out[3] = select((int4)(9), (int4)(7), fixed);
    out[4] = halved;
}
