//! Gives relaxed atomic operations the order that they have on x86-64.
//!
//! Programs build locks and counters of finished groups from OpenCL 1's relaxed functions. Vectorised
//! code orders them already, and a program must not break because its kernel stays scalar.

use crate::llvm::{Opcode, Ordering, Value};

pub fn strengthen_atomics(function: Value) {
    const RELAXED: Ordering = Ordering::LLVMAtomicOrderingMonotonic;
    const SEQUENTIAL: Ordering = Ordering::LLVMAtomicOrderingSequentiallyConsistent;
    for instruction in function.instructions() {
        let ordering = match instruction.opcode() {
            Some(Opcode::LLVMLoad) => Ordering::LLVMAtomicOrderingAcquire,
            Some(Opcode::LLVMStore) => Ordering::LLVMAtomicOrderingRelease,
            Some(Opcode::LLVMAtomicRMW) => SEQUENTIAL,
            Some(Opcode::LLVMAtomicCmpXchg) => {
                instruction.set_exchange_orderings(SEQUENTIAL);
                continue;
            }
            _ => continue,
        };
        if instruction.ordering() == RELAXED {
            instruction.set_ordering(ordering);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn relaxed_atomics_are_ordered() {
        crate::pass_tests::check_each("cpu/arm_ordering", super::strengthen_atomics);
    }
}
