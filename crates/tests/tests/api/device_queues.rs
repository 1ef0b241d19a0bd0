//! The host's side of device-side enqueue. The kernel cases under `enqueue` test the other.

use crate::support::{Event, is_cpu, launch, output, queue_with};
use sorrel_tests::cl::{
    CL_COMPLETE, CL_DEVICE_MAX_ON_DEVICE_EVENTS, CL_DEVICE_OPENCL_C_VERSION,
    CL_DEVICE_PIPE_SUPPORT, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, CL_INVALID_ARG_SIZE,
    CL_INVALID_COMMAND_QUEUE, CL_INVALID_DEVICE_QUEUE, CL_INVALID_KERNEL_ARGS,
    CL_INVALID_KERNEL_NAME, CL_INVALID_OPERATION, CL_INVALID_QUEUE_PROPERTIES, CL_INVALID_VALUE,
    CL_OUT_OF_RESOURCES, CL_PROFILING_COMMAND_COMPLETE, CL_PROFILING_COMMAND_END,
    CL_PROFILING_COMMAND_START, CL_PROGRAM_KERNEL_NAMES, CL_QUEUE_DEVICE_DEFAULT,
    CL_QUEUE_ON_DEVICE, CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES, CL_QUEUE_REFERENCE_COUNT, CL_QUEUE_SIZE,
    cl_command_queue, cl_event, clCreateCommandQueueWithProperties, clCreateKernel,
    clEnqueueMarkerWithWaitList, clEnqueueReadBuffer, clFinish, clFlush, clGetCommandQueueInfo,
    clGetEventProfilingInfo, clGetProgramInfo, clReleaseCommandQueue,
    clSetDefaultDeviceCommandQueue,
};
use sorrel_tests::{
    Child, DeviceQueue, Kernel, Session, check, device_info, device_text, has_device_queues,
    in_child, scratch_folder,
};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
const MACROS: &str = "#define RUN(...) \
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), __VA_ARGS__)\n";
const ADD_TWO: &str = "out[0] = RUN(^{ out[1]++; RUN(^{ out[1]++; }); });";

/// A session with a default queue, if the device can have one.
fn session() -> Option<(Session, DeviceQueue)> {
    let session = has_device_queues().then(Session::new)?;
    let queue = session.device_queue(1 << 20, true);
    Some((session, queue))
}

fn source(body: &str) -> String {
    format!("{MACROS}kernel void test(global int *out) {{ {body} }}")
}

fn kernel(session: &Session, body: &str) -> Kernel {
    session.build(source(body), "-cl-std=CL3.0").kernel("test")
}

fn make(session: &Session, flags: u64, size: u64) -> Result<DeviceQueue, i32> {
    let properties = [CL_QUEUE_PROPERTIES.into(), flags, CL_QUEUE_SIZE.into(), size, 0u64];
    let (context, device) = (session.context, session.device);
    attempt!(clCreateCommandQueueWithProperties(context, device, properties.as_ptr()))
        .map(DeviceQueue)
}

fn default_queue(session: &Session) -> cl_command_queue {
    info!(query, clGetCommandQueueInfo(session.queue, CL_QUEUE_DEVICE_DEFAULT))
}

#[track_caller]
fn assert_said(session: &Session, words: &str) {
    let messages = session.take_messages().concat();
    assert!(messages.contains(words), "{messages}");
}

#[test]
fn a_device_reports_version_2_only_with_device_queues() {
    let version = device_text(CL_DEVICE_OPENCL_C_VERSION);
    let has_all = has_device_queues() && device_info::<u32>(CL_DEVICE_PIPE_SUPPORT) != 0;
    assert!(
        version.starts_with("OpenCL C 1.2 ") || has_all && version.starts_with("OpenCL C 2.0 ")
    );
    assert!(version.contains("2.0") || !crate::support::is_cpu());
    let session = Session::new();
    session.build("#if __OPENCL_C_VERSION__ != 120\n#error\n#endif\nkernel void test() {}", "");
    if !has_device_queues() {
        assert_eq!(make(&session, ON_DEVICE, 4096).unwrap_err(), CL_INVALID_QUEUE_PROPERTIES);
        let status =
            call!(clSetDefaultDeviceCommandQueue(session.context, session.device, session.queue));
        assert_eq!(status, CL_INVALID_OPERATION);
        let log = session.try_build(source(ADD_TWO), "-cl-std=CL2.0").unwrap_err().log;
        assert!(log.contains("undeclared identifier 'get_default_queue'"), "{log}");
    }
}

