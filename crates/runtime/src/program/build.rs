//! Building, compiling and linking. Each call returns when its work is done.

use super::deferred::deferral;
use super::{Artefact, Build, BuildStatus, Loaded, Origin, Program, Stored, names};
use crate::trace::{self, Activity};
use crate::watch::{self, Counter};
use crate::{Context, Error, ErrorKind, LogicalDevice, Result, bail, ensure};
use sorrel_protocol::job::{Goal, Input, Job, Output, SourceFile};
use sorrel_protocol::options::{AssemblerOptions, Options};
use sorrel_sys::clock::now;
use sorrel_toolchain::binary::Kind;
use sorrel_toolchain::options::{self, Parsed, Stage};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// What diagnostics call a program's source.
const SOURCE_NAME: &str = "program.cl";

/// How one device's artefact comes about.
enum Recipe {
    Keep(Arc<Artefact>),
    Compile { inputs: Vec<Input>, options: Options, kind: Kind },
}

/// The errors of a stage: for bad options, and for a failure.
fn errors(stage: Stage) -> (ErrorKind, ErrorKind) {
    match stage {
        Stage::Build => (ErrorKind::InvalidBuildOptions, ErrorKind::BuildProgramFailure),
        Stage::Compile => (ErrorKind::InvalidCompilerOptions, ErrorKind::CompileProgramFailure),
        Stage::Link => (ErrorKind::InvalidLinkerOptions, ErrorKind::LinkProgramFailure),
    }
}

fn parse(options: &str, stage: Stage) -> Result<Parsed> {
    options::parse(options, stage).map_err(|cause| Error::new(errors(stage).0, cause.to_string()))
}

impl Program {
    /// No devices means all of the program's.
    pub fn build(&self, devices: &[&Arc<LogicalDevice>], options: &str) -> Result<()> {
        let indices = self.indices(devices)?;
        ensure!(
            !matches!(self.origin, Origin::Link),
            InvalidOperation,
            "a program that clLinkProgram made cannot be built"
        );
        self.make(&indices, options, Stage::Build, |index, options| {
            let (inputs, options) = match self.stored(index) {
                Some(stored) if stored.is_ready() => {
                    return Recipe::Keep(stored.clone());
                }
                Some(stored) => (vec![stored.input()], merged(options, &[stored])),
                None => (self.input(index, Vec::new()).into_iter().collect(), options.clone()),
            };
            Recipe::Compile { inputs, options, kind: Kind::Executable }
        })
    }

    pub fn compile(
        &self,
        devices: &[&Arc<LogicalDevice>],
        options: &str,
        headers: &[(String, &Arc<Program>)],
    ) -> Result<()> {
        let indices = self.indices(devices)?;
        ensure!(
            !matches!(self.origin, Origin::Link)
                && indices.iter().all(|&it| self.stored(it).is_none()),
            InvalidOperation,
            "the program has no source, SPIR-V or SPIR to compile"
        );
        let mut files = Vec::new();
        for (name, header) in headers {
            self.context.require_own(&header.context, "a header")?;
            let Origin::Source(bytes) = &header.origin else {
                bail!(InvalidOperation, "the program given for the header {name} has no source")
            };
            files.push(SourceFile { name: name.clone(), bytes: bytes.clone() });
        }
        self.make(&indices, options, Stage::Compile, |index, options| {
            let inputs = self.input(index, files.clone()).into_iter().collect();
            Recipe::Compile { inputs, options: options.clone(), kind: Kind::Object }
        })
    }

    /// Once the link can begin there is a program, to carry the log, and the link's own outcome.
    pub fn link(
        context: &Arc<Context>,
        devices: &[&Arc<LogicalDevice>],
        options: &str,
        inputs: &[&Arc<Program>],
    ) -> Result<(Arc<Self>, Result<()>)> {
        ensure!(!inputs.is_empty(), InvalidValue, "there is no program to link");
        devices.iter().try_for_each(|device| context.require_device(device))?;
        inputs.iter().try_for_each(|input| context.require_own(&input.context, "an input"))?;
        parse(options, Stage::Link)?;
        let devices = match devices {
            [] => context.devices().to_vec(),
            listed => listed.iter().copied().cloned().collect(),
        };
        let parts = devices.iter().map(|device| linkable(inputs, device));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let indices: Vec<_> = (0..parts.len()).filter(|&index| !parts[index].is_empty()).collect();
        ensure!(
            !indices.is_empty(),
            InvalidOperation,
            "no input is a compiled object or a library"
        );

        let program = Self::new(context, devices, Origin::Link);
        let outcome = program.make(&indices, options, Stage::Link, |index, options| {
            let parts: Vec<_> = parts[index].iter().collect();
            Recipe::Compile {
                inputs: parts.iter().map(|part| part.input()).collect(),
                options: merged(options, &parts),
                kind: if options.create_library { Kind::Library } else { Kind::Executable },
            }
        });
        Ok((program, outcome))
    }

