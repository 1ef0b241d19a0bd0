use crate::support::{Event, incrementer, input, is_cpu, launch, output, queue_with};
use sorrel_tests::cl::{
    CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_INVALID_OPERATION,
    CL_PROFILING_COMMAND_COMPLETE, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED,
    CL_PROFILING_INFO_NOT_AVAILABLE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    CL_QUEUE_PROFILING_ENABLE, CL_RUNNING, CL_SUBMITTED, cl_command_queue, cl_event, cl_mem,
    clCreateBuffer, clEnqueueBarrierWithWaitList, clEnqueueFillBuffer, clEnqueueMarkerWithWaitList,
    clEnqueueReadBuffer, clFinish, clGetEventProfilingInfo, clGetHostTimer, clReleaseMemObject,
    clSetEventCallback, clSetMemObjectDestructorCallback, clSetUserEventStatus,
};
use sorrel_tests::{Buffer, Session, check};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

/// Long enough that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(60);

type Callback = Box<dyn FnOnce(i32) + Send>;

fn on(event: &Event, awaited: i32, callback: impl FnOnce(i32) + Send + 'static) {
    extern "C" fn trampoline(_: cl_event, status: i32, data: *mut c_void) {
        // SAFETY: `data` is the box leaked below, and a callback is called once.
        let callback = unsafe { Box::from_raw(data.cast::<Callback>()) };
        callback(status);
    }
    let data = Box::into_raw(Box::new(Box::new(callback) as Callback));
    ok!(clSetEventCallback(event.0, awaited, Some(trampoline), data.cast()));
}

fn sending(sender: &Sender<i32>) -> impl FnOnce(i32) + Send + use<> {
    let sender = sender.clone();
    move |status| sender.send(status).unwrap()
}

fn fill(queue: cl_command_queue, buffer: &Buffer<u32>, value: u32, after: &Event) -> Event {
    enqueue!(clEnqueueFillBuffer(queue, buffer.raw, input(&[value]), 4, 0, 4), after)
}

#[test]
fn a_failure_reaches_every_dependent_and_the_queue_goes_on() {
    let session = Session::new();
    let (other, buffer) =
        (queue_with(&session, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), session.buffer(&[1u32]));
    let (gate, (sender, statuses)) = (Event::user(&session), channel());
    let mut chain = vec![fill(session.queue, &buffer, 2, &gate)];
    let next_in_queue =
        enqueue!(clEnqueueFillBuffer(session.queue, buffer.raw, input(&[3u32]), 4, 0, 4));
    for _ in 0..20_000 {
        chain.push(fill(other, &buffer, 4, &chain[chain.len() - 1]));
    }
    on(&chain[20_000], CL_COMPLETE, sending(&sender));
    gate.set(-77);
    let failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    assert_eq!(statuses.recv_timeout(PATIENCE), Ok(failed));
    assert_eq!((gate.status(), next_in_queue.wait()), (-77, failed));
    assert!(chain.iter().all(|event| event.wait() == failed && event.status() == failed));

    let mut seen = [0u32];
    let late = try_enqueue!(
        clEnqueueReadBuffer(session.queue, buffer.raw, 1, 0, 4, output(&mut seen)),
        gate
    );
    assert_eq!((late.unwrap_err(), seen), (failed, [0]));
    assert_eq!(session.read(&buffer), [1]);
    assert_eq!(call!(clSetUserEventStatus(gate.0, CL_COMPLETE)), CL_INVALID_OPERATION);
}

