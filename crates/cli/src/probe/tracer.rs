//! Runs a probe as gdb would: with every thread traced, and with addresses that are not random.

use super::Event;
use super::child::send;
use anyhow::Result;
use nix::sys::personality::{self, Persona};
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{SigHandler, Signal, raise, signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Ends this process in the way that the traced one ends.
pub fn run() -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg0(std::env::args_os().next().unwrap_or_default()).arg("probe");
    // A container may forbid this, and gdb then goes on too.
    let _ = personality::set(Persona::ADDR_NO_RANDOMIZE);
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(ptrace::traceme()?)) };
    let Ok(child) = command.spawn() else {
        send(&Event::NotTraced);
        return Ok(());
    };
    let process = Pid::from_raw(child.id() as i32);
    waitpid(process, None)?;
    ptrace::setoptions(process, Options::PTRACE_O_TRACECLONE | Options::PTRACE_O_EXITKILL)?;
    ptrace::cont(process, None)?;
    loop {
        // Resuming fails for a thread that was killed in the meantime, which does no harm.
        let _ = match waitpid(None, Some(WaitPidFlag::__WALL))? {
            WaitStatus::Exited(thread, status) if thread == process => std::process::exit(status),
            WaitStatus::Signaled(thread, fatal, _) if thread == process => {
                // SAFETY: the default action runs no code of ours.
                let _ = unsafe { signal(fatal, SigHandler::SigDfl) };
                return Ok(raise(fatal)?);
            }
            WaitStatus::Stopped(thread, Signal::SIGSTOP) | WaitStatus::PtraceEvent(thread, ..) => {
                ptrace::cont(thread, None)
            }
            WaitStatus::Stopped(thread, passed_on) => ptrace::cont(thread, passed_on),
            _ => Ok(()),
        };
    }
}
