//! Hosts as they are: old kernels, tight limits, odd paths, profilers and threads that end.

use crate::{
    RAMP, address_space, check_ramp, cold_child, fork, join, ramp, read_status, set_limit,
};
use sorrel_tests::{Range, Session, check, cl, create, device_info, scratch_folder};
use std::ffi::{OsStr, c_int, c_void};
use std::fs;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{null, null_mut};

/// Makes a system call fail in this thread and all that it starts, as if the kernel lacked it.
fn remove_system_call(number: libc::c_long) {
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, number as u32, 1),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program is valid for the call.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
        assert_eq!(
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &program),
            0
        );
    }
}

#[test]
fn the_compiler_does_not_hold_the_application_s_pipes_open_on_any_kernel() {
    for is_old in [false, true] {
        cold_child().run(|| {
            if is_old {
                remove_system_call(libc::SYS_close_range);
            }
            let (mut reader, writer) = std::io::pipe().unwrap();
            // SAFETY: both descriptors are open, and these commands take an integer.
            unsafe {
                libc::fcntl(writer.as_raw_fd(), libc::F_SETFD, 0);
                libc::fcntl(reader.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK);
            }
            ramp(3);
            drop(writer);
            assert_eq!(reader.read(&mut [0]).unwrap(), 0);
        });
    }
}

#[test]
fn a_compiler_that_is_short_of_address_space_builds_or_names_the_limit() {
    for mebibytes in [160, 240, 400] {
        cold_child().run(|| {
            let session = Session::new();
            set_limit(libc::RLIMIT_AS, mebibytes << 20);
            match session.try_build(RAMP, "-DFACTOR=3") {
                Ok(program) => check_ramp(&session, &program, 3),
                Err(failure) => {
                    assert!(failure.log.contains("on its address space"), "{failure:?}")
                }
            }
        });
    }
}

#[test]
fn paths_need_not_be_utf8() {
    cold_child().run(|| {
        let root = scratch_folder();
        let folder = root.path().join(OsStr::from_bytes(b"caf\xe9"));
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join(OsStr::from_bytes(b"\xe5.h")), "#define FACTOR 6\n").unwrap();
        let session = Session::new();
        let program = session.program([b"#include <\xe5.h>\n", RAMP.as_bytes()].concat());
        std::env::set_current_dir(&folder).unwrap();
        let options = c"-I ../caf\xe9".as_ptr();
        // SAFETY: the program is valid, and the options are a C string.
        check(unsafe { cl::clBuildProgram(program.raw, 0, null(), options, None, null_mut()) });
        check_ramp(&session, &program, 6);
    });
}

#[test]
fn a_pinned_thread_sees_the_whole_device() {
    cold_child().run(|| {
        let cores = std::thread::available_parallelism().unwrap().get() as u32;
        let ask = || {
            crate::pin_thread();
            device_info::<u32>(cl::CL_DEVICE_MAX_COMPUTE_UNITS)
        };
        assert_eq!(std::thread::spawn(ask).join().unwrap(), cores);
    });
}

#[test]
fn a_process_ends_when_its_own_threads_have() {
    cold_child().run(|| {
        join(fork(|| {
            let session = Session::new();
            let out = session.zeros::<u32>(1 << 20);
            session.run(&session.build(RAMP, "-DFACTOR=3").kernel("ramp"), 1 << 20, &[&out]);
            // SAFETY: this ends the thread as `pthread_exit` does, without unwinding Rust's frames.
            unsafe { libc::syscall(libc::SYS_exit, 0) };
        }));
    });
}

#[test]
fn a_request_to_cancel_the_thread_waits_until_the_build_has_returned() {
    unsafe extern "C" {
        fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
    }
    cold_child().run(|| {
        let session = Session::new();
        let program = session.program(RAMP);
        let mut before = -1;
        // SAFETY: only the driver runs while the request can take effect.
        let status = unsafe {
            libc::pthread_cancel(libc::pthread_self());
            let options = c"-DFACTOR=3".as_ptr();
            let status = cl::clBuildProgram(program.raw, 0, null(), options, None, null_mut());
            pthread_setcancelstate(1, &mut before);
            status
        };
        assert_eq!((status, before), (cl::CL_SUCCESS, 0));
        check_ramp(&session, &program, 3);
    });
}

