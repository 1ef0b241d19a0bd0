use crate::support::{Event, incrementer, input, output, sub_buffer};
use sorrel_tests::cl::{
    CL_COMPLETE, CL_DEVICE_PIPE_SUPPORT, CL_INVALID_OPERATION, CL_INVALID_PIPE_SIZE,
    CL_INVALID_VALUE, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_USE_HOST_PTR, CL_MIGRATE_MEM_OBJECT_HOST,
    CL_QUEUE_CONTEXT, cl_context, cl_mem, clCreateBuffer, clCreatePipe, clEnqueueCopyBufferRect,
    clEnqueueFillBuffer, clEnqueueMapBuffer, clEnqueueMigrateMemObjects, clEnqueueReadBufferRect,
    clEnqueueUnmapMemObject, clEnqueueWriteBufferRect, clGetCommandQueueInfo, clReleaseContext,
    clRetainContext, clSetMemObjectDestructorCallback,
};
use sorrel_tests::{Buffer, Session, device_info};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

fn ramp(length: u32) -> Vec<u32> {
    (0..length).collect()
}

/// The offset of each byte of a box, in order.
fn box_bytes(origin: [usize; 3], region: [usize; 3], [row, slice]: [usize; 2]) -> Vec<usize> {
    let rows = (0..region[2])
        .flat_map(|z| (0..region[1]).map(move |y| (origin[2] + z) * slice + (origin[1] + y) * row));
    rows.flat_map(|start| start + origin[0]..start + origin[0] + region[0]).collect()
}

#[test]
fn rectangular_transfers_move_exactly_their_boxes() {
    const SIZE: usize = 2048;
    let (session, mut random) = (Session::new(), fastrand::Rng::with_seed(1));
    let source: Vec<u8> = (0..SIZE).map(|_| random.u8(1..)).collect();
    let filled = session.buffer(&source);
    for _ in 0..100 {
        let region = [0; 3].map(|_| random.usize(1..5));
        let [(from, [from_row, from_slice]), (to, [to_row, to_slice])] = [0; 2].map(|_| {
            let row = region[0] + random.usize(0..4);
            ([0; 3].map(|_| random.usize(0..3)), [row, row * (region[1] + random.usize(0..3))])
        });
        let mut expected = vec![0; SIZE];
        let pairs = box_bytes(from, region, [from_row, from_slice]).into_iter().zip(box_bytes(
            to,
            region,
            [to_row, to_slice],
        ));
        pairs.for_each(|(from, to)| expected[to] = source[from]);

        let (queue, from, to, region) =
            (session.queue, from.as_ptr(), to.as_ptr(), region.as_ptr());
        let (copied, written, mut read) =
            (session.zeros::<u8>(SIZE), session.zeros::<u8>(SIZE), vec![0; SIZE]);
        enqueue!(clEnqueueCopyBufferRect(
            queue, filled.raw, copied.raw, from, to, region, from_row, from_slice, to_row, to_slice
        ));
        enqueue!(clEnqueueWriteBufferRect(
            queue,
            written.raw,
            0,
            to,
            from,
            region,
            to_row,
            to_slice,
            from_row,
            from_slice,
            input(&source)
        ));
        enqueue!(clEnqueueReadBufferRect(
            queue,
            filled.raw,
            1,
            from,
            to,
            region,
            from_row,
            from_slice,
            to_row,
            to_slice,
            output(&mut read)
        ));
        assert!(
            [session.read(&copied), session.read(&written), read]
                .iter()
                .all(|seen| *seen == expected)
        );
    }
}

#[test]
fn a_fill_of_each_pattern_size_keeps_to_its_range() {
    let session = Session::new();
    for size in (0..8).map(|power| 1 << power) {
        let (buffer, pattern) =
            (session.zeros::<u8>(size * 7), (1..=size as u8).collect::<Vec<_>>());
        enqueue!(clEnqueueFillBuffer(
            session.queue,
            buffer.raw,
            input(&pattern),
            size,
            size,
            size * 5
        ));
        assert_eq!(
            session.read(&buffer),
            [vec![0; size], pattern.repeat(5), vec![0; size]].concat()
        );
    }
}

