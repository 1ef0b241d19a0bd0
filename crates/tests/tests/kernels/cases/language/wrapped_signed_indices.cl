// Each second index is the first plus a little, and wraps to the other end of its type.
//! buffer int table[65536] = 0..65536
//! buffer char bytes[2] = 126 127
//! buffer short shorts[2] = 32765 32766
//! buffer int out[6]
//! run test(table, bytes, shorts, out, short 2) global 2
//! expect out = 1 2 0 -255 -65534 -1
kernel void test(global const int *table, global const char *bytes, global const short *shorts, global int *all, short step) {
    const int i = get_global_id(0);
    global const int *middle = table + 32768;
    global int *out = all + 3 * i;
    out[0] = middle[(char)(bytes[i] + 1)] - middle[bytes[i]];
    out[1] = middle[(short)(shorts[i] + step)] - middle[shorts[i]];
    out[2] = -table[i];
    if (i >= 1) out[2] -= table[(long)(i - 1 + INT_MIN) - INT_MIN];
}
