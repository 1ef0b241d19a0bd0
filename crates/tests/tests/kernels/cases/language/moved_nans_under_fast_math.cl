// Fast math leaves alone the bits of a NaN that is only moved.
//! options -cl-fast-relaxed-math
//! buffer int in[4] = 5 0 7 0
//! buffer int a[4]
//! buffer int b[4]
//! buffer int c[4]
//! buffer int d[16]
//! run test(in, a, b, c, d) global 4
//! expect a = 5 -1 7 -1
//! expect b = 5 -1 7 -1
//! expect c = 5 -1 7 -1
//! expect d = 0 0 0 -1
__attribute__((noinline)) float link_to(int index) { if (index == 0) return as_float(-1); return as_float(index); }
float link2(int index) { if (index == 0) return as_float(-1); return as_float(index); }
kernel void test(global const int *in, global float *a, global float *b, global float *c, global float *d) {
    int i = get_global_id(0), n = in[i];
    a[i] = n ? as_float(n) : as_float(-1);
    b[i] = link_to(n);
    c[i] = link2(n);
    vstore4((float4)(0, 0, 0, as_float(-1)), i, d);
}
