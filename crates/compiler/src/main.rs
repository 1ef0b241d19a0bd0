//! The helper program that compiles kernels. The driver starts it, and sends it jobs.
//! It is also the process in which a Vulkan driver is first tried.

use sorrel_compiler::Compiler;
use sorrel_libvulkan::probe;
use sorrel_protocol::job::Output;
use sorrel_protocol::wire;
use sorrel_sys::parent::{self, Parent};
use std::io::{self, IsTerminal};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::{self, ExitCode};

/// Clang and LLVM recurse as deeply as the source nests, and only the pages in use cost memory. The
/// least holds the 8 MiB that Clang is made to skip, the parser's 16 MiB, and a margin.
const STACK_BYTES: RangeInclusive<usize> = 32 << 20..=256 << 20;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let manifest = match &arguments[..] {
        [flag, manifest] if flag == probe::FLAG => Some(Path::new(manifest)),
        _ => None,
    };
    if io::stdin().is_terminal() || (manifest.is_none() && !arguments.is_empty()) {
        eprintln!(
            "sorrel-compiler is started by the driver. To compile a file, use `sorrel build`."
        );
        return ExitCode::from(2);
    }
    // A probe keeps its descriptors, since a preloaded library may have opened some.
    if let Some(manifest) = manifest {
        return status(probe::serve(manifest));
    }
    // SAFETY: no file has been opened, and no thread has been started.
    unsafe {
        parent::shed_inheritance();
        parent::tune_allocator();
    }
    sorrel_compiler::initialise(abandon_job);
    let serve = || {
        let mut compiler = Compiler::default();
        wire::serve(|job| compiler.compile(&job))
    };
    status(parent::on_large_stack(STACK_BYTES, serve).flatten())
}

fn status(served: io::Result<()>) -> ExitCode {
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("sorrel-compiler: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Fails the job in hand from a place that cannot return. The process then starts afresh, on the
/// same socket, since the driver may already be sending the next job.
fn abandon_job(log: String) -> ! {
    let answer = || Parent::connect()?.send(&wire::frame(&Output { log, ..Output::default() })?);
    let error = answer().err().unwrap_or_else(parent::restart);
    eprintln!("sorrel-compiler: {error}");
    process::exit(1)
}

/// The static C++ library calls this, which glibc has only from 2.36 on. With it here, 2.34 will do.
#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
extern "C" fn arc4random() -> u32 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(0) as u32
}
