//! Keeps a kernel's specialised variants, and has new ones compiled in the background.
//!
//! A launch waits for the compiler only if it meets the assumptions of no code that there is.

mod assumptions;
mod facts;
mod history;
mod policy;

pub use assumptions::PlannedLaunch;
pub use facts::Facts;
pub use sorrel_toolchain::is_cold_run;

use crate::device::BuiltProgram;
use crate::{ErrorKind, Result, error};
use assumptions::Assumptions;
use history::History;
use policy::{MAX_VARIANTS, Policy};
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::job::{Goal, Output};
use sorrel_protocol::metadata::{Executable, Kernel};
use sorrel_sys::environment::choice;
use sorrel_sys::fork::PerProcess;
use sorrel_sys::sync::{LazyLock, Mutex, OnceLock};
use sorrel_sys::{log, thread};
use std::sync::{Arc, Weak};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Off,
    Background,
    /// Every launch waits for code that is made for all its facts.
    Always,
}

static MODE: LazyLock<Mode> = LazyLock::new(|| {
    let modes = [("off", Mode::Off), ("background", Mode::Background), ("always", Mode::Always)];
    choice("SORREL_SPECIALISE", &modes).unwrap_or(Mode::Background)
});

/// What it takes to make variants of one kernel.
struct VariantSource<Code> {
    program: Arc<BuiltProgram>,
    kernel: String,
    /// The largest group of the general code, where other code might allow only smaller ones.
    max_group_size: Option<u64>,
    compute_units: Option<u32>,
    load: Loader<Code>,
}

type Loader<Code> = Box<dyn Fn(&Executable, &Kernel) -> Result<Code> + Send + Sync>;

/// `Code` is a device's form of a compiled kernel.
pub struct Specialiser<Code> {
    source: Arc<VariantSource<Code>>,
    general: Assumptions,
    mode: Mode,
    state: Mutex<State<Code>>,
}

struct State<Code> {
    /// Those with more facts come first.
    variants: Vec<Arc<Variant<Code>>>,
    policy: Policy,
    /// It is read at the first launch.
    history: Option<History>,
}

struct Variant<Code> {
    source: Arc<VariantSource<Code>>,
    facts: Facts,
    code: OnceLock<Result<Arc<Compiled<Code>>>>,
}

struct Compiled<Code> {
    code: Arc<Code>,
    assumptions: Assumptions,
}

impl<Code> Compiled<Code> {
    fn code_for(&self, planned: &PlannedLaunch) -> Option<Arc<Code>> {
        self.assumptions.are_met(planned).then(|| self.code.clone())
    }
}

