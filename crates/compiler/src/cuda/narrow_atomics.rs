//! Hides the address of an atomic operation on part of a word from LLVM's code generator.
//!
//! ```c
//! atomic_fetch_max(&halves[0], x);
//! ```
//!
//! LLVM 22 makes that a loop of exchanges on the whole word. If it can tell that the part comes first in
//! its word, it works out the new value once, from the first load, and so loses other threads' updates.

use crate::llvm::{Assembly, AttributeOwner, Builder, Opcode, Value};

const WORD_BYTES: u64 = 4;

pub fn hide_addresses(function: Value) {
    let layout = function.module().layout();
    let is_narrow = |it: &Value| it.is(Opcode::LLVMAtomicRMW) && layout.size(it.ty()) < WORD_BYTES;
    for operation in function.instructions().filter(is_narrow).collect::<Vec<_>>() {
        let (text, constraints) = ("mov.b64 $0, $1;".into(), "=l,l".into());
        let (code, address) =
            (Assembly { text, constraints, is_volatile: false }, operation.operand(0));
        let hidden = Builder::before(operation).call_assembly(&code, address.ty(), &[address]);
        hidden.add_attribute(AttributeOwner::Function, "nounwind");
        operation.set_operand(0, hidden);
    }
}
