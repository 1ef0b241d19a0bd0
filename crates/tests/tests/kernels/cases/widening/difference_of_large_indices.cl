// An index is the small difference of large numbers, so no part of the sum may be scaled in 32 bits.
//! buffer int stamps[96] = 2000000005 2000000063 2000000000 2000000017
//! buffer ushort shorts[64] = 100..164
//! buffer uchar bytes[64] = 100..164
//! buffer uint words[64] = 100..164
//! buffer uint out[96]
//! run inlined(stamps, shorts, bytes, words, out, int 2000000000) global 96
//! expect out = 315 489 300 351
//! buffer uint biased[96]
//! run in_helper(stamps, words, biased, int 2000000000) global 96
//! expect biased = 105 163 100 117
kernel void inlined(global const int *stamps, global const ushort *shorts, global const uchar *bytes,
                    global const uint *words, global uint *out, int first) {
    size_t i = get_global_id(0);
    out[i] = shorts[stamps[i] - first] + bytes[stamps[i] - first] + words[stamps[i] - first];
}

__attribute__((noinline)) uint look_up(global const uint *table, uint stamp) { return table[stamp]; }

// The pointer itself lies far before its buffer.
kernel void in_helper(global const int *stamps, global const uint *words, global uint *out, int first) {
    out[get_global_id(0)] = look_up(words - first, stamps[get_global_id(0)]);
}
