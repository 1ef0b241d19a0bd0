//! What the compiler makes of programs as they really come, and of those that would never end.

mod cxx;
mod debugger;
mod diagnostics;
mod explosions;
mod linking;
mod old_code;
mod semantics;
mod waiting;

use sorrel_tests::{Program, Range, Session, cl};

/// Runs the kernel `k`, whose one argument is a buffer of `length` zeros, and returns that buffer.
#[track_caller]
fn run(session: &Session, program: &Program, range: impl Into<Range>, length: usize) -> Vec<u32> {
    let buffer = session.zeros(length);
    session.run(&program.kernel("k"), range, &[&buffer]);
    session.read(&buffer)
}

/// What four work-items of one group leave in a buffer of four.
#[track_caller]
fn results(source: impl AsRef<[u8]>, options: &str) -> Vec<u32> {
    let session = Session::new();
    run(&session, &session.build(source, options), Range::new(&[4], &[4]), 4)
}

/// The log of a build that must fail. The next build must work.
#[track_caller]
fn refusal(source: impl AsRef<[u8]>, options: &str) -> String {
    let failure = Session::new().try_build(source, options).expect_err("the build must fail");
    assert_eq!(failure.status, cl::CL_BUILD_PROGRAM_FAILURE);
    let unseen = format!("kernel void k(global uint *o) {{ o[0] = 7; }} // {}", fastrand::u64(..));
    assert_eq!(results(unseen, "")[0], 7);
    failure.log
}

#[track_caller]
fn assert_mentions(log: &str, words: &str) {
    assert!(log.contains(words), "the log lacks {words:?}:\n{log}");
}