#[test]
fn there_is_one_default_queue_until_it_is_replaced_or_released() {
    let Some((session, first)) = session() else { return };
    let (again, other) = (session.device_queue(64, true), session.device_queue(64, false));
    assert_eq!([again.0, default_queue(&session)], [first.0; 2]);
    let [references, size]: [u32; 2] = [CL_QUEUE_REFERENCE_COUNT, CL_QUEUE_SIZE]
        .map(|name| info!(query, clGetCommandQueueInfo(first.0, name)));
    let flags: u64 = info!(query, clGetCommandQueueInfo(first.0, CL_QUEUE_PROPERTIES));
    assert_eq!((references, size, flags), (2, 1 << 20, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT));

    let (kernel, out) = (kernel(&session, ADD_TWO), session.zeros::<i32>(2));
    session.run(&kernel, 1, &[&out]);
    assert_eq!((session.read(&out), session.take_messages()), (vec![0, 2], Vec::new()));

    let replace =
        |queue| call!(clSetDefaultDeviceCommandQueue(session.context, session.device, queue));
    assert_eq!([replace(session.queue), replace(null_mut())], [CL_INVALID_COMMAND_QUEUE; 2]);
    check(replace(other.0));
    session.run(&kernel, 1, &[&out]);
    assert_eq!(session.read(&out), [-101, 2]);
    assert_said(
        &session,
        "the kernel test: 1 call on the device failed, first since the queue is full",
    );

    drop(other);
    assert!(default_queue(&session).is_null());
    session.run(&kernel, 1, &[&out]);
    assert_said(&session, "there is no default one");
}

#[test]
fn wrong_queues_are_refused() {
    let Some((session, queue)) = session() else { return };
    let most = u64::from(device_info::<u32>(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE));
    let unplaced = CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    for (flags, size) in [(CL_QUEUE_ON_DEVICE, 64), (unplaced, 64), (0, 64), (ON_DEVICE, most + 1)]
    {
        assert_eq!(make(&session, flags, size).unwrap_err(), CL_INVALID_VALUE, "{flags} {size}");
    }
    let (buffer, mut value) = (session.zeros::<i32>(1), [0]);
    let host_calls = [
        call!(clFlush(queue.0)),
        call!(clFinish(queue.0)),
        try_enqueue!(clEnqueueMarkerWithWaitList(queue.0)).unwrap_err(),
        try_enqueue!(clEnqueueReadBuffer(queue.0, buffer.raw, 1, 0, 4, output(&mut value)))
            .unwrap_err(),
    ];
    assert_eq!(host_calls, [CL_INVALID_COMMAND_QUEUE; 4]);
    assert_said(&session, "only kernels can use it");

    let kernel =
        session.build("kernel void test(queue_t queue) {}", "-cl-std=CL3.0").kernel("test");
    let foreign = Session::new().device_queue(64, false);
    for wrong in [session.queue, null_mut(), buffer.raw, foreign.0] {
        assert_eq!(kernel.set(0, &wrong), CL_INVALID_DEVICE_QUEUE);
    }
    assert_eq!(kernel.set(0, &0u32), CL_INVALID_ARG_SIZE);
    session.run(&kernel, 1, &[&queue]);
    drop(queue);
    assert_eq!(session.enqueue(&kernel, 1), CL_INVALID_KERNEL_ARGS);
}

#[test]
fn an_event_ends_with_its_kernel_and_completes_with_the_children() {
    let Some((session, _queue)) = session() else { return };
    let (kernel, out) = (kernel(&session, ADD_TWO), session.zeros::<i32>(2));
    check(kernel.set(0, &out));
    let queue = queue_with(&session, CL_QUEUE_PROFILING_ENABLE);
    let event = launch(queue, &kernel, 1);
    check(event.wait());
    assert_eq!(session.read(&out), [0, 2]);
    let [start, end, complete]: [u64; 3] =
        [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_COMPLETE]
            .map(|name| info!(query, clGetEventProfilingInfo(event.0, name)));
    assert!(start < end && end < complete, "{start} {end} {complete}");
    ok!(clReleaseCommandQueue(queue));
}

/// Returns the kernel's event once it has ended, and what the kernel wrote.
fn run(session: &Session, body: &str) -> (Event, Vec<i32>) {
    let (kernel, out) = (kernel(session, body), session.zeros::<i32>(2));
    check(kernel.set(0, &out));
    let event = launch(session.queue, &kernel, 1);
    event.wait();
    (event, session.read(&out))
}

#[test]
fn a_failed_user_event_stops_only_what_waits_for_it_and_fails_the_parent() {
    let Some((session, _queue)) = session() else { return };
    let body = "RUN(^{
            clk_event_t gate = create_user_event(), first;
            RUN(1, &gate, &first, ^{ out[0]++; });
            RUN(1, &first, NULL, ^{ out[0]++; });
            RUN(^{ out[1]++; });
            set_user_event_status(gate, -77);
        });";
    let (event, out) = run(&session, body);
    assert_eq!((event.status(), out), (-77, vec![0, 1]));
    assert_said(&session, "a kernel set a user event's status to -77");
    assert_eq!(run(&session, ADD_TWO).0.status(), CL_COMPLETE);
}

#[test]
fn commands_that_can_never_start_fail_their_parent() {
    let Some((session, _queue)) = session() else { return };
    let body = "clk_event_t gate = create_user_event(); RUN(1, &gate, NULL, ^{ out[0]++; });";
    let (event, out) = run(&session, body);
    assert_eq!((event.status(), out), (CL_OUT_OF_RESOURCES, vec![0, 0]));
    assert_said(&session, "1 of the commands that the kernel test enqueued can never start");
}

