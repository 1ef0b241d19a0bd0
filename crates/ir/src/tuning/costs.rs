//! The cost model's tables, in cycles of throughput unless an entry says otherwise.

/// What instructions cost on one family of processors.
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
    /// For AMD's cores, and for those of no known vendor. It is what `tools/costs.c` measures with 256
    /// bits on Zen 4, the width of that core's units. `vector` is the mean of an addition of integers
    /// and a multiplication, and `access` that of a load and a store. `atomic` is an estimate, since it
    /// also stands for the plain operations on local memory: a locked one takes 8.5. `step` and
    /// `load_latency` are estimates too. Zen 5 takes 0.8 for a gather and 1.1 for a scatter, but its
    /// own figures make the benchmark no faster there.
    pub const ZEN: Self = Self {
        scalar: 0.28,
        vector: 0.38,
        access: 0.76,
        scalar_access: 0.4,
        step: 0.3,
        gather: 1.4,
        scatter: 1.75,
        atomic: 4.0,
        branch: 0.56,
        division: 3.0,
        load_latency: 10.0,
    };

    /// What `tools/costs.c` measures with 512 bits on an Ice Lake Xeon. `access` is the mean of a load
    /// and a store. `atomic` stays an estimate, since it also stands for the plain operations on local
    /// memory: a locked one takes 18. `step` and `load_latency` are estimates too.
    pub const INTEL_512: Self = Self {
        scalar: 0.28,
        vector: 0.5,
        access: 0.95,
        scalar_access: 0.5,
        gather: 1.7,
        scatter: 1.0,
        branch: 0.56,
        division: 10.0,
        ..Self::ZEN
    };

    /// The same with 256 bits, where `vector` is the mean of an addition of integers and a
    /// multiplication. AVX2 has no scatter, and that processor's gather is not used, as it takes 2.9
    /// for each lane. So those two entries are the estimates for single accesses.
    pub const INTEL_256: Self = Self {
        vector: 0.42,
        access: 0.8,
        gather: 1.3,
        scatter: 2.0,
        division: 5.0,
        ..Self::INTEL_512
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
