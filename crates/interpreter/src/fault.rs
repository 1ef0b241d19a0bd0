//! The ways in which a run can go wrong.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}, at {place}")]
pub struct Fault {
    pub cause: Cause,
    /// The instruction with its function, or the byte of a buffer.
    pub place: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("{0} is undefined")]
    Undefined(&'static str),
    #[error("an access of {bytes} bytes at {address:#x} is outside every allocation")]
    OutOfBounds { address: u64, bytes: u32 },
    #[error("the address {address:#x} is not a multiple of {align}")]
    Misaligned { address: u64, align: u32 },
    #[error("a division overflows, or its divisor is zero")]
    Division,
    #[error("control reaches `unreachable`")]
    Unreachable,
    #[error("the work-items of a group wait at different barriers")]
    DifferentBarriers,
    #[error("the work-items of a group keep different values in one slot")]
    DifferentKeeps,
    #[error("a work-item has had an effect before a `require`")]
    LateRequire,
    #[error("the run is too long, and may never end")]
    TooLong,
    #[error("the operation has no meaning here")]
    Unsupported,
}
