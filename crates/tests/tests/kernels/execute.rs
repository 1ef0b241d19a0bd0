//! Carries out a case's steps, in a worker's process.

use crate::case::{Argument, Case, Launch, Step};
use crate::objects::Objects;
use serde::{Deserialize, Serialize};
use sorrel_tests::{Kernel, Local, Session, check, cl, query, system};
use std::collections::BTreeMap;
use std::io::{self, Seek};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// The driver specialises a kernel once it has run for a millisecond. Nearly all get there in so
/// many batches of rounds. A batch is far shorter than a build, so none is missed.
const MAX_WARMING_BATCHES: usize = 1000;
const ROUNDS_IN_BATCH: usize = 10;
/// Some kernels are never specialised, and each of their launches may take milliseconds.
const MAX_WARMING_TIME: Duration = Duration::from_secs(1);

/// Names a file that holds the case's program, in the place of its source.
pub const BINARY: &str = "SORREL_TEST_BINARY";

pub type Outcome = Result<Results, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Results {
    /// One for each `expect` line, or none if the device lacks something that the case needs.
    pub buffers: Vec<Vec<u8>>,
    /// The lines that `printf` wrote, sorted.
    pub printed: Vec<String>,
    /// The kernels whose work-items ran one at a time.
    pub sequential: Vec<String>,
    /// The driver compiled something in the background before the run that gave these results.
    pub warmed: bool,
}

impl Results {
    pub fn is_skipped(&self) -> bool {
        self.buffers.is_empty()
    }
}

struct Run<'a> {
    session: &'a Session,
    kernels: BTreeMap<&'a str, Kernel>,
}

pub fn execute(session: &Session, source: &str, case: &Case) -> Outcome {
    let program = match env::var_os(BINARY) {
        Some(file) => {
            let loaded = session.program_from_binary(&fs::read(file).expect("the test wrote it"));
            loaded.map_err(|status| format!("the binary is refused with {status}"))?.try_build("")
        }
        None => session.try_build(source, &case.options),
    };
    let program = program.map_err(|failure| format!("build failure\n{}", failure.log))?;
    let names = launches(&case.steps).map(|launch| launch.kernel.as_str());
    let run = Run { session, kernels: names.map(|name| (name, program.kernel(name))).collect() };
    let in_background = env::var("SORREL_SPECIALISE").is_ok_and(|when| when == "background");
    let warmed = in_background && case.warm.is_some_and(|count| run.warm(&case.steps[..count]));
    let (buffers, printed) =
        capturing_output(|| run.steps(&case.steps, &mut Objects::new(session)));
    let sequential = run.kernels.iter().filter(|(_, kernel)| run.lanes(kernel) == 1);
    let sequential = sequential.map(|(name, _)| name.to_string()).collect();
    Ok(Results { buffers, printed, sequential, warmed })
}

fn launches(steps: &[Step]) -> impl Iterator<Item = &Launch> {
    steps.iter().filter_map(|step| match step {
        Step::Run(launch) => Some(launch),
        _ => None,
    })
}

impl Run<'_> {
    /// Returns the contents of each buffer that is expected to hold something.
    fn steps<'a>(&self, steps: &'a [Step], objects: &mut Objects<'a>) -> Vec<Vec<u8>> {
        let mut buffers = Vec::new();
        for step in steps {
            match step {
                Step::Make { name, object } => objects.make(name, object),
                Step::Run(launch) => self.launch(launch, objects),
                Step::Expect(expected) => {
                    buffers.push(self.session.read(objects.memory(&expected.buffer)))
                }
            }
        }
        buffers
    }

    fn launch(&self, launch: &Launch, objects: &Objects) {
        let kernel = &self.kernels[launch.kernel.as_str()];
        for (index, argument) in (0..).zip(&launch.arguments) {
            check(match argument {
                Argument::Named(name) => objects.set_argument(kernel, index, name),
                Argument::Null => kernel.set(index, &std::ptr::null_mut::<std::ffi::c_void>()),
                Argument::Local(bytes) => kernel.set(index, &Local(*bytes)),
                Argument::Value(bytes) => kernel.set(index, bytes),
            });
        }
        self.session.run(kernel, launch.range.clone(), &[]);
    }

    /// Repeats the launches, on objects of their own, until the driver has compiled something for
    /// them. Returns whether it did.
    fn warm(&self, steps: &[Step]) -> bool {
        let mut objects = Objects::new(self.session);
        self.steps(steps, &mut objects);
        let end = Instant::now() + MAX_WARMING_TIME;
        let started = (0..MAX_WARMING_BATCHES).take_while(|_| Instant::now() < end).any(|_| {
            for launch in (0..ROUNDS_IN_BATCH).flat_map(|_| launches(steps)) {
                self.launch(launch, &objects);
            }
            is_compiling()
        });
        while is_compiling() {
            thread::sleep(Duration::from_millis(2));
        }
        started
    }

    fn lanes(&self, kernel: &Kernel) -> usize {
        let multiple = cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;
        // SAFETY: `query` passes a buffer of the size that it states.
        query(|size, value, used| unsafe {
            cl::clGetKernelWorkGroupInfo(
                kernel.raw,
                self.session.device,
                multiple,
                size,
                value,
                used,
            )
        })
    }
}

/// The driver has a thread of this name for as long as a variant waits to be compiled.
fn is_compiling() -> bool {
    system::thread_names().iter().any(|name| name == "sorrel-compile")
}

/// Also returns the lines that `body` prints, sorted, since work-items print in any order.
fn capturing_output<T>(body: impl FnOnce() -> T) -> (T, Vec<String>) {
    let mut file = tempfile::tempfile().expect("a temporary file can be made");
    let result = system::printing_to(&file, body);
    file.rewind().expect("it is a plain file");
    let text = io::read_to_string(file).expect("kernels print UTF-8");
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    lines.sort();
    (result, lines)
}
