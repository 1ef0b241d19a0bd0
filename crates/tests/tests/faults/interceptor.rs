//! Makes an episode's system calls fail, and those of the compilers that it starts.
//!
//! A seccomp filter stops each call of interest until a thread of the test has answered it. The
//! episode says what it wants with an [`Order`], which travels in a call that does nothing else.

use crate::Tally;
use libc::{EAGAIN, EINTR, EIO, EMFILE, ENOMEM, ENOSPC, ENOSYS, c_int, c_long, sock_filter};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;

/// Each call, and the errors that a system under strain gives for it. `brk` is left alone, so that
/// `malloc` always has a way out: Rust aborts a process whose heap cannot grow.
const CALLS: &[(c_long, &[c_int])] = &[
    (libc::SYS_openat, &[EMFILE, ENOMEM, EIO]),
    (libc::SYS_read, &[EIO, EINTR]),
    (libc::SYS_pread64, &[EIO, EINTR]),
    (libc::SYS_write, &[EIO, EINTR, ENOSPC]),
    (libc::SYS_pwrite64, &[EIO, ENOSPC]),
    (libc::SYS_statx, &[ENOMEM]),
    (libc::SYS_getdents64, &[EIO]),
    (NAMING_CALLS[0], &[ENOSPC]),
    (NAMING_CALLS[1], &[EIO, ENOSPC]),
    (NAMING_CALLS[2], &[EIO]),
    (libc::SYS_mmap, &[ENOMEM]),
    (libc::SYS_mprotect, &[ENOMEM]),
    (libc::SYS_madvise, &[EAGAIN]),
    (libc::SYS_memfd_create, &[EMFILE, ENOSYS]),
    (libc::SYS_socketpair, &[EMFILE, ENOMEM]),
    (libc::SYS_sendto, &[ENOMEM, EINTR]),
    (libc::SYS_recvfrom, &[ENOMEM, EINTR]),
    (libc::SYS_ppoll, &[ENOMEM, EINTR]),
    (libc::SYS_clone, &[EAGAIN]),
    (libc::SYS_clone3, &[EAGAIN]),
    (libc::SYS_execve, &[ENOMEM]),
    (libc::SYS_close_range, &[ENOSYS]),
];

/// What the C library calls to make a folder, to rename and to remove.
#[cfg(target_arch = "x86_64")]
const NAMING_CALLS: [libc::c_long; 3] = [libc::SYS_mkdir, libc::SYS_rename, libc::SYS_unlink];
/// The crate `libc` has no name for `renameat` here.
#[cfg(target_arch = "aarch64")]
const NAMING_CALLS: [libc::c_long; 3] = [libc::SYS_mkdirat, 38, libc::SYS_unlinkat];

/// An order is `getpriority` of this kind of process, which does not exist.
const ORDER_KIND: u64 = 99;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Let every call pass.
    Stop,
    /// Fail one call in as many as the order's number says.
    FailCalls,
    /// Refuse to write to any file, after that number of writes.
    FillDisk,
    /// Kill a compiler at that one of its calls.
    KillCompiler,
}

impl Order {
    pub fn give(self, number: u64) {
        // SAFETY: the call takes integers, and is refused if it ever reaches the kernel.
        unsafe { libc::syscall(libc::SYS_getpriority, ORDER_KIND, self as u64, number) };
    }
}

/// Runs `body`, whose child processes may give orders. The calling thread keeps the filter, so it
/// must end afterwards. Where the system has no such filters, orders do nothing.
pub fn around<T>(seed: u64, body: impl FnOnce() -> T) -> (T, Tally) {
    let (is_over, (sender, receiver)) = (&AtomicBool::new(false), channel::<Option<OwnedFd>>());
    // SAFETY: the call has no preconditions.
    let caller = unsafe { libc::gettid() } as u32;
    // This thread starts before the filter is there, and so is free of it.
    let (result, tally) = std::thread::scope(|scope| {
        let server = scope.spawn(move || {
            let mut server = Server::new(seed, caller);
            match receiver.recv().unwrap() {
                Some(listener) => server.serve(&listener, is_over),
                None => server.tally.add("episodes whose calls could not be intercepted", 1),
            }
            server.tally
        });
        sender.send(install_filter()).unwrap();
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
        is_over.store(true, Ordering::Relaxed);
        (result, server.join().unwrap())
    });
    (result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)), tally)
}

