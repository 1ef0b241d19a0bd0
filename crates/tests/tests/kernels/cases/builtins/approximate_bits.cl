// An approximate result has the same bits whether the compiler knows its operand or not.
//! buffer int hidden[1] = 7
//! buffer int differences[1]
//! run test(hidden, differences, int 7) global 1
//! expect differences = 0
int4 results(int n) {
    float x = n * 0.37f;
    return as_int4((float4)(1.1f / x, sqrt(x), rsqrt(x), exp(x) + log(x)));
}

kernel void test(global const int *hidden, global int *differences, int n) {
    for (int i = 0; i < 16; i++) *differences += any(results(n + i) != results(*hidden + i));
}
