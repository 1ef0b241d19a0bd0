//! Nothing depends on the application's state, and none of it is changed.

use crate::{RAMP, address_space, cold_child, fork, join, pin_thread, ramp, set_limit};
use sorrel_tests::{Session, cl, device, device_info, scratch_folder};
use std::arch::asm;
use std::fs;

fn threads() -> Vec<String> {
    let status = |task: fs::DirEntry| fs::read_to_string(task.path().join("status")).ok();
    fs::read_dir("/proc/self/task").unwrap().flatten().filter_map(status).collect()
}

fn signal_set(status: &str, name: &str) -> u64 {
    let set = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    u64::from_str_radix(set.trim(), 16).unwrap()
}

#[test]
fn listing_devices_starts_and_writes_nothing() {
    let folder = scratch_folder();
    cold_child()
        .env("SORREL_CACHE_SIZE", "9")
        .env("SORREL_CACHE_DIR", folder.path().join("cache"))
        .run(|| {
            let before = threads().len();
            assert!(device_info::<u32>(cl::CL_DEVICE_MAX_COMPUTE_UNITS) > 0);
            assert_eq!(threads().len(), before);
            // SAFETY: a null status is allowed.
            assert_eq!(unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) }, -1);
        });
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn handlers_stay_and_our_threads_take_no_signals() {
    cold_child().run(|| {
        let handlers = || ["SigCgt:", "SigIgn:"].map(|name| signal_set(&threads()[0], name));
        let before = handlers();
        ramp(3);
        assert_eq!(handlers(), before);
        for thread in threads().iter().filter(|status| status.starts_with("Name:\tsorrel")) {
            assert_ne!(signal_set(thread, "SigBlk:") & 1 << (libc::SIGINT - 1), 0);
        }
    });
}

#[test]
fn builds_work_where_children_are_ignored_and_the_environment_is_bare() {
    cold_child().env("PATH", "").env("TMPDIR", "/no/such/folder").run(|| {
        // SAFETY: neither disposition runs any code.
        unsafe {
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        ramp(3);
        // SAFETY: the platform is valid.
        sorrel_tests::check(unsafe { cl::clUnloadPlatformCompiler(sorrel_tests::platform()) });
        ramp(4);
    });
}

#[test]
fn builds_work_in_a_deleted_working_directory() {
    cold_child().run(|| {
        std::env::set_current_dir(scratch_folder()).unwrap();
        ramp(3);
    });
}

#[test]
fn an_application_may_close_every_descriptor_and_reuse_the_numbers() {
    cold_child().run(|| {
        ramp(3);
        // SAFETY: nothing in this process but the driver owns such a descriptor.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
        let files = [(); 8].map(|()| tempfile::tempfile().unwrap());
        ramp(4);
        assert!(files.iter().all(|file| file.metadata().unwrap().len() == 0));
    });
}

#[test]
fn an_exit_handler_may_build_and_run() {
    extern "C" fn handler() {
        ramp(4);
        println!("the handler ran");
    }
    let output = cold_child().run(|| {
        // SAFETY: the handler is a plain function.
        unsafe { libc::atexit(handler) };
        ramp(3);
    });
    assert!(output.stdout.contains("the handler ran"));
}

#[test]
fn work_goes_on_when_threads_are_refused() {
    cold_child().run(|| {
        let session = Session::new();
        let program = session.build(RAMP, "-DFACTOR=3");
        let kernel = program.kernel("ramp");
        let out = session.zeros::<u32>(1000);
        // Too little address space is left for a thread's stack. Unlike the limit on processes,
        // this binds the superuser too.
        set_limit(libc::RLIMIT_AS, address_space() + (6 << 20));
        let before = threads().len();
        session.run(&kernel, 1000, &[&out]);
        assert_eq!(session.read(&out)[999], 2997);
        assert_eq!(threads().len(), before);
    });
}

#[test]
fn kernels_run_where_written_pages_may_never_be_executed() {
    cold_child().run(|| {
        // SAFETY: the call takes integers alone. Before Linux 6.3 it changes nothing.
        unsafe { libc::prctl(libc::PR_SET_MDWE, 1usize, 0usize, 0usize, 0usize) };
        ramp(3);
    });
}

#[test]
fn a_thread_with_a_tiny_stack_runs_a_kernel_with_a_large_one() {
    let source = "kernel void k(global uint *out) {
        uint big[200000];
        for (uint i = 0; i < 200000; i++) big[i] = i + out[0];
        out[0] = big[out[0] + 199999];
    }";
    let body = move || {
        let session = Session::new();
        let out = session.zeros::<u32>(1);
        session.run(&session.build(source, "").kernel("k"), 1, &[&out]);
        assert_eq!(session.read(&out), [199_999]);
    };
    cold_child().run(|| {
        std::thread::Builder::new().stack_size(64 << 10).spawn(body).unwrap().join().unwrap()
    });
}

/// Round towards zero, flush denormals, and trap on every exception.
#[cfg(target_arch = "x86_64")]
const HOSTILE: u32 = 0xe040;
/// Round towards zero, flush denormals, and drop the payloads of NaNs. Few cores can trap.
#[cfg(target_arch = "aarch64")]
const HOSTILE: u32 = 0x3c0_0000;

#[cfg(target_arch = "aarch64")]
fn swap_float_mode(mode: u32) -> u32 {
    let before: u64;
    // SAFETY: the test does no arithmetic of its own in between.
    unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) before, in(reg) u64::from(mode)) };
    before as u32
}

#[cfg(target_arch = "x86_64")]
fn swap_float_mode(mode: u32) -> u32 {
    let mut before = 0u32;
    // SAFETY: both operands are locals, and the test does no arithmetic of its own in between.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut before, in(reg) &mode) };
    before
}

#[test]
fn kernels_ignore_the_applications_float_mode_and_leave_it_alone() {
    let source = "kernel void k(global float4 *all) {
        global float4 *v = all + get_global_id(0);
        *v = (float4)(v->x + v->y, v->z * 0.5f, v->x / v->w, 0);
    }";
    let input = [[1.0, f32::EPSILON * 0.75, f32::MIN_POSITIVE, 0.0]; 4096];
    let expected =
        [1.0 + f32::EPSILON, f32::MIN_POSITIVE / 2.0, f32::INFINITY, 0.0].map(f32::to_bits);
    cold_child().run(|| {
        device();
        let usual = swap_float_mode(HOSTILE);
        let session = Session::new();
        let values = session.buffer(&input);
        session.run(&session.build(source, "").kernel("k"), input.len(), &[&values]);
        assert_eq!(swap_float_mode(usual), HOSTILE);
        assert!(session.read(&values).iter().all(|result| result.map(f32::to_bits) == expected));
    });
}

#[test]
fn compute_units_follow_the_affinity_mask_and_the_cap() {
    let one_unit = || {
        assert_eq!(device_info::<u32>(cl::CL_DEVICE_MAX_COMPUTE_UNITS), 1);
        ramp(3);
        assert!(!threads().iter().any(|status| status.contains("sorrel-worker")));
    };
    cold_child().env("SORREL_CPU_THREADS", "1").run(one_unit);
    // The copy has no other thread.
    cold_child().run(|| {
        pin_thread();
        join(fork(one_unit));
    });
}

#[test]
fn reported_memory_follows_the_cap() {
    cold_child().env("SORREL_CPU_MEMORY", "400").run(|| {
        assert_eq!(device_info::<u64>(cl::CL_DEVICE_GLOBAL_MEM_SIZE), 400 << 20);
        assert_eq!(device_info::<u64>(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE), 300 << 20);
    });
}
