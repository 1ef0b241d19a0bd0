//! Runs the fork protocol's gate under `shuttle`, which picks the interleavings.

#[path = "../src/fork/gate.rs"]
mod gate;

use gate::Gate;
use shuttle::scheduler::RandomScheduler;
use shuttle::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use shuttle::thread::{self, yield_now as pause};
use std::sync::Arc;

/// Fewer than the threads, so that they compete for slots too.
const SLOTS: usize = 3;

/// Two threads fork while two others enter and leave. `pauses` bounds each wait, and `at_fork` gets
/// the gate, the forking thread's slot and the number of threads inside.
fn explore(pauses: u32, at_fork: fn(&Gate<SLOTS>, usize, usize)) {
    let scenario = move || {
        let gate = Arc::new(Gate::<SLOTS>::new());
        // The checker does not switch threads at this atomic, so reading it takes no time.
        let inside = Arc::new(std::sync::atomic::AtomicUsize::new(0));
        let start = |forks: bool| {
            let (gate, inside) = (gate.clone(), inside.clone());
            thread::spawn(move || {
                for _ in 0..2 {
                    let slot = gate.enter(0, pauses);
                    if !forks {
                        inside.fetch_add(1, Ordering::Relaxed);
                        pause();
                        inside.fetch_sub(1, Ordering::Relaxed);
                    } else if gate.close(slot) && gate.drain(slot, pauses) {
                        pause();
                        at_fork(&gate, slot, inside.load(Ordering::Relaxed));
                        gate.open(slot);
                    }
                    gate.leave(slot);
                }
            })
        };
        [true, true, false, false].map(start).into_iter().for_each(|it| it.join().unwrap());
        assert!(gate.close(0) && gate.drain(0, 1), "the gate ends open and empty");
    };
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, 3000), Default::default()).run(scenario);
}

#[test]
fn a_fork_sees_nobody_inside() {
    explore(u32::MAX, |gate, own, inside| assert!(inside == 0 && gate.is_safe_to_copy(own)));
}

#[test]
fn waits_that_run_out_leave_the_gate_open_and_empty() {
    explore(2, |_, _, _| ());
}

#[test]
fn a_child_knows_whether_another_thread_was_inside() {
    let scenario = || {
        let gate = Gate::<SLOTS>::new();
        let (own, other) = (gate.enter(0, 1), gate.enter(0, 1));
        assert!(own != other && gate.close(own) && !gate.drain(own, 3));
        assert!(!gate.reset(own));
        assert!(gate.close(own) && gate.drain(own, 1));
        // A thread that loses patience opens the gate beside the fork.
        gate.enter(0, 1);
        assert!(!gate.reset(own));
        assert!(gate.reset(own));
    };
    shuttle::check_random(scenario, 1);
}
