// An array of events starts as zeros, as it does for double buffering.
//! buffer int in[32] = 0..32
//! buffer int out[8]
//! run test(in, out, int 3) global 8 local 8
//! expect out = 25 28 31 34 37 40 43 46
#define STAGES (1 * 2)
typedef event_t Copy, Pair[2];

kernel void test(global const int *in, global int *out, int rounds) {
    local int tiles[STAGES][8];
    event_t copies[STAGES] = {0, 0}, unused[2][3] = {{0}, {0, 0}};
    Pair pair __attribute__((unused)) = {0, 0}, pairs[2] = {[1] = {[0] = 0}};
    Copy spare[] = {0, 0, 0}, first[2] = {async_work_group_copy(tiles[0], in, 8, 0), 0};
    event_t *none[2] = {0, 0};
    __typeof__(copies) alike = {0};
    int size = sizeof(event_t), sums[2] = {0, 0};
    copies[0] = first[0];
    for (int round = 0; round < rounds; round++) {
        int now = round & 1, next = 1 - now;
        copies[next] = async_work_group_copy(tiles[next], in + 8 * (round + 1), 8, 0);
        wait_group_events(1, &copies[now]);
        sums[now] += tiles[now][get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    wait_group_events(1, &copies[rounds & 1]);
    out[get_global_id(0)] = sums[0] + sums[1] + !none[1] * (sizeof spare == 3 * size);
}
