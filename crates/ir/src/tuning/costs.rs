//! The cost model's tables, in cycles of throughput unless an entry says otherwise.

/// What instructions cost on one architecture, at every SIMD level and for every vendor.
#[derive(Debug)]
pub struct Costs {
    /// A scalar instruction.
    pub scalar: f64,
    /// An instruction on one vector register.
    pub vector: f64,
    /// A load or a store of one vector register.
    pub access: f64,
    pub scalar_access: f64,
    /// Stepping to the next tile.
    pub step: f64,
    /// One lane of a gather.
    pub gather: f64,
    /// One lane of a scatter.
    pub scatter: f64,
    /// One lane of an atomic operation.
    pub atomic: f64,
    pub branch: f64,
    /// A division or a square root of one vector register.
    pub division: f64,
    /// The latency of a load whose address is hard to foresee.
    pub load_latency: f64,
}

impl Costs {
    /// All are estimates, which were tuned together on the benchmark's kernels on a Zen 5 core. No
    /// timing of a single entry is recorded.
    pub const X86_64: Self = Self {
        scalar: 0.3,
        vector: 0.4,
        access: 0.6,
        scalar_access: 0.35,
        step: 0.3,
        gather: 1.3,
        scatter: 2.0,
        atomic: 4.0,
        branch: 0.6,
        division: 5.0,
        load_latency: 10.0,
    };

    /// What `llvm-mca` gives for short loops on its model of a Neoverse N1. The last two are
    /// estimates. None has been timed on a processor.
    pub const NEON: Self = Self {
        scalar: 0.33,
        vector: 0.5,
        access: 0.9,
        scalar_access: 0.5,
        step: 0.33,
        gather: 1.5,
        scatter: 1.5,
        division: 7.0,
        branch: 1.0,
        atomic: 4.0,
        load_latency: 10.0,
    };
}

/// The passes that every loop is taken to make.
pub const LOOP_PASSES: f64 = 16.0;
/// The factor by which idle lanes make a loop dearer, if the work-items' data decides its length.
pub const IDLE_LANES: f64 = 2.5;
/// The factor that scalar code gains where LLVM can vectorise one of its loops instead.
pub const LOOP_VECTORISED: f64 = 4.0;
/// The most variables of a loop that are searched for its longest recurrence. It only bounds the
/// build time.
pub const MAX_RECURRENCES: usize = 16;
