//! buffer int steps[70] = 0 1 2 3 9 30 31
//! run test(steps, int 4) global 70
//! expect steps = 0 101 102 102 -4 -4 -4
//! run test(steps, int 1) global 70
//! expect steps = 0 -1 -1 -1 0 0 0
kernel void test(global int *steps, int limit) {
    int x = steps[get_global_id(0)], n = 0;
    for (;;) {
        if (x <= 0) break;
        x >>= 1;
        if (++n == limit) {
            steps[get_global_id(0)] = -n;
            return;
        }
    }
    steps[get_global_id(0)] = n ? 100 + n : 0;
}
