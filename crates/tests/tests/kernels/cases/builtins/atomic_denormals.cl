// Atomic sums of denormals, of zeros of both signs, and of a denormal with a plain number.
//! options -cl-std=CL3.0
//! needs __opencl_c_ext_fp32_global_atomic_add denormals
//! buffer float terms[64] = 0x00000003
//! buffer float sums[4] = 0x00000001 0 0x00000001 1
//! run gather(terms, sums) global 64
//! expect sums = 0x000000c1 0x000000c0 0x000000c1 1
//! buffer float one[5] = 0 0x00000005 -0.0 2 0x80000007
//! buffer float each[5] = -0.0 0x00800000 0x00000009 0x00000009 0x00800000
//! run pairs(one, each) global 5
//! expect each = 0 0x00800005 0x00000009 2 0x007ffff9
//! expect one = -0.0 0x00800000 0x00000009 0x00000009 0x00800000
kernel void gather(global float *terms, global atomic_float *sums) {
    for (int i = 0; i < 4; i++)
        atomic_fetch_add_explicit(sums + i, terms[get_global_id(0)], memory_order_relaxed);
}

kernel void pairs(global float *one, global atomic_float *each) {
    size_t i = get_global_id(0);
    one[i] = atomic_fetch_add(each + i, one[i]);
}
