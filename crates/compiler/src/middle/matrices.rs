//! Refuses cooperative matrices where they cannot work.
//!
//! The SPIR-V reader turns them into calls, which a code generator that offers them has defined by now.

use super::Kernel;
use super::calls::CallGraph;
use crate::error::{Error, Result};
use crate::llvm::Value;
use sorrel_spirv::{MATRIX_PREFIX, MATRIX_SUB_GROUP_SIZE};

pub const FEATURE: &str = "SPV_KHR_cooperative_matrix";

pub fn is_operation(function: Value) -> bool {
    function.name().starts_with(MATRIX_PREFIX)
}

pub fn check(graph: &CallGraph, kernels: &[Kernel], are_offered: bool) -> Result<()> {
    let users = graph.reaching(is_operation);
    for Kernel { metadata, .. } in kernels.iter().filter(|it| users.contains(&it.function)) {
        let (kernel, size) = (metadata.name.clone(), metadata.sub_group_size);
        if !are_offered {
            return Err(Error::NoMatrices(kernel));
        } else if size != MATRIX_SUB_GROUP_SIZE {
            return Err(Error::MatrixSubGroup { kernel, size });
        }
    }
    Ok(())
}
