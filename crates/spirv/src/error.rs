//! Why a module was refused.

use crate::parse::Instruction;
use std::fmt;

/// A sentence that says what is wrong with a module, and at which instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    place: Option<String>,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self { message, place: None }
    }

    /// Blames an instruction, unless a closer one is blamed already.
    pub(crate) fn at(mut self, instruction: &Instruction) -> Self {
        self.place.get_or_insert_with(|| instruction.to_string());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "SPIR-V {place}: {}", self.message),
            None => write!(f, "SPIR-V: {}", self.message),
        }
    }
}

impl std::error::Error for Error {}

macro_rules! error {
    ($($format:tt)*) => { $crate::error::Error::new(format!($($format)*)) };
}

macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::error::error!($($format)*)) };
}

macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {
        if !$condition {
            $crate::error::bail!($($format)*);
        }
    };
}

pub(crate) use {bail, ensure, error};
