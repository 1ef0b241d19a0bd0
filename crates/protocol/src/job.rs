//! What the driver asks of the compiler, and what comes back.

use crate::assumption::Assumption;
use crate::check::Bounds;
use crate::metadata::Executable;
use crate::options::Options;
use crate::target::Target;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// One request. Each input goes through its front end, the results are linked, and the goal says
/// how much further to go.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub inputs: Vec<Input>,
    pub options: Options,
    pub target: Target,
    pub goal: Goal,
    pub effort: Effort,
    /// The application's working directory, against which relative includes resolve.
    #[serde(with = "crate::text")]
    pub directory: Option<PathBuf>,
    /// A text form to return in [`Output::listing`].
    pub listing: Option<Listing>,
}

impl Job {
    /// A job at full effort, in the current directory and with no listing.
    pub fn new(inputs: Vec<Input>, options: Options, target: Target, goal: Goal) -> Self {
        let directory = std::env::current_dir().ok();
        Self { inputs, options, target, goal, effort: Effort::Full, directory, listing: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    /// OpenCL C, with the headers that `clCompileProgram` was given.
    Source { text: SourceFile, headers: Vec<SourceFile> },
    /// A SPIR-V module, and the bytes of each specialisation constant that was set.
    SpirV {
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        constants: Vec<(u32, Vec<u8>)>,
    },
    /// SPIR 1.2 bitcode.
    Spir(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The result of an earlier job.
    Module(Module),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    pub name: String,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// A program before optimisation and before the built-in library is linked. It suits any target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    /// `spir64` bitcode, with line tables.
    #[serde(with = "serde_bytes")]
    pub bitcode: Vec<u8>,
    /// The sources that the line tables name and that exist nowhere on disk.
    pub sources: Vec<SourceFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Goal {
    /// Stop after linking the inputs. Functions may stay undefined.
    Module,
    /// Machine code for every kernel.
    Executable,
    /// As `Executable`, but a kernel may get a [`crate::metadata::Kernel::bundle`] in place of its code.
    /// It fails for every program that `Executable` refuses.
    Deferring(Deferral),
    /// General code for kernels that were deferred. Its variables are as for `Specialised`.
    Bundle(Bundle),
    /// Machine code for one kernel, valid for the launches that match. Its program-scope variables
    /// are undefined symbols, which resolve to those of the program's own executable.
    Specialised(Specialisation),
}

impl Goal {
    /// The kernels to compile, if the code is to join an executable that has the program's variables.
    pub fn chosen_kernels(&self) -> Option<&[String]> {
        match self {
            Self::Module | Self::Executable | Self::Deferring(_) => None,
            Self::Bundle(bundle) => Some(&bundle.kernels),
            Self::Specialised(launch) => Some(std::slice::from_ref(&launch.kernel)),
        }
    }

    /// What the code may take to be true of its launches.
    pub fn facts(&self) -> Specialisation {
        match self {
            Self::Module | Self::Executable | Self::Deferring(_) => Specialisation::default(),
            Self::Bundle(Bundle { image_formats, .. }) => {
                Specialisation { image_formats: image_formats.clone(), ..Default::default() }
            }
            Self::Specialised(launch) => launch.clone(),
        }
    }
}

/// Which programs have their kernels deferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Deferral {
    /// Those in which it may save more time than it costs.
    IfLarge,
    /// All, with a bundle for each kernel.
    Always,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bundle {
    pub kernels: Vec<String>,
    /// As [`Specialisation::image_formats`]. It is empty if there are several kernels.
    pub image_formats: Vec<(u32, u32)>,
}

/// Facts about a launch that code may rely on. Results are bit-identical with and without them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Specialisation {
    pub kernel: String,
    /// The enqueued local size. When set, it divides the global size: no group is ragged.
    pub local_size: Option<[u64; 3]>,
    pub global_size: Option<[u64; 3]>,
    pub zero_offset: bool,
    /// No two pointer arguments reach the same bytes, unless the kernel writes through neither.
    pub disjoint_buffers: bool,
    /// The bits of integer and sampler arguments, by argument index.
    pub scalars: Vec<(u32, u64)>,
    /// [`crate::abi::ImageDescriptor::format`] of image arguments, by argument index.
    pub image_formats: Vec<(u32, u32)>,
    /// The bounds of a checked kernel's pointer arguments, by argument index.
    pub bounds: Vec<(u32, Bounds)>,
    /// Rules out [`Assumption::SmallBuffers`], [`Assumption::SmallIds`], [`Assumption::WholeRows`]
    /// and [`Assumption::AlignedPointers`].
    pub large: bool,
    /// Rules out [`Assumption::HoistedChecks`].
    pub keeps_checks: bool,
    /// Rules out [`Assumption::NoUnusualImages`].
    pub unusual_images: bool,
    /// The code must be able to run groups of this many work-items.
    pub group_size: Option<u64>,
    /// The compute units of a GPU, among which the groups are shared out. It decides only speed.
    pub compute_units: Option<u32>,
}

impl Specialisation {
    /// What code that is given these facts assumes.
    pub fn assumptions(&self) -> impl Iterator<Item = Assumption> {
        // Every field is named, so that a new one cannot be left out.
        let Self {
            kernel: _,
            local_size,
            global_size,
            zero_offset,
            disjoint_buffers,
            scalars,
            image_formats,
            bounds,
            large: _,
            keeps_checks: _,
            unusual_images: _,
            group_size: _,
            compute_units: _,
        } = self;
        (local_size.map(Assumption::LocalSize).into_iter())
            .chain(global_size.map(Assumption::GlobalSize))
            .chain(zero_offset.then_some(Assumption::ZeroOffset))
            .chain(disjoint_buffers.then_some(Assumption::DisjointBuffers))
            .chain(scalars.iter().map(|&(index, bits)| Assumption::Scalar(index, bits)))
            .chain(
                image_formats.iter().map(|&(index, format)| Assumption::ImageFormat(index, format)),
            )
            .chain(bounds.iter().map(|&(index, bounds)| Assumption::Bounds(index, bounds)))
    }
}

/// How hard to optimise. A build that passes a limit at full effort is tried again at low effort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Effort {
    Full,
    Low,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Listing {
    /// Assembly or PTX.
    Assembly,
    /// LLVM IR after inlining and clean-up, before a target has seen it.
    Clean,
    /// Sorrel's own IR, after the work-group passes.
    Ir,
    /// LLVM IR, as it goes to code generation.
    Llvm,
}

/// The compiler's answer. The job failed if `product` is `None`, and `log` then says why.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Output {
    pub log: String,
    pub product: Option<Product>,
    /// Every file that the preprocessor read or looked for, so that the cache can tell a stale entry.
    pub dependencies: Vec<Dependency>,
    /// False if the result depends on more than the job and its files, as with `__TIME__`.
    pub cacheable: bool,
    pub listing: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Product {
    /// Empty for [`Goal::Bundle`] and [`Goal::Specialised`].
    pub module: Module,
    pub executable: Option<Executable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    #[serde(with = "crate::text")]
    pub path: PathBuf,
    /// The BLAKE3 hash of the bytes that were read, or `None` if the file was not there.
    pub hash: Option<[u8; 32]>,
}
