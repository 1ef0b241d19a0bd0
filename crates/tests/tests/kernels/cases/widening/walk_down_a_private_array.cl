// The pointer ends one element before the array, which C does not define and programs do.
//! buffer int in[9] = 0..9
//! buffer int out[32]
//! run test(in, out, int 9) global 32 local 32
//! expect out = 876543210
typedef struct { int digit, factor, unused; } Entry;

kernel void test(global const int *in, global int *out, int count) {
    Entry entries[40];
    for (int i = 0; i < count; i++) entries[i] = (Entry){in[i], 10, get_global_id(0)};
    int number = 0;
    for (Entry *at = entries + count - 1; at >= entries; at--) number = number * at->factor + at->digit;
    // Any other address still compares as an unsigned number.
    out[get_global_id(0)] = (ulong)(in + number % 2) >= (ulong)-4095 ? -1 : number;
}
