//! Inline assembly.

use super::{Opcode, Value, ValueKind, borrowed_text};

/// What a call of inline assembly runs.
#[derive(Clone, Debug, Default)]
pub struct Assembly {
    pub text: String,
    /// In LLVM's notation, as in `=r,r,~{memory}`.
    pub constraints: String,
    /// Whether it stays, in its order among other effects, even if its results are unused.
    pub is_volatile: bool,
}

impl Value {
    /// The assembly that an instruction calls.
    pub fn assembly(self) -> Option<Assembly> {
        let target = self.is(Opcode::LLVMCall).then(|| Value(ffi!(LLVMGetCalledValue(self.0))));
        let code = target.filter(|it| it.kind() == ValueKind::LLVMInlineAsmValueKind)?.0;
        let mut length = 0;
        Some(Assembly {
            text: borrowed_text(ffi!(LLVMGetInlineAsmAsmString(code, &mut length)), length),
            constraints: borrowed_text(
                ffi!(LLVMGetInlineAsmConstraintString(code, &mut length)),
                length,
            ),
            is_volatile: ffi!(LLVMGetInlineAsmHasSideEffects(code)) != 0,
        })
    }
}
