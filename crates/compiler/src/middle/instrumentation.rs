//! The points between the passes at which a checked build adds its own code.

use super::Kernel;
use super::calls::CallGraph;
use crate::error::Result;
use sorrel_protocol::check::Table;

/// Starts the name of each function that may stay undefined until [`Instrumentation::finish`].
pub const PREFIX: &str = "sorrel.check.";

/// The steps are called once each, in the order in which they stand here.
pub trait Instrumentation {
    /// The module holds the program's own code alone.
    fn before_library(&mut self);

    /// Local variables that are added now still get a place.
    fn before_inlining(&mut self);

    /// What is known of the launch is folded, and little else is optimised yet.
    fn after_inlining(&mut self, graph: &CallGraph, kernels: &mut [Kernel]);

    /// Comes after all optimisation.
    fn finish(&mut self, kernels: &mut [Kernel]) -> Result<Table>;
}
