// OpenCL C 1.2 wants `constant` for these, and other drivers take them as they stand.
//! buffer int out[4]
//! run test(out) global 4
//! expect out = 1115 1226 1337 1418
#define TABLE(name, ...) static const int name[2 * 2] = {__VA_ARGS__}

const int COUNT = 4, THOUSAND = 1000;
TABLE(hundreds, 100, 200, 300, 400);
float const ones[] = {5, 6, 7, 8};

int pick(constant int *table, int index) { return table[index]; }

int tens(int index) {
    static const int steps[3] = {10, 20, 30};
    return steps[index % 3];
}

kernel void test(global int *out) {
    int i = get_global_id(0), own[COUNT];
    own[i] = pick(hundreds, i);
    out[i] = THOUSAND + own[i] + tens(i) + ones[i];
}
