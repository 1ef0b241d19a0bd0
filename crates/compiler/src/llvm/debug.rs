//! The Rust side of `cpp/debug.cpp`.

use super::{Builder, Module, Value};
use llvm_sys::debuginfo;
use llvm_sys::prelude::{LLVMBuilderRef, LLVMModuleRef, LLVMValueRef};
use std::ffi::{CStr, c_char};

#[repr(C)]
struct Field {
    name: *const c_char,
    offset: u64,
}

unsafe extern "C" {
    fn sorrel_flatten_debug_info(module: LLVMModuleRef);
    fn sorrel_describe_local(variable: LLVMValueRef, address: LLVMValueRef);
    fn sorrel_describe_like(function: LLVMValueRef, source: LLVMValueRef);
    fn sorrel_set_line(builder: LLVMBuilderRef, file: *const u8, length: usize, line: u32);
    fn sorrel_describe_triples(
        address: LLVMValueRef,
        name: *const c_char,
        fields: *const Field,
        count: usize,
    );
}

impl Module {
    /// Removes what only a debugger for SPIR could read.
    pub fn flatten_debug_info(self) {
        ffi!(self::sorrel_flatten_debug_info(self.0));
    }
}

impl Builder {
    /// Puts the next instructions on a line, if the function has line tables. Line 0 is none.
    pub fn set_line(&self, file: &str, line: u32) {
        ffi!(self::sorrel_set_line(self.0, file.as_ptr(), file.len(), line));
    }
}

impl Value {
    /// Gives this function line tables, under the name of the one that it was made from.
    pub fn describe_like(self, source: Value) {
        ffi!(self::sorrel_describe_like(self.0, source.0));
    }

    /// Gives another function this one's debug information.
    pub fn move_debug_info_to(self, other: Value) {
        let subprogram = ffi!(debuginfo::LLVMGetSubprogram(self.0));
        ffi!(debuginfo::LLVMSetSubprogram(self.0, std::ptr::null_mut()));
        ffi!(debuginfo::LLVMSetSubprogram(other.0, subprogram));
    }

    /// Tells a debugger that this global variable is at the result of the instruction `address`.
    pub fn describe_at(self, address: Value) {
        ffi!(self::sorrel_describe_local(self.0, address.0));
    }

    /// Shows a debugger what this parameter points to, as named `ulong[3]` fields at byte offsets.
    pub fn describe_triples(self, name: &CStr, fields: &[(&CStr, usize)]) {
        let field =
            |&(name, offset): &(&CStr, usize)| Field { name: name.as_ptr(), offset: offset as u64 };
        let fields: Vec<Field> = fields.iter().map(field).collect();
        ffi!(self::sorrel_describe_triples(self.0, name.as_ptr(), fields.as_ptr(), fields.len()));
    }
}
