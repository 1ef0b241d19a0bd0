//! What a kernel can hold that Sorrel's IR has no form for.

use crate::llvm::{Type, Value};

pub type Result<T, E = Unsupported> = std::result::Result<T, E>;

/// Its text must be taken while the job's module lives.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    #[error("it calls through a pointer")]
    IndirectCall,
    #[error("it has inline assembly")]
    Assembly,
    #[error("it calls `{0}`")]
    UnknownFunction(String),
    #[error("it uses `{0}`")]
    UnknownIntrinsic(String),
    #[error("it uses the primitive `{0}`")]
    UnknownPrimitive(&'static str),
    #[error("`{0}` has an argument that is not constant")]
    VariableArgument(&'static str),
    #[error("it asks for a fourth dimension")]
    FourthDimension,
    #[error("it has an array of variable length")]
    VariableLengthArray,
    #[error("it indexes elements of over 4 GiB")]
    HugeElement,
    #[error("it uses `{0:?}`")]
    Instruction(Value),
    #[error("it uses the constant `{0:?}`")]
    Constant(Value),
    #[error("it uses `{0:?}` where a scalar is expected")]
    NotScalar(Value),
    #[error("it uses the type {0:?}")]
    Type(Type),
    #[error("it holds a value of type {0:?} in registers")]
    HugeValue(Type),
    #[error("it keeps a {0:?} in memory")]
    TypeInMemory(Type),
}