#[test]
fn releasing_a_user_event_that_was_never_set_fails_its_dependents() {
    let session = Session::new();
    let command = fill(session.queue, &session.buffer(&[1]), 2, &Event::user(&session));
    assert_eq!(command.wait(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

#[test]
fn an_out_of_order_queue_passes_a_blocked_command_but_not_a_barrier() {
    let session = Session::new();
    let queue = queue_with(&session, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (buffer, gate, open) =
        (session.buffer(&[0u32]), Event::user(&session), Event::user(&session));
    open.set(CL_COMPLETE);
    let blocked = fill(queue, &buffer, 1, &gate);
    check(fill(queue, &buffer, 2, &open).wait());
    enqueue!(clEnqueueBarrierWithWaitList(queue));
    let behind = fill(queue, &buffer, 3, &open);
    assert!(blocked.status() > CL_RUNNING && behind.status() > CL_RUNNING);
    gate.set(CL_COMPLETE);
    ok!(clFinish(queue));
    assert_eq!(session.read(&buffer), [3]);
}

#[test]
fn each_callback_is_told_its_own_status() {
    let session = Session::new();
    let (gate, (sender, statuses)) = (Event::user(&session), channel());
    let command = fill(session.queue, &session.buffer(&[0]), 1, &gate);
    for awaited in [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE] {
        on(&command, awaited, sending(&sender));
    }
    assert!(statuses.try_recv().is_err());
    drop(command);
    gate.set(CL_COMPLETE);
    assert_eq!(
        [0; 3].map(|_| statuses.recv_timeout(PATIENCE).unwrap()),
        [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]
    );
}

#[test]
fn a_callback_may_build_launch_and_wait() {
    let session = std::sync::Arc::new(Session::new());
    let (gate, buffer, (sender, results)) =
        (Event::user(&session), session.buffer(&[0u32]), channel());
    let command = fill(session.queue, &buffer, 41, &gate);
    on(&command, CL_COMPLETE, move |_| {
        session.run(&incrementer(&session, &buffer), 1, &[]);
        sender.send(session.read(&buffer)).unwrap();
    });
    gate.set(CL_COMPLETE);
    assert_eq!(results.recv_timeout(PATIENCE), Ok(vec![42]));
}

#[test]
fn a_command_runs_without_a_flush() {
    let session = Session::new();
    let buffer = session.buffer(&vec![9u8; 1 << 22]);
    let seen: Vec<_> = (0..1 << 22).map(|_| std::sync::atomic::AtomicU8::new(0)).collect();
    enqueue!(clEnqueueReadBuffer(
        session.queue,
        buffer.raw,
        0,
        0,
        seen.len(),
        input(&seen).cast_mut()
    ));
    let deadline = std::time::Instant::now() + PATIENCE;
    while seen[0].load(std::sync::atomic::Ordering::Relaxed) != 9 {
        assert!(std::time::Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(1));
    }
    session.finish();
}

#[test]
fn a_long_wait_sleeps() {
    let processor_time = sorrel_tests::system::thread_time;
    let session = Session::new();
    let gate = Event::user(&session);
    let command = fill(session.queue, &session.buffer(&[0]), 1, &gate);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(300));
            gate.set(CL_COMPLETE);
        });
        let before = processor_time();
        check(command.wait());
        assert!(processor_time() - before < Duration::from_millis(30));
    });
}

#[test]
fn profiling_times_are_in_order_and_on_the_host_s_clock() {
    let session = Session::new();
    let buffer = session.zeros(1 << 16);
    let (kernel, queue) =
        (incrementer(&session, &buffer), queue_with(&session, CL_QUEUE_PROFILING_ENABLE));
    let clock = || {
        let mut now = 0;
        ok!(clGetHostTimer(session.device, &raw mut now));
        now
    };
    let mut times = vec![clock()];
    let command = launch(queue, &kernel, 1 << 16);
    check(command.wait());
    let steps = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
    times.extend(
        steps.map(|name| -> u64 { info!(query, clGetEventProfilingInfo(command.0, name)) }),
    );
    // A GPU's clock is matched to the host's only so closely.
    times.push(clock() + if is_cpu() { 0 } else { 1_000_000 });
    assert!(times.is_sorted() && times[3] < times[4], "{times:?}");

    let untimed = launch(session.queue, &kernel, 1);
    check(untimed.wait());
    let status = call!(clGetEventProfilingInfo(
        untimed.0,
        CL_PROFILING_COMMAND_END,
        0,
        null_mut(),
        null_mut()
    ));
    assert_eq!(status, CL_PROFILING_INFO_NOT_AVAILABLE);
}

