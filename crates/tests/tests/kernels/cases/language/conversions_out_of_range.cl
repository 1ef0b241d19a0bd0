// A conversion that is out of range gives some value, and the code around it still runs.
//! buffer int hits[3]
//! buffer int done[3]
//! run cast(hits, done, int 0) global 1
//! run built_in(hits, done) global 1
//! run vector(hits, done) global 1
//! expect done = 7 8 9
kernel void cast(global int *hits, global int *done, int n) {
    int steps = 10.0f / n;
    for (int i = 0; i < min(steps, n); i++) hits[i] = 1;
    if (steps > 0) atomic_inc(hits);
    done[0] = 7;
}

kernel void built_in(global int *hits, global int *done) {
    if (hits[2] < convert_int(1e30f)) atomic_inc(hits);
    done[1] = 8;
}

kernel void vector(global int *hits, global int *done) {
    if (hits[2] < convert_uchar4_rte((float4)-3).y) atomic_inc(hits);
    done[2] = 9;
}
