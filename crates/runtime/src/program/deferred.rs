//! Gets the code of the kernels that a build has deferred.
//!
//! The thread that needs a bundle compiles it. The other cores are likely to be idle while it waits, so
//! helpers use that time for the bundles of other kernels that the application has created. They take
//! no new bundle once nobody waits, since the cores then belong to the application again.

use crate::{Result, error};
use sorrel_protocol::job::{Bundle, Deferral, Goal, Output, Product};
use sorrel_protocol::metadata;
use sorrel_sys::environment::choice;
use sorrel_sys::fork::PerProcess;
use sorrel_sys::sync::{LazyLock, Mutex, OnceLock};
use sorrel_sys::{log, machine, thread};
use sorrel_toolchain::ProgramJobs;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// What `SORREL_DEFER` asks for.
pub fn deferral() -> Option<Deferral> {
    static CHOSEN: LazyLock<Option<Deferral>> = LazyLock::new(|| {
        let (large, always) = (Some(Deferral::IfLarge), Some(Deferral::Always));
        choice("SORREL_DEFER", &[("off", None), ("large", large), ("always", always)])
            .unwrap_or(large)
    });
    *CHOSEN
}

/// The threads of this process that compile bundles.
#[derive(Default)]
struct Threads {
    waiting: AtomicU32,
    helping: AtomicU32,
}

fn threads() -> &'static Threads {
    static THREADS: PerProcess<Threads> = PerProcess::new();
    THREADS.get(Threads::default)
}

pub struct Bundles {
    jobs: ProgramJobs,
    /// The names of each bundle's kernels.
    kernels: Vec<Vec<String>>,
    made_ahead: Vec<OnceLock<Arc<Product>>>,
    /// The bundles that are likely to be needed, and that nobody has begun.
    expected: Mutex<BTreeSet<usize>>,
}

impl Bundles {
    pub fn new(jobs: ProgramJobs, all: &[metadata::Kernel]) -> Arc<Self> {
        let mut kernels: Vec<Vec<String>> = Vec::new();
        for (bundle, kernel) in all.iter().filter_map(|it| Some((it.bundle? as usize, it))) {
            kernels.resize(kernels.len().max(bundle + 1), Vec::new());
            kernels[bundle].push(kernel.name.clone());
        }
        let made_ahead = kernels.iter().map(|_| OnceLock::new()).collect();
        Arc::new(Self { jobs, kernels, made_ahead, expected: Mutex::default() })
    }

    pub fn count(&self) -> usize {
        self.kernels.len()
    }

    pub fn kernels(&self, bundle: usize) -> &[String] {
        &self.kernels[bundle]
    }

    /// Lets the helpers make a bundle.
    pub fn expect(&self, bundle: usize) {
        self.expected.lock().insert(bundle);
    }

    /// Waits for a bundle's code. With `image_formats`, it is for the launches that have those.
    pub fn get(
        self: &Arc<Self>,
        bundle: usize,
        image_formats: &[(u32, u32)],
    ) -> Result<Arc<Product>> {
        self.expected.lock().remove(&bundle);
        if let Some(made) = self.made_ahead[bundle].get().filter(|_| image_formats.is_empty()) {
            return Ok(made.clone());
        }
        let goal = self.goal(bundle, image_formats);
        let output = self.jobs.cached(&goal).unwrap_or_else(|| {
            let threads = threads();
            threads.waiting.fetch_add(1, Relaxed);
            self.call_helpers(bundle);
            // If a helper has begun this bundle, the cache makes the two share one build.
            let output = self.compile(bundle, &goal);
            threads.waiting.fetch_sub(1, Relaxed);
            output
        });
        self.product(bundle, output)
    }

    /// Replaces what [`Self::get`] has given, which the device has refused.
    pub fn get_anew(&self, bundle: usize, image_formats: &[(u32, u32)]) -> Result<Arc<Product>> {
        self.product(bundle, self.jobs.rebuild(&self.goal(bundle, image_formats)))
    }

    fn product(&self, bundle: usize, output: Output) -> Result<Arc<Product>> {
        output.product.map(Arc::new).ok_or_else(|| {
            let (names, why) = (self.kernels[bundle].join("', '"), output.log.trim_end());
            error!(OutOfResources, "kernel '{names}' could not be compiled for its use: {why}")
        })
    }

    fn goal(&self, bundle: usize, image_formats: &[(u32, u32)]) -> Goal {
        let (kernels, image_formats) = (self.kernels[bundle].clone(), image_formats.to_vec());
        Goal::Bundle(Bundle { kernels, image_formats })
    }

    fn compile(&self, bundle: usize, goal: &Goal) -> Output {
        log(format_args!("making the code of '{}'", self.kernels[bundle].join("', '")));
        self.jobs.build(goal)
    }

    fn call_helpers(self: &Arc<Self>, needed: usize) {
        let (Threads { waiting, helping }, cores) = (threads(), machine::cores().count());
        let join = |count: u32| (count + waiting.load(Relaxed) < cores).then_some(count + 1);
        let leave = || _ = helping.fetch_sub(1, Relaxed);
        while helping.fetch_update(Relaxed, Relaxed, join).is_ok() {
            let Some(first) = self.take_next(needed) else { return leave() };
            let bundles = self.clone();
            let help = move || {
                let mut next = Some(first);
                while let Some(bundle) = next {
                    bundles.make_ahead(bundle);
                    next = (waiting.load(Relaxed) > 0).then(|| bundles.take_next(bundle)).flatten();
                }
                leave();
            };
            if thread::spawn("sorrel-compile", help).is_err() {
                return leave();
            }
        }
    }

    /// Kernels tend to be launched in the order of their source.
    fn take_next(&self, after: usize) -> Option<usize> {
        let mut expected = self.expected.lock();
        let next = *expected.range(after..).next().or(expected.first())?;
        expected.take(&next)
    }

    /// A failure is left for whoever needs the bundle to meet again.
    fn make_ahead(&self, bundle: usize) {
        if let Some(product) = self.compile(bundle, &self.goal(bundle, &[])).product {
            self.made_ahead[bundle].get_or_init(|| Arc::new(product));
        }
    }
}