    /// What is built for a device is built for its sub-devices too.
    fn indices(&self, devices: &[&Arc<LogicalDevice>]) -> Result<Vec<usize>> {
        if devices.is_empty() {
            return Ok((0..self.devices.len()).collect());
        }
        let named =
            devices.iter().map(|device| self.index_of(device)).collect::<Result<Vec<_>>>()?;
        let is_named =
            |it: &LogicalDevice| named.iter().any(|&own| std::ptr::eq(&*self.devices[own], it));
        Ok((0..self.devices.len()).filter(|&it| self.devices[it].lineage().any(is_named)).collect())
    }

    /// The binary of Sorrel's own that the program was made from.
    fn stored(&self, index: usize) -> Option<&Arc<Artefact>> {
        let Origin::Binaries(binaries) = &self.origin else { return None };
        match &binaries[index].0 {
            Stored::Own(artefact) => Some(artefact),
            Stored::Spir(_) => None,
        }
    }

    /// The program's source, SPIR-V or SPIR.
    fn input(&self, index: usize, headers: Vec<SourceFile>) -> Option<Input> {
        match &self.origin {
            Origin::Source(bytes) => {
                let text = SourceFile { name: SOURCE_NAME.into(), bytes: bytes.clone() };
                Some(Input::Source { text, headers })
            }
            Origin::SpirV(bytes, _) => {
                let constants = self.constants.lock().clone().into_iter().collect();
                Some(Input::SpirV { bytes: bytes.clone(), constants })
            }
            _ => self.spir(index).map(|bytes| Input::Spir(bytes.to_vec())),
        }
    }

    /// Runs a stage for each device, even if it fails for one.
    fn make(
        &self,
        indices: &[usize],
        options: &str,
        stage: Stage,
        recipe: impl Fn(usize, &Options) -> Recipe,
    ) -> Result<()> {
        self.begin(indices)?;
        let parsed = parse(options, stage);
        let mut outcome = Ok(());
        for &index in indices {
            let (device, began) = (&self.devices[index], trace::clock());
            let mut build = Build { options: options.into(), ..Build::default() };
            let made = match &parsed {
                Ok(parsed) => {
                    build.log = parsed.notes(device.properties().target.features);
                    let recipe = recipe(index, &parsed.options);
                    if let Recipe::Compile { inputs, .. } = &recipe {
                        super::save::save(inputs, options);
                    }
                    build.follow(recipe, device, errors(stage).1)
                }
                Err(error) => {
                    // Nothing was attempted, so what an earlier call made is still good.
                    let Build { artefact, loaded, .. } = self.builds.lock()[index].clone();
                    build = Build { log: format!("error: {error}\n"), artefact, loaded, ..build };
                    Err(error.clone())
                }
            };
            build.status = if made.is_ok() { BuildStatus::Succeeded } else { BuildStatus::Failed };
            watch::count(if made.is_ok() { Counter::Builds } else { Counter::FailedBuilds });
            if let Some(began) = began {
                let kernels = build.loaded.as_ref().map(|loaded| names(loaded.kernels()));
                let name = &kernels.unwrap_or_default().join(",");
                let activity = Activity::Build { name, ok: made.is_ok(), options };
                trace::record(activity, device, 0, began..now());
            }
            let _replaced = std::mem::replace(&mut self.builds.lock()[index], build);
            outcome = outcome.and(made);
        }
        outcome
    }

    fn begin(&self, indices: &[usize]) -> Result<()> {
        let mut builds = self.builds.lock();
        let kernels = self.attached_kernels.load(Ordering::Acquire);
        ensure!(kernels == 0, InvalidOperation, "{kernels} kernels of the program are still alive");
        ensure!(
            indices.iter().all(|&index| builds[index].status != BuildStatus::InProgress),
            InvalidOperation,
            "another thread is building the program"
        );
        indices.iter().for_each(|&index| builds[index].status = BuildStatus::InProgress);
        Ok(())
    }
}

