// `atomic_add` and its kin change all of a 64-bit integer, and the narrow forms stay beside them.
//! needs cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
//! buffer long wide[12] = 4294967295 4294967296 4294967295 4294967296 0 0 -1 0 0 0 0 0
//! buffer int narrow[2]
//! run test(wide, narrow) global 8 local 8
//! expect wide = 4294967303 4294967288 4294967303 4294967288 -30064771072 30064771072 -1095216660481 1095216660480 1095216660480 4294967296 4294967296 4294967303
//! expect narrow = 28 1065353216
kernel void test(global long *wide, global int *narrow) {
    local ulong sum;
    long i = get_global_id(0);
    if (i == 0) sum = 0xffffffff;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(wide, 1);
    atomic_sub(wide + 1, 1);
    atomic_inc(wide + 2);
    atomic_dec(wide + 3);
    atomic_min(wide + 4, -(i << 32));
    atomic_max((global ulong *)wide + 5, i << 32);
    atomic_and(wide + 6, ~(1L << 32 << i));
    atomic_or(wide + 7, 1L << 32 << i);
    atomic_xor(wide + 8, 1L << 32 << i);
    atomic_xchg(wide + 9, 1L << 32);
    atomic_cmpxchg((volatile global ulong *)wide + 10, 0, 1UL << 32);
    atomic_add(&sum, 1u);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 0) wide[11] = sum;
    // The pointer picks the form, whatever the value's type.
    atomic_add(narrow, i);
    atomic_xchg((global float *)narrow + 1, 1.0f);
}
