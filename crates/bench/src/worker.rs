//! The child process that holds one driver, and does what the parent asks of it.

use crate::cases::{CASES, Case, Needs};
use crate::overheads::{Fixtures, Overhead};
use crate::plan::{Plan, Role, Value};
use crate::results::{Identity, median};
use crate::{DeviceType, Settings};
use anyhow::{Context as _, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use sorrel_client::{Argument, Context, Device, Error, Kernel, Memory, Query, Queue, cl};
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// A burst lasts at least this long: thousands of ticks of the clock, yet short enough that the
/// drivers take turns faster than a shared machine's speed drifts.
const BURST: Duration = Duration::from_millis(6);

/// A burst's first run finds another driver's data in the processor's caches. With three, the
/// median is a warm run for a slow driver as it is for a fast one.
const BURST_RUNS: usize = 3;

/// A request's failure in a worker that goes on serving. It crosses the socket as its sentence.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{0}")]
pub struct Failure(String);

/// The first message is the [`Settings`], whose answer is an [`Identity`]. Requests follow.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Builds a case and runs it once. The answer is a [`Start`], or `None` if the device lacks
    /// what the case needs.
    Prepare(String),
    /// The answer is the median seconds of one run of the case.
    Burst,
    /// Runs the case and checks its results.
    Verify,
    /// The answer is whether the device can do what the measurement needs.
    Suits(Overhead),
    /// The answer is in seconds.
    Overhead(Overhead),
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    /// Building the program and running it for the first time.
    pub build_seconds: f64,
    /// The second run.
    pub early_seconds: f64,
    pub preferred_size_multiple: usize,
}

pub fn serve() -> Result<()> {
    // Standard input is a socket, since drivers print to standard output.
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let reply = |answer: Result<serde_json::Value>| {
        let answer = serde_json::to_string(&answer.map_err(|error| Failure(format!("{error:#}"))))?;
        anyhow::Ok((&socket).write_all((answer + "\n").as_bytes())?)
    };
    let mut lines = BufReader::new(&socket).lines();
    let settings = serde_json::from_str(&lines.next().context("the parent said nothing")??)?;
    let mut worker = match Worker::new(settings) {
        Ok(worker) => worker,
        Err(error) => return reply(Err(error)),
    };
    reply(Ok(serde_json::to_value(&worker.identity)?))?;
    lines.try_for_each(|line| reply(worker.answer(serde_json::from_str(&line?)?)))
}

struct Worker {
    case: Option<Loaded>,
    fixtures: Fixtures,
    queue: Queue,
    context: Context,
    settings: Settings,
    identity: Identity,
}

impl Worker {
    fn new(settings: Settings) -> Result<Self> {
        let (types, kind) = match settings.device {
            DeviceType::Cpu => (cl::DEVICE_TYPE_CPU, "CPU"),
            DeviceType::Gpu => (cl::DEVICE_TYPE_GPU, "GPU"),
        };
        let platforms = sorrel_client::platforms()?;
        let first = |&platform| {
            Some((platform, *sorrel_client::Platform::devices(platform, types).ok()?.first()?))
        };
        let (platform, device) = platforms
            .iter()
            .find_map(first)
            .with_context(|| format!("it lists no {kind} device"))?;
        let identity = Identity {
            platform: platform.text(cl::PLATFORM_NAME)?,
            device: device.text(cl::DEVICE_NAME)?,
            version: device.text(cl::DRIVER_VERSION)?,
        };
        let context = Context::new(device)?;
        let (queue, fixtures) = (context.queue()?, Fixtures::default());
        Ok(Self { case: None, fixtures, queue, context, settings, identity })
    }

    fn answer(&mut self, request: Request) -> Result<serde_json::Value> {
        let case = self.case.as_ref().context("no case is prepared");
        Ok(match request {
            Request::Prepare(name) => serde_json::to_value(self.prepare(&name)?)?,
            Request::Burst => case?.burst(&self.queue)?.into(),
            Request::Verify => {
                let case = case?;
                case.write(&self.queue, Role::Output)?;
                case.run(&self.queue)?;
                case.check(&self.queue)?.into()
            }
            Request::Suits(overhead) => overhead.suits(self.context.device()).into(),
            Request::Overhead(overhead) => {
                self.case = None;
                self.fixtures.measure(overhead, &self.context, &self.queue)?.into()
            }
        })
    }

