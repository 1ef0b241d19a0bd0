// A private array keeps an alignment above that of any type, also behind a generic pointer.
//! options -cl-std=CL3.0
//! needs __opencl_c_generic_address_space
//! buffer ulong out[40] = 1
//! run test(out) global 40 local 20
//! expect out = 0
__attribute__((noinline)) ulong excess(int *array, int id) { return (ulong)array % 512 + array[id % 3] - id; }

kernel void test(global ulong *out) {
    int id = get_global_id(0);
    __attribute__((aligned(512))) int array[3] = {id, id, id};
    out[id] = excess(array, id);
}