#[test]
fn a_signal_handler_has_room_on_a_work_item_s_stack() {
    extern "C" fn sample(_: c_int) {
        std::hint::black_box(&mut [0x55u8; 48 << 10]);
    }
    let source = "kernel void rotate_ids(global uint *out) {
        local uint ids[32];
        uint own = get_local_id(0), id = own;
        for (int turn = 0; turn < 1001; turn++) {
            ids[own] = id;
            barrier(CLK_LOCAL_MEM_FENCE);
            id = ids[(own + 1) % 32];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[get_global_id(0)] = id;
    }";
    cold_child().run(|| {
        let session = Session::new();
        let kernel = session.build(source, "-g -cl-opt-disable").kernel("rotate_ids");
        let period = libc::timeval { tv_sec: 0, tv_usec: 500 };
        let timer = libc::itimerval { it_interval: period, it_value: period };
        // SAFETY: the handler touches only its own stack, and the timer is a valid local.
        unsafe {
            libc::signal(libc::SIGPROF, sample as *const () as usize);
            libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &timer, null::<c_void>());
        }
        let out = session.zeros::<u32>(1024);
        session.run(&kernel, Range::new(&[1024], &[32]), &[&out]);
        assert!(session.read(&out).into_iter().eq((0..1024).map(|id| (id + 1001) % 32)));
    });
}

#[test]
fn buffers_take_little_more_than_their_size_and_nothing_until_they_are_used() {
    let resident = || {
        let summary = fs::read_to_string("/proc/self/smaps_rollup").unwrap();
        let line = summary.lines().find_map(|line| line.strip_prefix("Anonymous:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
    };
    cold_child().run(|| {
        let session = Session::new();
        for bytes in [200 << 10, 1 << 20, 2 << 20, 3 << 20, (5 << 20) + 4] {
            let (before, count) = (resident(), (40 << 20) / bytes);
            // SAFETY: the buffers are new, and each fill lies within its own. They are never freed.
            unsafe {
                let new =
                    |status| cl::clCreateBuffer(session.context, 0, bytes, null_mut(), status);
                let buffers: Vec<_> = (0..count).map(|_| create(new)).collect();
                assert!(resident() < before + count * bytes / 10, "{bytes} bytes, unused");
                for buffer in buffers {
                    let (queue, one) = (session.queue, c"1".as_ptr().cast());
                    check(cl::clEnqueueFillBuffer(
                        queue,
                        buffer,
                        one,
                        1,
                        0,
                        bytes,
                        0,
                        null(),
                        null_mut(),
                    ));
                }
            }
            session.finish();
            assert!(resident() < before + count * bytes / 100 * 105, "{bytes} bytes");
        }
    });
}

#[test]
fn a_launch_that_gets_no_memory_fails_the_next_blocking_call_once() {
    let source = "kernel void hoard(global uint *out) {
        uint own[1 << 26];
        own[out[0]] = 1;
        out[1] = own[out[2]];
    }";
    cold_child().env("SORREL_SPECIALISE", "off").run(|| {
        let session = Session::new();
        let (kernel, out) = (session.build(source, "").kernel("hoard"), session.zeros::<u32>(3));
        check(kernel.set(0, &out));
        set_limit(libc::RLIMIT_AS, address_space() + (200 << 20));
        // A kernel's first launch never runs inside its enqueue.
        check(session.enqueue(&kernel, 1));
        assert_ne!(read_status(session.queue, &out), cl::CL_SUCCESS);
        let told = session.take_messages().concat();
        assert!(told.contains("clEnqueueReadBuffer") && told.contains("private memory"), "{told}");
        assert_eq!(session.read(&out), [0; 3]);
    });
}
