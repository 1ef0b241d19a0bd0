// The count is the same for all who are still in the loop, and not for those who have left it.
//! buffer uint data[64] = random 2
//! buffer ulong ends[64]
//! run test(data, ends) global 64 local 64
//! expect ends = reference
kernel void test(global uint *data, global ulong *ends) {
    size_t id = get_global_id(0), count = 0, end;
    do {
        count += 3;
        end = id ^ count;
        data[id] = data[id] / 16 + (end & 1);
    } while (data[id] & 12);
    barrier(CLK_LOCAL_MEM_FENCE);
    ends[id] = end;
}
