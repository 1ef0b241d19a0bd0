//! The runtime as a guest in the application's process.

#![cfg_attr(windows, allow(unused_imports, reason = "some serve only the tests of Linux"))]

use crate::support::{Event, incrementer, is_cpu, launch, sub_buffer};
use sorrel_tests::cl::{
    CL_COMPLETE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_MEM_USE_HOST_PTR, CL_OUT_OF_RESOURCES,
    CL_SUCCESS, clCreateBuffer, clEnqueueBarrierWithWaitList, clEnqueueMarkerWithWaitList,
};
use sorrel_tests::{Child, ChildOutput, Session, check};
use std::ptr::{null, null_mut};

/// Large enough to leave the calling thread.
const ITEMS: usize = 1 << 20;

/// CUDA survives neither a fork nor the limits below.
fn on_cpu(body: impl FnOnce()) -> ChildOutput {
    Child::new().env("SORREL_TEST_DEVICE", "cpu").env("SORREL_DEVICES", "cpu").run(body)
}

/// Leaves a launch to the workers, and waits for it by polling alone.
fn launch_in_background(session: &Session, kernel: &sorrel_tests::Kernel) {
    let gate = Event::user(session);
    enqueue!(clEnqueueBarrierWithWaitList(session.queue), gate);
    let command = launch(session.queue, kernel, ITEMS);
    gate.set(CL_COMPLETE);
    while command.status() != CL_COMPLETE {
        std::thread::yield_now();
    }
}

#[test]
#[cfg(unix)]
fn a_forked_child_goes_on_with_its_parent_s_objects() {
    on_cpu(|| {
        let session = Session::new();
        let buffer = session.zeros(ITEMS);
        let kernel = incrementer(&session, &buffer);
        for round in 1..=30 {
            launch_in_background(&session, &kernel);
            // SAFETY: the child only uses OpenCL and leaves through `_exit`, or by the alarm.
            let status = unsafe {
                let child = libc::fork();
                if child == 0 {
                    libc::alarm(60);
                    launch_in_background(&session, &kernel);
                    libc::_exit((session.read(&buffer)[ITEMS - 1] != round + 1).into());
                }
                let mut status = -1;
                libc::waitpid(child, &mut status, 0);
                status
            };
            assert_eq!(status, 0);
        }
    });
}

#[test]
fn an_exit_handler_can_do_everything() {
    extern "C" fn at_exit() {
        let session = Session::new();
        let buffer = session.zeros(ITEMS);
        launch_in_background(&session, &incrementer(&session, &buffer));
        eprintln!("the handler saw {}", session.read(&buffer)[0]);
    }
    let output = on_cpu(|| {
        sorrel_tests::tree();
        // SAFETY: the handler is a plain function.
        unsafe { libc::atexit(at_exit) };
        let session = Session::new();
        let buffer = session.zeros(ITEMS);
        launch(session.queue, &incrementer(&session, &buffer), ITEMS);
        drop((buffer, session));
        // SAFETY: no pointers. On Windows, Rust's own way out does not go through the C library.
        unsafe { libc::exit(0) };
    });
    assert!(!Child::is_parent() || output.stderr.contains("the handler saw 1"), "{output:?}");
}

#[test]
#[cfg(unix)]
fn with_no_room_for_threads_or_buffers_commands_still_run() {
    on_cpu(|| {
        let session = Session::new();
        let buffer = session.zeros(ITEMS);
        let kernel = incrementer(&session, &buffer);
        let room = 2 << 20;
        let pages: u64 = std::fs::read_to_string("/proc/self/statm")
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        let bytes = pages * sorrel_tests::host::page_size() as u64;
        let limit = libc::rlimit { rlim_cur: bytes + room, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: `limit` is a valid limit.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        let refused = attempt!(clCreateBuffer(session.context, 0, 1 << 26, null_mut()));
        assert_eq!(refused, Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        assert!(session.take_messages()[0].contains("the system refused 67108864 bytes"));
        launch_in_background(&session, &kernel);
        assert_eq!(session.read(&sub_buffer(&buffer, 0, 0, 4).unwrap()), [1]);
    });
}

#[test]
fn an_enqueue_returns_though_a_kernel_that_was_quick_now_waits_for_the_host() {
    use std::sync::atomic::{AtomicU32, Ordering};
    on_cpu(|| {
        let session = Session::new();
        let source = "kernel void await(volatile global uint *go) { while (!*go) {} }";
        let (kernel, go) = (session.build(source, "").kernel("await"), AtomicU32::new(1));
        let flag =
            new!(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 4, go.as_ptr().cast()));
        (0..20).for_each(|_| session.run(&kernel, 1, &[&flag]));
        std::thread::spawn(|| {
            std::thread::sleep(std::time::Duration::from_secs(60));
            std::process::abort()
        });
        go.store(0, Ordering::SeqCst);
        check(session.enqueue(&kernel, 1));
        go.store(1, Ordering::SeqCst);
        session.finish();
    });
}

#[test]
fn a_small_launch_with_no_loop_ends_inside_its_enqueue() {
    on_cpu(|| {
        let session = Session::new();
        let buffer = session.zeros(1);
        let kernel = incrementer(&session, &buffer);
        let has_ended = || {
            session.finish();
            launch(session.queue, &kernel, 1).status() == CL_COMPLETE
        };
        assert!((0..1000).filter(|_| has_ended()).count() > 500);
    });
}

#[test]
#[cfg(unix)]
fn a_forked_child_is_refused_a_gpu_with_a_sentence() {
    Child::new().run(|| {
        let session = Session::new();
        let expected = if is_cpu() { CL_SUCCESS } else { CL_OUT_OF_RESOURCES };
        // SAFETY: the child only uses OpenCL, and leaves through `_exit`.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let status = clEnqueueMarkerWithWaitList(session.queue, 0, null(), null_mut());
                let is_told = session.take_messages().concat().contains("forked");
                libc::_exit((status != expected || is_told == is_cpu()).into());
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
    });
}
