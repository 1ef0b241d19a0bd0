//! Sorrel beside the application's own use of CUDA, on the mock of NVIDIA's driver.

use crate::nvidia::{devices, with_several_gpus};
use sorrel_tests::{
    Buffer, Child, ChildOutput, Kernel, Session, check, cl, create, platform, try_create,
};
use std::ffi::{CStr, c_void};
use std::io::Write;
use std::mem::transmute;
use std::os::fd::IntoRawFd;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

const EMPTY: &str = "kernel void k() {}";

/// A child with a cache of its own, which other children of this name share.
pub fn on_mock(name: &str) -> Child {
    let cache = sorrel_tests::tree().cache.with_file_name(format!("{name}-cache"));
    with_several_gpus(name).env("SORREL_TEST_DEVICE", "gpu").env("SORREL_CACHE_DIR", cache)
}

fn symbol(name: &CStr) -> *mut c_void {
    // SAFETY: the names are C strings, and the library is the mock.
    unsafe { libc::dlsym(libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW), name.as_ptr()) }
}

/// One of the variables with which a test plays the application.
pub fn variable(name: &CStr) -> &'static AtomicI64 {
    // SAFETY: each is a `long` of a library that stays loaded.
    unsafe { AtomicI64::from_ptr(symbol(name).cast()) }
}

/// What the mock has written under this heading.
pub fn logged<'a>(output: &'a ChildOutput, heading: &str) -> Vec<&'a str> {
    output.stderr.lines().filter_map(|line| line.strip_prefix(heading)).collect()
}

fn empty_kernel(session: &Session) -> Kernel {
    session.build(EMPTY, "").kernel("k")
}

fn try_map(session: &Session, buffer: &Buffer<u32>) -> Result<*mut c_void, cl::cl_int> {
    let (queue, flags) = (session.queue, cl::CL_MAP_READ);
    // SAFETY: the handles are valid, and the buffer has at least four bytes.
    try_create(|e| unsafe {
        cl::clEnqueueMapBuffer(queue, buffer.raw, 1, flags, 0, 4, 0, null(), null_mut(), e)
    })
}

/// The first status of a launch and of the finish after it that is not success.
fn launch_and_finish(session: &Session, kernel: &Kernel) -> cl::cl_int {
    // SAFETY: the queue is valid.
    let statuses = [session.enqueue(kernel, 1), unsafe { cl::clFinish(session.queue) }];
    statuses.into_iter().find(|&status| status != cl::CL_SUCCESS).unwrap_or(cl::CL_SUCCESS)
}

#[test]
fn a_build_starts_only_its_own_gpu_and_the_compiler_starts_none() {
    let output = on_mock("own-gpu").run(|| {
        let [last] = Session::together([devices(cl::CL_DEVICE_TYPE_GPU)[1]]);
        last.run(&empty_kernel(&last), 1, &[]);
    });
    assert_eq!(logged(&output, "context: "), ["Last Mock"]);
    assert_eq!(logged(&output, "module: "), ["cubin 1"]);
}

#[test]
fn memory_for_a_whole_context_is_pinned_by_the_gpu_that_is_in_use() {
    let output = on_mock("pinned").run(|| {
        let (gpus, cpus) = (devices(cl::CL_DEVICE_TYPE_GPU), devices(cl::CL_DEVICE_TYPE_CPU));
        let [mut session] = Session::together([gpus[1]]);
        let (all, flags) = ([gpus[0], gpus[1], cpus[0]], cl::CL_MEM_ALLOC_HOST_PTR);
        // SAFETY: the three devices are valid, and the session takes the new references over.
        let raw = unsafe {
            let context =
                create(|e| cl::clCreateContext(null(), 3, all.as_ptr(), None, null_mut(), e));
            session.context = context;
            session.queue =
                create(|e| cl::clCreateCommandQueueWithProperties(context, cpus[0], null(), e));
            create(|e| cl::clCreateBuffer(context, flags, 4, null_mut(), e))
        };
        session.usm(cl::CL_MEM_TYPE_HOST_INTEL, 4, 0).unwrap();
        try_map(&session, &Buffer::adopt(raw, 1)).unwrap();
    });
    assert_eq!(logged(&output, "context: "), ["Last Mock"]);
}

#[test]
fn code_for_another_driver_is_not_used_and_is_replaced_in_the_cache() {
    let outputs = [("12", "1"), ("13", "1"), ("12", "2"), ("12", "2")].map(|(version, build)| {
        let child = on_mock("foreign").env("MOCK_DRIVER", version).env("MOCK_BUILD", build);
        child.run(|| drop(empty_kernel(&Session::new())))
    });
    let expected: [&[&str]; 4] = [&["cubin 1"], &["PTX"], &["cubin 1", "cubin 2"], &["cubin 2"]];
    assert_eq!(outputs.each_ref().map(|output| logged(output, "module: ")), expected);
}

