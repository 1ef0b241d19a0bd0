// A program's function with a built-in's name stands beside the built-ins, or for the one like it.
//! buffer int failed[4] = -1
//! buffer uint count[1]
//! run test(failed, count) global 4
//! expect failed = 0
//! expect count = 28
#define CHECK(holds) line = (holds) ? line : __LINE__
#define OVERLOAD __attribute__((overloadable))

typedef struct { int low, high; } Span;

OVERLOAD Span min(Span a, Span b) { return (Span){min(a.low, b.low), min(a.high, b.high)}; }
OVERLOAD float atomic_add(volatile global float *p, float x) { return *p += x; }
static OVERLOAD float popcount(float x) { return x + popcount(7); }
static OVERLOAD int popcount(Span span) { return span.high - span.low; }
OVERLOAD int clz(int x) { return -1; }
int hadd(short a, int b) { return 100; }
OVERLOAD float clamp(float x, float low, float high) { return -2; }
int rhadd(ulong address) { return address != 0; }

kernel void test(global int *failed, global uint *count) {
    int line = 0;
    atomic_add(count, 7);
    CHECK(min((Span){1, 9}, (Span){4, 2}).high == 2);
    CHECK((popcount(0.5f) == 3.5f) & (popcount(255u) == 8) & (popcount((Span){1, 6}) == 5));
    CHECK((clz(1) == -1) & (clz(1u) == 31));
    CHECK((hadd((short)2, 4) == 100) & (hadd((int2)2, (int2)4).y == 3));
    // No function fits these calls best, so the program's own is meant.
    CHECK(hadd(2u, 4l) == 100);
    CHECK((clamp(0.5f, 0, 1) == -2) & (clamp(5, 0, 1) == 1));
    CHECK((rhadd(count) == 1) & (rhadd(2, 5) == 4));
    {
        int min = 3;
        CHECK(min == 3);
    }
    CHECK(min(5u, 6u) == 5);
    failed[get_global_id(0)] = line;
}