impl Build {
    fn follow(
        &mut self,
        recipe: Recipe,
        device: &Arc<LogicalDevice>,
        failure: ErrorKind,
    ) -> Result<()> {
        let job = |inputs, options, kind| {
            let goal = match deferral().filter(|_| device.backend().loads_bundles()) {
                _ if kind != Kind::Executable => Goal::Module,
                Some(deferral) => Goal::Deferring(deferral),
                None => Goal::Executable,
            };
            Job::new(inputs, options, device.properties().target.clone(), goal)
        };
        let notes = self.log.len();
        let (mut artefact, first_job) = match recipe {
            Recipe::Keep(artefact) => (artefact, None),
            Recipe::Compile { inputs, options, kind } => {
                let job = job(inputs, options, kind);
                (self.take(&job, sorrel_toolchain::build(&job), kind, failure)?, Some(job))
            }
        };
        let mut loaded = self.load(&artefact, device);
        // The cache or the binary may hold code for a driver that no key tells from this one.
        if loaded.as_ref().is_err_and(|error| error.kind() == ErrorKind::InvalidBinary) {
            let (options, kind) = (artefact.options.clone(), artefact.kind);
            let job = first_job.unwrap_or_else(|| job(vec![artefact.input()], options, kind));
            self.log.truncate(notes);
            artefact = self.take(&job, sorrel_toolchain::rebuild(&job), kind, failure)?;
            loaded = self.load(&artefact, device);
        }
        loaded.map_err(|error| {
            self.log.push_str(&format!("error: {error}\n"));
            error.with_kind(failure)
        })?;
        self.artefact = Some(artefact);
        Ok(())
    }

    /// Logs a job's output, and returns its product.
    fn take(
        &mut self,
        job: &Job,
        output: Output,
        kind: Kind,
        failure: ErrorKind,
    ) -> Result<Arc<Artefact>> {
        self.log.push_str(&output.log);
        let product = output.product.ok_or_else(|| Error::new(failure, gist(&output.log)))?;
        Ok(Artefact::new(kind, job.options.clone(), product))
    }

    fn load(&mut self, artefact: &Artefact, device: &Arc<LogicalDevice>) -> Result<()> {
        if artefact.product.executable.is_some() {
            self.loaded =
                Some(Arc::new(Loaded::new(&artefact.product, &artefact.options, device)?));
        }
        Ok(())
    }
}

impl Artefact {
    /// Whether it has all the code that a build must give.
    fn is_ready(&self) -> bool {
        self.product.executable.as_ref().is_some_and(|executable| {
            deferral().is_some() || executable.kernels.iter().all(|kernel| kernel.bundle.is_none())
        })
    }

    fn input(&self) -> Input {
        Input::Module(self.product.module.clone())
    }
}

/// The inputs' objects and libraries for a device: one of each, or none at all.
fn linkable(inputs: &[&Arc<Program>], device: &LogicalDevice) -> Result<Vec<Arc<Artefact>>> {
    let mut parts = Vec::new();
    for build in inputs.iter().filter_map(|input| input.build_for(device).ok()) {
        let is_busy = build.status == BuildStatus::InProgress;
        ensure!(!is_busy, InvalidOperation, "another thread is compiling an input");
        parts.extend(build.artefact.filter(|artefact| artefact.kind != Kind::Executable));
    }
    ensure!(
        parts.is_empty() || parts.len() == inputs.len(),
        InvalidOperation,
        "only {} of the {} inputs are compiled objects or libraries for {}",
        parts.len(),
        inputs.len(),
        device.properties().name
    );
    Ok(parts)
}

/// Adds what the parts were compiled with to the options of their link. A demand of any part holds
/// for the whole, and a licence only if every part gives it.
fn merged(own: &Options, parts: &[&Arc<Artefact>]) -> Options {
    let any = |flag: fn(&Options) -> bool| flag(own) || parts.iter().any(|it| flag(&it.options));
    let all = |flag: fn(&Options) -> bool| flag(own) || parts.iter().all(|it| flag(&it.options));
    Options {
        language: parts.iter().map(|part| part.options.language).max().flatten(),
        correctly_rounded_divide_sqrt: any(|it| it.correctly_rounded_divide_sqrt),
        opt_disable: any(|it| it.opt_disable),
        debug: any(|it| it.debug),
        kernel_arg_info: any(|it| it.kernel_arg_info),
        omit_source: any(|it| it.omit_source),
        denorms_are_zero: all(|it| it.denorms_are_zero),
        mad_enable: all(|it| it.mad_enable),
        no_signed_zeros: all(|it| it.no_signed_zeros),
        unsafe_math: all(|it| it.unsafe_math),
        finite_math_only: all(|it| it.finite_math_only),
        fast_relaxed_math: all(|it| it.fast_relaxed_math),
        uniform_work_group_size: all(|it| it.uniform_work_group_size),
        assembler: (parts.iter().map(|part| part.options.assembler))
            .fold(own.assembler, AssemblerOptions::or),
        ..own.clone()
    }
}

/// The line of a failed build's log that says the most.
fn gist(log: &str) -> String {
    let line = log.lines().find(|line| line.contains("error")).or(log.lines().next());
    format!("{} (the build log has more)", line.unwrap_or("the compiler failed"))
}
