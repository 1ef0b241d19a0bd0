// The Collatz steps of 1 to 18: each work-item leaves the loop in its own time, by one of two ways.
//! buffer int steps[18]
//! run test(steps) global 18 offset 1
//! expect steps = 0 1 7 2 5 8 16 3 -1 6 14 9 9 17 17 4 12 -1
kernel void test(global int *steps) {
    size_t i = get_global_id(0);
    int count = 0;
    for (ulong x = i; x != 1; count++) {
        if (count == 18) {
            steps[i - 1] = -1;
            return;
        }
        x = x % 2 ? 3 * x + 1 : x / 2;
    }
    steps[i - 1] = count;
}
