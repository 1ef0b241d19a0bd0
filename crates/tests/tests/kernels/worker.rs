//! Runs cases in a child process for each mode, so that a crash or a hang is a result.

use crate::abilities::abilities;
use crate::case::Case;
use crate::execute::{Outcome, Results, execute};
use crate::modes::Mode;
use crate::objects::fits;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sorrel_tests::{Child, Session};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, process};

const SERVING: &str = "SORREL_TEST_SERVING";

pub struct Worker {
    pub mode: Mode,
    /// How long a case may take before it counts as a hang.
    pub patience: Duration,
    running: Option<Running>,
}

#[derive(Serialize, Deserialize)]
enum Request<'a> {
    Abilities,
    Run(&'a str),
}

struct Running {
    child: process::Child,
    socket: UnixStream,
    errors: fs::File,
}

impl Worker {
    /// A worker's process runs the current test again, and stays in this call.
    pub fn new(mode: Mode) -> Self {
        if env::var_os(SERVING).is_some() {
            serve();
        }
        Self { mode, patience: Duration::from_secs(120), running: None }
    }

    pub fn run(&mut self, text: &str) -> Outcome {
        self.ask(&Request::Run(text))?
    }

    /// Those of the device that this mode runs on.
    pub fn abilities(&mut self) -> Vec<String> {
        let answer = self.ask(&Request::Abilities);
        answer.unwrap_or_else(|error| panic!("the mode {} cannot start: {error}", self.mode.name))
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T, String> {
        let running =
            self.running.get_or_insert_with(|| start(&self.mode).expect("a worker starts"));
        let socket = &mut running.socket;
        socket.set_read_timeout(Some(self.patience)).expect("the socket is open");
        let error = match send(socket, request).and_then(|()| receive(socket)) {
            Ok(reply) => return Ok(postcard::from_bytes(&reply).expect("it answers the request")),
            Err(error) => error,
        };
        let mut running = self.running.take().expect("it was just used");
        if error.kind() == io::ErrorKind::WouldBlock {
            return Err("hang".into());
        }
        let status = running.child.wait().expect("the worker is our child");
        let _ = running.errors.rewind();
        Err(format!("crash, {status}\n{}", io::read_to_string(&running.errors).unwrap_or_default()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Says how `outcome` departs from the case's expectations, if it does.
pub fn fault(case: &Case, outcome: &Outcome, reference: &Results) -> Option<String> {
    let results = match outcome {
        Ok(results) => results,
        Err(error) => return Some(error.clone()),
    };
    let pairs = case.expectations().zip(&results.buffers);
    let mismatch = pairs.enumerate().find_map(|(index, (expectation, actual))| {
        let expected = expectation.bytes.as_ref().or(reference.buffers.get(index))?;
        let difference = expectation.element.difference(actual, expected)?;
        Some(format!(
            "mismatch\n`{}` (expectation {}) has {difference}",
            expectation.buffer,
            index + 1
        ))
    });
    let (ours, theirs) = (&results.printed, &reference.printed);
    let both_ran = !results.is_skipped() && !reference.is_skipped();
    mismatch.or_else(|| {
        let line = (0..ours.len().max(theirs.len())).find(|&i| ours.get(i) != theirs.get(i))?;
        both_ran.then(|| format!("misprint\n{:?}, not {:?}", ours.get(line), theirs.get(line)))
    })
}

fn start(mode: &Mode) -> io::Result<Running> {
    let (socket, theirs) = UnixStream::pair()?;
    let errors = tempfile::tempfile()?;
    let mut command = Child::new().command;
    command.envs(mode.variables.clone()).env(SERVING, "1");
    // With one thread, the test harness does not print that a test is slow among a kernel's output.
    command.env("RUST_TEST_THREADS", "1");
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(errors.try_clone()?);
    Ok(Running { child: command.spawn()?, socket, errors })
}

fn send(socket: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    let message = postcard::to_allocvec(message).map_err(io::Error::other)?;
    socket.write_all(&message.len().to_le_bytes())?;
    socket.write_all(&message)
}

fn receive(socket: &mut UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut message = vec![0; usize::from_le_bytes(length)];
    socket.read_exact(&mut message)?;
    Ok(message)
}

fn serve() -> ! {
    // SAFETY: no pointers. A kernel that hangs must not outlive a test that is killed.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().unwrap());
    let session = Session::new();
    let abilities = abilities();
    while let Ok(request) = receive(&mut socket) {
        let sent = match postcard::from_bytes(&request).expect("it is a request") {
            Request::Abilities => send(&mut socket, &abilities),
            Request::Run(text) => {
                let outcome = Case::parse(text).and_then(|case| {
                    let runs = case.needs.iter().all(|it| abilities.contains(it)) && fits(&case);
                    if runs { execute(&session, text, &case) } else { Ok(Results::default()) }
                });
                send(&mut socket, &outcome)
            }
        };
        sent.expect("the test waits for the answer");
    }
    process::exit(0)
}