#[test]
fn a_loop_of_callbacks_does_not_overflow_the_stack() {
    fn step(session: std::sync::Arc<Session>, left: u32, done: Sender<()>) {
        let marker = enqueue!(clEnqueueMarkerWithWaitList(session.queue));
        on(&marker, CL_COMPLETE, move |_| match left {
            0 => done.send(()).unwrap(),
            _ => step(session, left - 1, done),
        });
    }
    let (done, ending) = channel();
    step(Session::new().into(), 20_000, done);
    assert_eq!(ending.recv_timeout(PATIENCE), Ok(()));
}

#[test]
fn a_callback_never_runs_on_the_application_s_thread() {
    let session = Session::new();
    let (lock, (sender, threads)) = (std::sync::Arc::new(std::sync::Mutex::new(())), channel());
    let held = lock.lock().unwrap();
    let (gate, past) =
        (Event::user(&session), enqueue!(clEnqueueMarkerWithWaitList(session.queue)));
    check(past.wait());
    let command = fill(session.queue, &session.buffer(&[0]), 1, &gate);
    for event in [&past, &gate, &command] {
        let (lock, sender) = (lock.clone(), sender.clone());
        on(event, CL_COMPLETE, move |_| {
            drop(lock.lock());
            sender.send(std::thread::current().id()).unwrap();
        });
    }
    gate.set(CL_COMPLETE);
    session.finish();
    drop(held);
    for _ in 0..3 {
        assert_ne!(threads.recv_timeout(PATIENCE).unwrap(), std::thread::current().id());
    }
}

#[test]
fn a_chain_of_user_events_does_not_overflow_the_stack() {
    let (session, (sender, statuses)) = (Session::new(), channel());
    let mut first = Event::user(&session);
    on(&first, CL_COMPLETE, sending(&sender));
    for _ in 0..30_000 {
        let next = std::mem::replace(&mut first, Event::user(&session));
        on(&first, CL_COMPLETE, move |_| next.set(CL_COMPLETE));
    }
    first.set(CL_COMPLETE);
    assert_eq!(statuses.recv_timeout(PATIENCE), Ok(CL_COMPLETE));
}

#[test]
fn a_chain_of_destructors_does_not_overflow_the_stack() {
    extern "C" fn release_next(_: cl_mem, next: *mut c_void) {
        ok!(clReleaseMemObject(next));
    }
    extern "C" fn note_end(_: cl_mem, has_ended: *mut c_void) {
        // SAFETY: it is the flag below, and the whole chain is released on the test's thread.
        unsafe { has_ended.cast::<bool>().write(true) };
    }
    let (session, mut has_ended) = (Session::new(), false);
    let mut first = new!(clCreateBuffer(session.context, 0, 4, null_mut()));
    ok!(clSetMemObjectDestructorCallback(first, Some(note_end), (&raw mut has_ended).cast()));
    for _ in 0..30_000 {
        let next =
            std::mem::replace(&mut first, new!(clCreateBuffer(session.context, 0, 4, null_mut())));
        ok!(clSetMemObjectDestructorCallback(first, Some(release_next), next));
    }
    ok!(clReleaseMemObject(first));
    assert!(has_ended);
}

#[test]
fn a_callback_may_wait_for_a_later_one() {
    let session = Session::new();
    let (events, (early, late)) = ([(); 2].map(|()| Event::user(&session)), channel());
    let (sender, statuses) = channel();
    on(&events[0], CL_COMPLETE, move |_| sender.send(late.recv().unwrap()).unwrap());
    on(&events[1], CL_COMPLETE, sending(&early));
    events.iter().for_each(|event| event.set(CL_COMPLETE));
    assert_eq!(statuses.recv_timeout(PATIENCE), Ok(CL_COMPLETE));
}
