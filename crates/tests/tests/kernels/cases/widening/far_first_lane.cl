// Only one work-item's address is in the buffer. That of its vector's first lane is gigabytes away.
//! buffer uint in[16] = 100..116
//! buffer uint out[16]
//! run test(in, out, uint 3, long 7) global 16 local 16
//! expect out = 0*7 110 0*8
__attribute__((noinline)) uint fetch(global const uint *place) { return *place; }

kernel void test(global const uint *in, global uint *out, uint shift, long chosen) {
    long i = get_global_id(0);
    if (i == chosen + (in[i] >> 31)) out[i] = fetch(in + ((uint)i + shift) + (i - chosen) * (1l << 29));
}
