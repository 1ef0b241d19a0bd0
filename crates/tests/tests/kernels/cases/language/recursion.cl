// Recursion that can become a loop does.
//! buffer uint out[24]
//! run test(out) global 6
//! expect out = 12 1 1 0  1 1 0 1  2 2 1 3  3 6 0 6  4 24 1 10  1 120 0 15
//! buffer int sums[4]
//! run by_value(sums) global 4
//! expect sums = 0 1 5 9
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

typedef struct { int items[4]; } Row;

__attribute__((noinline)) int pick(Row row, int index) { return row.items[index & 3]; }

__attribute__((noinline)) int add_picks(int n, int sum) {
    if (n == 0) return sum;
    Row row = {{n, n + 1, n + 2, n + 3}};
    return add_picks(n - 1, sum + pick(row, sum));
}

kernel void by_value(global int *sums) { sums[get_global_id(0)] = add_picks(get_global_id(0), 0); }
