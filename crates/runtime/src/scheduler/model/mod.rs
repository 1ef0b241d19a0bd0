//! Runs the real scheduler, queues and buffers under `shuttle`, which picks the interleavings.
//!
//! Its timed waits never time out, so a lost wake-up is a deadlock here. Workers end only when
//! their context is dropped, so a leaked context is one too.

mod device;

use crate::command::{Command, MapAccess};
use crate::device::DeviceKind::{self, Cpu, Gpu};
use crate::device::MemoryModel;
use crate::memory::MemoryRequest;
use crate::{
    Context, Error, ErrorKind, Event, Memory, Queue, QueueSettings, Result, Stage, Submission,
};
use device::{Model, POISON};
use shuttle::rand::Rng;
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::thread;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

const SCHEDULES: usize = 1500;
const PART: u64 = 128;

fn explore(scenario: fn()) {
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 18;
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, SCHEDULES), config.clone())
        .run(scenario);
    shuttle::Runner::new(PctScheduler::new_from_seed(2, 3, SCHEDULES), config).run(scenario);
}

fn choose(choices: usize) -> usize {
    shuttle::rand::thread_rng().gen_range(0..choices)
}

fn context_of(kinds: &[DeviceKind]) -> Arc<Context> {
    let devices: Vec<_> = kinds.iter().map(|&kind| Model::device(kind, choose(2) == 0).0).collect();
    Context::new(&devices, Vec::new(), None).unwrap()
}

fn queue_on(context: &Arc<Context>, device: usize, out_of_order: bool) -> Arc<Queue> {
    let settings = QueueSettings { out_of_order, profiling: false };
    Queue::new(context, &context.devices()[device], settings, Vec::new()).unwrap()
}

fn buffer_in(context: &Arc<Context>, parts: u64) -> Arc<Memory> {
    let request = MemoryRequest { context, flags: 0, pointer: None, given_properties: Vec::new() };
    Memory::buffer(request, parts * PART, false).unwrap()
}

