//! Build options, after parsing.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A version of the OpenCL C language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Language {
    C10,
    C11,
    C12,
    C20,
    C30,
    C31,
    /// C++ for OpenCL 1.0, which builds on OpenCL C 2.0.
    Cxx10,
    /// C++ for OpenCL 2021, which builds on OpenCL C 3.0.
    Cxx2021,
}

/// A `-D` or `-U` option. Their order matters, so they share a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Macro {
    /// `NAME`, `NAME=VALUE` or `NAME(x)=VALUE`.
    Define(String),
    Undefine(String),
}

/// What a program's option string asks for. Options that imply others are already expanded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// `-cl-std`. Without it the language is OpenCL C 1.2.
    pub language: Option<Language>,
    pub macros: Vec<Macro>,
    #[serde(with = "crate::text")]
    pub include_folders: Vec<PathBuf>,
    pub single_precision_constant: bool,
    pub denorms_are_zero: bool,
    pub correctly_rounded_divide_sqrt: bool,
    pub opt_disable: bool,
    pub mad_enable: bool,
    pub no_signed_zeros: bool,
    pub unsafe_math: bool,
    pub finite_math_only: bool,
    pub fast_relaxed_math: bool,
    pub uniform_work_group_size: bool,
    pub no_warnings: bool,
    pub warnings_are_errors: bool,
    /// What follows each `-Wno-`.
    pub silenced_warnings: Vec<String>,
    pub kernel_arg_info: bool,
    /// `-g`.
    pub debug: bool,
    /// `-x spir`.
    pub spir: bool,
    pub create_library: bool,
    pub enable_link_options: bool,
    /// `-sorrel-no-source`: keeps the source text out of the program's binary.
    pub omit_source: bool,
    pub assembler: AssemblerOptions,
}

/// The options of `cl_nv_compiler_options`, which go to the compiler of PTX.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AssemblerOptions {
    /// `-cl-nv-maxrregcount`.
    pub max_registers: Option<u32>,
    /// `-cl-nv-opt-level`, from 0 to 3.
    pub level: Option<u32>,
    /// `-cl-nv-verbose`.
    pub verbose: bool,
}

impl AssemblerOptions {
    /// Takes from `other` what these leave unsaid.
    pub fn or(self, other: Self) -> Self {
        Self {
            max_registers: self.max_registers.or(other.max_registers),
            level: self.level.or(other.level),
            verbose: self.verbose || other.verbose,
        }
    }
}
