//! Stands in for `sorrel-compiler.exe` under Wine, where there is no LLVM to build that with.
//!
//! It is set up as the compiler is, and probes Vulkan drivers as that does. It passes each job on to
//! the Linux compiler, which `tools/windows/serve.py` lends it.

use sorrel_libvulkan::probe;
use sorrel_protocol::job::{Job, Output};
use sorrel_protocol::wire;
use sorrel_sys::parent;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;
use std::{env, process};

fn main() -> io::Result<()> {
    if let [_, flag, manifest] = &env::args_os().collect::<Vec<_>>()[..]
        && flag == probe::FLAG
    {
        return probe::serve(manifest.as_ref());
    }
    // SAFETY: no file has been opened.
    unsafe { parent::shed_inheritance() };
    let serve = || {
        let mut compiler = connect()?;
        wire::serve(|job| {
            pass_on(job, &mut compiler).unwrap_or_else(|error| {
                eprintln!("the Linux compiler gave no answer: {error}");
                process::exit(1)
            })
        })
    };
    parent::on_large_stack(8 << 20..=8 << 20, serve).flatten()
}

fn connect() -> io::Result<TcpStream> {
    let text = env::var("SORREL_TEST_RELAY").unwrap_or_default();
    let unset = || io::Error::other("SORREL_TEST_RELAY is not set: use tools/windows/serve.py");
    let (port, secret) = text.split_once(' ').ok_or_else(unset)?;
    let mut compiler =
        TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().map_err(io::Error::other)?))?;
    compiler.set_nodelay(true)?;
    compiler.write_all(secret.as_bytes())?;
    Ok(compiler)
}

/// Wine keeps a link to the folder of each drive, such as `dosdevices/c:`.
fn pass_on(mut job: Job, compiler: &mut TcpStream) -> io::Result<Output> {
    let drives = env::var("WINEPREFIX").map_err(io::Error::other)? + "/dosdevices/";
    for path in job.directory.iter_mut().chain(&mut job.options.include_folders) {
        let text = path.to_string_lossy().replace('\\', "/");
        *path = PathBuf::from(match text.split_once(":/") {
            Some((drive, rest)) => format!("{drives}{}:/{rest}", drive.to_lowercase()),
            None => text,
        });
    }
    compiler.write_all(&wire::frame(&job)?)?;
    let mut output: Output = wire::receive(compiler)?;
    for dependency in &mut output.dependencies {
        dependency.path = dependency.path.to_string_lossy().trim_start_matches(&drives).into();
    }
    Ok(output)
}