fn after<'a>(wait_list: &'a [&'a Arc<Event>]) -> Submission<'a> {
    Submission { command_type: 0, wait_list, wants_event: true, blocking: false }
}

fn enqueue(queue: &Arc<Queue>, command: Result<Command>, wait_list: &[&Arc<Event>]) -> Arc<Event> {
    queue.enqueue(command.unwrap(), after(wait_list)).unwrap().unwrap()
}

fn fill(queue: &Queue, buffer: &Arc<Memory>, part: u64, byte: u8) -> Result<Command> {
    Command::fill_buffer(queue, buffer, &[byte], part * PART, PART)
}

fn copy(queue: &Queue, buffer: &Arc<Memory>, from: u64, to: u64) -> Result<Command> {
    Command::copy_buffer(queue, (buffer, from * PART), (buffer, to * PART), PART)
}

fn read(queue: &Arc<Queue>, buffer: &Arc<Memory>, part: u64, wait_list: &[&Arc<Event>]) -> u8 {
    let access = MapAccess { reads: true, writes: false, discards: false };
    let mapped = Command::map_buffer(queue, buffer, access, part * PART, PART).unwrap();
    queue.enqueue(mapped.command, Submission { blocking: true, ..after(wait_list) }).unwrap();
    // SAFETY: the address is that of a mapping whose command has ended.
    unsafe { *mapped.address.as_ptr() }
}

fn cancellation() -> Error {
    Error::new(ErrorKind::UserStatus(-1), "no")
}

fn wait(event: &Arc<Event>) -> Result<()> {
    Event::wait_for_all(std::slice::from_ref(event))
}

#[test]
fn threads_that_share_a_queue_see_their_commands_run_once_and_in_order() {
    explore(|| {
        let queue = queue_on(&context_of(&[Cpu]), 0, false);
        let log = Arc::new(Mutex::new(Vec::new()));
        let work = |thread: usize| {
            let (queue, log) = (queue.clone(), log.clone());
            thread::spawn(move || {
                for step in 0..2 {
                    let log = log.clone();
                    enqueue(
                        &queue,
                        Ok(Command::call(move || log.lock().unwrap().push((thread, step)))),
                        &[],
                    );
                }
                queue.finish().unwrap();
                let log = log.lock().unwrap();
                assert!(log.iter().filter(|it| it.0 == thread).map(|it| it.1).eq(0..2));
            })
        };
        [0, 1, 2].map(work).into_iter().for_each(|thread| thread.join().unwrap());
    });
}

/// The model's timers never run out, so a wait that is left to one is a deadlock.
#[test]
fn a_finish_needs_no_timer_while_another_thread_submits() {
    explore(|| {
        let context = context_of(&[Gpu]);
        let (queue, buffer) = (queue_on(&context, 0, false), buffer_in(&context, 1));
        let submit = {
            let (queue, buffer) = (queue.clone(), buffer.clone());
            move || drop(enqueue(&queue, fill(&queue, &buffer, 0, 7), &[]))
        };
        submit();
        queue.finish().unwrap();
        let other = thread::spawn(submit);
        queue.finish().unwrap();
        other.join().unwrap();
        assert_eq!(read(&queue, &buffer, 0, &[]), 7);
    });
}

#[test]
fn a_chain_across_queues_and_devices_carries_its_bytes() {
    explore(|| {
        let context = context_of(&[Cpu, Gpu, Gpu]);
        let queues = [0, 1, 1, 2].map(|device| queue_on(&context, device, choose(2) == 0));
        let (buffer, gate) = (buffer_in(&context, 5), Event::user(&context, 0));
        let opener = gate.clone();
        let opener = thread::spawn(move || opener.set_status(Ok(())).unwrap());
        let queue = &queues[choose(4)];
        let mut chain = vec![enqueue(queue, fill(queue, &buffer, 0, 7), &[&gate])];
        for part in 0..4 {
            let queue = &queues[choose(4)];
            chain.push(enqueue(
                queue,
                copy(queue, &buffer, part, part + 1),
                &[&chain[part as usize]],
            ));
        }
        wait(&chain[4]).unwrap();
        assert!(chain.iter().all(|event| event.stage().unwrap() == Stage::Ended));
        assert_eq!(read(&queues[choose(4)], &buffer, 4, &[]), 7);
        opener.join().unwrap();
    });
}

#[test]
fn a_failure_reaches_every_dependent_and_spares_the_queue() {
    explore(|| {
        let context = context_of(&[[Cpu, Gpu][choose(2)]]);
        let (first, second) = (queue_on(&context, 0, false), queue_on(&context, 0, true));
        let buffer = buffer_in(&context, 1);
        let (gate, never) = (Event::user(&context, 0), Event::user(&context, 0));
        enqueue(&first, fill(&first, &buffer, 0, 1), &[]);
        let closer = gate.clone();
        let closer = thread::spawn(move || closer.set_status(Err(cancellation())).unwrap());
        let direct = enqueue(&first, fill(&first, &buffer, 0, 2), &[&gate, &never]);
        let indirect = enqueue(&second, fill(&second, &buffer, 0, 3), &[&direct]);
        for event in [&indirect, &direct] {
            assert_eq!(wait(event).unwrap_err().kind(), ErrorKind::DependencyFailed);
        }
        assert_eq!(read(&first, &buffer, 0, &[]), 1);
        closer.join().unwrap();
    });
}

#[test]
fn a_device_error_without_an_event_comes_out_of_the_enqueue_or_the_finish() {
    explore(|| {
        let context = context_of(&[[Cpu, Gpu][choose(2)]]);
        let (queue, buffer) = (queue_on(&context, 0, false), buffer_in(&context, 1));
        let gate = Event::user(&context, 0);
        let opener = gate.clone();
        let opener = thread::spawn(move || opener.set_status(Ok(())).unwrap());
        let command = fill(&queue, &buffer, 0, POISON).unwrap();
        let enqueued = queue.enqueue(command, Submission { wants_event: false, ..after(&[&gate]) });
        assert_ne!(enqueued.is_err(), queue.finish().is_err());
        assert!(queue.finish().is_ok());
        opener.join().unwrap();
    });
}

#[test]
fn work_that_did_not_run_fails_the_next_blocking_call_on_each_queue_once() {
    explore(|| {
        let context = context_of(&[[Cpu, Gpu][choose(2)]]);
        let ([first, second], buffer) =
            ([(); 2].map(|()| queue_on(&context, 0, false)), buffer_in(&context, 1));
        let gate = Event::user(&context, 0);
        let failing = enqueue(&first, fill(&first, &buffer, 0, POISON), &[&gate]);
        enqueue(&second, fill(&second, &buffer, 0, 1), &[&failing]);
        let opener = thread::spawn(move || gate.set_status(Ok(())).unwrap());
        for queue in [second, first] {
            let block = || match choose(3) {
                0 => queue.finish(),
                1 => wait(&queue.enqueue_marker(false, after(&[]))?.unwrap()),
                _ => queue
                    .enqueue_marker(false, Submission { blocking: true, ..after(&[]) })
                    .map(drop),
            };
            assert!(block().unwrap_err().to_string().contains("the pattern is poisoned"));
            block().unwrap();
        }
        opener.join().unwrap();
    });
}

#[test]
fn a_failure_that_the_application_has_seen_is_not_reported_again() {
    explore(|| {
        let context = context_of(&[[Cpu, Gpu][choose(2)]]);
        let (queue, buffer) = (queue_on(&context, 0, choose(2) == 0), buffer_in(&context, 1));
        let gate = Event::user(&context, 0);
        let failing = enqueue(&queue, fill(&queue, &buffer, 0, POISON), &[&gate]);
        gate.set_status(Ok(())).unwrap();
        assert!(wait(&failing).is_err());
        queue.finish().unwrap();
    });
}

#[test]
fn callbacks_keep_their_order_do_not_nest_and_are_over_before_a_finish_returns() {
    explore(|| {
        let context = context_of(&[[Cpu, Gpu][choose(2)]]);
        let (queue, buffer) = (queue_on(&context, 0, false), buffer_in(&context, 1));
        let (log, caller) = (Arc::new(Mutex::new(Vec::new())), thread::current().id());
        for number in 0..3 {
            let log = log.clone();
            let callback = move |_: &Event, _| {
                assert_ne!(thread::current().id(), caller);
                log.lock().unwrap().push(number);
                thread::yield_now();
                log.lock().unwrap().push(number);
            };
            enqueue(&queue, fill(&queue, &buffer, 0, 1), &[]).on(Stage::Ended, Box::new(callback));
        }
        queue.finish().unwrap();
        assert_eq!(*log.lock().unwrap(), [0, 0, 1, 1, 2, 2]);
    });
}

#[test]
fn callbacks_run_once_and_may_enqueue_and_wait() {
    explore(|| {
        let context = context_of(&[[Cpu, Gpu][choose(2)]]);
        let (queue, buffer) = (queue_on(&context, 0, choose(2) == 0), buffer_in(&context, 2));
        let (calls, done) = (Arc::new(AtomicUsize::new(0)), Event::user(&context, 0));
        let filled = enqueue(&queue, fill(&queue, &buffer, 0, 5), &[]);
        for stage in [Stage::Submitted, Stage::Running] {
            let calls = calls.clone();
            filled.on(stage, Box::new(move |_, _| _ = calls.fetch_add(1, Ordering::Relaxed)));
        }
        let (own, signal) = (queue.clone(), done.clone());
        let callback = move |_: &Event, _| {
            let copied = enqueue(&own, copy(&own, &buffer, 0, 1), &[]);
            assert_eq!(read(&own, &buffer, 1, &[&copied]), 5);
            signal.set_status(Ok(())).unwrap();
        };
        filled.on(Stage::Ended, Box::new(callback));
        thread::spawn(move || queue.finish().unwrap()).join().unwrap();
        wait(&done).unwrap();
        assert_eq!(calls.load(Ordering::Relaxed), 2);
    });
}

#[test]
fn a_barrier_divides_an_out_of_order_queue() {
    explore(|| {
        let queue = queue_on(&context_of(&[Cpu]), 0, true);
        let count = Arc::new(AtomicUsize::new(0));
        let step = |least: usize| {
            let count = count.clone();
            enqueue(
                &queue,
                Ok(Command::call(move || assert!(count.fetch_add(1, Ordering::Relaxed) >= least))),
                &[],
            )
        };
        let before = [0; 3].map(step);
        queue.flush();
        queue.enqueue_marker(true, after(&[])).unwrap();
        let later = [3; 2].map(step);
        queue.finish().unwrap();
        assert!(before.iter().chain(&later).all(|event| event.stage().unwrap() == Stage::Ended));
    });
}

#[test]
fn only_the_bytes_that_a_memory_lacks_are_moved() {
    explore(|| {
        let ((cpu, _), (gpu, model)) = (Model::device(Cpu, true), Model::device(Gpu, true));
        let context = Context::new(&[cpu, gpu], Vec::new(), None).unwrap();
        let ([cpu, gpu], buffer) =
            ([0, 1].map(|it| queue_on(&context, it, false)), buffer_in(&context, 4));
        let moved = || model.moved.swap(0, Ordering::Relaxed) / PART;
        let run = |queue: &Arc<Queue>, command| wait(&enqueue(queue, command, &[])).unwrap();
        (0..4).for_each(|part| run(&cpu, fill(&cpu, &buffer, part, part as u8)));
        run(&gpu, fill(&gpu, &buffer, 3, 9));
        assert_eq!(moved(), 0);
        let view = buffer.sub_buffer(0, PART, 2 * PART).unwrap();
        run(&gpu, copy(&gpu, &view, 0, 1));
        run(&gpu, copy(&gpu, &view, 0, 1));
        assert_eq!(moved(), 1);
        assert_eq!([0, 1, 2, 3].map(|part| read(&cpu, &buffer, part, &[])), [0, 1, 1, 9]);
        assert_eq!(moved(), 2);
    });
}

#[test]
fn nothing_is_moved_for_a_device_that_works_in_host_memory() {
    explore(|| {
        let (gpu, model) = Model::with_memory(Gpu, MemoryModel::Integrated, true);
        let context = Context::new(&[Model::device(Cpu, true).0, gpu], Vec::new(), None).unwrap();
        let ([cpu, gpu], buffer) =
            ([0, 1].map(|it| queue_on(&context, it, false)), buffer_in(&context, 2));
        let filled = enqueue(&cpu, fill(&cpu, &buffer, 0, 6), &[]);
        enqueue(&gpu, copy(&gpu, &buffer, 0, 1), &[&filled]);
        assert_eq!((read(&gpu, &buffer, 1, &[]), model.moved.load(Ordering::Relaxed)), (6, 0));
    });
}

#[test]
fn a_command_enqueued_after_a_failure_runs_even_behind_poisoned_ones() {
    explore(|| {
        let context = context_of(&[[Cpu, Gpu][choose(2)]]);
        let (queue, buffer) = (queue_on(&context, 0, false), buffer_in(&context, 2));
        let (slow, gate) = (Event::user(&context, 0), Event::user(&context, 0));
        enqueue(&queue, fill(&queue, &buffer, 0, 1), &[&slow]);
        enqueue(&queue, fill(&queue, &buffer, 0, 2), &[&gate]);
        let behind = enqueue(&queue, fill(&queue, &buffer, 0, 3), &[]);
        let opener = thread::spawn(move || slow.set_status(Ok(())).unwrap());
        gate.set_status(Err(cancellation())).unwrap();
        let listing = enqueue(&queue, fill(&queue, &buffer, 0, 4), &[&behind]);
        enqueue(&queue, copy(&queue, &buffer, 0, 1), &[]);
        assert_eq!(read(&queue, &buffer, 1, &[]), 1);
        assert!(behind.stage().is_err() && listing.stage().is_err());
        opener.join().unwrap();
    });
}

#[test]
fn commands_with_no_event_end_in_order_and_before_a_finish() {
    explore(|| {
        let context = context_of(&[Gpu, Cpu]);
        let (queue, buffer) = (queue_on(&context, 0, false), buffer_in(&context, 8));
        let work = |first: u64| {
            let (queue, buffer) = (queue.clone(), buffer.clone());
            let host = queue_on(&context, 1, false);
            thread::spawn(move || {
                let put = |command: Result<Command>| {
                    let how = Submission { wants_event: choose(4) == 0, ..after(&[]) };
                    queue.enqueue(command.unwrap(), how).unwrap();
                };
                put(fill(&queue, &buffer, first, 7));
                queue.flush();
                (first..first + 3).for_each(|part| put(copy(&queue, &buffer, part, part + 1)));
                queue.finish().unwrap();
                assert_eq!(read(&host, &buffer, first + 3, &[]), 7);
            })
        };
        [0, 4].map(work).into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_command_in_a_stream_counts_as_submitted() {
    explore(|| {
        let context = context_of(&[Gpu]);
        let (queue, buffer) = (queue_on(&context, 0, false), buffer_in(&context, 1));
        let filled = enqueue(&queue, fill(&queue, &buffer, 0, 1), &[]);
        assert!(filled.stage().unwrap() >= Stage::Submitted);
        wait(&filled).unwrap();
    });
}
