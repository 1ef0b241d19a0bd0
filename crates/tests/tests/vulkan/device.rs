//! What the Vulkan device does in its own way: transfers, batches, slices and its share of the process.

use crate::support::{Event, incrementer, input, launch, output, queue_with};
use sorrel_tests::cl::{
    CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_MAP_READ, CL_MEM_ALLOC_HOST_PTR,
    CL_OUT_OF_RESOURCES, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED,
    CL_PROFILING_COMMAND_START, CL_QUEUE_PROFILING_ENABLE, cl_device_id, cl_device_type, cl_mem,
    clCreateBuffer, clEnqueueCopyBuffer, clEnqueueCopyBufferRect, clEnqueueFillBuffer,
    clEnqueueMapBuffer, clEnqueueMarkerWithWaitList, clEnqueueNDRangeKernel,
    clEnqueueReadBufferRect, clEnqueueUnmapMemObject, clEnqueueWriteBuffer,
    clEnqueueWriteBufferRect, clFinish, clGetDeviceIDs, clGetEventProfilingInfo,
    clReleaseCommandQueue,
};
use sorrel_tests::{Buffer, Child, Range, Session, check, platform};
use std::ptr::{null, null_mut};

pub fn devices(kind: cl_device_type) -> Vec<cl_device_id> {
    let (mut found, mut count) = ([null_mut(); 16], 0);
    call!(clGetDeviceIDs(platform(), kind, 16, found.as_mut_ptr(), &raw mut count));
    found[..count as usize].to_vec()
}

pub fn fill(session: &Session, buffer: cl_mem, pattern: &[u8], start: usize, bytes: usize) -> i32 {
    let (queue, size, pattern) = (session.queue, pattern.len(), input(pattern));
    call!(clEnqueueFillBuffer(queue, buffer, pattern, size, start, bytes, 0, null(), null_mut()))
}

fn write(session: &Session, buffer: &Buffer<u8>, start: usize, bytes: &[u8]) {
    let (queue, size, bytes) = (session.queue, bytes.len(), input(bytes));
    ok!(clEnqueueWriteBuffer(queue, buffer.raw, 0, start, size, bytes, 0, null(), null_mut()));
}

/// A box's origin and its two pitches.
struct Placed([usize; 3], usize, usize);

impl Placed {
    fn random(random: &mut fastrand::Rng, [width, height, _]: [usize; 3]) -> Self {
        let mut gap = |most| if random.bool() { 0 } else { random.usize(..most) };
        let row_pitch = width + gap(9);
        Self([gap(200), gap(3), gap(3)], row_pitch, row_pitch * (height + gap(3)))
    }

    fn offsets(&self, [width, height, depth]: [usize; 3]) -> impl Iterator<Item = usize> {
        let Self([x, y, z], row_pitch, slice_pitch) = *self;
        let slices = (z..z + depth).map(move |z| z * slice_pitch);
        let rows = slices.flat_map(move |at| (y..y + height).map(move |y| at + y * row_pitch + x));
        rows.flat_map(move |at| at..at + width)
    }
}

