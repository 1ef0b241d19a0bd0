//! Translates SPIR-V to LLVM IR.
//!
//! The result is LLVM's text form of a `spir64` module, shaped like Clang's output for OpenCL C:
//! `spir_kernel` functions with argument metadata, and calls to built-ins by their mangled names.
//! Text keeps this crate safe and free of LLVM. It checks what it needs to know; LLVM's parser and
//! verifier check the rest, and each line ends in a comment that names the instruction it came from.
#![forbid(unsafe_code)]

mod body;
mod capabilities;
mod constants;
mod decorations;
mod error;
mod fold;
mod kernels;
mod mangle;
mod matrices;
mod metadata;
mod module;
mod parse;
mod symbols;
mod types;
mod value;

pub use error::Error;
pub use matrices::{MATRIX_PREFIX, MATRIX_SUB_GROUP_SIZE};

/// The layout of `spir64`, as Clang spells it.
pub const DATA_LAYOUT: &str =
    "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1";

/// Follows the name of a built-in where the module defines a function of that name too.
pub const BUILT_IN_SUFFIX: &str = ".built_in";

/// Translates a module. `constants` gives the bytes of each specialisation constant that is set.
pub fn translate(bytes: &[u8], constants: &[(u32, Vec<u8>)]) -> Result<String, Error> {
    let words = parse::words(bytes)?;
    let instructions = parse::instructions(&words)?;
    module::translate(&instructions, constants)
}
