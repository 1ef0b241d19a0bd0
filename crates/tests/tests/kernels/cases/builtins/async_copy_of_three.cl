// A vector of three is copied as one of four.
//! buffer short numbers[64] = 0..64
//! buffer short copies[32]
//! run test(numbers, copies) global 4 local 4
//! expect copies = 0..4 8..12 16..20 24..28 32..36 40..44 48..52 56..60
kernel void test(global const short3 *numbers, global short3 *copies) {
    local short3 tile[8];
    event_t done = async_work_group_strided_copy(tile, numbers, 8, 2, 0);
    wait_group_events(1, &done);
    done = async_work_group_copy(copies, tile, 8, 0);
    wait_group_events(1, &done);
}
