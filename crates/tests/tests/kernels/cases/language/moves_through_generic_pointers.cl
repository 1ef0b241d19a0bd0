// A copy by way of a variable becomes a move, whose sides may overlap in either direction.
//! options -cl-std=CL3.0
//! needs __opencl_c_generic_address_space
//! buffer int in[200] = 0..200
//! buffer int up[201] = 0..201
//! buffer int down[201] = 0..201
//! buffer int out[200]
//! buffer uchar text[6] = 1..7
//! run test(in, up, down, out, text, int 0) global 1
//! expect out = 0..200
//! expect up = 0 0..200
//! expect down = 1..201 200
//! expect text = 1 1 2 3 5 6
typedef struct { int words[200]; } Block;

__attribute__((noinline)) void put(global Block *to, const Block *from) {
    Block held = *from;
    *to = held;
}

__attribute__((noinline)) void shift(global uchar *to, const uchar *from, int bytes) {
    __builtin_memmove(to, from, bytes);
}

kernel void test(global Block *in, global int *up, global int *down, global Block *out, global uchar *text, int zero) {
    put(out, in);
    put((global Block *)(up + 1), (Block *)up);
    put((global Block *)down, (Block *)(down + 1));
    shift(text + 1, text, zero + 3);
    shift(text, text + 4, zero);
}
