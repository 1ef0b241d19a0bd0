//! Tests of Sorrel as a guest in an application's process, and of what it keeps on disk.

mod assumptions;
mod binaries;
mod cache;
mod compiler;
mod cuda_guest;
mod cuda_managed;
mod cuda_sequences;
mod deferred;
mod forks;
mod guest;
mod launches;
mod matrices;
mod nvidia;
mod ptx;
mod surroundings;
mod textures;

use sorrel_tests::{Buffer, Child, Program, Session, cl};
use std::ptr::{null, null_mut};

/// Writes `FACTOR` times each index.
const RAMP: &str =
    "kernel void ramp(global uint *out) { out[get_global_id(0)] = get_global_id(0) * FACTOR; }";

#[track_caller]
fn check_ramp(session: &Session, program: &Program, factor: u32) {
    let out = session.zeros::<u32>(1000);
    session.run(&program.kernel("ramp"), 1000, &[&out]);
    assert_eq!(session.read(&out), (0..1000).map(|index| index * factor).collect::<Vec<_>>());
}

/// Goes the whole way, from a new context to a checked result.
#[track_caller]
fn ramp(factor: u32) {
    let session = Session::new();
    check_ramp(&session, &session.build(RAMP, &format!("-DFACTOR={factor}")), factor);
}

/// The status of a blocking read of the buffer's first element.
fn read_status(queue: cl::cl_command_queue, buffer: &Buffer<u32>) -> i32 {
    let mut value = 0u32;
    let place = (&raw mut value).cast();
    // SAFETY: the read blocks, and its four bytes go to a local.
    unsafe { cl::clEnqueueReadBuffer(queue, buffer.raw, 1, 0, 4, place, 0, null(), null_mut()) }
}

/// A child that runs on the CPU, and has no cache.
fn cold_child() -> Child {
    Child::new().env("SORREL_CACHE_SIZE", "0").env("SORREL_TEST_DEVICE", "cpu")
}

/// A child that logs each start of the compiler, for [`compiler_starts`].
fn logging_child() -> Child {
    Child::new().env("SORREL_LOG", "1").env("SORREL_SPECIALISE", "off")
}

fn compiler_starts(log: &str) -> usize {
    log.lines().filter(|line| line.starts_with("sorrel: starting ")).count()
}

fn set_limit(resource: libc::__rlimit_resource_t, value: u64) {
    let limit = libc::rlimit { rlim_cur: value, rlim_max: value };
    // SAFETY: the limit is a valid local.
    assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
}

/// The bytes that this process has mapped.
fn address_space() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
}

/// Binds this thread to the core that it is on.
fn pin_thread() {
    // SAFETY: zero is a valid set, the present core is within it, and its true size is passed.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
    }
}

/// Runs `body` in a forked copy of this process, and returns the copy's id.
fn fork(body: impl FnOnce()) -> libc::pid_t {
    // SAFETY: the copy runs `body` and exits, without returning into the test harness.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(100);
                libc::_exit(
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_err().into(),
                )
            }
            copy => copy,
        }
    }
}

#[track_caller]
fn join(copy: libc::pid_t) {
    let mut status = -1;
    // SAFETY: the status goes to a local.
    unsafe { libc::waitpid(copy, &mut status, 0) };
    assert_eq!(status, 0, "the forked copy failed");
}
