//! Inline assembly.

use super::{Builder, Opcode, Type, Value, ValueKind, borrowed_text};
use llvm_sys::LLVMInlineAsmDialect;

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

impl Builder {
    pub fn call_assembly(&self, code: &Assembly, result: Type, arguments: &[Value]) -> Value {
        let Assembly { text, constraints, is_volatile } = code;
        let signature = result.function(&arguments.iter().map(|it| it.ty()).collect::<Vec<_>>());
        let target = Value(ffi!(LLVMGetInlineAsm(
            signature.0,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            (*is_volatile).into(),
            0,
            LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
            0,
        )));
        self.call_pointer(signature, target, arguments)
    }
}
