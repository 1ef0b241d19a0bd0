// A component that is undefined, or was never set, leaves the others as they should be.
//! buffer float in[32] = 2 3 4 7
//! buffer int out[64]
//! run test(in, out) global 8
//! expect out = 1 -756 27 4 9 2 4 5
//! buffer int shared[4] = 1 2 3 4
//! run fourth(shared) global 1
//! expect shared = 1 2 3 4
//! buffer short pairs[256] = 31 62 3 3
//! buffer short quotients[256]
//! buffer int both[64]
//! run divide(pairs, quotients) global 64
//! run look(quotients, both) global 64
//! expect both = 1020
kernel void test(global const float3 *in, global int *all) {
    global int *out = all + 8 * get_global_id(0);
    float3 three = in[get_global_id(0)];
    out[0] = fmod(three.hi, (float2)(3)).x;
    out[1] = 1000 * sin(as_float4(three)).z;
    float4 part;
    part.xy = three.xy;
    out[2] = rint(pow(part, part).y);
    float array[4];
    array[0] = three.x;
    out[3] = rint(pow(vload4(0, array), 2.0f).x);
    int3 whole = convert_int3(three);
    whole.hi.y = 100;
    out[4] = whole.x + whole.y + whole.z;
    out[5] = as_uint(convert_uchar3(three)) & 255;
    out[6] = whole.hi.x + whole.zyx.hi.x - whole.yxz.odd.x;
    float never;
    float masked = pow(never, never);
    out[7] = three.x > 9 ? masked : 5;
}

kernel void fourth(global int3 *shared) { shared->hi.y = 9; }

kernel void divide(global const short4 *pairs, global short4 *quotients) {
    short4 dividend, divisor;
    dividend.xy = pairs[get_global_id(0)].xy;
    divisor.xy = pairs[get_global_id(0)].zw;
    quotients[get_global_id(0)] = dividend / divisor;
}

kernel void look(global const short4 *quotients, global int *both) {
    size_t i = get_global_id(0);
    both[i] = 100 * quotients[i].x + quotients[i].y;
}
