//! Keeps a kernel's specialised variants, and has new ones compiled in the background.
//!
//! A launch waits for the compiler only if it is too large for the general code, or if it is
//! checked and may fail a check that was hoisted.

mod facts;
mod policy;

pub use facts::{Fact, Facts};

use crate::{Result, error};
use policy::{MAX_VARIANTS, Policy};
use sorrel_protocol::job::{Goal, Input, Job, Output, Product};
use sorrel_protocol::metadata::{Executable, Kernel};
use sorrel_protocol::options::Options;
use sorrel_protocol::target::Target;
use sorrel_sys::environment::choice;
use sorrel_sys::log;
use sorrel_sys::process::{PerProcess, lock, spawn_thread};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, Weak};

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

/// What it takes to make variants of one kernel. `Code` is a device's form of a compiled kernel.
pub struct Recipe<Code> {
    pub product: Arc<Product>,
    pub options: Options,
    pub target: Target,
    pub kernel: String,
    pub load: Loader<Code>,
}

pub type Loader<Code> = Box<dyn Fn(&Executable, &Kernel) -> Result<Code> + Send + Sync>;

pub struct Specialiser<Code> {
    recipe: Arc<Recipe<Code>>,
    mode: Mode,
    state: Mutex<State<Code>>,
}

struct State<Code> {
    /// Those with more facts come first.
    variants: Vec<Arc<Variant<Code>>>,
    policy: Policy,
}

struct Variant<Code> {
    recipe: Arc<Recipe<Code>>,
    facts: Facts,
    code: OnceLock<Result<Arc<Code>>>,
}

impl<Code: Send + Sync + 'static> Specialiser<Code> {
    /// A kernel that is not `specialisable` gets a variant only for large launches.
    pub fn new(recipe: Recipe<Code>, specialisable: bool) -> Self {
        let state = Mutex::new(State { variants: Vec::new(), policy: Policy::default() });
        Self {
            recipe: Arc::new(recipe),
            mode: if specialisable { *MODE } else { Mode::Off },
            state,
        }
    }

    /// Whether any fact but [`Facts::large`] is of use.
    pub fn wants_facts(&self) -> bool {
        self.mode != Mode::Off
    }

    /// Whether every launch must have a variant, as `SORREL_SPECIALISE=always` asks.
    pub fn always(&self) -> bool {
        self.mode == Mode::Always
    }

    /// The best code that there is for a launch, or `None` if that is the general code.
    pub fn choose(&self, launch: &Facts) -> Result<Option<Arc<Code>>> {
        match self.mode {
            Mode::Always => return self.wait_for(launch).map(Some),
            Mode::Off => {}
            Mode::Background => {
                let state = &mut *lock(&self.state);
                // An earlier run of the program went the same way, and may have left the variant.
                if let Some(common) = state.policy.see(launch)
                    && !state.variants.iter().any(|variant| variant.facts == *common)
                    && state.variants.len() < MAX_VARIANTS
                    && let variant = self.variant(common.clone())
                    && let Some(output) = sorrel_toolchain::cached(&variant.job())
                {
                    variant.code.get_or_init(|| variant.load(output));
                    state.add(variant);
                }
                let mut serving =
                    state.variants.iter().filter(|variant| variant.facts.serve(launch));
                if let Some(code) = serving.find_map(|variant| variant.code.get()?.as_ref().ok()) {
                    return Ok(Some(code.clone()));
                }
            }
        }
        launch.large.then(|| self.wait_for(&Facts { large: true, ..Facts::default() })).transpose()
    }

    /// The code for a launch that breaks the premises of the code that was chosen for it.
    pub fn with_every_check(&self, launch: &Facts) -> Result<Arc<Code>> {
        self.wait_for(&Facts { list: [Fact::KeepsChecks][..].into(), large: launch.large })
    }

    /// Takes in the nanoseconds that a launch cost.
    pub fn note(&self, launch: Facts, nanoseconds: u64) {
        if self.mode != Mode::Background {
            return;
        }
        let state = &mut *lock(&self.state);
        let best = state.variants.iter().find(|variant| variant.facts.serve(&launch));
        let served = best.map_or(0, |variant| variant.facts.list.len());
        if let Some(facts) = state.policy.spent(launch, nanoseconds, served, state.variants.len()) {
            let variant = self.variant(facts);
            Backlog::push(Arc::downgrade(&variant) as Weak<dyn Pending>);
            state.add(variant);
        }
    }

    fn wait_for(&self, facts: &Facts) -> Result<Arc<Code>> {
        let variant = {
            let mut state = lock(&self.state);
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
            lock(&self.state).variants.retain(|other| !Arc::ptr_eq(other, &variant));
        }
        code
    }

    fn variant(&self, facts: Facts) -> Arc<Variant<Code>> {
        Arc::new(Variant { recipe: self.recipe.clone(), facts, code: OnceLock::new() })
    }
}

impl<Code> State<Code> {
    fn add(&mut self, variant: Arc<Variant<Code>>) {
        let count = variant.facts.list.len();
        let place = self.variants.partition_point(|other| other.facts.list.len() > count);
        self.variants.insert(place, variant);
    }
}

impl<Code> Variant<Code> {
    fn job(&self) -> Job {
        let Recipe { product, options, target, kernel, .. } = &*self.recipe;
        let goal = Goal::Specialised(self.facts.specialisation(kernel));
        Job::new(vec![Input::Module(product.module.clone())], options.clone(), target.clone(), goal)
    }

    fn compile(&self) -> &Result<Arc<Code>> {
        self.code.get_or_init(|| self.load(sorrel_toolchain::build(&self.job())))
    }

    fn load(&self, output: Output) -> Result<Arc<Code>> {
        let name = &self.recipe.kernel;
        let failed = || {
            let why = output.log.trim_end();
            error!(OutOfResources, "kernel '{name}' could not be compiled for its launch: {why}")
        };
        let executable =
            output.product.as_ref().and_then(|it| it.executable.as_ref()).ok_or_else(failed)?;
        let kernel =
            executable.kernels.iter().find(|kernel| kernel.name == *name).ok_or_else(failed)?;
        let code = (self.recipe.load)(executable, kernel)?;
        log(format_args!("kernel '{name}' is specialised on {:?}", self.facts));
        Ok(Arc::new(code))
    }
}

trait Pending: Send + Sync {
    fn make(&self);
}

impl<Code: Send + Sync> Pending for Variant<Code> {
    fn make(&self) {
        if let Err(error) = self.compile() {
            log(format_args!("the general code stays in use: {error}"));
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
        let mut backlog = lock(shared);
        backlog.waiting.push(variant);
        if !backlog.has_thread {
            backlog.has_thread = spawn_thread("sorrel-compile", || Self::work(shared)).is_ok();
        }
    }

    /// The newest comes first: it is the likeliest to be launched again.
    fn work(shared: &Mutex<Self>) {
        let next = || {
            let mut backlog = lock(shared);
            let variant = backlog.waiting.pop();
            backlog.has_thread = variant.is_some();
            variant
        };
        std::iter::from_fn(next).filter_map(|it| it.upgrade()).for_each(|variant| variant.make());
    }
}