impl<Code: Send + Sync + 'static> Specialiser<Code> {
    /// A kernel that is not `specialisable` gets a variant only where its `general` code cannot run.
    /// `load` loads a variant, which is the only kernel of its executable. A GPU gives its `compute_units`.
    pub fn new(
        program: &Arc<BuiltProgram>,
        general: &Kernel,
        specialisable: bool,
        max_group_size: Option<u64>,
        compute_units: Option<u32>,
        load: impl Fn(&Executable, &Kernel) -> Result<Code> + Send + Sync + 'static,
    ) -> Self {
        let (program, kernel) = (program.clone(), general.name.clone());
        let state =
            Mutex::new(State { variants: Vec::new(), policy: Policy::default(), history: None });
        Self {
            source: Arc::new(VariantSource {
                program,
                kernel,
                max_group_size,
                compute_units,
                load: Box::new(load),
            }),
            general: Assumptions::of(general),
            mode: if specialisable { *MODE } else { Mode::Off },
            state,
        }
    }

    /// Whether [`Facts::list`] is of use.
    pub fn wants_facts(&self) -> bool {
        self.mode != Mode::Off
    }

    /// Whether every launch must have a variant, as `SORREL_SPECIALISE=always` asks.
    pub fn always(&self) -> bool {
        self.mode == Mode::Always
    }

    /// The best code whose assumptions a launch meets, or `None` if that is the general code.
    /// `facts` are those of the launch that are worth a variant. This sets the two that are not in the list.
    pub fn choose(&self, facts: &mut Facts, planned: &PlannedLaunch) -> Result<Option<Arc<Code>>> {
        facts.large = self.is_large(planned);
        facts.unusual_images = planned.launch.has_unusual_images;
        let variant = match self.mode {
            Mode::Off => None,
            Mode::Background => self.ready_variant(facts, planned),
            Mode::Always => self.wait_for(facts)?.code_for(planned),
        };
        if variant.is_some() { Ok(variant) } else { self.choose_plain(planned) }
    }

    /// Like [`Self::choose`], among the code that is specialised on nothing.
    pub fn choose_plain(&self, planned: &PlannedLaunch) -> Result<Option<Arc<Code>>> {
        if self.general.are_met(planned) {
            return Ok(None);
        }
        let (large, unusual_images) = (self.is_large(planned), planned.launch.has_unusual_images);
        // Each of these assumes less than the one before, and the last assumes nothing.
        let keeps_checks = self.general.is_broken(Assumption::HoistedChecks, planned);
        for (large, keeps_checks) in [(large, keeps_checks), (large, true), (true, true)] {
            let compiled =
                self.wait_for(&Facts { large, keeps_checks, unusual_images, ..Facts::default() })?;
            if let Some(code) = compiled.code_for(planned) {
                return Ok(Some(code));
            }
        }
        let name = &self.source.kernel;
        Err(error!(
            OutOfResources,
            "no code of kernel '{name}' fits its launch, which is a fault in Sorrel"
        ))
    }

    /// Whether [`Self::choose`] may have to wait for the compiler.
    pub fn may_wait(&self, planned: &PlannedLaunch) -> bool {
        self.mode == Mode::Always || !self.general.are_met(planned)
    }

    /// Whether a launch's variants must be made with [`Facts::large`].
    fn is_large(&self, planned: &PlannedLaunch) -> bool {
        !facts::are_buffers_small(planned.launch)
            || !facts::are_ids_small(planned.launch.range)
            || self.general.is_broken(Assumption::WholeRows, planned)
            || self.general.is_broken(Assumption::AlignedPointers, planned)
    }

    fn ready_variant(&self, facts: &Facts, planned: &PlannedLaunch) -> Option<Arc<Code>> {
        let state = &mut *self.state.lock();
        let VariantSource { program, kernel, .. } = &*self.source;
        let read = || History::read(&program.jobs, kernel);
        while let Some(better) = (state.history.get_or_insert_with(read))
            .take_better(facts, || served(&state.variants, facts))
        {
            self.add_if_cached(state, better);
        }
        // The history lacks the variants that a launch waited for.
        if let Some(common) = state.policy.see(facts).cloned() {
            self.add_if_cached(state, common);
        }
        let mut serving = state.variants.iter().filter(|variant| variant.facts.serve(facts));
        serving.find_map(|variant| variant.code.get()?.as_ref().ok()?.code_for(planned))
    }

    fn add_if_cached(&self, state: &mut State<Code>, facts: Facts) {
        if state.has_room_for(&facts)
            && let variant = self.variant(facts)
            && let Some(output) = self.source.program.jobs.cached(&variant.goal())
            && let Ok(code) = variant.load(output)
        {
            variant.code.get_or_init(|| Ok(code));
            state.add(variant);
        }
    }

    /// Takes in the nanoseconds that a launch cost.
    pub fn note(&self, launch: Facts, nanoseconds: u64) {
        if self.mode != Mode::Background {
            return;
        }
        let state = &mut *self.state.lock();
        let (served, count) = (served(&state.variants, &launch), state.variants.len());
        let Some(wanted) = state.policy.spent(launch, nanoseconds, served, count) else { return };
        let lasting = state.history.as_mut().and_then(|history| history.take_lasting(&wanted));
        for facts in lasting.into_iter().chain([wanted]) {
            if state.has_room_for(&facts) {
                let variant = self.variant(facts);
                Backlog::push(Arc::downgrade(&variant) as Weak<dyn Pending>);
                state.add(variant);
            }
        }
    }

    fn wait_for(&self, facts: &Facts) -> Result<Arc<Compiled<Code>>> {
        let variant = {
            let mut state = self.state.lock();
            let known = state.variants.iter().find(|variant| variant.facts == *facts).cloned();
            known.unwrap_or_else(|| {
                let variant = self.variant(facts.clone());
                state.add(variant.clone());
                variant
            })
        };
        let code = variant.compile().clone();
        if code.is_err() {
            // The cause may pass, so the next launch tries again.
            self.state.lock().variants.retain(|other| !Arc::ptr_eq(other, &variant));
        }
        code
    }

    fn variant(&self, facts: Facts) -> Arc<Variant<Code>> {
        Arc::new(Variant { source: self.source.clone(), facts, code: OnceLock::new() })
    }
}

