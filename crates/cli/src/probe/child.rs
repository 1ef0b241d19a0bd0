//! The process that loads drivers.

use super::{Event, Request, Step, checks, properties, tracer};
use anyhow::{Result, bail};
use libloading::Library;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};
use sorrel_client::{Device, Error, cl};
use std::collections::BTreeSet;
use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::io::{Write, stdin};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::OnceLock;

const BUILD_LOG_LINES: usize = 6;

static SOCKET: OnceLock<File> = OnceLock::new();

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long)]
    traced: bool,
}

pub(super) fn send(event: &Event) {
    if let (Some(mut socket), Ok(line)) = (SOCKET.get(), serde_json::to_string(event)) {
        // If the parent is gone, nobody is left to tell.
        let _ = socket.write_all((line + "\n").as_bytes());
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let socket = File::from(stdin().as_fd().try_clone_to_owned()?);
    SOCKET.get_or_init(|| socket);
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    if arguments.traced {
        return tracer::run();
    }
    let mut line = String::new();
    stdin().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    report_crashes()?;
    sorrel_client::observe(|call| send(&Event::Call(call.into())));

    let loaded = attempt(None, Step::Load, || load(&request));
    if let Some(devices) = loaded.and_then(|()| attempt(None, Step::List, list)) {
        for &task in &request.tasks {
            let begin = |step| send(&Event::Begin(Some(task), step));
            attempt(Some(task), task.goal, || match devices.get(task.device) {
                Some(&device) => checks::run(device, task.goal, begin),
                None => bail!("the device is no longer listed"),
            });
        }
    }
    send(&Event::Begin(None, Step::Exit));
    Ok(())
}

fn attempt<T>(
    task: Option<super::Task>,
    step: Step,
    work: impl FnOnce() -> Result<T>,
) -> Option<T> {
    send(&Event::Begin(task, step));
    work().inspect_err(|error| send(&Event::Failed(evidence(error)))).ok()
}

pub(super) fn evidence(error: &anyhow::Error) -> Vec<String> {
    let mut lines: Vec<_> = format!("{error:#}").split('\n').map(String::from).collect();
    if let Some(Error::Build { log, .. }) = error.downcast_ref() {
        if log.is_empty() {
            lines[0] += ", and the build log is empty";
        }
        lines.extend(log.lines().take(BUILD_LOG_LINES).map(|line| format!("log: {line}")));
    }
    lines
}

fn load(request: &Request) -> Result<()> {
    let open = |name: &OsStr| {
        // SAFETY: none can be had from a stranger's library. That is why this is a child process.
        unsafe { Library::new(name) }.map(|library| &*Box::leak(Box::new(library)))
    };
    if let Some(name) = &request.preload {
        // An application cannot have loaded a library that the system lacks.
        let _ = open(name.as_ref());
    }
    let Some(name) = &request.library else { return Ok(()) };
    let library = open(name)?;
    // SAFETY: the symbols are looked up, and not used.
    let has = |symbol: &&str| unsafe { library.get::<*const ()>(symbol.as_bytes()) }.is_ok();
    if !["clGetExtensionFunctionAddress", "clIcdGetPlatformIDsKHR"].iter().any(has) {
        bail!("it exports neither clGetExtensionFunctionAddress nor clIcdGetPlatformIDsKHR");
    }
    Ok(())
}

fn list() -> Result<Vec<Device>> {
    let (mut all, mut platforms) = (Vec::new(), Vec::new());
    for platform in sorrel_client::platforms()? {
        let devices = platform.devices(cl::DEVICE_TYPE_ALL)?;
        platforms.push(properties::Platform::query(platform, &devices));
        all.extend(devices);
    }
    send(&Event::Listed { platforms, libraries: mapped_libraries() });
    Ok(all)
}

/// The shared libraries in this process.
pub fn mapped_libraries() -> Vec<String> {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    let libraries: BTreeSet<_> = paths.filter(|path| path.contains(".so")).collect();
    libraries.into_iter().map(String::from).collect()
}

/// Has a fatal signal write its stack to the parent, before it ends the process.
fn report_crashes() -> Result<()> {
    extern "C" fn write_stack(signal: c_int) {
        let mut frames = [std::ptr::null_mut(); 32];
        // SAFETY: `frames` has the length that is passed. Neither call allocates, once the first
        // call of `backtrace` has loaded the unwinder.
        unsafe {
            let count = libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int);
            if let (Some(socket), Ok(signal)) = (SOCKET.get(), Signal::try_from(signal)) {
                libc::backtrace_symbols_fd(frames.as_ptr(), count, socket.as_raw_fd());
                let _ = raise(signal);
            }
        }
    }
    // Zero is no signal, so this only loads the unwinder.
    write_stack(0);
    let flags = SaFlags::SA_RESETHAND | SaFlags::SA_ONSTACK;
    let action = SigAction::new(SigHandler::Handler(write_stack), flags, SigSet::empty());
    for signal in [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGABRT]
    {
        // SAFETY: the handler makes only calls that are safe in one, as it says.
        unsafe { sigaction(signal, &action) }?;
    }
    Ok(())
}
