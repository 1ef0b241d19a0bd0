//! The functions of `cpp/passes.cpp`, `cpp/edits.cpp` and `cpp/spaces.cpp`.

use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMModuleRef, LLVMValueRef};
use llvm_sys::target_machine::LLVMTargetMachineRef;
use std::ffi::{c_char, c_void};

#[repr(C)]
pub struct LoopFacts {
    pub latch: LLVMValueRef,
    pub parent: i32,
    pub trips: u32,
}

type ReportLoop = extern "C" fn(*mut c_void, LoopFacts, *const LLVMBasicBlockRef, usize);

unsafe extern "C" {
    pub fn sorrel_run_passes(
        module: LLVMModuleRef,
        only: LLVMValueRef,
        pipeline: *const c_char,
        machine: LLVMTargetMachineRef,
    ) -> *mut c_char;
    pub fn sorrel_lower_opaque_types(module: LLVMModuleRef);
    pub fn sorrel_flatten_address_spaces(module: LLVMModuleRef);
    pub fn sorrel_link(into: LLVMModuleRef, from: LLVMModuleRef, only_needed: bool) -> bool;
    pub fn sorrel_read_kernels(
        module: LLVMModuleRef,
        roots: *mut LLVMValueRef,
        count: usize,
    ) -> *mut c_char;
    pub fn sorrel_allow_nans(instruction: LLVMValueRef);
    pub fn sorrel_fix_rounding(operation: LLVMValueRef);
    pub fn sorrel_skip_straight_line_passes(context: llvm_sys::prelude::LLVMContextRef);
    pub fn sorrel_set_switch(name: *const c_char, value: bool);
    pub fn sorrel_inline_call(call: LLVMValueRef) -> bool;
    pub fn sorrel_clone_function(original: LLVMValueRef) -> LLVMValueRef;
    pub fn sorrel_delete_body(function: LLVMValueRef);
    pub fn sorrel_make_preemptible(global: LLVMValueRef);
    pub fn sorrel_move_body(from: LLVMValueRef, to: LLVMValueRef);
    pub fn sorrel_split_block(first: LLVMValueRef) -> LLVMBasicBlockRef;
    pub fn sorrel_expand_constant_users(constant: LLVMValueRef, only: LLVMValueRef);
    pub fn sorrel_find_loops(function: LLVMValueRef, state: *mut c_void, report: ReportLoop);
}
