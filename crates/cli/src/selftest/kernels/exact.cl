// The kernels of the self-test's exact checks. A macro of each one's name selects it, so that a
// kernel that does not build fails its own check alone.

#ifdef WORK_ITEMS
kernel void work_items(global uint4 *out) {
    size_t at = get_global_linear_id();
    uint ids[3];
    for (int d = 0; d < 3; d++) ids[d] = get_group_id(d) * 100 + get_local_id(d);
    out[at] += (uint4)(ids[0], ids[1], ids[2], 1);
}
#endif

#ifdef INTEGERS
kernel void integers(global long *out, global const long2 *in) {
    long a = in[get_global_id(0)].x, b = in[get_global_id(0)].y;
    int x = a, y = b;
    out += 12 * get_global_id(0);
    out[0] = a / b;
    out[1] = a % b;
    out[2] = (ulong)a / (ulong)b;
    out[3] = x / y;
    out[4] = x % y;
    out[5] = mul_hi(a, b);
    out[6] = mul_hi(x, y);
    out[7] = clz(a);
    out[8] = popcount(a);
    out[9] = rotate(a, b);
    out[10] = add_sat(x, y);
    out[11] = as_uint((float)a);
}
#endif

#ifdef BYTES
kernel void bytes(global uchar *out, global const uchar *in) {
    local uchar narrow[64];
    local ushort wide[64];
    uchar own[7] = {0};
    size_t id = get_local_id(0);
    uchar value = in[get_global_id(0)];
    own[value % 7] = value + 1;
    narrow[id] = own[0] + own[1] + own[2] + own[3] + own[4] + own[5] + own[6];
    barrier(CLK_LOCAL_MEM_FENCE);
    wide[id] = narrow[id ^ 7] + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = wide[id ^ 56] + 1;
}
#endif

#ifdef BARRIERS
kernel void barriers(global uint *out, global const uint *in) {
    local uint sums[1024];
    size_t id = get_local_id(0);
    sums[id] = in[get_global_id(0)];
    for (size_t step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint earlier = id >= step ? sums[id - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] += earlier;
    }
    out[get_global_id(0)] = sums[id];
}
#endif

#ifdef ATOMICS
typedef struct {
    uint count, count_as_float;
    ulong wide;
} Bin;

kernel void atomics(global Bin *bins, global const uint *in) {
    local uint counts[64];
    size_t id = get_local_id(0);
    counts[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&counts[in[get_global_id(0)]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[id].count, counts[id]);
    for (uint seen = 0, expected = 1; seen != expected;) {
        expected = seen;
        seen = atomic_cmpxchg(&bins[id].count_as_float, expected, as_uint(as_float(expected) + counts[id]));
    }
#ifdef cl_khr_int64_base_atomics
    atom_add(&bins[id].wide, counts[id] * 0xffffffffUL);
#endif
}
#endif

#ifdef POINTERS
constant uint primes[4] = {2, 3, 5, 7};
global uint launches[64];
global uint *global first_launches = launches;

__attribute__((noinline)) uint follow(const uint *any) { return *any; }

kernel void pointers(global uint *out) {
    local uint shared[64];
    uint id = get_local_id(0), own = 3000 + id;
    out[id] = 1000 + id + first_launches[id]++;
    shared[id] = 2000 + id;
    const uint *choices[3] = {&out[id], &shared[id], &own};
    out[id] = follow(choices[id % 3]) + primes[id % 4];
}
#endif

#ifdef ORDER
kernel void order(global uint *out, global const uint *in) {
    size_t id = get_global_id(0);
    out[id] = in[get_global_size(0) - 1 - id] * 3 + id;
}
#endif

#ifdef SUB_GROUPS
__attribute__((intel_reqd_sub_group_size(SIZE)))
kernel void sub_groups(global ulong *out, global const ulong *in) {
    uint value = in[get_global_id(0)], size = get_sub_group_size();
    out += 6 * get_global_id(0);
    out[0] = size;
    out[1] = sub_group_reduce_add(value);
    out[2] = sub_group_scan_inclusive_add((ulong)value);
    out[3] = sub_group_shuffle(value, size - 1 - get_sub_group_local_id());
    out[4] = as_ulong(sub_group_ballot(value % 2).xy);
    if (value % 2)
        out[5] = sub_group_non_uniform_reduce_add(value);
    else
        out[5] = sub_group_non_uniform_reduce_add((ulong)value);
}
#endif

#ifdef IMAGES
kernel void images(global float *out, read_only image2d_t image) {
    const sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    float2 between = (float2)(get_global_id(0) + 1.0f, get_global_id(1) + 0.5f);
    out[get_global_linear_id()] = read_imagef(image, linear, between).x;
}
#endif

#ifdef LONG_LAUNCH
kernel void long_launch(global uint *total, uint rounds) {
    uint x = get_local_id(0);
    for (uint round = 0; round < rounds; round++) x = (x ^ x >> 7) * 2654435761u;
    atomic_add(total, x);
}
#endif
