//! Launches that are held back and replayed, on the mock of NVIDIA's driver.

use crate::cuda_guest::{on_mock, variable};
use sorrel_tests::{Kernel, Session, check, cl};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// Launches five kernels in turn, each with a new argument, and keeps the digest that the mock should have.
struct Steps {
    session: Session,
    kernels: [Kernel; 5],
    count: u32,
    digest: i64,
}

impl Steps {
    fn new() -> Self {
        let (session, names) = (Session::new(), ["a", "b", "c", "d", "e"]);
        let source = names.map(|name| format!("kernel void {name}(uint number) {{}}")).concat();
        let program = session.build(source, "");
        variable(c"watching").store(1, SeqCst);
        Self { kernels: names.map(|name| program.kernel(name)), session, count: 0, digest: 0 }
    }

    fn launch(&mut self, kernels: impl IntoIterator<Item = usize>) {
        for index in kernels {
            self.count += 1;
            // The last two keep their argument, so that their nodes stay as they are.
            let number = if index < 3 { self.count } else { 7 };
            self.digest = (31 * self.digest + i64::from(number)) % 1_000_000_007;
            check(self.kernels[index].set(0, &number));
            check(self.session.enqueue(&self.kernels[index], 1));
        }
    }

    fn all_have_started(&self) -> bool {
        variable(c"digest").load(SeqCst) == self.digest
    }

    /// Repeats the sequence, and stops in the middle of one whose first two launches are held.
    fn hold_two(&mut self) {
        for _ in 0..10_000 {
            self.launch(0..2);
            if !self.all_have_started() {
                return;
            }
            self.launch(2..5);
            self.session.finish();
            assert!(self.all_have_started());
        }
        panic!("no launch was ever held back");
    }
}

#[test]
fn a_sequence_is_replayed_with_its_new_arguments_or_launched_if_the_driver_refuses() {
    for refused in ["0", "1"] {
        let output = on_mock("replay").env("MOCK_NO_GRAPHS", refused).run(|| {
            let mut steps = Steps::new();
            for _ in 0..20 {
                steps.hold_two();
                steps.launch(2..5);
                steps.session.finish();
                assert!(steps.all_have_started());
            }
            eprintln!("replayed: {}", variable(c"replays").load(SeqCst) > 0);
        });
        let expected = format!("replayed: {}", refused == "0");
        assert!(
            !sorrel_tests::Child::is_parent() || output.stderr.contains(&expected),
            "{output:?}"
        );
    }
}

#[test]
fn a_lone_launch_becomes_a_graph_once_it_has_come_often_but_not_after_a_pause() {
    const PAUSE: Duration = Duration::from_millis(2);
    on_mock("lone").run(|| {
        let mut steps = Steps::new();
        let mut previous = Instant::now();
        // Whether a launch was a graph, and whether it surely came with no pause.
        let mut launch_after = |pause: Duration| {
            std::thread::sleep(pause);
            let earlier = std::mem::replace(&mut previous, Instant::now());
            let replays = variable(c"lone_replays").load(SeqCst);
            steps.launch([0]);
            assert!(steps.all_have_started());
            steps.session.finish();
            (variable(c"lone_replays").load(SeqCst) > replays, earlier.elapsed() < PAUSE)
        };
        assert!((0..=16).all(|_| !launch_after(Duration::ZERO).0));
        let launches = std::iter::repeat_with(|| launch_after(Duration::ZERO));
        let quick =
            launches.take(100_000).filter_map(|(is_graph, quick)| quick.then_some(is_graph));
        // Those may have come after pauses, and then did not count.
        assert_eq!(Vec::from_iter(quick.skip(16).take(16)), [true; 16]);
        assert!(!launch_after(2 * PAUSE).0);
    });
}

#[test]
fn a_kernel_that_needs_a_larger_stack_never_becomes_a_graph() {
    on_mock("private").run(|| {
        variable(c"private_bytes").store(2000, SeqCst);
        let mut steps = Steps::new();
        (0..40).for_each(|_| steps.launch(0..5));
        assert!(steps.all_have_started());
        assert_eq!([c"replays", c"lone_replays"].map(|it| variable(it).load(SeqCst)), [0, 0]);
    });
}

#[test]
fn held_launches_start_with_a_flush_a_wait_a_transfer_another_kernel_or_nothing() {
    on_mock("held").run(|| {
        let mut steps = Steps::new();
        let buffer = steps.session.buffer(&[1u32]);
        steps.hold_two();
        // SAFETY: the queue is valid.
        check(unsafe { cl::clFlush(steps.session.queue) });
        assert!(steps.all_have_started());

        let (queue, mut earlier) = (steps.session.queue, std::ptr::null_mut());
        // SAFETY: the queue is valid, and so is the event that it gives.
        unsafe {
            check(cl::clEnqueueMarkerWithWaitList(queue, 0, std::ptr::null(), &mut earlier));
            steps.hold_two();
            check(cl::clWaitForEvents(1, &earlier));
            check(cl::clReleaseEvent(earlier));
        }
        assert!(steps.all_have_started());

        steps.hold_two();
        steps.session.read(&buffer);
        assert_eq!(variable(c"digest_at_copy").load(SeqCst), steps.digest);

        steps.hold_two();
        steps.launch([4]);
        steps.session.finish();
        assert!(steps.all_have_started());

        steps.hold_two();
        while !steps.all_have_started() {
            std::thread::sleep(Duration::from_millis(1));
        }
    });
}

#[test]
fn a_held_launch_that_is_refused_fails_the_finish() {
    on_mock("refused").run(|| {
        let mut steps = Steps::new();
        // A worker may start the two before the mock refuses them.
        let status = loop {
            steps.hold_two();
            variable(c"launch_status").store(701, SeqCst);
            // SAFETY: the queue is valid.
            let status = unsafe { cl::clFinish(steps.session.queue) };
            variable(c"launch_status").store(0, SeqCst);
            if !steps.all_have_started() {
                break status;
            }
        };
        assert_eq!(status, cl::CL_OUT_OF_RESOURCES);
        let told = steps.session.take_messages().concat();
        assert!(told.contains("launching kernel") && told.contains("701"), "{told}");
    });
}
