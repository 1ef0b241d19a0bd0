// A 64-bit id against bounds inside a vector, far from it, and at the ends of both types.
//! buffer long bounds[10] = 0 1 17 63 64 127 -1 -200 0x7fffffffffffffff 0x8000000000000000
//! buffer uint out[1280]
//! run test(bounds, out) global 128 local 64
//! expect out = reference
#define ALL(a, b) ((a) < (b) | ((a) <= (b)) << 1 | ((b) < (a)) << 2 | ((a) >= (b)) << 3)

kernel void test(global const long *bounds, global uint *out) {
    size_t id = get_global_id(0);
    for (int i = 0; i < 10; i++) {
        long bound = bounds[i], near = id - 64, far = id + 0x7fffffffffffffc0ul;
        out[128 * i + id] = ALL(id, (ulong)bound) | ALL(near, bound) << 4 | ALL(far, bound) << 8 |
                            ALL((ulong)near, (ulong)bound) << 12 | ALL((ulong)far, (ulong)bound) << 16;
    }
}
