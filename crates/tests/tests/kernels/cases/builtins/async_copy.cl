// Copies that are longer than the group, strided, and of three-element vectors.
//! buffer int in[56] = 0..56
//! buffer int out[28] = -1
//! run test(in, out) global 3 local 3
//! expect out = 0 -1 3 -1 6 -1 9 -1 12 -1 15 -1 18 -1  -1 -1 8 9 10 -1*9
kernel void test(global int *in, global int *out) {
    local int words[7];
    local int3 triples[4];
    prefetch(in, 56);
    event_t event = async_work_group_strided_copy(words, in, 7, 3, 0);
    event = async_work_group_copy(triples, (global int3 *)in, 4, event);
    wait_group_events(1, &event);
    event = async_work_group_strided_copy(out, words, 7, 2, 0);
    wait_group_events(1, &event);
    out[16 + get_local_id(0)] = triples[2][get_local_id(0)];
}
