//! A forked child works, or gets an error with a sentence.

use crate::{RAMP, check_ramp, cold_child, fork, join, ramp, read_status};
use sorrel_tests::{Session, check, cl};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};

#[test]
fn a_forked_child_builds_and_runs_beside_its_parent() {
    cold_child().run(|| {
        let session = Session::new();
        let program = session.build(RAMP, "-DFACTOR=3");
        check_ramp(&session, &program, 3);
        let copy = fork(|| {
            check_ramp(&session, &program, 3);
            ramp(5);
        });
        ramp(7);
        join(copy);
    });
}

#[test]
fn commands_that_a_fork_cut_short_fail_the_child_s_next_blocking_call() {
    static MEETING: Barrier = Barrier::new(2);
    extern "C" fn meet_twice(_: *mut c_void) {
        MEETING.wait();
        MEETING.wait();
    }
    cold_child().run(|| {
        let session = Session::new();
        let (kernel, out) =
            (session.build(RAMP, "-DFACTOR=3").kernel("ramp"), session.zeros::<u32>(8));
        check(kernel.set(0, &out));
        let (queue, function) = (session.queue, Some(meet_twice as _));
        // SAFETY: the function takes no arguments.
        check(unsafe {
            let none = null_mut();
            cl::clEnqueueNativeKernel(
                queue,
                function,
                none,
                0,
                0,
                null(),
                null_mut(),
                0,
                null(),
                null_mut(),
            )
        });
        check(session.enqueue(&kernel, 8));
        MEETING.wait();
        join(fork(|| {
            assert_eq!(read_status(session.queue, &out), cl::CL_OUT_OF_RESOURCES);
            assert!(session.take_messages().concat().contains("the process forked"));
            session.run(&kernel, 8, &[]);
            assert_eq!(session.read(&out)[7], 21);
        }));
        MEETING.wait();
        assert_eq!(session.read(&out)[7], 21);
    });
}

#[test]
fn a_child_launches_a_kernel_that_other_threads_were_launching_at_the_fork() {
    cold_child().run(|| {
        let session = Session::new();
        let program = session.build(RAMP, "-DFACTOR=3");
        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    check_ramp(&session, &program, 3);
                }
            });
            let in_copy = || {
                let mut own = Session::new();
                // SAFETY: the context and the device are valid. The copy ends without releasing.
                own.queue = sorrel_tests::create(|status| unsafe {
                    cl::clCreateCommandQueueWithProperties(
                        session.context,
                        own.device,
                        null(),
                        status,
                    )
                });
                own.context = session.context;
                check_ramp(&std::mem::ManuallyDrop::new(own), &program, 3);
            };
            let forks = std::panic::AssertUnwindSafe(|| (0..100).for_each(|_| join(fork(in_copy))));
            let outcome = std::panic::catch_unwind(forks);
            is_over.store(true, Ordering::Relaxed);
            outcome.unwrap();
        });
    });
}
