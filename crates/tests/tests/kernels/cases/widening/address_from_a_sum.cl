// A pointer is one term of the address, which still leads into another allocation, a huge one.
//! needs svm large_buffers cpu
//! svm uchar big[3000000000]
//! buffer ulong table[2]
//! buffer int out[16]
//! buffer long places[16] = 2500000000 2500000007 2500000003 2500000020
//! run put(big, table, places) global 16 local 16
//! run relative(table, out, places) global 16 local 16
//! expect out = 9
//! run low_bits(table, out, places) global 16 local 16
//! expect out = 18
kernel void put(global uchar *big, global ulong *table, global long *places) {
    table[0] = (ulong)big - (ulong)table;
    table[1] = (ulong)big | 1;
    big[places[get_global_id(0)]] = 9;
}

kernel void relative(global ulong *table, global int *out, global long *places) {
    int i = get_global_id(0);
    out[i] = ((global uchar *)((ulong)table + table[0]))[places[i]];
}

kernel void low_bits(global ulong *table, global int *out, global long *places) {
    int i = get_global_id(0);
    out[i] += ((global uchar *)((table[1] & ~3ul) + ((ulong)out & 3)))[places[i]];
}
