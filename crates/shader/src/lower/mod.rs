//! The passes that leave one function, of operations that SPIR-V has for Vulkan.

mod access;
mod atomics;
mod calls;
mod combine;
mod dispatch;
mod division;
mod driver_faults;
mod floats;
mod format;
mod generic;
mod integers;
mod launch;
mod ordering;
mod private;
mod record;
#[cfg(test)]
mod tests;
mod waits;
mod widths;

use crate::{Error, Request};
pub use private::PrivateMemory;
pub use record::Record;
use sorrel_ir::{Function, FunctionId, Functions, Op, Terminator, Values, passes};

pub struct Lowered {
    /// In the form that [`passes::normalise`] gives.
    pub function: Function,
    pub private: PrivateMemory,
    pub record: Record,
    pub shared_functions: Vec<String>,
}

pub fn lower(
    mut functions: Functions,
    kernel: FunctionId,
    request: &Request,
) -> Result<Lowered, Error> {
    let target = &request.target;
    functions.values_mut().for_each(passes::simplify);
    let private = private::place(&mut functions, kernel, target.sub_group_size)?;
    let (mut function, shared_functions) = calls::link(&functions, kernel)?;
    // A work-item that has trapped ends there, and must not run on with the others.
    for block in function.blocks.values_mut() {
        if let Terminator::Unreachable = block.terminator {
            block.terminator = Terminator::Return(Values::new());
        }
    }
    let has_frame = private.frame_bytes > 0;
    let stages: [&dyn Fn(&Function) -> Function; 10] = [
        &waits::yield_while_waiting,
        &|function| generic::resolve(function, request.has_local_memory, has_frame),
        &|function| ordering::order_totally(&atomics::expand(function, target)),
        &|function| launch::answer_queries(function, request),
        &|function| combine::combine_accesses(function, target),
        &|function| floats::expand(function, target),
        &|function| integers::expand(function, target),
        &|function| access::legalise(function, target),
        &driver_faults::hide_patterns,
        &widths::legalise,
    ];
    for stage in stages {
        passes::simplify(&mut function);
        function = stage(&function);
    }
    passes::simplify(&mut function);
    let record = record::push_words(&mut function, target.push_bytes);
    passes::normalise(&mut function);
    Ok(Lowered { function, private, record, shared_functions })
}

/// Whether the lanes of a sub-group must run this together.
fn is_collective(op: &Op) -> bool {
    matches!(op, Op::Meet | Op::Ballot | Op::ReadLane | Op::Fold(..))
}
