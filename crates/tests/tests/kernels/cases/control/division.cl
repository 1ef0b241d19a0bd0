// Dividing by zero, or the least integer by -1, gives some value and does not trap.
//! buffer int divisors[8] = 0 -1 2 0 7 -1 0 -3
//! buffer long ignored[8]
//! buffer int out[8]
//! run test(divisors, ignored, out, int -2147483648, int 0) global 8
//! expect out = 0 0 -1073741824 0 -306783378 0 0 715827882
kernel void test(global int *divisors, global long *ignored, global int *out, int least, int zero) {
    int i = get_global_id(0), d = divisors[i], quotient = least / d;
    ignored[i] = least % d + (long)i / d + 5u / zero + (ulong)i % zero + quotient;
    out[i] = d == 0 || d == -1 ? 0 : quotient;
}
