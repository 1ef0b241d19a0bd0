// Copies of rectangles and boxes, with elements of 3 and of 8 bytes. The fence alone orders each copy
// out of local memory after the one into it.
//! needs cl_khr_extended_async_copies cl_khr_async_work_group_copy_fence
//! buffer uchar bytes[48] = 0..48
//! buffer uchar rectangle[24] = 99
//! run plane(bytes, rectangle) global 5 local 5
//! expect rectangle = 99*3 15..21 99*3 27..33 99*6
//! buffer long numbers[36] = 0..36
//! buffer long box[20] = -1
//! run solid(numbers, box, int 8) global 3 2 local 3 2
//! expect box = -1 5 6 -1 9 10 -1*5 17 18 -1 21 22 -1*4
kernel void plane(global const uchar *in, global uchar *out) {
    local uchar tile[12];
    event_t event = async_work_group_copy_2D2D(tile, 0, in, 5, 3, 2, 2, 4, 2, 0);
    async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_copy_2D2D(out, 1, tile, 0, 3, 2, 2, 2, 3, event);
    wait_group_events(1, &event);
}

kernel void solid(global const long *in, global long *out, int size) {
    local long tile[8];
    event_t event = async_work_group_copy_3D3D(tile, 0, in, 5, size, 2, 2, 2, 4, 12, 2, 4, 0);
    event = async_work_group_copy_3D3D(tile, 0, in, 0, size, 0, 2, 0, 4, 12, 2, 4, event);
    async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_copy_3D3D(out, 1, tile, 0, size, 2, 2, 2, 2, 4, 3, 10, event);
    wait_group_events(1, &event);
}
