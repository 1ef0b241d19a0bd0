// What has no defined value deletes no code, though it be constant or in a recursive function.
//! buffer int a[4]
//! run constants(a) global 4
//! expect a = 1
//! run recursive(a) global 4
//! expect a = 2
kernel void constants(global int *a) {
    int i = get_global_id(0), quotient = 64 / 0, rounded = (int)1e20f;
    int2 pair = (int2)(1 % 0, 1);
    for (int j = 0; j < quotient && j < 3; j++) a[i] += j;
    if (rounded > i) a[i] = 7;
    if (pair.x > i) a[i] = 8;
    a[i] = pair.y;
}

int count_down(global int *p, int n) {
    float big = 1e20f;
    if ((int)big > n) *p = 3;
    *p = 2;
    return n ? count_down(p, n - 1) : 0;
}

kernel void recursive(global int *a) { count_down(a + get_global_id(0), get_global_id(0)); }
