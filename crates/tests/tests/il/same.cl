// Each kernel must give the same bits from source and from SPIR-V.
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL(name) kernel void name(global float4 *in, global float4 *out, local float4 *tile)
#define I get_global_id(0)

KERNEL(math) {
    float4 x = in[I], whole;
    int4 exponent;
    float4 parts = fract(x, &whole) + frexp(x, &exponent);
    out[I] = sin(x) + pown(whole, exponent & 3) + parts + clamp(x, (float4)(-1), (float4)(1)) + length(x);
}

KERNEL(integers) {
    int4 a = convert_int4_sat_rtn(in[I] * 1e9f);
    uint4 b = as_uint4(a);
    out[I] = as_float4((uint4)(mul_hi(a.x, a.y), rotate(b.x, b.y), add_sat(b.z, b.w), clz(b.w) + a.z % 7));
}

KERNEL(reduction) {
    size_t own = get_local_id(0);
    tile[own] = in[I];
    for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < stride) tile[own] += tile[own + stride];
    }
    out[I] = tile[own];
}

KERNEL(divergence) {
    float history[8] = {0}, x = in[I].x;
    for (int step = 0; step < 20 && fabs(x) < 50; step++) {
        history[step % 8] = x;
        x = x > 0 ? x * -1.5f : x * -1.25f + 1;
    }
    out[I] = (float4)(history[I % 8], x, history[0], 1);
}

KERNEL(loads_and_halves) {
    global float *flat = (global float *)in;
    vstore3(vload3(I, flat), 0, (global float *)(out + I));
    vstore_half2_rtz(in[I].zw, 4 * I + 3, (global half *)out);
}

KERNEL(asynchronous_copy) {
    event_t done = async_work_group_strided_copy((local float *)tile, (global float *)in, 64, 2, 0);
    wait_group_events(1, &done);
    out[I] = tile[get_local_id(0)];
}
