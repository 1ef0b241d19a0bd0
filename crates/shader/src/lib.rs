//! Turns a kernel in Sorrel's IR into a Vulkan compute shader.
//!
//! The passes of `lower` remove, one at a time, what OpenCL has and a shader lacks: calls, a stack,
//! generic pointers, odd widths and exact division. `write` then nests what is left into structured
//! control flow, and spells it as SPIR-V. [`sorrel_protocol::shader`] says how it is launched.

#![forbid(unsafe_code)]

mod foreign;
mod lower;
mod pointers;
mod translate;
mod write;

pub use foreign::Foreign;
use rspirv::binary::Disassemble;
use sorrel_ir::{Function, FunctionId, Functions};
use sorrel_protocol::shader::Shader;
use sorrel_protocol::target::VulkanTarget;

pub struct Request<'a> {
    pub target: VulkanTarget,
    /// Where each [`sorrel_ir::Op::Symbol`] lies.
    pub symbols: &'a [Symbol],
    /// The offsets of the pointer arguments whose memory nothing writes during the launch.
    pub read_only: &'a [u32],
    /// Whether the kernel has `__local` variables or arguments.
    pub has_local_memory: bool,
}

/// A variable's place, as an offset into [`sorrel_protocol::shader::Data`].
#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    At(u64),
    /// The data holds the variable's address there.
    Through(u64),
}

pub struct Compiled {
    pub shader: Shader,
    /// The private arrays of a work-item.
    pub private_bytes: u64,
    /// The functions that were too large to copy to each of their calls.
    pub shared_functions: Vec<String>,
    /// What the shader was written from.
    pub function: Function,
}

/// Each of these continues the sentence "kernel NAME cannot run on this device: ".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it computes with `double`, which the device lacks")]
    NoDouble,
    #[error("it uses 64-bit atomic operations, which the device lacks")]
    NoLongAtomics,
    #[error("it uses sub-group operations, which the device lacks")]
    NoSubGroups,
    #[error("its private variables take {bytes} bytes, and the limit is {limit}")]
    LargePrivateMemory { bytes: u64, limit: u64 },
    #[error(
        "a shader has no calls, and with those that reach a barrier or a sub-group operation \
         inlined it has over {MAX_INSTRUCTIONS} instructions"
    )]
    LargeCode,
    #[error("its branches and loops nest over {MAX_NESTING} deep, which SPIR-V does not allow")]
    DeepNesting,
    #[error("it uses the operation `{0}`, which Vulkan lacks")]
    Operation(String),
}

/// Vulkan states no limit. At 256 KiB NVIDIA's driver refuses the kernel.
const MAX_PRIVATE_BYTES: u64 = 240 << 10;
/// AMD's hardware gives a sub-group less than 8 MiB, which must hold the spills too. RADV compiles
/// for more, and drops the size's high bits, so that sub-groups write over each other's arrays.
const MAX_SUB_GROUP_PRIVATE_BYTES: u64 = 7680 << 10;
/// The driver compiles a shader inside the application, where no limit of ours can stop it.
const MAX_INSTRUCTIONS: u64 = 1_000_000;
/// One of SPIR-V's universal limits.
const MAX_NESTING: u32 = 1023;

pub fn compile(
    functions: Functions,
    kernel: FunctionId,
    request: &Request,
) -> Result<Compiled, Error> {
    let lowered = lower::lower(functions, kernel, request)?;
    let words = write::write(&lowered, &request.target)?;
    let lower::Lowered { function, private, record, shared_functions } = lowered;
    Ok(Compiled {
        shader: Shader { words, pushed: record.pushed, reads_record: record.is_in_memory },
        private_bytes: private.total_bytes(),
        shared_functions,
        function,
    })
}

/// A shader in SPIR-V's text form.
pub fn disassemble(shader: &Shader) -> String {
    rspirv::dr::load_words(&shader.words).expect("Sorrel wrote the module").disassemble() + "\n"
}