pub fn random_transfers_agree_with_a_model() {
    const BYTES: usize = 200_000;
    let (session, mut random) = (Session::new(), fastrand::Rng::with_seed(7));
    let source: Vec<u8> = (0..BYTES).map(|_| random.u8(..)).collect();
    let mut models = [vec![0u8; BYTES], source.clone()];
    let (buffers, queue) = (models.each_ref().map(|model| session.buffer(model)), session.queue);
    for round in 0..300 {
        let (this, other) = (round % 2, 1 - round % 2);
        let (to, extent) =
            (buffers[this].raw, [random.usize(1..70), random.usize(1..50), random.usize(1..5)]);
        let (a, b) = (Placed::random(&mut random, extent), Placed::random(&mut random, extent));
        let (origins, region) = ([a.0.as_ptr(), b.0.as_ptr()], extent.as_ptr());
        let pairs = a.offsets(extent).zip(b.offsets(extent));
        match random.u8(..5) {
            0 => {
                let size = 1 << random.u32(..8);
                let most = BYTES / size / 2;
                let count = if random.bool() { random.usize(1..9) } else { random.usize(1..most) };
                let (start, pattern) = (random.usize(..most) * size, &source[round..][..size]);
                check(fill(&session, to, pattern, start, count * size));
                models[this][start..][..count * size].copy_from_slice(&pattern.repeat(count));
            }
            1 => {
                let (start, bytes) =
                    (random.usize(..BYTES / 2), &source[round..][..extent[0] * extent[1]]);
                write(&session, &buffers[this], start, bytes);
                models[this][start..][..bytes.len()].copy_from_slice(bytes);
            }
            2 => {
                let (from, [at_a, at_b]) = (buffers[other].raw, origins);
                enqueue!(clEnqueueCopyBufferRect(
                    queue, from, to, at_a, at_b, region, a.1, a.2, b.1, b.2
                ));
                pairs.for_each(|(a, b)| models[this][b] = models[other][a]);
            }
            3 => {
                let (from, [at_a, at_b]) = (input(&source), origins);
                enqueue!(clEnqueueWriteBufferRect(
                    queue, to, 0, at_a, at_b, region, a.1, a.2, b.1, b.2, from
                ));
                pairs.for_each(|(a, b)| models[this][a] = source[b]);
            }
            _ => {
                let (mut got, mut right) = (vec![0u8; BYTES], vec![0u8; BYTES]);
                let (into, [at_a, at_b]) = (output(&mut got), origins);
                enqueue!(clEnqueueReadBufferRect(
                    queue, to, 1, at_a, at_b, region, a.1, a.2, b.1, b.2, into
                ));
                pairs.for_each(|(a, b)| right[b] = models[this][a]);
                assert!(got == right, "round {round}");
            }
        }
        if round % 10 == 9 {
            assert!(buffers.each_ref().map(|it| session.read(it)) == models, "round {round}");
        }
    }
}

pub fn large_copies_of_odd_sizes_arrive_whole() {
    let session = Session::new();
    for length in [(256 << 10) + 1, 21_000_003] {
        let values = (0..=250).collect::<Vec<u8>>().repeat(length / 251 + 1);
        let buffer = session.zeros::<u8>(length);
        write(&session, &buffer, 0, &values[..length]);
        assert!(session.read(&buffer) == values[..length]);
    }
}

/// On a card a shader makes those whose sides are both aligned, but for their last bytes.
pub fn large_copies_between_buffers_move_only_their_bytes() {
    let (session, values) = (Session::new(), (1..=251).collect::<Vec<u8>>().repeat(6000));
    let source = session.buffer(&values);
    for (from, to, bytes) in [(0, 0, 1 << 20), (32, 4096, 1_234_567), (16, 8, 1_100_000)] {
        let (copy, mut right) = (session.zeros::<u8>(values.len()), vec![0; values.len()]);
        enqueue!(clEnqueueCopyBuffer(session.queue, source.raw, copy.raw, from, to, bytes));
        right[to..][..bytes].copy_from_slice(&values[from..][..bytes]);
        assert!(session.read(&copy) == right, "{bytes} bytes");
    }
}

/// The map does not block, so the write must read the bytes only after they have arrived.
pub fn a_mapped_pointer_serves_as_the_source_of_a_write() {
    let (session, bytes) = (Session::new(), 1 << 20);
    let raw = new!(clCreateBuffer(session.context, CL_MEM_ALLOC_HOST_PTR, bytes, null_mut()));
    let (pinned, copy) = (Buffer::<u8>::adopt(raw, bytes), session.zeros::<u8>(bytes));
    check(fill(&session, raw, &[9], 0, bytes));
    let queue = session.queue;
    let mapped =
        new!(clEnqueueMapBuffer(queue, raw, 0, CL_MAP_READ, 0, bytes, 0, null(), null_mut()));
    enqueue!(clEnqueueWriteBuffer(queue, copy.raw, 0, 0, bytes, mapped));
    enqueue!(clEnqueueUnmapMemObject(queue, pinned.raw, mapped));
    assert!(session.read(&copy) == vec![9; bytes]);
}

