//! The runtime as a guest in the application's process.

use crate::support::{Event, incrementer, launch, sub_buffer};
use sorrel_tests::cl::{
    CL_COMPLETE, CL_MEM_OBJECT_ALLOCATION_FAILURE, clCreateBuffer, clEnqueueBarrierWithWaitList,
};
use sorrel_tests::{Child, ChildOutput, Session};
use std::ptr::null_mut;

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
    });
    assert!(!Child::is_parent() || output.stderr.contains("the handler saw 1"), "{output:?}");
}

#[test]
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
        let limit = libc::rlimit { rlim_cur: pages * 4096 + room, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: `limit` is a valid limit.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        let refused = attempt!(clCreateBuffer(session.context, 0, 1 << 26, null_mut()));
        assert_eq!(refused, Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        assert!(session.take_messages()[0].contains("the system refused 67108864 bytes"));
        launch_in_background(&session, &kernel);
        assert_eq!(session.read(&sub_buffer(&buffer, 0, 0, 4).unwrap()), [1]);
    });
}
