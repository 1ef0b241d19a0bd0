// Structs pass to and from a function that stays out of line, which may change its own copies.
//! buffer uint out[192]
//! run test(out) global 64
//! expect out = reference
typedef struct { uint a; short b; float c; } Record;

__attribute__((noinline)) Record mixed(Record first, uint step, Record second) {
    first.a += step;
    if (second.a & 1) return first;
    second.b -= first.b;
    return (Record){first.a * 3, second.b, first.c + second.c};
}

kernel void test(global uint *out) {
    uint i = get_global_id(0);
    Record one = {i, -i, 2}, other = mixed(one, 5, one);
    other = mixed(other, i, mixed(one, 1, other));
    vstore3((uint3)(one.a + other.a, other.b, other.c), i, out);
}
