// LLVM lets every work-item load what only one of them needs. The others then race with its store,
// so their copies of the value cannot stand for the group's.
//! buffer uint out[128]
//! run load_first(out) global 128 local 128
//! expect out = 7 0*127
//! run store_first(out) global 128 local 128
//! expect out = 0*127 8
//! run through_helper(out) global 128 local 128
//! expect out = 7 0*127
#define FILL                                                                                       \
    local uint cells[128];                                                                         \
    uint id = get_local_id(0);                                                                     \
    cells[id] = 7;                                                                                 \
    barrier(CLK_LOCAL_MEM_FENCE)

kernel void load_first(global uint *out) {
    FILL;
    uint own = id == 0 ? cells[0] : 0;
    cells[id] += 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = own * (cells[id ^ 1] - 7);
}

kernel void store_first(global uint *out) {
    FILL;
    cells[id] += 1;
    uint own = id == 127 ? cells[127] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = own * (cells[id ^ 1] - 7);
}

__attribute__((noinline)) void bump(local uint *cell) { *cell += 1; }

kernel void through_helper(global uint *out) {
    FILL;
    uint own = id == 0 ? cells[0] : 0;
    bump(cells + id);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = own * (cells[id ^ 1] - 7);
}
