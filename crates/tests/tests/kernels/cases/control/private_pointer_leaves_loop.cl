// A pointer into private memory is chosen in one loop, summed into by an inner one, and stored through
// on the way out of both.
//! buffer uint in[32] = random 1
//! buffer uint out[32]
//! run test(in, out, int 10, int 4) global 32
//! expect out = reference
kernel void test(const global uint *in, global uint *out, int n, int y) {
    int x = get_global_id(0), outer = 0, inner = 0;
    uint step = in[x], first = 2, second = x, *p = &first;
    if (x >= 20) goto choose;
start:
    inner = 0;
    if (x < y) goto right;
left:
    *p += step;
    if (++inner > 3) goto choose;
    if (x < n || y < 1) goto left;
right:
    p = &second;
    if (++inner < 5 && (in[x] / 19 & 16) == 0) goto left;
choose:
    p = (in[(x + 3) % 32] & 3) == 0 ? &second : p;
    if (++outer < 4 && x < y) goto start;
    out[x] = second * 33 + *p;
}
