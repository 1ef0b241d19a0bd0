// A plain function with a built-in's name gets the calls that C gives it, though a built-in fits better.
//! buffer int failed[4] = -1
//! buffer uint count[2]
//! run test(failed, count) global 4
//! expect failed = 0
//! expect count = 28 400
#define CHECK(holds) line = (holds) ? line : __LINE__

typedef struct { float edge, x; } Pair;

float sign(float x) { return x >= 0 ? 1 : -1; }
float rotate(float angle, float by) { return angle + by; }
inline uint hadd(uint a, uint b) { return a * b; }
static Pair step(float edge, float x) { return (Pair){edge, x}; }
float2 fmax(float2 a, float2 b) { return a + b; }
static void atomic_inc(volatile global void *p) { atomic_add((volatile global uint *)p, 100); }

int min(int a, int b) { return -1; }
float length(float2 v) { return -1; }
float sqrt(float x) { return sqrt((double)x) + 1; }
void atomic_add(volatile global float *p, float x) { *p += x; }

kernel void test(global int *failed, global uint *count) {
    int line = 0, two = get_global_size(0) / 2;
    CHECK((sign(0.0) == 1) & (rotate(90, 45) == 135) & (hadd(two, 3) == 6));
    CHECK((step(1.0, 2.0).x == 2) & (fmax((float2)3, 4.0f).y == 7) & (min(1u, 2u) == -1));
    atomic_inc(count + 1);
    // These can hardly mean the program's function.
    CHECK((min(1.5f, 2.5f) == 1.5f) & (length(-2.0f) == 2) & (sqrt(9.0) == 4));
    CHECK((sign((float2)0).x == 0) & (rotate((uint2)1, (uint2)2).y == 4));
    atomic_add(count, 7);
    failed[get_global_id(0)] = line;
}
