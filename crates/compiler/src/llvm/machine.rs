//! Code generation.

use super::module::{take_buffer, take_errors};
use super::{Block, Error, Module, Value, c_string, glue, take_message};
use llvm_sys::target_machine::{
    self as tm, LLVMCodeGenFileType, LLVMCodeGenOptLevel, LLVMCodeModel, LLVMRelocMode,
    LLVMTargetMachineRef,
};
use llvm_sys::{support, target};
use std::collections::HashSet;
use std::ptr;
use std::sync::Once;

/// Loop strength reduction takes time that grows faster than the square of a function's loops, and
/// each barrier of a kernel adds some. Past this many backward jumps, it is left out. A kernel with
/// 400 barriers took over 25 s with it, and takes 2 s without.
const MAX_REDUCED_JUMPS: usize = 100;

/// The machine combiner shortens chains of dependent instructions, in time that grows with the square
/// of a block. Past this many instructions it is left out: such a block is twice the size of an
/// instruction cache, and waits for that instead. At 50,000 it took half of the build.
const MAX_COMBINED_BLOCK: usize = 12_000;

/// Registers the targets and sets LLVM's global options. Call it once, before all else.
pub fn initialise(options: &[&str]) {
    ffi!(target::LLVMInitializeX86TargetInfo());
    ffi!(target::LLVMInitializeX86Target());
    ffi!(target::LLVMInitializeX86TargetMC());
    ffi!(target::LLVMInitializeX86AsmPrinter());
    ffi!(target::LLVMInitializeX86AsmParser());
    ffi!(target::LLVMInitializeAArch64TargetInfo());
    ffi!(target::LLVMInitializeNVPTXTargetInfo());
    ffi!(target::LLVMInitializeNVPTXTarget());
    ffi!(target::LLVMInitializeNVPTXTargetMC());
    ffi!(target::LLVMInitializeNVPTXAsmPrinter());
    let words: Vec<_> = ["sorrel-compiler"].iter().chain(options).map(c_string).collect();
    let words: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    ffi!(support::LLVMParseCommandLineOptions(words.len() as i32, words.as_ptr(), super::UNNAMED));
}

/// Registers the rest of the AArch64 target, which a compiler for another processor never needs.
pub fn initialise_aarch64() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        ffi!(target::LLVMInitializeAArch64Target());
        ffi!(target::LLVMInitializeAArch64TargetMC());
        ffi!(target::LLVMInitializeAArch64AsmPrinter());
        ffi!(target::LLVMInitializeAArch64AsmParser());
    });
}

/// A code generator for position-independent code.
pub struct Machine(LLVMTargetMachineRef);

// SAFETY: a machine belongs to no context or thread, and `Machine` is not `Sync`.
unsafe impl Send for Machine {}

impl Machine {
    pub fn new(triple: &str, cpu: &str, features: &str, level: LLVMCodeGenOptLevel) -> Machine {
        let (triple, cpu, features) = (c_string(triple), c_string(cpu), c_string(features));
        let (mut found, mut message) = (ptr::null_mut(), ptr::null_mut());
        let failed = ffi!(tm::LLVMGetTargetFromTriple(triple.as_ptr(), &mut found, &mut message));
        assert!(failed == 0, "{}", take_message(message));
        Machine(ffi!(tm::LLVMCreateTargetMachine(
            found,
            triple.as_ptr(),
            cpu.as_ptr(),
            features.as_ptr(),
            level,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelSmall,
        )))
    }

    pub(super) fn raw(&self) -> LLVMTargetMachineRef {
        self.0
    }

    /// Gives a module this machine's triple and data layout.
    pub fn adopt(&self, module: Module) {
        let layout = ffi!(tm::LLVMCreateTargetDataLayout(self.0));
        let text = take_message(ffi!(target::LLVMCopyStringRepOfTargetData(layout)));
        ffi!(target::LLVMDisposeTargetData(layout));
        module.set_target(&take_message(ffi!(tm::LLVMGetTargetMachineTriple(self.0))), &text);
    }

    /// Code generation changes the module, so each module is good for one call.
    pub fn object(&self, module: Module) -> Result<Vec<u8>, Error> {
        self.emit(module, LLVMCodeGenFileType::LLVMObjectFile)
    }

    pub fn assembly(&self, module: Module) -> Result<String, Error> {
        let bytes = self.emit(module, LLVMCodeGenFileType::LLVMAssemblyFile)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn emit(&self, module: Module, kind: LLVMCodeGenFileType) -> Result<Vec<u8>, Error> {
        let (mut message, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        let has_many_loops = module.definitions().any(|it| backward_jumps(it) > MAX_REDUCED_JUMPS);
        ffi!(glue::sorrel_set_switch(c"disable-lsr".as_ptr(), has_many_loops));
        let is_long = |block: Block| block.instructions().nth(MAX_COMBINED_BLOCK).is_some();
        let has_long_block = module.definitions().flat_map(Value::blocks).any(is_long);
        ffi!(glue::sorrel_set_switch(c"x86-machine-combiner".as_ptr(), !has_long_block));
        let failed = ffi!(tm::LLVMTargetMachineEmitToMemoryBuffer(
            self.0,
            module.0,
            kind,
            &mut message,
            &mut buffer
        ));
        if failed != 0 {
            return Err(Error(take_message(message)));
        }
        let (bytes, errors) = (take_buffer(buffer), take_errors());
        if errors.0.is_empty() { Ok(bytes) } else { Err(errors) }
    }
}

/// A cheap measure of loops: each has one or a few.
fn backward_jumps(function: Value) -> usize {
    let mut seen = HashSet::new();
    let jumps_back = |block: &Block| {
        seen.insert(*block);
        block.terminator().successors().iter().any(|target| seen.contains(target))
    };
    function.blocks().filter(jumps_back).count()
}

impl Drop for Machine {
    fn drop(&mut self) {
        ffi!(tm::LLVMDisposeTargetMachine(self.0));
    }
}
