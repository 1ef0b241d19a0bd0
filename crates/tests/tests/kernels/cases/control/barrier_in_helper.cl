// Barriers in a helper that is called in a loop and a branch, with values of each type live across.
//! buffer double out[14]
//! run test(out, int 3) global 14 local 7
//! expect out = 3 15 27 39 44 56 68  73 85 97 109 121 133 145
__attribute__((noinline)) int from_next(local int *tile, int value) {
    int lid = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[lid] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return tile[(lid + 1) % get_local_size(0)];
}

kernel void test(global double *out, int turns) {
    local int tile[7];
    int i = get_global_id(0), value = i;
    char c = i;
    bool known = i >= 0;
    long2 l = (long2)(i, 2 * i);
    float3 f = (float3)(0, 0, 3 * i);
    double d = 4 * i;
    global double *place = out + i;
    for (int turn = 0; turn < turns; turn++) {
        if (get_group_id(0) == 0) value = from_next(tile, value);
    }
    if (get_group_id(0) == 1) value -= 11;
    *place = value + c + l.x + l.y + f.z + (known ? d : 0);
}
