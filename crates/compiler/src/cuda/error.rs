//! Why a program that is otherwise sound cannot be compiled for an NVIDIA GPU.

use crate::error::{Error, SourceLine};
use sorrel_protocol::abi::GPU_ARGUMENT_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum CudaError {
    #[error("sm_{sm} is too old: Sorrel needs sm_{oldest}")]
    TooOld { sm: u32, oldest: u32 },
    #[error(
        "the arguments of kernel {kernel} take {bytes} bytes, and the GPU's limit is {GPU_ARGUMENT_BYTES}"
    )]
    LargeArguments { kernel: String, bytes: u64 },
    #[error(
        "a program-scope variable asks for an alignment of {asked} bytes, and the GPU gives at most \
         {given} to one that is very large or whose address is in an initialiser"
    )]
    Alignment { asked: u64, given: u64 },
    #[error(
        "{0}an operand of inline PTX does not fit one register of its constraint; `as_ulong` makes \
         one number of a vector, and 64 bits need `l` or `d`"
    )]
    WideOperand(SourceLine),
    #[error(transparent)]
    Refused(#[from] sorrel_libcuda::Refusal),
}

impl From<CudaError> for Error {
    fn from(error: CudaError) -> Self {
        Self::Generator(Box::new(error))
    }
}
