// Attention kernels mask with -INFINITY and ray tracers return it for a miss, whatever the options.
//! options -cl-fast-relaxed-math -Werror
//! buffer float in[20] = 3 5 2 7
//! buffer int out[20]
//! run test(in, out) global 20
//! expect out = 0 15 0 15
#if __FAST_RELAXED_MATH__ != 1 || __FINITE_MATH_ONLY__ != 1
#error "the options' macros are missing"
#endif

__attribute__((noinline)) float hit(float x) { return x > 4 ? INFINITY : x; }

kernel void test(global const float *in, global int *out) {
    int i = get_global_id(0);
    float mask = in[i] > 4 ? -INFINITY : 0;
    out[i] = (in[i] + mask < 0) + 2 * (exp(mask) < 0.5f) + 4 * (mask == -INFINITY) + 8 * (hit(in[i]) > 100);
}
