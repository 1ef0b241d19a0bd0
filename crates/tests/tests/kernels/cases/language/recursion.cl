// Recursion that can become a loop does.
//! buffer uint out[24]
//! run test(out) global 6
//! expect out = 12 1 1 0  1 1 0 1  2 2 1 3  3 6 0 6  4 24 1 10  1 120 0 15
uint gcd(uint a, uint b) { return b ? gcd(b, a % b) : a; }
uint factorial(uint n) { return n < 2 ? 1 : n * factorial(n - 1); }

bool is_odd(uint n);
bool is_even(uint n) { return n == 0 ? true : is_odd(n - 1); }
bool is_odd(uint n) { return n == 0 ? false : is_even(n - 1); }

void add_down(global uint *sum, uint n) {
    if (n == 0) return;
    *sum += n;
    add_down(sum, n - 1);
}

kernel void test(global uint *out) {
    uint n = get_global_id(0);
    vstore4((uint4)(gcd(12, n), factorial(n), is_even(n), 0), n, out);
    add_down(out + 4 * n + 3, n);
}
