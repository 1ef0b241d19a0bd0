//! Picks a vector's element by selects where its index is a variable, as in `shuffle`.
//!
//! LLVM's code generator would store the whole vector in private memory for each access.

use crate::llvm::{Builder, IntPredicate, Opcode, Value};

/// The longest vector of OpenCL C. Each element costs one select, in place of one store.
const MAX_LANES: u32 = 16;

/// Returns whether anything changed.
pub fn select(function: Value) -> bool {
    let accesses: Vec<_> = function.instructions().filter(|&it| has_variable_index(it)).collect();
    for &access in &accesses {
        let (builder, vector) = (Builder::before(access), access.operand(0));
        let word = access.context().int(32);
        let index = builder.resize(access.operand(access.operand_count() - 1), word, false);
        let places = (0..vector.ty().lanes()).map(|lane| word.constant(lane.into()));
        let elements = places.clone().map(|place| builder.extract_element(vector, place)).collect();
        access.replace(if access.is(Opcode::LLVMExtractElement) {
            pick(&builder, elements, index)
        } else {
            places.zip(elements).fold(vector, |changed, (place, old)| {
                let is_here = builder.compare(IntPredicate::LLVMIntEQ, index, place);
                builder.insert_element(
                    changed,
                    builder.select(is_here, access.operand(1), old),
                    place,
                )
            })
        });
    }
    !accesses.is_empty()
}

fn has_variable_index(it: Value) -> bool {
    (it.is(Opcode::LLVMExtractElement) || it.is(Opcode::LLVMInsertElement))
        && !it.operand(it.operand_count() - 1).is_constant()
        && it.operand(0).ty().lanes() <= MAX_LANES
}

/// Each bit of the index halves the candidates.
fn pick(builder: &Builder, mut elements: Vec<Value>, index: Value) -> Value {
    let mut bit = 1;
    while elements.len() > 1 {
        let masked = builder.and(index, index.ty().constant(bit));
        let is_set = builder.compare(IntPredicate::LLVMIntNE, masked, index.ty().zero());
        let one = |pair: &[Value]| match *pair {
            [clear, set] => builder.select(is_set, set, clear),
            _ => pair[0],
        };
        elements = elements.chunks(2).map(one).collect();
        bit *= 2;
    }
    elements[0]
}
