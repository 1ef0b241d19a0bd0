// Lanes that are far apart while rows are neighbours, in loads and in stores, with ragged edges.
//! buffer uint in[4096] = random 2
//! buffer uint out[8192]
//! buffer uchar bytes[4096]
//! run plain(in, out, bytes, int 61, int 43) global 64 48 local 16 16
//! expect out = reference
//! expect bytes = reference
//! run tiled(in, out, int 64) global 64 64 local 16 16
//! expect out = reference
kernel void plain(const global uint *in, global uint *out, global uchar *bytes, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    out[x * h + y] = in[y * w + x];
    out[4096 + y * w + x] = in[x * h + y] + in[y * w + x];
    bytes[x * h + y] = in[y * w + x] >> 8;
}

kernel void tiled(const global uint *in, global uint *out, int n) {
    local uint tile[16][17];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[get_global_id(1) * n + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 16 + y) * n + get_group_id(1) * 16 + x] = tile[x][y];
}
