// No local object has the address of a null pointer, not even the first.
//! options -cl-std=CL3.0
//! needs __opencl_c_generic_address_space
//! buffer int out[8]
//! run test(out, local 32, local 32, int 0) global 8 local 8
//! expect out = 17 16 15 14 13 12 11 10
__attribute__((noinline)) void put(int *place, int value) {
    if (place && to_local(place)) *place = value;
}

kernel void test(global int *out, local int *first, local int *second, int swapped) {
    local int *chosen = swapped ? second : first;
    put(chosen + get_local_id(0), get_local_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = 10 * (chosen != NULL) + chosen[7 - get_local_id(0)];
}
