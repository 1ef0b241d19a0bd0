// A widened number that is shifted to its old sign bit keeps its own sign.
//! buffer int in[2] = 3 -5
//! buffer short halves[2] = 3 -5
//! buffer long wide[4]
//! buffer int narrow[2]
//! run test(in, halves, wide, narrow) global 2
//! expect wide = 6442450945 -10737418239 6442450951 -10737418233
//! expect narrow = 98304 -163840
kernel void test(global int *in, global short *halves, global long *wide, global int *narrow) {
    int i = get_global_id(0);
    wide[i] = ((long)in[i] << 31) + 1;
    wide[2 + i] = in[i] * 0x80000000L + 7;
    narrow[i] = halves[i] << 15;
}
