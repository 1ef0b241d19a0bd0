// Work-items assign different components of one vector.
//! buffer int chosen[16]
//! run one_each(chosen) global 16 local 16
//! expect chosen = 0..16
//! buffer int chain[20]
//! run neighbours(chain) global 4 local 4
//! expect chain = 1 0 3 0  1 2 3 4  1 2 3 4  1 2 3 4  0 2 0 4
//! buffer int triples[16]
//! run through_local_memory(triples) global 12 local 12
//! expect triples = 0 1 2 0  3 4 5 0  6 7 8 0  9 10 11 0
kernel void one_each(global int4 *a) {
    int i = get_local_id(0);
    a[i / 4][i & 3] = i;
}

kernel void neighbours(global int4 *a) {
    size_t i = get_local_id(0);
    a[i].x = 1;
    a[i + 1].wy = (int2)(4, 2);
    a[i].z += 3;
}

kernel void through_local_memory(global int *out) {
    local int3 tile[4];
    int i = get_local_id(0);
    tile[i / 3][i % 3] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i / 3 * 4 + i % 3] = tile[i / 3][i % 3];
}
