//! Asks drivers things from a child process, so that one that crashes or hangs harms nothing else.
//!
//! The parent writes one [`Request`] to a socket, which is the child's standard input. The child
//! names each step and each OpenCL call before it starts it, so its last words locate a failure.

mod bitcode;
mod checks;
pub mod child;
mod parent;
pub mod properties;
mod samples;
mod tracer;

pub use parent::Prober;

use properties::Platform;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fmt;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Request {
    /// A library to open before all else, as an application might have done.
    pub preload: Option<String>,
    /// A driver to open by hand first, since a loader keeps quiet about why it cannot.
    pub library: Option<OsString>,
    /// What to try, once the devices are listed.
    pub tasks: Vec<Task>,
    /// Whether to run as under a debugger.
    #[serde(skip)]
    pub traced: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// Counts through the devices of all platforms.
    pub device: usize,
    /// [`Step::Result`] takes the steps before it too.
    pub goal: Step,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Load,
    List,
    Context,
    Queue,
    Build,
    Launch,
    Result,
    Double,
    Half,
    Images,
    SpirV,
    Spir,
    Options,
    Log,
    Exit,
}

impl Step {
    /// Completes "while ...".
    pub fn doing(self) -> &'static str {
        match self {
            Self::Load => "being loaded",
            Self::List => "listing its devices",
            Self::Context => "creating a context",
            Self::Queue => "creating a command queue",
            Self::Build => "building a kernel",
            Self::Launch => "launching a kernel",
            Self::Result => "giving a kernel's result",
            Self::Double => "using double",
            Self::Half => "using half",
            Self::Images => "using images",
            Self::SpirV => "using SPIR-V",
            Self::Spir => "using SPIR",
            Self::Options => "building with standard options",
            Self::Log => "building a faulty kernel",
            Self::Exit => "the program exits",
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Event {
    Begin(Option<Task>, Step),
    Call(String),
    /// The step that last began has failed, with these lines of evidence.
    Failed(Vec<String>),
    Listed {
        platforms: Vec<Platform>,
        libraries: Vec<String>,
    },
    /// The system does not allow tracing.
    NotTraced,
}

/// What one child process found.
#[derive(Default)]
pub struct Outcome {
    pub platforms: Vec<Platform>,
    /// The shared libraries in the process, once the devices were listed.
    pub libraries: Vec<String>,
    pub failures: Vec<Failure>,
    pub not_traced: bool,
}

#[derive(Clone)]
pub struct Failure {
    pub task: Option<Task>,
    pub step: Step,
    pub cause: Cause,
    /// The last OpenCL call that began in the step.
    pub call: Option<String>,
    /// The end of what the process printed, if it did not end as it should.
    pub output: Vec<String>,
}

#[derive(Clone)]
pub enum Cause {
    Error(Vec<String>),
    Signal { name: String, library: Option<String> },
    Exit(i32),
    Hang { seconds: f64 },
}

impl Failure {
    pub fn evidence(&self) -> Vec<String> {
        match &self.cause {
            Cause::Error(lines) => lines.clone(),
            _ => {
                let printed = self.output.iter().map(|line| format!("it printed: {line}"));
                [self.to_string()].into_iter().chain(printed).collect()
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let call = self.call.as_ref().map(|call| format!(" in {call}")).unwrap_or_default();
        match &self.cause {
            Cause::Error(lines) => write!(f, "{}", lines.first().map_or("", String::as_str)),
            Cause::Signal { name, library: None } => write!(f, "{name}{call}"),
            Cause::Signal { name, library: Some(library) } => {
                write!(f, "{name}{call}, inside {library}")
            }
            Cause::Exit(status) => write!(f, "the process exited with status {status}{call}"),
            Cause::Hang { seconds } => write!(f, "no answer for {seconds} s{call}"),
        }
    }
}