fn install_filter() -> Option<OwnedFd> {
    let step = |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for number in CALLS.iter().map(|call| call.0).chain([libc::SYS_getpriority]) {
        steps.push(step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, number as u32, 1));
        steps.push(step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_USER_NOTIF, 0));
    }
    steps.push(step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0));
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    // SAFETY: the program is valid for the call, and the result is a new descriptor if it is not -1.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
        let listener = libc::syscall(libc::SYS_seccomp, mode, flags, &program);
        (listener >= 0).then(|| OwnedFd::from_raw_fd(listener as c_int))
    }
}

struct Server {
    /// The test's own thread, whose calls all pass.
    caller: u32,
    random: fastrand::Rng,
    tally: Tally,
    fails_one_in: Option<u64>,
    writes_left: Option<u64>,
    compiler_calls_left: Option<u64>,
}

impl Server {
    fn new(seed: u64, caller: u32) -> Self {
        let (random, tally) = (fastrand::Rng::with_seed(seed), Tally::default());
        Self {
            caller,
            random,
            tally,
            fails_one_in: None,
            writes_left: None,
            compiler_calls_left: None,
        }
    }

    fn serve(&mut self, listener: &OwnedFd, is_over: &AtomicBool) {
        let fd = listener.as_raw_fd();
        while !is_over.load(Ordering::Relaxed) {
            // SAFETY: each call gets the structure that it expects, and zero is a valid request.
            unsafe {
                let mut call: libc::seccomp_notif = std::mem::zeroed();
                let mut watched = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
                if libc::poll(&mut watched, 1, 10) != 1
                    || libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) != 0
                {
                    continue;
                }
                let error = self.answer(&call).map_or(0, |error| -error);
                let flags = if error == 0 { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE } else { 0 };
                let mut answer =
                    libc::seccomp_notif_resp { id: call.id, val: 0, error, flags: flags as u32 };
                libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
            }
        }
    }

    /// The error with which the call fails, if it does.
    fn answer(&mut self, call: &libc::seccomp_notif) -> Option<c_int> {
        let (number, [first, second, third, ..]) = (c_long::from(call.data.nr), call.data.args);
        if number == libc::SYS_getpriority && first == ORDER_KIND {
            self.obey(second, third);
        }
        // The console stays writable, for the report of a failure.
        if call.pid == self.caller || (number == libc::SYS_write && first <= 2) {
            return None;
        }
        let errors = CALLS.iter().find(|call| call.0 == number)?.1;
        if self.compiler_calls_left.is_some()
            && is_compiler(call.pid)
            && count_down(&mut self.compiler_calls_left)
        {
            self.compiler_calls_left = None;
            self.tally.add("fault, a compiler killed at work", 1);
            // SAFETY: the thread is waiting for our answer, so the id is still its own.
            unsafe { libc::kill(call.pid as libc::pid_t, libc::SIGKILL) };
        }
        if errors.contains(&ENOSPC) && count_down(&mut self.writes_left) {
            self.tally.add("fault, a full disk", 1);
            return Some(ENOSPC);
        }
        let fails = self.random.u64(..self.fails_one_in?) == 0;
        self.tally.add("fault, a failed system call", fails.into());
        fails.then(|| errors[self.random.usize(..errors.len())])
    }

    fn obey(&mut self, order: u64, number: u64) {
        let settings = [
            (Order::FailCalls, &mut self.fails_one_in),
            (Order::FillDisk, &mut self.writes_left),
            (Order::KillCompiler, &mut self.compiler_calls_left),
        ];
        for (own, setting) in settings {
            if order == own as u64 || order == Order::Stop as u64 {
                *setting = (order == own as u64).then_some(number);
            }
        }
    }
}

/// Says whether the count had reached zero, where it stays.
fn count_down(count: &mut Option<u64>) -> bool {
    let before = *count;
    *count = before.map(|count| count.saturating_sub(1));
    before == Some(0)
}

pub fn is_compiler(id: u32) -> bool {
    let program = std::fs::read_link(format!("/proc/{id}/exe"));
    program.is_ok_and(|path| path.ends_with("sorrel-compiler"))
}
