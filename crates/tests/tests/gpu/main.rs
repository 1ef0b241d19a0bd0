//! Tests that need an NVIDIA GPU. They have a harness of their own, which can report them as skipped.

mod guest;
mod matrices;
mod sequences;

use guest::{
    a_build_gives_a_cubin_and_its_compiler_opens_no_gpu,
    a_graph_is_captured_while_we_wait_for_a_kernel, the_stack_limit_ends_as_the_application_set_it,
};
use libtest_mimic::{Arguments, Trial};
use matrices::{
    each_product_of_matrices_is_exact, matrices_are_moved_and_changed_element_by_element,
    the_matrix_example_is_right,
};
use sequences::{
    a_fault_in_a_sequence_names_its_kernel, repeated_launches_outlast_a_fall_of_the_stack_limit,
    sequences_keep_their_results_as_arguments_sizes_and_programs_change,
};
use sorrel_tests::{
    Child, Local, Range, Session, check, cl, create, device_info, platform, try_create,
};
use std::path::Path;
use std::ptr::{null, null_mut};

const RAMP: &str =
    "kernel void ramp(global uint *out) { out[get_global_id(0)] += get_global_id(0); }";

const WILD: &str = "kernel void wild(global int *p) { p[1L << 44] = 1; }";

macro_rules! named {
    ($($test:ident,)*) => { [$((stringify!($test), $test as fn())),*] };
}

fn main() {
    let tests = named![
        the_gpu_comes_first_and_is_the_default,
        a_buffer_follows_its_kernels_between_the_devices,
        ragged_groups_and_long_dimensions_see_their_true_ids,
        a_pointer_argument_may_have_only_the_alignment_of_its_type,
        all_the_local_memory_can_be_used,
        running_out_of_memory_is_survived,
        a_fault_names_its_kernel_and_spares_the_cpu,
        each_product_of_matrices_is_exact,
        matrices_are_moved_and_changed_element_by_element,
        the_matrix_example_is_right,
        a_forked_child_is_told_why_it_has_no_gpu,
        large_copies_of_odd_sizes_arrive_whole,
        queued_launches_keep_their_released_buffers,
        a_fault_with_no_event_fails_the_finish,
        sequences_keep_their_results_as_arguments_sizes_and_programs_change,
        a_fault_in_a_sequence_names_its_kernel,
        repeated_launches_outlast_a_fall_of_the_stack_limit,
        shared_memory_follows_pointers_between_the_host_and_both_devices,
        a_build_gives_a_cubin_and_its_compiler_opens_no_gpu,
        a_graph_is_captured_while_we_wait_for_a_kernel,
        the_stack_limit_ends_as_the_application_set_it,
        kernels_in_nvidias_dialect_give_their_results,
        the_register_limit_holds_and_is_reported,
    ];
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("SORREL_TEST_DEVICE", "gpu") };
    let has_gpu = ["/dev/nvidiactl", "/dev/dxg"].into_iter().any(|it| Path::new(it).exists());
    let trial = |(name, test): (&'static str, fn())| {
        // A `Child` learns its test's name from the thread.
        let run = move || {
            let thread = std::thread::Builder::new().name(name.into()).spawn(test)?;
            thread.join().map_err(|_| "it panicked".into())
        };
        Trial::test(name, run).with_ignored_flag(!has_gpu)
    };
    if !has_gpu {
        println!("There is no NVIDIA GPU, so these tests are skipped.");
    }
    libtest_mimic::run(&Arguments::from_args(), tests.map(trial).into()).exit()
}

fn gpu() -> Session {
    assert_eq!(
        device_info::<u64>(cl::CL_DEVICE_TYPE) & cl::CL_DEVICE_TYPE_GPU,
        cl::CL_DEVICE_TYPE_GPU
    );
    Session::new()
}

fn check_ramp(session: &Session) {
    let out = session.zeros::<u32>(100);
    session.run(&session.build(RAMP, "").kernel("ramp"), 100, &[&out]);
    assert_eq!(session.read(&out), (0..100).collect::<Vec<_>>());
}

fn first_device(kind: cl::cl_device_type) -> cl::cl_device_id {
    let mut device = null_mut();
    // SAFETY: there is room for one device.
    check(unsafe { cl::clGetDeviceIDs(platform(), kind, 1, &mut device, null_mut()) });
    device
}

