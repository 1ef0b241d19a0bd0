//! Why a job fails. Each line of an error's text becomes a line of the build log.

use crate::llvm;
use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the program has no input")]
    NoInput,
    /// Clang has written its own messages to the log.
    #[error("")]
    Source,
    #[error("the program's bitcode is damaged: {0}")]
    DamagedBitcode(llvm::Error),
    #[error(transparent)]
    SpirV(#[from] sorrel_spirv::Error),
    #[error("SPIR-V Op{instruction}: {cause}")]
    SpirVInstruction { instruction: String, cause: String },
    #[error("the SPIR-V module is invalid: {0}")]
    InvalidSpirV(String),
    #[error("the SPIR bitcode is damaged: {0}")]
    DamagedSpir(llvm::Error),
    #[error("this is 32-bit SPIR, and Sorrel's pointers have 64 bits: compile for spir64")]
    Spir32,
    #[error("the bitcode is for the target '{0}', and SPIR's is spir64")]
    NotSpir(String),
    #[error("the SPIR module is invalid: {0}")]
    InvalidSpir(String),

    #[error("the program has no kernel {0}")]
    NoKernel(String),
    #[error("kernel {kernel} requires a sub-group size that is not {}", joined(.allowed, " or "))]
    SubGroupSize { kernel: String, allowed: Vec<u32> },
    #[error("the arguments of kernel {0} take more than 4 GiB")]
    HugeArguments(String),
    #[error("OpenCL does not allow recursion, and this cannot become a loop: {}", .0.join(" -> "))]
    Recursion(Vec<String>),
    #[error("{}", joined(.0, "\n"))]
    Undefined(Vec<UndefinedSymbol>),
    #[error(
        "a struct has an integer of over 64 bits that is not aligned to 16 bytes: give that member aligned(16), and do not pack it"
    )]
    UnalignedWideMember,
    #[error("{at}the call of {callee} does not match its definition")]
    MismatchedCall { at: SourceLine, callee: String },
    #[error(
        "{0}printf needs a string literal as its format to print a pointer outside constant memory"
    )]
    UnknownFormat(SourceLine),
    #[error("a constructor at program scope must be one that can run while the program is built")]
    LateConstructor,
    #[error("{0}the compiler cannot tell which block is enqueued")]
    UnknownBlock(SourceLine),
    #[error("the kernel {0} uses device queues or their events, which the device lacks")]
    NoDeviceEnqueue(String),
    #[error(
        "the kernel {0} uses cooperative matrices, which the device lacks: they need an NVIDIA GPU \
         from sm_80 on"
    )]
    NoMatrices(String),
    #[error(
        "the kernel {kernel} uses cooperative matrices, which need sub-groups of {}, not {size}",
        sorrel_spirv::MATRIX_SUB_GROUP_SIZE
    )]
    MatrixSubGroup { kernel: String, size: u32 },
    #[error("{0}printf cannot print a struct or an array")]
    Unprintable(SourceLine),
    #[error("{0}inline assembly is taken to be PTX, which only an NVIDIA GPU runs")]
    Assembly(SourceLine),

    /// Linking or code generation failed.
    #[error(transparent)]
    Llvm(#[from] llvm::Error),
    #[error("Sorrel made invalid code: {0}")]
    InvalidCode(llvm::Error),
    /// A failure of one code generator's own kind.
    #[error(transparent)]
    Generator(Box<dyn std::error::Error>),
}

/// Prints as `file:line: `, or as nothing where the place is unknown.
#[derive(Debug, Default)]
pub struct SourceLine(pub Option<(String, u32)>);

impl fmt::Display for SourceLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |(file, line)| write!(formatter, "{file}:{line}: "))
    }
}

#[derive(Debug)]
pub struct UndefinedSymbol {
    pub at: SourceLine,
    pub is_function: bool,
    /// As its author wrote it.
    pub name: String,
    pub symbol: String,
}

impl fmt::Display for UndefinedSymbol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { at, is_function, name, symbol } = self;
        let kind = if *is_function { "function" } else { "variable" };
        let symbol = if symbol.starts_with("_Z") { format!(" ({symbol})") } else { String::new() };
        write!(formatter, "{at}the {kind} '{name}'{symbol} is used but never defined")
    }
}

fn joined(items: &[impl ToString], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}