#[test]
fn a_queue_of_the_preferred_size_holds_a_child_for_each_of_many_work_items() {
    // The size is the same on every device, and so many launches are slow on a simulated GPU.
    let Some(session) = is_cpu().then(Session::new) else { return };
    let (_queue, out) = (session.device_queue(0, true), session.zeros::<i32>(2));
    let body =
        "int id = get_global_id(0); global int *sum = out + 1; RUN(^{ ++*out, *sum += id & 1; });";
    session.run(&kernel(&session, body), 1 << 14, &[&out]);
    assert_eq!(session.read(&out), [1 << 14, 1 << 13]);
}

#[test]
fn events_run_out_at_the_stated_limit_and_come_back_when_released() {
    let Some((session, _queue)) = session() else { return };
    let source = format!(
        "{MACROS}void take(global int *count) {{
            clk_event_t event = create_user_event();
            if (is_valid_event(event)) atomic_inc(count), release_event(event);
        }}
        kernel void test(global int *counts) {{
            take(counts);
            ndrange_t range = ndrange_1D(get_global_size(0));
            if (get_global_id(0) == 0) enqueue_kernel(get_default_queue(), 0, range, ^{{ take(counts + 1); }});
        }}"
    );
    let most = device_info::<u32>(CL_DEVICE_MAX_ON_DEVICE_EVENTS);
    let (kernel, counts) =
        (session.build(source, "-cl-std=CL3.0").kernel("test"), session.zeros::<u32>(2));
    session.run(&kernel, most as usize + 64, &[&counts]);
    assert_eq!(session.read(&counts), [most; 2]);
    assert_said(&session, "128 calls on the device failed, first since all of the device's events");
}

#[test]
fn blocks_are_no_kernels_of_the_program_and_survive_in_its_binary() {
    let Some((session, _queue)) = session() else { return };
    let binary = session.build(source(ADD_TWO), "-cl-std=CL2.0").binary();
    let program = session.program_from_binary(&binary).unwrap().build("");
    assert_eq!(info!(query_text, clGetProgramInfo(program.raw, CL_PROGRAM_KERNEL_NAMES)), "test");
    let block = attempt!(clCreateKernel(program.raw, c"__test_block_invoke_kernel".as_ptr()));
    assert_eq!(block.unwrap_err(), CL_INVALID_KERNEL_NAME);
    let out = session.zeros::<i32>(2);
    session.run(&program.kernel("test"), 1, &[&out]);
    assert_eq!(session.read(&out), [0, 2]);
}

#[test]
fn a_command_buffer_runs_the_children_in_each_replay() {
    type Any = *mut c_void;
    extension!(clCreateCommandBufferKHR: fn(u32, *const Any, *const u64, *mut i32) -> Any);
    extension!(clCommandNDRangeKernelKHR:
        fn(Any, Any, Any, Any, u32, Any, *const usize, Any, u32, Any, Any, Any) -> i32);
    extension!(clFinalizeCommandBufferKHR: fn(Any) -> i32);
    extension!(clEnqueueCommandBufferKHR: fn(u32, Any, Any, u32, *const cl_event, *mut cl_event) -> i32);
    extension!(clReleaseCommandBufferKHR: fn(Any) -> i32);
    let Some((session, _queue)) = session() else { return };
    let (kernel, out) = (kernel(&session, ADD_TWO), session.zeros::<i32>(2));
    check(kernel.set(0, &out));
    let commands = new!(clCreateCommandBufferKHR(1, &raw const session.queue, null()));
    let (k, one, no) = (kernel.raw, [1], null_mut());
    ok!(clCommandNDRangeKernelKHR(commands, no, no, k, 1, no, one.as_ptr(), no, 0, no, no, no));
    ok!(clFinalizeCommandBufferKHR(commands));
    for _ in 0..3 {
        enqueue!(clEnqueueCommandBufferKHR(0, no, commands));
    }
    assert_eq!(session.read(&out), [0, 6]);
    ok!(clReleaseCommandBufferKHR(commands));
}

#[test]
fn the_profile_has_a_line_for_each_child() {
    if !has_device_queues() {
        return;
    }
    let folder = scratch_folder();
    let path = folder.path().join("profile.jsonl");
    in_child(&[("SORREL_PROFILE", path.to_str().unwrap())], || {
        let (session, _queue) = session().unwrap();
        assert_eq!(run(&session, ADD_TWO).1, [0, 2]);
    });
    if Child::is_parent() {
        let text = std::fs::read_to_string(path).unwrap();
        let mut names: Vec<_> = text
            .lines()
            .filter(|line| line.contains(r#""kind":"kernel""#))
            .map(|line| line.split('"').nth(7).unwrap())
            .collect();
        names.sort_unstable();
        assert_eq!(names, ["__test_block_invoke_2_kernel", "__test_block_invoke_kernel", "test"]);
    }
}