    fn prepare(&mut self, name: &str) -> Result<Option<Start>> {
        self.case = None;
        let case = CASES.iter().find(|case| case.name == name).context("there is no such case")?;
        if !supports(self.context.device(), case.needs) {
            return Ok(None);
        }
        let mut plan = Plan::new(self.settings.scale);
        (case.plan)(&mut plan);
        let memory = plan.data.iter().map(|data| match data.image {
            Some((format, width, height)) => self.context.image(format, width, height),
            None => self.context.buffer(data.bytes.len()),
        });
        let memory = memory.collect::<Result<_, _>>()?;

        let started = Instant::now();
        let kernel = self.build(case)?;
        let built = started.elapsed().as_secs_f64();
        let loaded = Loaded { plan, memory, kernel };
        loaded.write(&self.queue, Role::Input)?;
        loaded.write(&self.queue, Role::Output)?;
        let build_seconds = built + loaded.run(&self.queue)?;
        let early_seconds = loaded.run(&self.queue)?;
        loaded.check(&self.queue).context("early")?;
        let preferred_size_multiple = loaded.kernel.preferred_size_multiple()?;
        self.case = Some(loaded);
        Ok(Some(Start { build_seconds, early_seconds, preferred_size_multiple }))
    }

    fn build(&self, case: &Case) -> Result<Kernel> {
        let program = match &self.settings.spirv {
            Some(folder) => {
                let path = folder.join(case.name).with_extension("spv");
                let il = std::fs::read(&path)
                    .with_context(|| format!("cannot read {}", path.display()))?;
                self.context.il_program(&il)?
            }
            None => self.context.source_program(case.source)?,
        };
        let newer = case.needs == Needs::SubGroups && self.settings.spirv.is_none();
        match program.build(if newer { "-cl-std=CL3.0" } else { "" }) {
            Err(Error::Build { code, log }) => bail!("the build failed with {code}: {log}"),
            program => Ok(program?.kernel(case.name)?),
        }
    }
}

fn supports(device: Device, needs: Needs) -> bool {
    let positive = |key| device.value::<u32>(key).is_ok_and(|value| value > 0);
    match needs {
        Needs::Nothing => true,
        Needs::Double => device.has_extension("cl_khr_fp64"),
        Needs::Half => device.has_extension("cl_khr_fp16"),
        Needs::Images => positive(cl::DEVICE_IMAGE_SUPPORT),
        Needs::SubGroups => positive(cl::DEVICE_MAX_NUM_SUB_GROUPS),
    }
}

struct Loaded {
    plan: Plan,
    memory: Vec<Memory>,
    kernel: Kernel,
}

impl Loaded {
    fn write(&self, queue: &Queue, role: Role) -> Result<()> {
        for (data, memory) in self.plan.data.iter().zip(&self.memory) {
            if data.role == role {
                queue.write(memory, &data.bytes)?;
            }
        }
        Ok(())
    }

    /// The seconds from setting the first argument until the last launch has finished.
    fn run(&self, queue: &Queue) -> Result<f64> {
        self.write(queue, Role::Updated)?;
        queue.finish()?;
        let started = Instant::now();
        for launch in &self.plan.launches {
            for (index, value) in (0..).zip(&launch.arguments) {
                let argument = match value {
                    Value::Data(data) => Argument::Memory(&self.memory[*data]),
                    Value::Local(bytes) => Argument::Local(*bytes),
                    Value::Plain { bytes, .. } => Argument::Value(bytes),
                };
                self.kernel.set(index, argument)?;
            }
            queue.launch(&self.kernel, &launch.global, &launch.local)?;
        }
        queue.finish()?;
        Ok(started.elapsed().as_secs_f64())
    }

    fn burst(&self, queue: &Queue) -> Result<f64> {
        let (started, mut seconds) = (Instant::now(), Vec::new());
        while seconds.len() < BURST_RUNS || started.elapsed() < BURST {
            seconds.push(self.run(queue)?);
        }
        Ok(median(&mut seconds))
    }

    fn check(&self, queue: &Queue) -> Result<()> {
        self.plan.checks.iter().try_for_each(|check| {
            let mut bytes = vec![0; self.plan.data[check.data].bytes.len()];
            queue.read(&self.memory[check.data], &mut bytes)?;
            (check.compare)(&bytes).map_err(|difference| anyhow!("wrong result: {difference}"))
        })
    }
}