/// The number of facts in the best variant that has been requested for a launch.
fn served<Code>(variants: &[Arc<Variant<Code>>], launch: &Facts) -> usize {
    let best = variants.iter().find(|variant| variant.facts.serve(launch));
    best.map_or(0, |variant| variant.facts.list.len())
}

impl<Code> State<Code> {
    fn has_room_for(&self, facts: &Facts) -> bool {
        self.variants.len() < MAX_VARIANTS && self.variants.iter().all(|it| it.facts != *facts)
    }

    fn add(&mut self, variant: Arc<Variant<Code>>) {
        let count = variant.facts.list.len();
        let place = self.variants.partition_point(|other| other.facts.list.len() > count);
        self.variants.insert(place, variant);
    }
}

impl<Code> Variant<Code> {
    fn goal(&self) -> Goal {
        let mut wanted = self.facts.specialisation(&self.source.kernel);
        // Code that stands in for the general code must take every group that the kernel reports.
        wanted.group_size = self.source.max_group_size.filter(|_| self.facts.list.is_empty());
        wanted.compute_units = self.source.compute_units;
        Goal::Specialised(wanted)
    }

    fn compile(&self) -> &Result<Arc<Compiled<Code>>> {
        self.code.get().unwrap_or_else(|| {
            // A fork would wait for an initialiser. Threads that race share one build, in the cache.
            let (jobs, goal) = (&self.source.program.jobs, self.goal());
            let code = self.load(jobs.build(&goal)).or_else(|error| match error.kind() {
                ErrorKind::InvalidBinary => self.load(jobs.rebuild(&goal)),
                _ => Err(error),
            });
            self.code.get_or_init(|| code)
        })
    }

    fn load(&self, output: Output) -> Result<Arc<Compiled<Code>>> {
        let name = &self.source.kernel;
        let failed = || {
            let why = output.log.trim_end();
            error!(OutOfResources, "kernel '{name}' could not be compiled for its launch: {why}")
        };
        let executable =
            output.product.as_ref().and_then(|it| it.executable.as_ref()).ok_or_else(failed)?;
        let kernel =
            executable.kernels.iter().find(|kernel| kernel.name == *name).ok_or_else(failed)?;
        let code = (self.source.load)(executable, kernel)?;
        log(format_args!("kernel '{name}' is specialised on {:?}", self.facts));
        Ok(Arc::new(Compiled { code: Arc::new(code), assumptions: Assumptions::of(kernel) }))
    }
}

trait Pending: Send + Sync {
    fn make(&self);
}

impl<Code: Send + Sync> Pending for Variant<Code> {
    fn make(&self) {
        match self.compile() {
            Ok(_) => History::record(&self.source.program.jobs, &self.source.kernel, &self.facts),
            Err(error) => log(format_args!("the general code stays in use: {error}")),
        }
    }
}

/// The variants that wait to be compiled. One thread takes them in turn, so that they never cost
/// the application more than one core.
#[derive(Default)]
struct Backlog {
    waiting: Vec<Weak<dyn Pending>>,
    has_thread: bool,
}

impl Backlog {
    fn push(variant: Weak<dyn Pending>) {
        static BACKLOG: PerProcess<Mutex<Backlog>> = PerProcess::new();
        let shared = BACKLOG.get(Mutex::default);
        let mut backlog = shared.lock();
        backlog.waiting.push(variant);
        if !backlog.has_thread {
            backlog.has_thread = thread::spawn("sorrel-compile", || Self::work(shared)).is_ok();
        }
    }

    /// The newest comes first: it is the likeliest to be launched again.
    fn work(shared: &Mutex<Self>) {
        let next = || {
            let mut backlog = shared.lock();
            let variant = backlog.waiting.pop();
            backlog.has_thread = variant.is_some();
            variant
        };
        std::iter::from_fn(next).filter_map(|it| it.upgrade()).for_each(|variant| variant.make());
    }
}