#[test]
fn a_sub_buffer_shares_its_parent_s_bytes_and_keeps_them_alive() {
    let session = Session::new();
    let parent = session.buffer(&ramp(96));
    let middle = sub_buffer(&parent, 0, 128, 128).unwrap();
    session.run(&incrementer(&session, &middle), 32, &[]);
    let expected: Vec<_> = (0..96).map(|it| it + u32::from((32..64).contains(&it))).collect();
    assert_eq!(session.read(&parent), expected);
    drop(parent);
    assert_eq!(session.read(&middle), expected[32..64]);
}

#[test]
fn the_application_s_own_memory_is_mapped_in_place_at_any_alignment() {
    let (session, mut own) = (Session::new(), ramp(1001));
    let start = output(&mut own[1..]);
    let buffer = Buffer::adopt(
        new!(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 4000, start)),
        1000,
    );
    session.run(&incrementer(&session, &buffer), 1000, &[]);
    let flags = CL_MAP_READ | CL_MAP_WRITE;
    let mapped = new!(clEnqueueMapBuffer(
        session.queue,
        buffer.raw,
        1,
        flags,
        0,
        4000,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(mapped, start);
    assert!(own[0] == 0 && own[1..].iter().copied().eq(2..1002));
    own[1] = 77;
    std::hint::black_box(&mut own);
    enqueue!(clEnqueueUnmapMemObject(session.queue, buffer.raw, mapped));
    assert_eq!(session.read(&buffer)[..2], [77, 3]);
    let again = try_enqueue!(clEnqueueUnmapMemObject(session.queue, buffer.raw, mapped));
    assert_eq!(again.unwrap_err(), CL_INVALID_VALUE);
}

#[test]
fn migration_keeps_the_contents() {
    let session = Session::new();
    let buffer = session.buffer(&ramp(100));
    for flags in [CL_MIGRATE_MEM_OBJECT_HOST, 0] {
        enqueue!(clEnqueueMigrateMemObjects(session.queue, 1, &raw const buffer.raw, flags));
        assert_eq!(session.read(&buffer), ramp(100));
    }
}

#[test]
fn destructors_run_newest_first_once_the_last_command_has_ended() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    extern "C" fn note(_: cl_mem, number: *mut c_void) {
        CALLS.lock().unwrap().push(number.addr());
    }
    let session = Session::new();
    let (buffer, gate) = (session.zeros::<u8>(4), Event::user(&session));
    for number in [1, 2] {
        ok!(clSetMemObjectDestructorCallback(
            buffer.raw,
            Some(note),
            std::ptr::without_provenance_mut(number)
        ));
    }
    enqueue!(clEnqueueFillBuffer(session.queue, buffer.raw, input(&[1u8]), 1, 0, 4), gate);
    drop(buffer);
    assert_eq!(*CALLS.lock().unwrap(), []);
    gate.set(CL_COMPLETE);
    session.finish();
    assert_eq!(*CALLS.lock().unwrap(), [2, 1]);
}

#[test]
fn a_queue_keeps_its_released_context_alive() {
    let session = Session::new();
    ok!(clReleaseContext(session.context));
    let context: cl_context = info!(query, clGetCommandQueueInfo(session.queue, CL_QUEUE_CONTEXT));
    assert_eq!(context, session.context);
    assert_eq!(session.read(&session.buffer(&[5u8])), [5]);
    ok!(clRetainContext(context));
}

#[test]
fn a_pipe_carries_packets_from_one_kernel_to_the_next() {
    let session = Session::new();
    if device_info::<u32>(CL_DEVICE_PIPE_SUPPORT) == 0 {
        assert_eq!(
            attempt!(clCreatePipe(session.context, 0, 4, 64, null())),
            Err(CL_INVALID_OPERATION)
        );
        return;
    }
    assert_eq!(
        attempt!(clCreatePipe(session.context, 0, 0, 64, null())),
        Err(CL_INVALID_PIPE_SIZE)
    );
    let pipe = Buffer::<u32>::adopt(new!(clCreatePipe(session.context, 0, 4, 64, null())), 0);
    let source = "kernel void put(write_only pipe uint p) {
                      uint id = get_global_id(0); write_pipe(p, &id); }
                  kernel void get(read_only pipe uint p, global uint *out) {
                      read_pipe(p, out + get_global_id(0)); }";
    let (program, out) = (session.build(source, "-cl-std=CL3.0"), session.zeros::<u32>(64));
    session.run(&program.kernel("put"), 64, &[&pipe]);
    session.run(&program.kernel("get"), 64, &[&pipe, &out]);
    let mut packets = session.read(&out);
    packets.sort_unstable();
    assert_eq!(packets, ramp(64));
}
