//! The helper program that compiles kernels. The driver starts it, and sends it jobs.

use sorrel_compiler::Compiler;
use sorrel_protocol::job::Output;
use sorrel_protocol::wire;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitCode};
use std::thread;

/// Clang and LLVM recurse as deeply as the source nests. Only the pages in use cost memory.
const STACK_BYTES: usize = 256 << 20;

fn main() -> ExitCode {
    if io::stdin().is_terminal() || std::env::args_os().len() > 1 {
        eprintln!(
            "sorrel-compiler is started by the driver. To compile a file, use `sorrel build`."
        );
        return ExitCode::from(2);
    }
    tune_allocator();
    sorrel_compiler::initialise(abandon_job);
    let serve = || {
        let mut compiler = Compiler::default();
        wire::serve(|job| compiler.compile(&job))
    };
    let served = match thread::Builder::new().stack_size(STACK_BYTES).spawn(serve) {
        Ok(server) => server.join().unwrap_or_else(|_| process::abort()),
        Err(_) => serve(),
    };
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("sorrel-compiler: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Keeps the heap in one piece that grows in large steps, which spares a build hundreds of system calls.
fn tune_allocator() {
    // SAFETY: `mallopt` only sets parameters, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_TOP_PAD, 8 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}

/// Fails the job in hand from a place that cannot return. The process then starts afresh, on the
/// same socket, since the driver may already be sending the next job.
fn abandon_job(log: String) -> ! {
    let answer = || {
        let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.write_all(&wire::frame(&Output { log, ..Output::default() })?)
    };
    let error = answer().err().unwrap_or_else(|| Command::new("/proc/self/exe").exec());
    eprintln!("sorrel-compiler: {error}");
    process::exit(1)
}

/// The static C++ library calls this, which glibc has only from 2.36 on. With it here, 2.34 will do.
#[unsafe(no_mangle)]
extern "C" fn arc4random() -> u32 {
    RandomState::new().hash_one(0) as u32
}