fn the_gpu_comes_first_and_is_the_default() {
    let device = gpu().device;
    assert_eq!([cl::CL_DEVICE_TYPE_ALL, cl::CL_DEVICE_TYPE_DEFAULT].map(first_device), [device; 2]);
}

fn a_buffer_follows_its_kernels_between_the_devices() {
    let pair =
        Session::together([cl::CL_DEVICE_TYPE_GPU, cl::CL_DEVICE_TYPE_CPU].map(first_device));
    let out = pair[0].zeros::<u32>(1000);
    for session in [0, 1, 0, 0, 1].map(|index| &pair[index]) {
        session.run(&session.build(RAMP, "").kernel("ramp"), 1000, &[&out]);
    }
    assert_eq!(pair[0].read(&out), (0..1000).map(|index| 5 * index).collect::<Vec<_>>());
}

fn shared_memory_follows_pointers_between_the_host_and_both_devices() {
    const WORDS: usize = 1 << 20;
    let source =
        "kernel void k(global ulong *table) { ((global uint *)*table)[get_global_id(0)] *= 3; }";
    let pair =
        Session::together([cl::CL_DEVICE_TYPE_GPU, cl::CL_DEVICE_TYPE_CPU].map(first_device));
    let [table, words] =
        [1 << 20, 4 * WORDS].map(|it| pair[0].usm(cl::CL_MEM_TYPE_SHARED_INTEL, it, 0).unwrap());
    let mut expected = vec![0u32; WORDS];
    // SAFETY: the host touches the two allocations within their sizes, while no kernel runs.
    unsafe {
        table.cast::<u64>().write(words as u64);
        for (step, session) in [0, 0, 1, 0].map(|index| &pair[index]).into_iter().enumerate() {
            for place in (step..WORDS).step_by(100_003) {
                *words.cast::<u32>().add(place) += 1;
                expected[place] += 1;
            }
            let kernel = session.build(source, "").kernel("k");
            let name = cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL;
            check(cl::clSetKernelExecInfo(kernel.raw, name, 8, (&raw const words).cast()));
            check(kernel.set_usm(0, table));
            session.run(&kernel, WORDS, &[]);
            expected.iter_mut().for_each(|word| *word *= 3);
        }
        assert!(std::slice::from_raw_parts(words.cast::<u32>(), WORDS) == expected);
    }
}

fn ragged_groups_and_long_dimensions_see_their_true_ids() {
    let source = "kernel void k(global uint4 *out) {
        out[get_global_linear_id()] =
            (uint4)(get_global_id(1), get_group_id(1), get_local_size(0), get_num_groups(1));
    }";
    let (session, rows) = (gpu(), 140_001);
    let out = session.zeros::<[u32; 4]>(5 * rows);
    let range = Range { offset: vec![1, 7], ..Range::new(&[5, rows], &[3, 2]) };
    session.run(&session.build(source, "-cl-std=CL3.0").kernel("k"), range, &[&out]);
    let expected =
        (0..rows as u32).flat_map(|y| [3, 3, 3, 2, 2].map(|size| [y + 7, y / 2, size, 70_001]));
    assert!(session.read(&out).into_iter().eq(expected));
}

fn a_pointer_argument_may_have_only_the_alignment_of_its_type() {
    let source = "global uint launches;
        kernel void k(global const uint *in, global uint *out) {
            *out = in[0] + in[1] + in[2] + in[3] + 100 * ++launches;
        }";
    let session = gpu();
    let (kernel, out) =
        (session.build(source, "-cl-std=CL3.0").kernel("k"), session.zeros::<u32>(1));
    check(kernel.set(1, &out));
    // SAFETY: the allocation has eight words, of which each launch reads four while the host waits.
    unsafe {
        let words = cl::clSVMAlloc(session.context, cl::CL_MEM_READ_WRITE, 32, 0).cast::<u32>();
        let (from, no_events) = ([0u32, 1, 2, 3, 4, 5, 6, 7], null());
        let (to, from) = (words.cast(), from.as_ptr().cast());
        check(cl::clEnqueueSVMMemcpy(session.queue, 1, to, from, 32, 0, no_events, null_mut()));
        for (start, sum) in [(0, 106), (1, 210), (4, 322)] {
            check(cl::clSetKernelArgSVMPointer(kernel.raw, 0, words.add(start).cast()));
            check(session.enqueue(&kernel, 1));
            assert_eq!(session.read(&out), [sum]);
        }
        cl::clSVMFree(session.context, words.cast());
    }
}

