//! Optimises one file's bitcode and cuts it into modules that are quick to load.
//!
//! Opening a module costs time for each function in it, used or not, so a module offers only a
//! few. It also holds whatever they need from the same file.

use llvm_sys::LLVMLinkage::{LLVMExternalLinkage, LLVMLinkOnceODRLinkage, LLVMWeakAnyLinkage};
use llvm_sys::bit_reader::{LLVMGetBitcodeModuleInContext2, LLVMParseBitcodeInContext2};
use llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use llvm_sys::core::{
    LLVMAddFunction, LLVMContextCreate, LLVMContextDispose, LLVMCreateMemoryBufferWithMemoryRange,
    LLVMDisposeMemoryBuffer, LLVMDisposeModule, LLVMGetBufferSize, LLVMGetBufferStart,
    LLVMGetFirstFunction, LLVMGetLinkage, LLVMGetNextFunction, LLVMGetValueName2,
    LLVMGlobalGetValueType, LLVMIsDeclaration, LLVMModuleCreateWithNameInContext, LLVMSetLinkage,
};
use llvm_sys::linker::LLVMLinkModules2;
use llvm_sys::prelude::{LLVMMemoryBufferRef, LLVMModuleRef, LLVMValueRef};
use llvm_sys::transforms::pass_builder::{
    LLVMCreatePassBuilderOptions, LLVMDisposePassBuilderOptions,
    LLVMPassBuilderOptionsSetLoopInterleaving, LLVMPassBuilderOptionsSetLoopVectorization,
    LLVMRunPasses,
};
use std::ffi::{CStr, CString};
use std::ptr::null_mut;

const FUNCTIONS_PER_MODULE: usize = 48;

/// The functions that a module offers, and its bitcode.
pub type Part = (Vec<String>, serde_bytes::ByteBuf);

pub fn optimise_and_split(bitcode: &[u8]) -> Result<Vec<Part>, &'static str> {
    // SAFETY: every LLVM object below belongs to this context, which this thread alone uses and
    // disposes of last. The linker consumes the lazily read module, and that module its buffer.
    unsafe {
        let context = LLVMContextCreate();
        let mut whole = null_mut();
        let input = buffer(bitcode);
        if LLVMParseBitcodeInContext2(context, input, &mut whole) != 0 {
            return Err("Clang's output is not LLVM 22 bitcode");
        }
        LLVMDisposeMemoryBuffer(input);
        let exports = optimise(whole)?;
        let optimised = write(whole);

        let mut parts = Vec::new();
        for functions in exports.chunks(FUNCTIONS_PER_MODULE) {
            let part = LLVMModuleCreateWithNameInContext(c"".as_ptr(), context);
            let names: Vec<CString> = functions.iter().map(|&function| name(function)).collect();
            for (&function, name) in functions.iter().zip(&names) {
                LLVMAddFunction(part, name.as_ptr(), LLVMGlobalGetValueType(function));
            }
            let mut source = null_mut();
            if LLVMGetBitcodeModuleInContext2(context, buffer(&optimised), &mut source) != 0
                || LLVMLinkModules2(part, source) != 0
            {
                return Err("LLVM cannot link a part of the library");
            }
            let names = names.iter().map(|name| name.to_string_lossy().into_owned()).collect();
            parts.push((names, write(part).into()));
            LLVMDisposeModule(part);
        }
        LLVMContextDispose(context);
        Ok(parts)
    }
}

/// Returns the exported functions, which end up `linkonce_odr`: a link takes only those in use.
///
/// They are weak while the optimiser runs, which stops it from inlining one into another. A
/// `float16` overload stays sixteen calls, and the compiler decides what to inline.
///
/// # Safety
/// `module` is valid.
unsafe fn optimise(module: LLVMModuleRef) -> Result<Vec<LLVMValueRef>, &'static str> {
    // SAFETY: the passes neither delete nor replace a weak function, so `exports` stays valid.
    unsafe {
        let mut exports = Vec::new();
        let mut function = LLVMGetFirstFunction(module);
        while !function.is_null() {
            if LLVMIsDeclaration(function) == 0 && LLVMGetLinkage(function) == LLVMExternalLinkage {
                LLVMSetLinkage(function, LLVMWeakAnyLinkage);
                exports.push(function);
            }
            function = LLVMGetNextFunction(function);
        }
        let options = LLVMCreatePassBuilderOptions();
        LLVMPassBuilderOptionsSetLoopVectorization(options, 0);
        LLVMPassBuilderOptionsSetLoopInterleaving(options, 0);
        let error = LLVMRunPasses(module, c"default<O2>".as_ptr(), null_mut(), options);
        LLVMDisposePassBuilderOptions(options);
        if !error.is_null() {
            return Err("LLVM cannot run its optimiser");
        }
        for &function in &exports {
            LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
        }
        // Overloads of one name, which kernels tend to use together, become neighbours.
        exports.sort_by_cached_key(|&function| name(function));
        Ok(exports)
    }
}

/// # Safety
/// `value` is valid.
unsafe fn name(value: LLVMValueRef) -> CString {
    // SAFETY: LLVM ends names with a zero byte.
    unsafe { CStr::from_ptr(LLVMGetValueName2(value, &mut 0)).to_owned() }
}

/// # Safety
/// `bytes` outlives the buffer.
unsafe fn buffer(bytes: &[u8]) -> LLVMMemoryBufferRef {
    let (start, length) = (bytes.as_ptr().cast(), bytes.len());
    // SAFETY: the range is that of a slice.
    unsafe { LLVMCreateMemoryBufferWithMemoryRange(start, length, c"".as_ptr(), 0) }
}

/// # Safety
/// `module` is valid.
unsafe fn write(module: LLVMModuleRef) -> Vec<u8> {
    // SAFETY: the bytes are copied before their buffer is disposed of.
    unsafe {
        let buffer = LLVMWriteBitcodeToMemoryBuffer(module);
        let (start, length) = (LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer));
        let bytes = std::slice::from_raw_parts(start, length).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}
