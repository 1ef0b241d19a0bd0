// A conversion that is out of range, or of a component that was never set, gives some value of its
// type, and the components beside it stay right.
//! buffer float in[160] = 1 70000 3 4
//! buffer uchar large[160]
//! buffer uchar unset[160]
//! buffer uint single[40]
//! buffer uint out[280]
//! run too_large(in, large, single) global 40
//! run never_set(in, unset) global 40
//! run collect(large, unset, single, out) global 40
//! expect out = 1 3 4 20 60 80 0
kernel void too_large(global const float4 *in, global uchar4 *pixels, global uint *single) {
    size_t i = get_global_id(0);
    pixels[i] = convert_uchar4(in[i]);
    single[i] = (uchar)(in[i].y + 1);
}

kernel void never_set(global const float4 *in, global uchar4 *pixels) {
    size_t i = get_global_id(0);
    float4 colour;
    colour.xyz = in[i].xzw;
    pixels[i] = convert_uchar4(colour * 20);
}

kernel void collect(global const uchar4 *large, global const uchar4 *unset,
                    global const uint *single, global uint *out) {
    size_t i = get_global_id(0);
    vstore3(convert_uint3(large[i].xzw), 0, out + 7 * i);
    vstore3(convert_uint3(unset[i].xyz), 0, out + 7 * i + 3);
    out[7 * i + 6] = single[i] >> 8;
}
