//! Memory stays flat under long use. Each test has a process of its own, to measure.

use crate::support::{Event, incrementer, queue_with};
use sorrel_tests::cl::{
    CL_COMPLETE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, cl_command_queue, clCreateContext,
    clEnqueueBarrierWithWaitList, clEnqueueCopyBuffer, clEnqueueMarkerWithWaitList,
    clEnqueueNDRangeKernel, clEnqueueTask, clFinish, clReleaseCommandQueue, clReleaseContext,
};
use sorrel_tests::{Buffer, Session, check, device, in_child};
use std::ptr::{null, null_mut};

/// The bytes that `malloc` has handed out and not got back.
fn heap_bytes() -> usize {
    // SAFETY: it only reads the allocator's counters.
    let counters = unsafe { libc::mallinfo2() };
    counters.uordblks + counters.hblkhd
}

/// Runs a tenth of the rounds to warm up, and checks that the rest leave no more behind.
fn assert_flat(allowed_bytes: usize, mut tenth: impl FnMut()) {
    tenth();
    let before = heap_bytes();
    (1..10).for_each(|_| tenth());
    let grown = heap_bytes().saturating_sub(before);
    assert!(grown < allowed_bytes, "the heap grew by {grown} bytes");
}

#[test]
fn a_million_commands_from_eight_threads_all_run_in_flat_memory() {
    const STEPS: u32 = 3125;
    in_child(&[("SORREL_SPECIALISE", "off")], || {
        let session = Session::new();
        let shared = queue_with(&session, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).addr();
        let mut clients: Vec<_> = (0..8)
            .map(|_| session.zeros::<u32>(2))
            .map(|it| (incrementer(&session, &it), it))
            .collect();
        let work = |(kernel, buffer): &mut (sorrel_tests::Kernel, Buffer<u32>)| {
            let (shared, one) = (shared as cl_command_queue, 1);
            let (own, mut last) =
                (queue_with(&session, 0), enqueue!(clEnqueueMarkerWithWaitList(session.queue)));
            for step in 0..STEPS {
                let gate = Event::user(&session);
                let first = enqueue!(
                    clEnqueueNDRangeKernel(shared, kernel.raw, 1, null(), &raw const one, null()),
                    last,
                    gate
                );
                enqueue!(clEnqueueBarrierWithWaitList(own), first);
                ok!(clEnqueueTask(own, kernel.raw, 0, null(), null_mut()));
                last = enqueue!(clEnqueueCopyBuffer(own, buffer.raw, buffer.raw, 0, 4, 4));
                gate.set(CL_COMPLETE);
                if step % 100 == 0 {
                    check(last.wait());
                }
            }
            ok!(clFinish(own));
            ok!(clReleaseCommandQueue(own));
        };
        // A GPU's driver keeps memory for its busiest moment. A leak would take 16 bytes a command.
        assert_flat(if crate::support::is_cpu() { 512 << 10 } else { 4 << 20 }, || {
            std::thread::scope(|scope| {
                clients.iter_mut().for_each(|client| _ = scope.spawn(|| work(client)))
            })
        });
        assert!(clients.iter().all(|(_, buffer)| session.read(buffer) == [20 * STEPS; 2]));
    });
}

#[test]
fn ten_thousand_contexts_leave_nothing_behind() {
    in_child(&[("SORREL_SPECIALISE", "off")], || {
        let binary = Session::new().build("kernel void k(global uint *a) { ++*a; }", "").binary();
        let count = |folder: &str| std::fs::read_dir(folder).unwrap().count();
        let mappings = || std::fs::read_to_string("/proc/self/maps").unwrap().lines().count();
        let before = [count("/proc/self/fd"), count("/proc/self/task"), mappings()];
        let (mut session, device) = (Session::new(), device());
        let mut once = |round: usize| {
            ok!(clReleaseCommandQueue(session.queue));
            ok!(clReleaseContext(session.context));
            session.context = new!(clCreateContext(null(), 1, &raw const device, None, null_mut()));
            session.queue = queue_with(&session, 0);
            let (buffer, gate) = (session.buffer(&[1u32]), Event::user(&session));
            enqueue!(clEnqueueMarkerWithWaitList(session.queue), gate);
            gate.set(CL_COMPLETE);
            if round.is_multiple_of(10) {
                session.run(
                    &session.program_from_binary(&binary).unwrap().build("").kernel("k"),
                    1,
                    &[&buffer],
                );
            }
            assert_eq!(session.read(&buffer), [1 + u32::from(round.is_multiple_of(10))]);
        };
        assert_flat(512 << 10, || (0..1000).for_each(&mut once));
        let after = [count("/proc/self/fd"), count("/proc/self/task"), mappings()];
        assert!(
            (0..3).all(|index| after[index] < before[index] + 200),
            "{before:?} became {after:?}"
        );
    });
}