#[test]
fn vulkans_memory_is_used_in_place_and_its_semaphore_reaches_the_driver_within_the_enqueue() {
    type List = *const *mut c_void;
    type Enqueue = unsafe extern "C" fn(*mut c_void, u32, List, usize, usize, usize, usize) -> i32;
    let function = |name: &CStr| {
        // SAFETY: the name is a C string.
        unsafe { cl::clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()) }
    };
    let exported = || {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&7u32.to_ne_bytes()).unwrap();
        file.into_raw_fd() as u64
    };
    let output = on_mock("vulkan").run(|| {
        let (session, held) = (Session::new(), variable(c"held"));
        let memory = [cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(), exported(), 0];
        let binary = [cl::CL_SEMAPHORE_TYPE_KHR, cl::CL_SEMAPHORE_TYPE_BINARY_KHR].map(u64::from);
        let opaque = [cl::CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR.into(), exported(), 0];
        // SAFETY: the types are those of the specification, and each list is a local.
        unsafe {
            let import = |bytes| {
                let (context, list) = (session.context, memory.as_ptr());
                try_create(|e| {
                    cl::clCreateBufferWithProperties(context, list, 0, bytes, null_mut(), e)
                })
            };
            assert_eq!(import(8), Err(cl::CL_INVALID_PROPERTY));
            let buffer = Buffer::<u32>::adopt(import(4).unwrap(), 1);
            let make: unsafe extern "C" fn(*mut c_void, *const u64, *mut i32) -> *mut c_void =
                transmute(function(c"clCreateSemaphoreWithPropertiesKHR"));
            let semaphore =
                create(|e| make(session.context, [&binary[..], &opaque].concat().as_ptr(), e));
            let enqueue = |name, object| {
                let call: Enqueue = transmute(function(name));
                check(call(session.queue, 1, &object, 0, 0, 0, 0));
            };
            enqueue(c"clEnqueueWaitSemaphoresKHR", semaphore);
            enqueue(c"clEnqueueAcquireExternalMemObjectsKHR", buffer.raw);
            assert_eq!(session.read(&buffer), [7]);
            // A map is work for the host, which the signal must follow.
            let (queue, flags) = (session.queue, cl::CL_MAP_READ);
            create(|e| {
                cl::clEnqueueMapBuffer(queue, buffer.raw, 0, flags, 0, 4, 0, null(), null_mut(), e)
            });
            enqueue(c"clEnqueueSignalSemaphoresKHR", semaphore);
            eprintln!("semaphore: returned");
            session.finish();
            let release: unsafe extern "C" fn(*mut c_void) -> i32 =
                transmute(function(c"clReleaseSemaphoreKHR"));
            let before = held.load(SeqCst);
            check(release(semaphore));
            assert_eq!(held.load(SeqCst), before - 1);
        }
    });
    assert_eq!(logged(&output, "semaphore: "), ["wait", "signal", "returned"]);
    assert_eq!(logged(&output, "copy: "), ["First Mock > host"; 2]);
}

#[test]
fn everything_works_while_the_application_captures_a_graph() {
    on_mock("capture").run(|| {
        let session = Session::new();
        variable(c"capturing").store(1, SeqCst);
        let buffer = session.buffer(&[7u32]);
        session.run(&empty_kernel(&session), 1, &[]);
        assert_eq!(session.read(&buffer), [7]);
    });
}

#[test]
fn only_a_rise_of_the_stack_limit_that_our_launch_caused_is_undone() {
    on_mock("stack").run(|| {
        let (session, limit) = (Session::new(), variable(c"stack_limit"));
        let launched = |private_bytes| {
            variable(c"private_bytes").store(private_bytes, SeqCst);
            let kernel = empty_kernel(&session);
            session.run(&kernel, 1, &[]);
            kernel
        };
        let (small, large) = (launched(16384), launched(65536));
        drop(large);
        assert_eq!(limit.load(SeqCst), 65536);
        drop(small);
        assert_eq!(limit.load(SeqCst), 1024);

        let kernel = launched(16384);
        limit.store(32768, SeqCst);
        drop(kernel);
        assert_eq!(limit.load(SeqCst), 32768);
        for private_bytes in [16384, 65536] {
            drop(launched(private_bytes));
            assert_eq!(limit.load(SeqCst), 32768);
        }
    });
}

