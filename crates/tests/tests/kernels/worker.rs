//! Runs cases in a child process for each mode, so that a crash or a hang is a result.

use crate::case::{Argument, Case, Step};
use crate::images::{Pixels, image};
use crate::modes::Mode;
use serde::{Deserialize, Serialize};
use sorrel_tests::{Buffer, Child, Local, Session, check, cl, create, query};
use std::collections::HashMap;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, process};

const SERVING: &str = "SORREL_TEST_SERVING";

pub type Outcome = Result<Results, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Results {
    /// One for each `expect` line, or none if the device lacks something that the case needs.
    pub buffers: Vec<Vec<u8>>,
    /// The kernels whose work-items ran one at a time.
    pub sequential: Vec<String>,
}

pub struct Worker {
    pub mode: Mode,
    /// How long a case may take before it counts as a hang.
    pub patience: Duration,
    running: Option<Running>,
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
        let running =
            self.running.get_or_insert_with(|| start(&self.mode).expect("a worker starts"));
        let socket = &mut running.socket;
        socket.set_read_timeout(Some(self.patience)).expect("the socket is open");
        let error = match send(socket, text.as_bytes()).and_then(|()| receive(socket)) {
            Ok(reply) => return postcard::from_bytes(&reply).expect("the reply is an outcome"),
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
    let buffers = match outcome {
        Ok(results) => &results.buffers,
        Err(error) => return Some(error.clone()),
    };
    case.expectations().zip(buffers).enumerate().find_map(|(index, (expectation, actual))| {
        let expected = expectation.bytes.as_ref().or(reference.buffers.get(index))?;
        let difference = expectation.element.difference(actual, expected)?;
        Some(format!(
            "mismatch\n`{}` (expectation {}) has {difference}",
            expectation.buffer,
            index + 1
        ))
    })
}

fn start(mode: &Mode) -> io::Result<Running> {
    let (socket, theirs) = UnixStream::pair()?;
    let errors = tempfile::tempfile()?;
    let mut command = Child::new().command;
    command.envs(mode.variables.clone()).env(SERVING, "1");
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(errors.try_clone()?);
    Ok(Running { child: command.spawn()?, socket, errors })
}

fn send(socket: &mut UnixStream, message: &[u8]) -> io::Result<()> {
    socket.write_all(&message.len().to_le_bytes())?;
    socket.write_all(message)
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
    let offered = crate::claims::offered();
    while let Ok(request) = receive(&mut socket) {
        let text = String::from_utf8(request).unwrap();
        let outcome = Case::parse(&text).and_then(|case| {
            let runs = case.needs.iter().all(|name| offered.contains(name));
            if runs { execute(&session, &text, &case) } else { Ok(Results::default()) }
        });
        send(&mut socket, &postcard::to_allocvec(&outcome).unwrap()).unwrap();
    }
    process::exit(0)
}

fn execute(session: &Session, source: &str, case: &Case) -> Outcome {
    let program = session
        .try_build(source, &case.options)
        .map_err(|failure| format!("build failure\n{}", failure.log))?;
    let mut objects: HashMap<&str, Buffer<u8>> = HashMap::new();
    let mut results = Results::default();
    for step in &case.steps {
        match step {
            Step::Buffer { name, bytes } => drop(objects.insert(name, session.buffer(bytes))),
            &Step::Pipe { ref name, packet_bytes, packets } => {
                // SAFETY: a valid context and no properties.
                let raw = create(|e| unsafe {
                    cl::clCreatePipe(session.context, 0, packet_bytes, packets, std::ptr::null(), e)
                });
                objects.insert(name, Buffer::adopt(raw, 0));
            }
            Step::Image { name, size, format, buffer } => {
                let kind = [cl::CL_MEM_OBJECT_IMAGE2D, cl::CL_MEM_OBJECT_IMAGE3D][size.len() - 2];
                let size = [size[0], size[1], *size.get(2).unwrap_or(&1)];
                let zeros = vec![0; 16 * size.iter().product::<usize>()];
                let pixels = match buffer {
                    Some(buffer) => Pixels::Shared(&objects[buffer.as_str()]),
                    None => Pixels::Copied(&zeros),
                };
                objects.insert(name, image(session, kind, *format, size, pixels));
            }
            Step::Run { kernel: name, arguments, range } => {
                let kernel = program.kernel(name);
                let multiple = cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;
                // SAFETY: `query` passes a buffer of the size that it states.
                let lanes: usize = query(|size, value, used| unsafe {
                    cl::clGetKernelWorkGroupInfo(
                        kernel.raw,
                        session.device,
                        multiple,
                        size,
                        value,
                        used,
                    )
                });
                results.sequential.extend((lanes == 1).then(|| name.clone()));
                for (index, argument) in (0..).zip(arguments) {
                    check(match argument {
                        Argument::Named(name) => kernel.set(index, &objects[name.as_str()]),
                        Argument::Local(bytes) => kernel.set(index, &Local(*bytes)),
                        Argument::Value(bytes) => kernel.set(index, bytes),
                    });
                }
                session.run(&kernel, range.clone(), &[]);
            }
            Step::Expect(expected) => {
                results.buffers.push(session.read(&objects[expected.buffer.as_str()]))
            }
        }
    }
    Ok(results)
}
