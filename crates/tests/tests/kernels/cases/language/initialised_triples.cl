// A 3-vector takes the room of four components in an initialiser too.
//! buffer int out[10]
//! run test(out) global 2
//! expect out = 1 3 2 7 4  4 6 5 8 7
constant int3 whole[2] = {(int3)(1, 2, 3), (int3)(4, 5, 6)};
constant float3 real[2] = {(float3)(-0.0f, 0, 3), (float3)(4, 5, 6)};
constant uchar3 bytes[2] = {(uchar3)(1, 2, 3), (uchar3)(4, 5, 6)};
typedef struct { short3 triple; short after; constant uchar3 *link; } Record;
constant Record records[2] = {{(short3)(1, 2, 3), 7, bytes}, {(short3)(4, 5, 6), 8, bytes + 1}};
kernel void test(global int *out) {
    int i = get_global_id(0);
    int3 own[3] = {(int3)(1, 2, 3), (int3)(4, 5, 6), (int3)(7, 8, 9)};
    out += 5 * i;
    out[0] = whole[i].x;
    out[1] = real[i].z;
    out[2] = records[i].link->y;
    out[3] = records[i].after;
    out[4] = own[i + 1].x;
}
