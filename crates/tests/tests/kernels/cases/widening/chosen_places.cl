//! buffer uchar in[510] = 9 3 200 3 7 1 2 3 4 5 90 80 70 60 50
//! buffer uint out[102]
//! run test(in, out) global 102
//! expect out = 0x09070303 0x04030201 0x50463c32
//! run pick(in, out) global 102
//! expect out = 204 3 122
kernel void test(global const uchar *in, global uint *out) {
    uchar sorted[5];
    for (int i = 0; i < 5; i++) {
        uchar value = in[5 * get_global_id(0) + i];
        int j = i;
        for (; j > 0 && sorted[j - 1] > value; j--) sorted[j] = sorted[j - 1];
        sorted[j] = value;
    }
    out[get_global_id(0)] = as_uint((uchar4)(sorted[0], sorted[1], sorted[2], sorted[3]));
}

kernel void pick(global const uchar *in, global uint *out) {
    struct { short small[2]; int large[2]; } both;
    in += 5 * get_global_id(0);
    for (int i = 0; i < 2; i++) both.small[i] = in[i], both.large[i] = in[2 + i];
    short *chosen = in[0] > 5 ? &both.small[1] : &both.small[0];
    *chosen = in[4] > 10 ? 62 : in[4] > 5 ? 4 : -1;
    out[get_global_id(0)] = both.large[in[2] < 100] + both.small[in[0] > 5];
}
