//! The passes that leave one function, of operations that SPIR-V has for Vulkan.

mod access;
mod atomics;
mod calls;
mod combine;
mod division;
mod floats;
mod format;
mod generic;
mod integers;
mod launch;
mod ordering;
mod private;
mod record;
mod widths;

use crate::{Error, Request};
pub use private::PrivateMemory;
pub use record::Record;
use sorrel_ir::{Function, FunctionId, Functions, passes};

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
    let private = private::place(&mut functions, kernel)?;
    for function in functions.values_mut() {
        *function = generic::resolve(function, request.has_local_memory, private.frame_bytes > 0);
        *function = ordering::order_totally(&atomics::expand(function, target));
        passes::widen_halves(function);
    }
    let (mut function, shared_functions) = calls::link(&functions, kernel)?;
    let stages: [&dyn Fn(&Function) -> Function; 6] = [
        &|function| launch::answer_queries(function, request),
        &|function| combine::combine_accesses(function, target),
        &|function| floats::expand(function, target),
        &|function| integers::expand(function, target),
        &|function| access::legalise(function, target),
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
