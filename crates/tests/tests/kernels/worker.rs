//! Runs cases in a child process for each mode, so that a crash or a hang is a result.

use crate::abilities::abilities;
use crate::case::Case;
use crate::execute::{Outcome, Results, execute};
use crate::modes::Mode;
use crate::objects::fits;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sorrel_sys::child;
use sorrel_sys::parent::Parent;
use sorrel_tests::{Child, Session};
use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};
use std::{env, process};

const SERVING: &str = "SORREL_TEST_SERVING";

pub struct Worker {
    pub mode: Mode,
    /// How long a case may take before it counts as a hang.
    pub patience: Duration,
    running: Option<child::Child>,
}

#[derive(Serialize, Deserialize)]
enum Request<'a> {
    Abilities,
    Run(&'a str),
}

/// The way to a worker, for one request.
struct Socket<'a> {
    worker: &'a child::Child,
    deadline: Instant,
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
        let socket = &mut Socket { worker: running, deadline: Instant::now() + self.patience };
        let error = match socket.write_all(&frame(request)).and_then(|()| receive(socket)) {
            Ok(reply) => return Ok(postcard::from_bytes(&reply).expect("it answers the request")),
            Err(error) => error,
        };
        let mut running = self.running.take().expect("it was just used");
        if error.kind() == ErrorKind::TimedOut {
            return Err("hang".into());
        }
        let status = running.end().expect("the worker is our child");
        Err(format!("crash, {status}\n{}", String::from_utf8_lossy(&running.take_printed())))
    }
}

impl Socket<'_> {
    fn repeat(&self, mut call: impl FnMut(Duration) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            let left = self.deadline.checked_duration_since(Instant::now());
            match call(left.ok_or(ErrorKind::TimedOut)?) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    }
}

impl Read for Socket<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.repeat(|left| self.worker.receive(bytes, left))
    }
}

impl Write for Socket<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.repeat(|left| self.worker.send(bytes, left))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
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

fn start(mode: &Mode) -> io::Result<child::Child> {
    let mut command = Child::new().command;
    command.envs(mode.variables.clone()).env(SERVING, "1");
    // With one thread, the test harness does not print that a test is slow among a kernel's output.
    command.env("RUST_TEST_THREADS", "1");
    command.envs(env::var_os("LD_PRELOAD").map(|libraries| ("LD_PRELOAD", libraries)));
    child::Child::start(command)
}

fn frame(message: &impl Serialize) -> Vec<u8> {
    let message = postcard::to_allocvec(message).expect("any message can be encoded");
    [&message.len().to_le_bytes()[..], &message].concat()
}

fn receive(socket: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut message = vec![0; usize::from_le_bytes(length)];
    socket.read_exact(&mut message)?;
    Ok(message)
}

fn serve() -> ! {
    let mut socket = Parent::connect().expect("standard input leads to the test");
    socket.exit_on_hang_up().expect("a kernel that hangs must not outlive a test that is killed");
    let session = Session::new();
    let abilities = abilities();
    while let Ok(request) = receive(&mut socket) {
        let sent = match postcard::from_bytes(&request).expect("it is a request") {
            Request::Abilities => socket.send(&frame(&abilities)),
            Request::Run(text) => {
                let outcome = Case::parse(text).and_then(|case| {
                    let runs = case.needs.iter().all(|it| abilities.contains(it)) && fits(&case);
                    if runs { execute(&session, text, &case) } else { Ok(Results::default()) }
                });
                socket.send(&frame(&outcome))
            }
        };
        sent.expect("the test waits for the answer");
    }
    process::exit(0)
}
