// One of these arrays starts at a place that no vector could.
//! buffer float out[20]
//! run test(out) global 5 local 5
//! expect out = 0 11 22 33
kernel void test(global float4 *out) {
    local float a[5], b[5];
    int i = get_local_id(0);
    a[i] = i;
    b[i] = 10 * i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = vload4(0, a) + vload4(0, b);
}
