// For C++, Clang leaves the padding of a struct's initialiser implicit.
//! options -cl-std=CLC++2021
//! needs __opencl_c_generic_address_space
//! buffer int out[8]
//! run test(out) global 2
//! expect out = 97 4 1 98  98 8 5 97
struct Before { constant char *name; int4 numbers; };
struct After { int4 numbers; constant char *name; };
constant char text[] = "ab";
constant Before before[2] = {{text, (int4)(1, 2, 3, 4)}, {text + 1, (int4)(5, 6, 7, 8)}};
constant After after[2] = {{(int4)(1, 2, 3, 4), text + 1}, {(int4)(5, 6, 7, 8), text}};
kernel void test(global int *out) {
    int i = get_global_id(0);
    out += 4 * i;
    out[0] = *before[i].name;
    out[1] = before[i].numbers.w;
    out[2] = after[i].numbers.x;
    out[3] = *after[i].name;
}
