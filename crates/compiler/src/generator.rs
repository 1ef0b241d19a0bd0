//! What the pipeline asks of a device's code generator.

use crate::error::Result;
use crate::llvm::Module;
use crate::middle::Program;
use sorrel_protocol::metadata::Executable;

/// Makes one job's code. It is created before the front end runs, so it may start slow work then.
pub trait CodeGenerator {
    /// Whether code that is made later, for one launch, can write the program's variables.
    fn shares_variables(&self) -> bool {
        true
    }

    /// Rewrites the program's own code, before the built-in library is linked into it.
    fn before_library(&mut self, _module: Module) {}

    /// Supplies each [`crate::middle::primitives::Primitive`], gives each kernel its entry point and
    /// makes the code. It sets `listing` if the job asks for the text of one of its stages.
    fn generate(&mut self, program: Program, listing: &mut Option<String>) -> Result<Executable>;

    /// Lines for the build log, once the code is made.
    fn log(&self) -> &str {
        ""
    }
}
