//! Gives sequentially consistent fences, which Vulkan's memory model lacks.
//!
//! Each becomes an update of one word that the program keeps for this. The updates are in one order
//! and each synchronises with the next, which is all that such a fence promises.

use crate::llvm::{AtomicOperation, Builder, Module, Opcode, Ordering, Value, space};

pub fn order_totally(module: Module) {
    let is_total = |it: &Value| {
        it.is(Opcode::LLVMFence)
            && it.ordering() == Ordering::LLVMAtomicOrderingSequentiallyConsistent
    };
    let fences: Vec<Value> =
        module.definitions().flat_map(Value::instructions).filter(is_total).collect();
    if fences.is_empty() {
        return;
    }
    let (zero, both) = (module.context().i32(0), Ordering::LLVMAtomicOrderingAcquireRelease);
    let word = module.add_variable("fence.order", zero.ty(), space::GLOBAL);
    word.set_initializer(Some(zero));
    word.internalise();
    for fence in fences {
        let builder = Builder::before(fence);
        builder.fence(both);
        builder.atomic(AtomicOperation::LLVMAtomicRMWBinOpOr, word, zero, both);
        fence.set_ordering(both);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sequentially_consistent_fence_updates_one_word() {
        crate::pass_tests::check("vulkan/fences", super::order_totally);
    }
}