#[test]
fn a_release_waits_for_no_kernel_and_takes_effect_once_the_gpu_is_idle() {
    on_mock("release").run(|| {
        // The first GPU has a pool, and the other has none.
        for gpu in devices(cl::CL_DEVICE_TYPE_GPU).into_iter().take(2) {
            let ([session], held) = (Session::together([gpu]), variable(c"held"));
            let running = empty_kernel(&session);
            session.run(&running, 1, &[]);
            let before = held.load(SeqCst);
            let (buffer, program) = (session.buffer(&[1u32]), session.build(EMPTY, ""));
            try_map(&session, &buffer).unwrap();
            assert_eq!(held.load(SeqCst), before + 3);

            variable(c"busy").store(1, SeqCst);
            check(session.enqueue(&running, 1));
            drop((buffer, program));
            variable(c"busy").store(0, SeqCst);
            session.finish();
            assert_eq!(held.load(SeqCst), before);
        }
    });
}

#[test]
fn the_pool_keeps_released_memory_beside_what_is_in_use() {
    on_mock("pool").run(|| {
        let (session, threshold) = (Session::new(), variable(c"pool_threshold"));
        let [lasting, temporary] = [1 << 18, 16].map(|words| session.buffer(&vec![1u32; words]));
        let kernel = session.build("kernel void k(global uint *data) {}", "").kernel("k");
        session.run(&kernel, 1, &[&lasting]);
        session.run(&kernel, 1, &[&temporary]);
        drop((kernel, temporary));
        let beside_lasting = threshold.load(SeqCst);
        drop(lasting);
        let spare = threshold.load(SeqCst);
        assert!(spare > 0);
        assert_eq!(beside_lasting, spare + (1 << 20));
    });
}

#[test]
fn after_a_reset_each_use_of_the_gpu_fails_with_a_sentence() {
    on_mock("reset").run(|| {
        let session = Session::new();
        let (buffer, kernel) = (session.buffer(&[1u32]), empty_kernel(&session));
        session.run(&kernel, 1, &[]);
        try_map(&session, &buffer).unwrap();
        // SAFETY: the mock's function takes and returns nothing.
        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn()>(symbol(c"reset"))() };
        let is_told = || session.take_messages().concat().contains("cudaDeviceReset");
        assert!(launch_and_finish(&session, &kernel) != cl::CL_SUCCESS && is_told());
        assert!(try_map(&session, &buffer).is_err() && is_told());
        assert!(session.try_build(EMPTY, "").unwrap_err().log.contains("cudaDeviceReset"));
    });
}

#[test]
fn an_exit_handler_that_outlives_the_driver_finishes_old_work_and_is_refused_new() {
    static OBJECTS: Mutex<Option<(Session, Kernel)>> = Mutex::new(None);
    extern "C" fn before_shutdown() {
        let objects = OBJECTS.lock().unwrap();
        let (session, kernel) = objects.as_ref().unwrap();
        check(launch_and_finish(session, kernel));
        check(session.enqueue(kernel, 1));
    }
    extern "C" fn after_shutdown() {
        let (session, kernel) = OBJECTS.lock().unwrap().take().unwrap();
        session.finish();
        assert_ne!(launch_and_finish(&session, &kernel), cl::CL_SUCCESS);
        eprintln!("told: {}", session.take_messages()[0]);
    }
    let output = on_mock("exit").run(|| {
        // SAFETY: the handler is a plain function.
        let register = |handler| assert_eq!(unsafe { libc::atexit(handler) }, 0);
        register(after_shutdown);
        let session = Session::new();
        register(before_shutdown);
        let kernel = empty_kernel(&session);
        *OBJECTS.lock().unwrap() = Some((session, kernel));
    });
    assert!(logged(&output, "told: ")[0].contains("NVIDIA's driver has shut down"), "{output:?}");
}

#[test]
fn device_usm_is_copied_between_two_gpus_on_any_queue() {
    on_mock("usm").run(|| {
        let (gpus, cpus) = (devices(cl::CL_DEVICE_TYPE_GPU), devices(cl::CL_DEVICE_TYPE_CPU));
        let sessions = Session::together([gpus[0], gpus[1], cpus[0]]);
        let [from, to] =
            [0, 1].map(|it| sessions[it].usm(cl::CL_MEM_TYPE_DEVICE_INTEL, 8, 0).unwrap());
        for (value, session) in (1u64..).zip(&sessions) {
            let mut seen = 0u64;
            // SAFETY: each side has eight bytes.
            unsafe {
                check(session.copy_usm(from, (&raw const value).cast(), 8));
                check(session.copy_usm(to, from, 8));
                check(session.copy_usm((&raw mut seen).cast(), to, 8));
            }
            assert_eq!(seen, value);
        }
    });
}
