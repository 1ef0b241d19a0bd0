// A full pipe refuses, an empty one too, and reservations wrap round its end in order.
//! options -cl-std=CL3.0
//! needs __opencl_c_pipes
//! pipe int queue[20]
//! buffer int counts[3]
//! run fill(queue, counts) global 50
//! run drain(queue, counts) global 15
//! expect counts = 20 15 105
//! run drain(queue, counts) global 8
//! expect counts = 20 20 140
//! buffer int out[12]
//! run send(queue) global 12 local 12
//! run receive(queue, out) global 12 local 12
//! run send(queue) global 12 local 12
//! run receive(queue, out) global 12 local 12
//! expect out = 201211 201210 201209 201208 201207 201206 201205 201204 201203 201202 201201 201200
kernel void fill(write_only pipe int queue, global int *counts) {
    int seven = 7;
    if (write_pipe(queue, &seven) == 0) atomic_inc(counts);
}

kernel void drain(read_only pipe int queue, global int *counts) {
    int packet;
    if (read_pipe(queue, &packet) != 0) return;
    atomic_inc(counts + 1);
    atomic_add(counts + 2, packet);
}

kernel void send(write_only pipe int queue) {
    int i = get_local_id(0);
    reserve_id_t place = work_group_reserve_write_pipe(queue, 12);
    write_pipe(queue, place, 11 - i, &i);
    work_group_commit_write_pipe(queue, place);
}

kernel void receive(read_only pipe int queue, global int *out) {
    int i = get_local_id(0);
    int state = get_pipe_max_packets(queue) * 100 + get_pipe_num_packets(queue);
    if (is_valid_reserve_id(reserve_read_pipe(queue, 13))) state = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    reserve_id_t place = work_group_reserve_read_pipe(queue, 12);
    read_pipe(queue, place, i, out + i);
    work_group_commit_read_pipe(queue, place);
    out[i] += 100 * state;
}
