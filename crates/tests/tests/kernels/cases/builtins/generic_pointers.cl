// A generic pointer remembers its memory, through a call and from one work-item to the next.
//! options -cl-std=CL3.0
//! needs __opencl_c_generic_address_space __opencl_c_program_scope_global_variables
//! buffer int out[12] = 1000
//! run test(out) global 12 local 12
//! expect out = 1001 2002 3004 4001
global int program_wide = 4000;

__attribute__((noinline)) int describe(int *p) {
    return *p + (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 4 * (to_private(p) != NULL);
}

kernel void test(global int *out) {
    local int shared[12];
    int i = get_global_id(0), own = 3000;
    shared[i] = 2000;
    int *pointers[] = {out + i, shared + i, &own, &program_wide};
    int *p = pointers[i % 4];
    out[i] = describe(p) * (i % 4 != 1 || get_fence(p) == CLK_LOCAL_MEM_FENCE);
}
