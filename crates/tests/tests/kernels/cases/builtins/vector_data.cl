// Loads and stores need only an element's alignment, and three elements touch no fourth.
//! needs cl_khr_byte_addressable_store
//! buffer uchar in[64] = 0..64
//! buffer uchar threes[17] = 99
//! buffer int sums[5]
//! run test(in, in, threes, sums) global 5 local 5
//! expect threes = 99 3 2 1 6 5 4 9 8 7 12 11 10 15 14 13 99
//! expect sums = 26 36 46 56 66
kernel void test(global const uchar *in, constant uchar *same, global uchar *threes,
                 global int *sums) {
    local int shared[11];
    size_t i = get_global_id(0);
    vstore3(vload3(i, in + 1).zyx, i, threes + 1);
    int own[17];
    vstore16(convert_int16(vload16(0, same + i)), 0, own + 1);
    vstore2(vload8(1, own + 1).s07, i, shared + 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[i] = shared[2 * i + 1] + shared[2 * i + 2] + vload8(i, in).s3;
}
