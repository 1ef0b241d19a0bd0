//! The compiler's process may hang, swell, crash or be missing. Only one build suffers.

use crate::{RAMP, check_ramp, ramp};
use sorrel_tests::{Child, Session, cl, tree};
use std::fs;
use std::os::unix::fs::PermissionsExt;

/// A child whose first compilers run these shell commands. Later ones are the real compiler.
fn with_faulty_compilers(faults: &[&str]) -> Child {
    let script =
        tree().cache.with_file_name(format!("{}.sh", std::thread::current().name().unwrap()));
    if Child::is_parent() {
        let once =
            |(turn, fault)| format!("if mkdir \"$0.{turn}\" 2>/dev/null; then {fault}; fi\n");
        let faults: String = faults.iter().enumerate().map(once).collect();
        fs::write(&script, format!("#!/bin/sh\n{faults}exec \"$REAL\"\n")).unwrap();
        fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    }
    Child::new()
        .env("SORREL_COMPILER", script)
        .env("REAL", &tree().compiler)
        .env("SORREL_CACHE_SIZE", "0")
}

fn failure_log() -> String {
    let failure = Session::new().try_build(RAMP, "-DFACTOR=1").expect_err("the build fails");
    assert_eq!(failure.status, cl::CL_BUILD_PROGRAM_FAILURE);
    failure.log
}

const HANG: &str = "exec sleep 600";
const SPIN: &str = "while :; do :; done";

#[test]
fn a_crash_fails_one_build_and_its_log_has_the_last_words() {
    let output = with_faulty_compilers(&["echo last words >&2; kill -KILL $$"]).run(|| {
        let log = failure_log();
        assert!(log.contains("SIGKILL") && log.contains("last words"), "{log}");
        ramp(3);
    });
    assert_eq!(output.stderr, "");
}

#[test]
fn a_slow_build_is_tried_again_at_low_effort() {
    with_faulty_compilers(&[SPIN]).env("SORREL_BUILD_TIMEOUT", "3").run(|| {
        let session = Session::new();
        let program = session.build(RAMP, "-DFACTOR=3");
        assert!(program.log().contains("cheaper optimisation"));
        check_ramp(&session, &program, 3);
    });
}

#[test]
fn time_in_which_the_compiler_does_not_run_is_not_counted() {
    with_faulty_compilers(&["sleep 4"]).env("SORREL_BUILD_TIMEOUT", "3").run(|| {
        assert_eq!(Session::new().build(RAMP, "-DFACTOR=3").log(), "");
    });
}

#[test]
fn code_that_a_stuck_compiler_made_cheap_is_not_cached() {
    let child = with_faulty_compilers(&[HANG]).env("SORREL_CACHE_SIZE", "100");
    child.env("SORREL_BUILD_TIMEOUT", "2").run(|| {
        let log = || Session::new().build(RAMP, "-DFACTOR=31").log();
        assert!(log().contains("the compiler was stuck"));
        assert_eq!(log(), "");
    });
}

#[test]
fn a_build_past_the_time_limit_twice_fails_and_names_it() {
    with_faulty_compilers(&[HANG, HANG])
        .env("SORREL_BUILD_TIMEOUT", "0.2")
        .run(|| assert!(failure_log().contains("error: the build took more than 0.2 s")));
}

#[test]
fn a_build_past_the_memory_limit_fails_and_names_it() {
    let swell = "exec dd if=/dev/zero of=/dev/null bs=64M count=1000 3<&0";
    with_faulty_compilers(&[swell, swell]).env("SORREL_BUILD_MEMORY", "32").run(|| {
        assert!(failure_log().contains("error: the build needed more than 32 MiB"));
    });
}

#[test]
fn a_missing_compiler_is_named() {
    let child = Child::new().env("SORREL_COMPILER", "/no/such/compiler");
    child.run(|| assert!(failure_log().contains("/no/such/compiler")));
}

#[test]
fn a_compiler_that_ends_while_idle_is_reaped_and_replaced_unnoticed() {
    with_faulty_compilers(&["echo $$ >\"$0.id\""]).run(|| {
        ramp(3);
        let file = std::env::var("SORREL_COMPILER").unwrap() + ".id";
        let compiler = fs::read_to_string(file).unwrap().trim().parse().unwrap();
        // SAFETY: the process is this one's child, and nothing has reaped it yet.
        unsafe { libc::kill(compiler, libc::SIGKILL) };
        let is_gone = || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            !fs::exists(format!("/proc/{compiler}")).unwrap()
        };
        assert!((0..1200).any(|_| is_gone()), "the compiler stays a zombie");
        ramp(4);
    });
}

#[test]
fn many_threads_build_at_once() {
    std::thread::scope(|scope| {
        for factor in 100..108 {
            scope.spawn(move || ramp(factor));
        }
    });
}
