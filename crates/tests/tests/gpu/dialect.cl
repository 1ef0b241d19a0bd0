// What programs do on a device whose vendor is NVIDIA. Each kernel runs as one group of 64, on a
// buffer that holds 0, 1, 2 and so on.
#if !defined(__NV_CL_C_VERSION) || !defined(cl_nv_pragma_unroll)
#error This is not an NVIDIA GPU.
#endif
#pragma OPENCL EXTENSION cl_nv_pragma_unroll : enable
#pragma OPENCL EXTENSION cl_nv_compiler_options : enable

// Each kind of register, a constant, the parts of a vector, and text with braces and a percent sign.
kernel void operands(global uint *data) {
    uint id = data[get_local_id(0)], lane;
    uint2 halves;
    ushort narrow;
    ulong wide;
    float single = id;
    double twice;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm("cvt.u16.u32 %0, %1;" : "=h"(narrow) : "r"(id));
    asm("mul.wide.u32 %0, %1, %2;" : "=&l"(wide) : "r"(id), "n"(1u << 31));
    __asm__ __volatile__("mov.b64 {%0, %1}, %2;" : "=r"(halves.x), "=r"(halves.y) : "l"(wide));
    asm("add.f32 %0, %0, %0;" : "+f"(single));
    asm("{\n.reg .f64 t;\ncvt.f64.f32 t, %[in];\nadd.f64 %[out], t, t;\n}\n"
        : [out] "=d"(twice)
        : [in] "f"(single));
    data[id] = lane + narrow + halves.y + (uint)twice;
}

// The carry passes from one statement to the next, though none is volatile.
kernel void carry(global uint *data) {
    uint id = data[get_local_id(0)], low, high;
    asm("add.cc.u32 %0, %1, %2;" : "=r"(low) : "r"(id), "r"(-10));
    asm("addc.u32 %0, %1, 0;" : "=r"(high) : "r"(id));
    data[id] = high;
}

uint from_lane(uint value, uint lane) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(lane));
    return value;
}

void add_one(uint *any) {
    asm volatile("red.add.u32 [%0], 1;" ::"l"(any) : "memory");
}

kernel void memory_and_lanes(global uint *restrict data) {
    uint id = get_local_id(0), before = data[id];
    add_one(data + id);
    asm volatile("bar.sync 0;" ::: "memory");
    data[id] = from_lane(data[id] + before, 31 - id % 32);
}

// Eight neighbours sum their numbers with no barrier and no `volatile`.
kernel void lock_step(global uint *data) {
    local uint part[64];
    uint id = get_local_id(0);
    part[id] = data[id];
#pragma unroll
    for (uint step = 1; step < 8; step *= 2) part[id] += part[id ^ step];
    if (id % 8 == 0) data[id] = part[id];
}

__attribute__((noinline)) void sum_eight(uint *any, uint id) {
#pragma unroll
    for (uint step = 1; step < 8; step *= 2) any[id] += any[id ^ step];
}

// The same, through a generic pointer.
kernel void in_helper(global uint *data) {
    local uint part[64];
    uint id = get_local_id(0);
    part[id] = data[id];
    sum_eight(part, id);
    if (id % 8 == 0) data[id] = part[id];
}

kernel void by_three(global uint *data) {
    uint id = get_local_id(0), count = data[id], value = 0;
#pragma unroll 3
    for (uint round = 0; round < count; round++) asm volatile("sad.u32 %0, 5, 3, %0;" : "+r"(value));
    data[id] = value;
}
