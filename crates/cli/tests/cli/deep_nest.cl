// Lanes leave each loop at different times, so vector code would merge too many values to be built.
#define LOOP for (uint i = 0; i < passes[id]; i++, out[id] = 0)
#define FOUR LOOP LOOP LOOP LOOP
#define SIXTEEN FOUR FOUR FOUR FOUR
__attribute__((intel_reqd_sub_group_size(LANES)))
kernel void test(global const uint *passes, global uint *out) {
    uint id = get_global_id(0);
    uint16 x = id;
    SIXTEEN SIXTEEN SIXTEEN x = x.s123456789abcdef0 * 3 + passes[x.s0 % 4];
    out[id] = passes[id] ? x.s3 + sub_group_non_uniform_reduce_min(id) : 0;
}