fn all_the_local_memory_can_be_used() {
    let source = "kernel void k(global uint *out, local uint *rest, uint count) {
        local uint own[OWN];
        for (uint i = get_local_id(0); i < OWN + count; i += 64) *(i < OWN ? own + i : rest + i - OWN) = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_local_id(0)] = own[OWN - 1 - get_local_id(0)] + rest[count - 1];
    }";
    let session = gpu();
    let words = device_info::<u64>(cl::CL_DEVICE_LOCAL_MEM_SIZE) as u32 / 4;
    // More than 48 KiB, where the GPU has that.
    let own: u32 = if words > 15_008 { 15_000 } else { 10_000 };
    let count = words - own.next_multiple_of(32);
    let out = session.zeros::<u32>(64);
    let kernel = session.build(source, &format!("-DOWN={own}")).kernel("k");
    session.run(&kernel, Range::new(&[64], &[64]), &[&out, &Local(4 * count as usize), &count]);
    assert_eq!(
        session.read(&out),
        (0..64).map(|id| 2 * (own - 1) - id + count).collect::<Vec<_>>()
    );
}

fn running_out_of_memory_is_survived() {
    Child::new().run(|| {
        let session = gpu();
        let bytes = device_info::<u64>(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE) as usize / 3 * 2;
        let mut buffers = Vec::new();
        // SAFETY: the handles are valid, and the pattern has the size that is stated.
        unsafe {
            let mut touch = || {
                let buffer =
                    try_create(|e| cl::clCreateBuffer(session.context, 0, bytes, null_mut(), e))?;
                buffers.push(buffer);
                let pattern = [7u8].as_ptr().cast();
                match cl::clEnqueueFillBuffer(
                    session.queue,
                    buffer,
                    pattern,
                    1,
                    0,
                    bytes,
                    0,
                    null(),
                    null_mut(),
                ) {
                    cl::CL_SUCCESS => Ok(()),
                    status => Err(status),
                }
            };
            assert_eq!([touch(), touch()], [Ok(()), Err(cl::CL_MEM_OBJECT_ALLOCATION_FAILURE)]);
            buffers.into_iter().for_each(|buffer| check(cl::clReleaseMemObject(buffer)));
        }
        check_ramp(&session);
    });
}