pub fn new_memory_is_zero_though_it_was_used_before() {
    let session = Session::new();
    for _ in 0..3 {
        let raw = new!(clCreateBuffer(session.context, 0, 4096, null_mut()));
        let buffer = Buffer::<u32>::adopt(raw, 1024);
        launch(session.queue, &incrementer(&session, &buffer), 1024);
        assert_eq!(session.read(&buffer), [1; 1024]);
    }
}

pub fn more_buffers_than_a_driver_has_allocations_keep_their_values() {
    let session = Session::new();
    let buffers: Vec<_> = (0..4200u32).map(|_| session.zeros::<u32>(1)).collect();
    for (value, buffer) in (0u32..).zip(&buffers) {
        check(fill(&session, buffer.raw, &value.to_le_bytes(), 0, 4));
    }
    for value in (0..4200).step_by(41) {
        assert_eq!(session.read(&buffers[value]), [value as u32]);
    }
}

pub fn queues_that_wait_for_each_other_take_turns() {
    let source = "kernel void k(global uint *a, uint n) { a[get_global_id(0)] = a[get_global_id(0)] * 3 + n; }";
    let session = Session::new();
    let (kernel, buffer) = (session.build(source, "").kernel("k"), session.zeros::<u32>(4096));
    let queues = [session.queue, queue_with(&session, 0), queue_with(&session, 0)];
    let (mut latest, items) = (enqueue!(clEnqueueMarkerWithWaitList(session.queue)), 4096usize);
    check(kernel.set(0, &buffer));
    for round in 0..300u32 {
        check(kernel.set(1, &round));
        let queue = queues[round as usize % 3];
        latest = enqueue!(
            clEnqueueNDRangeKernel(queue, kernel.raw, 1, null(), &raw const items, null()),
            latest
        );
    }
    check(latest.wait());
    let right = (0..300).fold(0u32, |value, round| value.wrapping_mul(3).wrapping_add(round));
    assert_eq!(session.read(&buffer), [right; 4096]);
    queues[1..].iter().for_each(|&queue| ok!(clReleaseCommandQueue(queue)));
}

pub fn a_buffer_follows_its_kernels_between_the_devices() {
    let kinds = [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU];
    let sessions = Session::together(kinds.map(|kind| devices(kind)[0]));
    let buffer = sessions[0].zeros::<u32>(1000);
    for session in sessions.iter().cycle().take(7) {
        check(launch(session.queue, &incrementer(session, &buffer), 1000).wait());
    }
    assert_eq!(sessions[0].read(&buffer), [7; 1000]);
}

pub fn a_sliced_launch_runs_each_work_item_once() {
    let source = "kernel void k(global uint *out) {
        out[get_global_linear_id()] += get_global_id(1) << 16 | get_group_id(2) << 8 | get_group_id(0);
    }";
    let (session, [x, y, z]) = (Session::new(), [100, 301, 11]);
    let out = session.zeros::<u32>(x * y * z);
    let range = Range { offset: vec![1, 7, 2], ..Range::new(&[x, y, z], &[8, 4, 2]) };
    session.run(&session.build(source, "-cl-std=CL3.0").kernel("k"), range, &[&out]);
    let right =
        (0..x * y * z).map(|at| (at / x % y + 7) << 16 | (at / x / y / 2) << 8 | (at % x / 8));
    assert!(session.read(&out).into_iter().map(|it| it as usize).eq(right));
}

pub fn arguments_beyond_the_push_constants_arrive() {
    let source = "typedef struct { uint words[200]; } Many;
        kernel void k(global uint *out, Many many, uchar last) {
            out[get_global_id(0)] += many.words[get_global_id(0)] + last;
        }";
    let session = Session::new();
    let (kernel, out) = (session.build(source, "").kernel("k"), session.zeros::<u32>(200));
    check(kernel.set(0, &out));
    for round in 0..20 {
        check(kernel.set(1, &(round..round + 200).collect::<Vec<u32>>()));
        check(kernel.set(2, &2u8));
        check(session.enqueue(&kernel, 200));
    }
    assert_eq!(session.read(&out), (0..200).map(|at| 20 * (at + 2) + 190).collect::<Vec<_>>());
}

