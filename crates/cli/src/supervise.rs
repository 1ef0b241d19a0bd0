//! Waits for a program in such a way that whoever started us can treat us as the program.

use nix::sys::prctl;
use nix::sys::signal::{self, SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use nix::unistd::Pid;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

/// What users, job schedulers and MPI launchers send to a program.
const PASSED_ON: [Signal; 7] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
];

fn awaited() -> SigSet {
    PASSED_ON.into_iter().chain([Signal::SIGCHLD]).collect()
}

/// From here on, those signals no longer end this process. If it is killed, so is the child.
pub fn spawn(mut command: Command) -> io::Result<Child> {
    let inherited = awaited().thread_swap_mask(signal::SigmaskHow::SIG_BLOCK)?;
    // SAFETY: the default action runs no code. While SIGCHLD is ignored, no child can be waited for.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    let prepare = move || {
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        Ok(inherited.thread_set_mask()?)
    };
    // SAFETY: `prepare` makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) }.spawn()
}

pub fn wait(mut child: Child) -> io::Result<ExitStatus> {
    let signals = SignalFd::new(&awaited())?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let Ok(Some(received)) = signals.read_signal() else { continue };
        // The terminal's signals, and those that the program sends to its group, have reached it.
        let is_from_outside = received.ssi_code <= libc::SI_USER && received.ssi_pid != child.id();
        if let Some(signal) = PASSED_ON.into_iter().find(|&it| it as u32 == received.ssi_signo)
            && is_from_outside
        {
            let _ = signal::kill(Pid::from_raw(child.id() as i32), signal);
        }
    }
}

/// Ends this process as the child has ended, but with no core dump of its own.
pub fn die_of(signal: i32) {
    let _ = prctl::set_dumpable(false);
    // SAFETY: the default action runs no code of ours.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    if let Ok(signal) = Signal::try_from(signal) {
        let _ = SigSet::from(signal).thread_unblock();
    }
}

pub fn is_traced() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().filter_map(|line| line.strip_prefix("TracerPid:")).any(|it| it.trim() != "0")
}