fn a_fault_names_its_kernel_and_spares_the_cpu() {
    Child::new().run(|| {
        let session = gpu();
        let kernel = session.build(WILD, "").kernel("wild");
        let buffer = session.zeros::<i32>(1);
        check(kernel.set(0, &buffer));
        let mut event = null_mut();
        // SAFETY: the handles are valid, and the range has one dimension.
        let status = unsafe {
            check(cl::clEnqueueNDRangeKernel(
                session.queue,
                kernel.raw,
                1,
                null(),
                &1,
                null(),
                0,
                null(),
                &mut event,
            ));
            cl::clWaitForEvents(1, &event)
        };
        assert_eq!(status, cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        let told = session.take_messages().concat();
        assert!(told.contains("kernel 'wild'") && told.contains("illegal"), "{told}");
        let mut cpu = std::mem::ManuallyDrop::new(session);
        cpu.device = first_device(cl::CL_DEVICE_TYPE_CPU);
        // SAFETY: the device is valid.
        unsafe {
            cpu.context =
                create(|e| cl::clCreateContext(null(), 1, &cpu.device, None, null_mut(), e));
            cpu.queue = create(|e| {
                cl::clCreateCommandQueueWithProperties(cpu.context, cpu.device, null(), e)
            });
        }
        check_ramp(&cpu);
    });
}

fn a_forked_child_is_told_why_it_has_no_gpu() {
    Child::new().run(|| {
        let session = gpu();
        check_ramp(&session);
        let mut status = -1;
        // SAFETY: the copy exits without returning into the test harness.
        unsafe {
            let copy = libc::fork();
            if copy == 0 {
                libc::alarm(60);
                let log = session.try_build(RAMP, "").err().map(|failure| failure.log);
                let told = log.unwrap_or_default() + &session.take_messages().concat();
                libc::_exit((!told.contains("forked")).into());
            }
            libc::waitpid(copy, &mut status, 0);
        }
        assert_eq!(status, 0);
        check_ramp(&session);
    });
}

fn large_copies_of_odd_sizes_arrive_whole() {
    let session = gpu();
    for length in [(2 << 20) + 1, 37_000_003] {
        let values: Vec<u8> = (0..=250).cycle().take(length).collect();
        let buffer = session.zeros::<u8>(length);
        let data = values.as_ptr().cast();
        // SAFETY: the range is that of `values`, which outlive the blocking read below.
        check(unsafe {
            cl::clEnqueueWriteBuffer(
                session.queue,
                buffer.raw,
                0,
                0,
                length,
                data,
                0,
                null(),
                null_mut(),
            )
        });
        assert!(session.read(&buffer) == values);
    }
}

fn enqueue(session: &Session, kernel: cl::cl_kernel, items: usize) -> cl::cl_int {
    // SAFETY: the handles are valid, and the range has one dimension.
    unsafe {
        let queue = session.queue;
        cl::clEnqueueNDRangeKernel(queue, kernel, 1, null(), &items, null(), 0, null(), null_mut())
    }
}

fn queued_launches_keep_their_released_buffers() {
    let source = "kernel void add(global uint *sum, global uint *term) { sum[0] += term[0]; }";
    let session = gpu();
    let (kernel, sum) = (session.build(source, "").kernel("add"), session.zeros::<u32>(1));
    check(kernel.set(0, &sum));
    for value in 0..200u32 {
        let term = session.buffer(&[value]);
        check(kernel.set(1, &term));
        (0..50).for_each(|_| check(enqueue(&session, kernel.raw, 1)));
    }
    assert_eq!(session.read(&sum), [50 * (0..200).sum::<u32>()]);
}

fn a_fault_with_no_event_fails_the_finish() {
    Child::new().run(|| {
        let session = std::mem::ManuallyDrop::new(gpu());
        let (kernel, buffer) = (session.build(WILD, "").kernel("wild"), session.zeros::<i32>(1));
        check(kernel.set(0, &buffer));
        check(enqueue(&session, kernel.raw, 1));
        // SAFETY: the queue is valid.
        assert_eq!(unsafe { cl::clFinish(session.queue) }, cl::CL_OUT_OF_RESOURCES);
        assert!(session.take_messages().concat().contains("kernel 'wild'"));
    });
}

fn kernels_in_nvidias_dialect_give_their_results() {
    let session = gpu();
    let program = session.build(include_str!("dialect.cl"), "-cl-std=CL3.0 -Werror");
    let check_kernel = |name: &str, expected: fn(u32) -> u32| {
        let data = session.buffer(&(0..64).collect::<Vec<u32>>());
        session.run(&program.kernel(name), Range::new(&[64], &[64]), &[&data]);
        assert_eq!(session.read(&data), (0..64).map(expected).collect::<Vec<_>>(), "{name}");
    };
    check_kernel("operands", |id| id % 32 + id + id / 2 + 4 * id);
    check_kernel("carry", |id| id + u32::from(id >= 10));
    check_kernel("memory_and_lanes", |id| 2 * (id ^ 31) + 1);
    check_kernel("lock_step", |id| if id % 8 == 0 { 8 * id + 28 } else { id });
    check_kernel("in_helper", |id| if id % 8 == 0 { 8 * id + 28 } else { id });
    check_kernel("by_three", |id| 2 * id);
}

fn the_register_limit_holds_and_is_reported() {
    let source = "kernel void k(global float *data, int rounds) {
        float own[64];
        for (int i = 0; i < 64; i++) own[i] = data[i];
        while (rounds--) for (int i = 0; i < 64; i++) own[i] *= own[(i + 17) % 64];
        for (int i = 0; i < 64; i++) data[i] = own[i];
    }";
    let registers = |options: &str| {
        let log = gpu().build(source, &format!("-cl-nv-verbose {options}")).log();
        let before = log.split_once(" registers").unwrap_or_else(|| panic!("{log}")).0;
        before.rsplit(' ').next().unwrap().parse::<u32>().unwrap()
    };
    assert!(registers("") > 64 && registers("-cl-nv-maxrregcount=32") <= 32);
}
