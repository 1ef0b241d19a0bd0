// So many states jump backwards that they all share one loop.
//! buffer uint out[20]
//! run test(out) global 20
//! expect out = 1 383 171 587 27 311 45 625 241 711 182 877 889 105 541 237 246 577 339 131
#define ENTER(n) case n: goto s##n;
#define STATE(n, back)             \
    s##n: x = x * 3 + n, y ^= x;   \
    if (--fuel < 0) goto end;      \
    if (y >> n % 5 & 1) goto s##back;
kernel void test(global uint *out) {
    uint id = get_global_id(0), x = id, y = 1;
    int fuel = 40;
    switch (id % 14) {
        ENTER(1) ENTER(2) ENTER(3) ENTER(4) ENTER(5) ENTER(6) ENTER(7)
        ENTER(8) ENTER(9) ENTER(10) ENTER(11) ENTER(12) ENTER(13)
    }
    STATE(0, 0) STATE(1, 0) STATE(2, 0) STATE(3, 2) STATE(4, 2)
    STATE(5, 2) STATE(6, 5) STATE(7, 5) STATE(8, 5) STATE(9, 8)
    STATE(10, 8) STATE(11, 8) STATE(12, 11) STATE(13, 11)
end:
    out[id] = (x + y) % 1000;
}
