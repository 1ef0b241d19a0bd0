//! Runs the pool's handover under `loom`, which tries the stale values that weak memory allows and
//! fails on any two accesses that nothing orders. It does not check wake-ups: no sleep lasts here.

#[path = "../src/pool/handover.rs"]
mod handover;

use handover::{Finished, Worker};
use loom::cell::Cell;
use loom::sync::atomic::{AtomicU32, AtomicUsize};
use loom::thread;
use std::sync::Arc;
use std::time::Duration;

const IDLE_LIMIT: Duration = Duration::ZERO;

fn spin_until(condition: impl Fn() -> bool) -> bool {
    condition()
}

fn sleep_while(_: &AtomicU32, _: u32, limit: Option<Duration>) -> bool {
    thread::yield_now();
    limit.is_some()
}

fn wake_one(_: *const AtomicU32) {}

/// How often, in all the executions, a worker has done a task.
static ACCEPTED: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

struct Task {
    number: Cell<u32>,
    finished: Finished,
}

fn serve(worker: &Worker) {
    while let Some(address) = worker.accept() {
        // SAFETY: the caller keeps a task whose offer was accepted until `finished` counts us.
        let task = unsafe { &*(address as *const Task) };
        task.number.set(task.number.get() + 1);
        worker.finish(&task.finished);
    }
}

/// Offers a task whose number is written after the worker's thread has started.
fn call(worker: &Arc<Worker>) {
    if worker.claim_start() {
        let worker = worker.clone();
        thread::spawn(move || serve(&worker));
    }
    let task = Task { number: Cell::new(0), finished: Finished::default() };
    task.number.set(7);
    let address = std::ptr::from_ref(&task) as usize;
    let is_accepted = worker.offer(address) && !worker.take_back(address);
    task.finished.wait_for(is_accepted.into());
    assert_eq!(task.number.replace(0), 7 + u32::from(is_accepted));
    ACCEPTED.fetch_add(is_accepted.into(), std::sync::atomic::Ordering::Relaxed);
}

#[test]
fn a_worker_sees_its_task_and_the_caller_sees_the_result() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(4);
    model.check(|| {
        let worker = Arc::default();
        call(&worker);
        call(&worker);
    });
    assert!(ACCEPTED.load(std::sync::atomic::Ordering::Relaxed) > 0);
}