pub fn assembly_without_text_passes_its_values_on() {
    let source = r#"kernel void k(global uint *out) {
        uint id = get_global_id(0), copy, unset, kept = 100;
        ulong wide;
        float real = id;
        asm volatile("");
        asm volatile("" : "+r"(out) :: "memory");
        asm("" : "=m"(out[4]), "=r"(unset), "=r"(copy), "+r"(real) : "2"(id * 10), "r"(id));
        asm volatile("" : "=r"(wide) : "0"(id * 1000));
        asm volatile("" : "+r,m"(kept));
        out[id] = copy + (uint)real + kept + wide;
    }"#;
    let session = Session::new();
    let out = session.zeros::<u32>(5);
    session.run(&session.build(source, "").kernel("k"), 4, &[&out]);
    assert_eq!(session.read(&out)[..4], [100, 1111, 2122, 3133]);
}

pub fn a_work_item_that_traps_says_so_and_ends_alone() {
    let source = "__attribute__((noinline)) uint checked(uint value) {
            if (value == 7) __builtin_trap();
            return value + 1;
        }
        kernel void k(global uint *out) {
            uint id = get_global_id(0);
            for (uint i = 0; i < 3; i++) out[id] += checked(id + 2 * i);
        }";
    let outputs = ["", "-cl-opt-disable"].map(|options| {
        Child::new().run(|| {
            let session = Session::new();
            let out = session.zeros::<u32>(8);
            session.run(&session.build(source, options).kernel("k"), 8, &[&out]);
            assert_eq!(session.read(&out), [9, 12, 15, 4 + 6, 21, 6, 27, 0]);
        })
    });
    let line = "sorrel: a work-item called __builtin_trap, and has ended\n";
    assert_eq!(outputs.map(|output| output.stdout), [line.repeat(3), line.repeat(3)]);
}

pub fn profiled_commands_follow_each_other_in_time() {
    let session = Session::new();
    let (queue, buffer) = (queue_with(&session, CL_QUEUE_PROFILING_ENABLE), session.zeros(1 << 16));
    let kernel = incrementer(&session, &buffer);
    let events: Vec<_> = (0..40).map(|_| launch(queue, &kernel, 1 << 16)).collect();
    ok!(clFinish(queue));
    let time =
        |event: &Event, name| -> u64 { info!(query, clGetEventProfilingInfo(event.0, name)) };
    let names = [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END];
    let mut times = vec![time(&events[0], CL_PROFILING_COMMAND_QUEUED)];
    times.extend(events.iter().flat_map(|event| names.map(|name| time(event, name))));
    assert!(times.is_sorted() && times[1] < times[80], "{times:?}");
    ok!(clReleaseCommandQueue(queue));
}

pub fn a_forked_child_is_told_why_it_has_no_gpu() {
    Child::new().run(|| {
        let session = Session::new();
        let buffer = session.zeros::<u8>(4);
        check(fill(&session, buffer.raw, &[1], 0, 4));
        session.finish();
        let mut status = -1;
        // SAFETY: the copy exits without returning into the test harness.
        unsafe {
            let copy = libc::fork();
            if copy == 0 {
                libc::alarm(60);
                let is_refused = fill(&session, buffer.raw, &[2], 0, 4) == CL_OUT_OF_RESOURCES;
                let is_told = session.take_messages().concat().contains("forked");
                libc::_exit((!is_refused || !is_told).into());
            }
            libc::waitpid(copy, &mut status, 0);
        }
        assert_eq!((status, session.read(&buffer)), (0, vec![1; 4]));
    });
}

pub fn an_exit_handler_can_finish_queued_work() {
    static SESSION: std::sync::OnceLock<Session> = std::sync::OnceLock::new();
    extern "C" fn at_exit() {
        eprintln!("clFinish gave {}", call!(clFinish(SESSION.get().unwrap().queue)));
    }
    let output = Child::new().run(|| {
        sorrel_tests::tree();
        // SAFETY: the handler is a plain function.
        unsafe { libc::atexit(at_exit) };
        let session = SESSION.get_or_init(Session::new);
        let buffer = session.zeros::<u8>(1 << 20);
        (0..50).for_each(|value| check(fill(session, buffer.raw, &[value], 0, 1 << 20)));
    });
    assert!(output.stderr.contains("clFinish gave 0"), "{output:?}");
}
