//! Why a kernel's work-items run one at a time. This is no failure: the text becomes a remark.

use crate::import::Unsupported;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("it is built for a debugger")]
    ForDebugger,
    #[error("the scalar lowering was asked for")]
    ScalarRequested,
    #[error("its own vector types fill the registers")]
    VectorisedAlready,
    #[error("it has so many branches that it is vectorised only in the background")]
    Postponed,
    #[error(
        "it has so much code on its own vector types that it is vectorised only in the background"
    )]
    PostponedVectors,
    #[error(
        "its branches and loops carry so many values that vector code would take too long to build"
    )]
    TooManyMerges,
    #[error(
        "its branches and loops carry so many values that it is vectorised only in the background"
    )]
    PostponedMerges,
    /// The passes of Sorrel's IR refuse it.
    #[error("{reason}{}", .at.as_ref().map_or(String::new(), |(file, line)| format!(" ({file}:{line})")))]
    Passes { reason: String, at: Option<(String, u32)> },
    #[error("the vectoriser failed, which is a fault in Sorrel")]
    Fault,
    #[error(transparent)]
    Import(#[from] Unsupported),
}
