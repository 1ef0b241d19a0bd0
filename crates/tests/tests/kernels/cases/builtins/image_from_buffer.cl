// An image shares the bytes of its buffer, both ways.
//! needs cl_khr_image2d_from_buffer
//! buffer float numbers[512] = 0..512
//! image picture 256 2 R FLOAT = numbers
//! buffer float seen[256]
//! run second_row(picture, seen) global 256
//! expect seen = 256..512
//! run fill_first_row(picture) global 256
//! expect numbers = -1*256 256..512
kernel void second_row(read_only image2d_t picture, global float *seen) {
    seen[get_global_id(0)] = read_imagef(picture, (int2)(get_global_id(0), 1)).x;
}

kernel void fill_first_row(write_only image2d_t picture) {
    write_imagef(picture, (int2)(get_global_id(0), 0), -1);
}
