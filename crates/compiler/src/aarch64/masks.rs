//! Spreads a condition that all lanes share as a whole word.
//!
//! LLVM would take the bit through lanes of 16 bits and back, in seven instructions where two serve.

use crate::llvm::{Builder, Opcode, Value};

pub fn spread_as_words(function: Value) {
    for wide in function.instructions().filter(|it| it.is(Opcode::LLVMSExt)).collect::<Vec<_>>() {
        if let Some(condition) = shared_condition(wide.operand(0)) {
            let b = Builder::before(wide);
            let word = b.cast(Opcode::LLVMSExt, condition, wide.ty().element());
            wide.replace(b.splat(word, wide.ty().lanes()));
        }
    }
}

/// The bit that a mask has in every lane.
fn shared_condition(mask: Value) -> Option<Value> {
    let is_spread = mask.is(Opcode::LLVMShuffleVector)
        && mask.ty().element().bits() == 1
        && mask.shuffle_mask().iter().all(|&lane| lane == Some(0));
    let first = is_spread.then(|| mask.operand(0)).filter(|it| it.is(Opcode::LLVMInsertElement))?;
    (first.operand(2).as_u64() == Some(0)).then(|| first.operand(1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shared_condition_is_widened_before_it_is_spread() {
        crate::pass_tests::check_each("cpu/arm_masks", super::spread_as_words);
    }
}
