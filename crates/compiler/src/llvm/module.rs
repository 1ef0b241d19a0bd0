//! Contexts and modules.

use super::{
    DataLayout, Error, Machine, Type, Value, borrowed, c_string, glue, take_message, walk,
};
use llvm_sys::analysis::{self, LLVMVerifierFailureAction};
use llvm_sys::core::{LLVMGetNextFunction, LLVMGetNextGlobal, LLVMGetNextGlobalAlias};
use llvm_sys::prelude::{
    LLVMContextRef, LLVMDiagnosticInfoRef, LLVMMemoryBufferRef, LLVMModuleRef, LLVMValueRef,
};
use llvm_sys::{LLVMDiagnosticSeverity, bit_reader, bit_writer, debuginfo, ir_reader, target};
use std::cell::RefCell;
use std::ffi::c_void;
use std::{fmt, ptr};

thread_local! {
    /// The errors that LLVM has reported and nobody has taken yet.
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

extern "C" fn on_diagnostic(diagnostic: LLVMDiagnosticInfoRef, _: *mut c_void) {
    if ffi!(LLVMGetDiagInfoSeverity(diagnostic)) == LLVMDiagnosticSeverity::LLVMDSError {
        let text = take_message(ffi!(LLVMGetDiagInfoDescription(diagnostic)));
        ERRORS.with_borrow_mut(|errors| errors.push(text));
    }
}

pub(super) fn take_errors() -> Error {
    Error(ERRORS.take().join("\n"))
}

pub(super) fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    let bytes =
        borrowed(ffi!(LLVMGetBufferStart(buffer)), ffi!(LLVMGetBufferSize(buffer))).to_vec();
    ffi!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

fn copy_to_buffer(bytes: &[u8]) -> LLVMMemoryBufferRef {
    ffi!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
        bytes.as_ptr().cast(),
        bytes.len(),
        super::UNNAMED
    ))
}

/// Owns every module, type and value of one job.
#[derive(Clone, Copy)]
pub struct Context(pub(super) LLVMContextRef);

impl Context {
    /// Runs `work` with a new context. No handle may outlive it.
    pub fn scope<T>(work: impl FnOnce(Context) -> T) -> T {
        let context = Context(ffi!(LLVMContextCreate()));
        ffi!(LLVMContextSetDiagnosticHandler(context.0, Some(on_diagnostic), ptr::null_mut()));
        let result = work(context);
        // Freeing a large program takes a while, and its answer need not wait.
        let address = context.0.expose_provenance();
        let dispose = move || ffi!(LLVMContextDispose(ptr::with_exposed_provenance_mut(address)));
        if std::thread::Builder::new().stack_size(64 << 20).spawn(dispose).is_err() {
            dispose();
        }
        result
    }

    /// Whether to drop the names of instructions, parameters and blocks, which only a reader needs.
    pub fn discard_names(self, discard: bool) {
        ffi!(LLVMContextSetDiscardValueNames(self.0, discard.into()));
    }

    pub fn module(self) -> Module {
        Module(ffi!(LLVMModuleCreateWithNameInContext(super::UNNAMED, self.0)))
    }

    pub fn parse_bitcode(self, bytes: &[u8]) -> Result<Module, Error> {
        let (buffer, mut module) = (copy_to_buffer(bytes), ptr::null_mut());
        let failed = ffi!(bit_reader::LLVMParseBitcodeInContext2(self.0, buffer, &mut module));
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        if failed == 0 { Ok(Module(module)) } else { Err(take_errors()) }
    }

    /// Reads a module whose function bodies are parsed only when [`Module::link_needed`] wants them.
    pub fn parse_lazily(self, bytes: &'static [u8]) -> Result<Module, Error> {
        let (data, name) = (bytes.as_ptr().cast(), super::UNNAMED);
        self.read_header(ffi!(LLVMCreateMemoryBufferWithMemoryRange(data, bytes.len(), name, 0)))
    }

    /// Reads all variables, but of the functions only the kernels, or some, and what they reach.
    pub fn parse_kernels(self, bytes: &[u8], only: Option<&[String]>) -> Result<Module, Error> {
        let module = self.read_header(copy_to_buffer(bytes))?;
        let roots: Vec<Value> = match only {
            Some(names) => names.iter().filter_map(|name| module.function(name)).collect(),
            None => module.functions().filter(|function| function.is_kernel()).collect(),
        };
        let mut roots: Vec<_> = roots.into_iter().map(|root| root.0).collect();
        let failure = ffi!(glue::sorrel_read_kernels(module.0, roots.as_mut_ptr(), roots.len()));
        if failure.is_null() { Ok(module) } else { Err(Error(take_message(failure))) }
    }

    fn read_header(self, buffer: LLVMMemoryBufferRef) -> Result<Module, Error> {
        let mut module = ptr::null_mut();
        let failed = ffi!(bit_reader::LLVMGetBitcodeModuleInContext2(self.0, buffer, &mut module));
        if failed == 0 { Ok(Module(module)) } else { Err(take_errors()) }
    }

    /// Leaves strength reduction and reassociation out of a GPU's code generator.
    pub fn skip_straight_line_passes(self) {
        ffi!(glue::sorrel_skip_straight_line_passes(self.0));
    }

    pub fn parse_text(self, text: &str) -> Result<Module, Error> {
        let discarded = ffi!(LLVMContextShouldDiscardValueNames(self.0)) != 0;
        self.discard_names(false);
        let buffer = copy_to_buffer(text.as_bytes());
        let (mut module, mut message) = (ptr::null_mut(), ptr::null_mut());
        let failed =
            ffi!(ir_reader::LLVMParseIRInContext2(self.0, buffer, &mut module, &mut message));
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        self.discard_names(discarded);
        if failed == 0 { Ok(Module(module)) } else { Err(Error(take_message(message))) }
    }
}

#[derive(Clone, Copy)]
pub struct Module(pub(super) LLVMModuleRef);

impl Module {
    pub fn context(self) -> Context {
        Context(ffi!(LLVMGetModuleContext(self.0)))
    }

    pub fn layout(self) -> DataLayout {
        DataLayout(ffi!(target::LLVMGetModuleDataLayout(self.0)))
    }

    pub fn set_target(self, triple: &str, layout: &str) {
        let (triple, layout) = (c_string(triple), c_string(layout));
        ffi!(LLVMSetTarget(self.0, triple.as_ptr()));
        ffi!(LLVMSetDataLayout(self.0, layout.as_ptr()));
    }

    pub fn triple(self) -> String {
        let text = ffi!(LLVMGetTarget(self.0));
        super::borrowed_text(text, ffi!(std::ffi::CStr::from_ptr(text)).count_bytes())
    }

    /// The nodes of a list such as `!opencl.kernels`.
    pub fn named_metadata(self, name: &str) -> Vec<Value> {
        let name = c_string(name);
        let count = ffi!(LLVMGetNamedMetadataNumOperands(self.0, name.as_ptr()));
        let mut nodes = vec![ptr::null_mut(); count as usize];
        ffi!(LLVMGetNamedMetadataOperands(self.0, name.as_ptr(), nodes.as_mut_ptr()));
        nodes.into_iter().map(Value).collect()
    }

    /// The current function may be erased on the way.
    pub fn functions(self) -> impl Iterator<Item = Value> {
        walk(ffi!(LLVMGetFirstFunction(self.0)), LLVMGetNextFunction).map(Value)
    }

    pub fn definitions(self) -> impl Iterator<Item = Value> {
        self.functions().filter(|function| !function.is_declaration())
    }

    pub fn variables(self) -> impl Iterator<Item = Value> {
        walk(ffi!(LLVMGetFirstGlobal(self.0)), LLVMGetNextGlobal).map(Value)
    }

    /// Each has the global that it stands for as its operand.
    pub fn aliases(self) -> impl Iterator<Item = Value> {
        walk(ffi!(LLVMGetFirstGlobalAlias(self.0)), LLVMGetNextGlobalAlias).map(Value)
    }

    pub fn function(self, name: &str) -> Option<Value> {
        let (data, length) = (name.as_ptr().cast(), name.len());
        Value::nullable(ffi!(LLVMGetNamedFunctionWithLength(self.0, data, length)))
    }

    /// If the name is taken, the new function gets a suffix.
    pub fn add_function(self, name: &str, signature: Type) -> Value {
        let name = c_string(name);
        Value(ffi!(LLVMAddFunction(self.0, name.as_ptr(), signature.0)))
    }

    /// The function of this name, declared if it is new.
    pub fn declare(self, name: &str, signature: Type) -> Value {
        self.function(name).unwrap_or_else(|| self.add_function(name, signature))
    }

    /// Declares an intrinsic such as `llvm.fma`, for the types on which it is overloaded.
    pub fn intrinsic(self, name: &str, overloads: &[Type]) -> Value {
        let id = ffi!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert!(id != 0, "LLVM has no intrinsic {name}");
        let (types, count) = (overloads.as_ptr() as _, overloads.len());
        Value(ffi!(LLVMGetIntrinsicDeclaration(self.0, id, types, count)))
    }

    pub fn add_variable(self, name: &str, ty: Type, space: u32) -> Value {
        let name = c_string(name);
        Value(ffi!(LLVMAddGlobalInAddressSpace(self.0, ty.0, name.as_ptr(), space)))
    }

    /// Moves all of `other` into this module, and destroys `other`.
    pub fn link(self, other: Module) -> Result<(), Error> {
        if ffi!(glue::sorrel_link(self.0, other.0, false)) { Err(take_errors()) } else { Ok(()) }
    }

    /// Takes from `other` what this module declares and what that needs, and destroys `other`.
    pub fn link_needed(self, other: Module) -> Result<(), Error> {
        if ffi!(glue::sorrel_link(self.0, other.0, true)) { Err(take_errors()) } else { Ok(()) }
    }

    /// Turns images, samplers, events, pipes and reserve ids into 64-bit integers.
    /// Functions that take them are replaced, so their handles go stale.
    pub fn lower_opaque_types(self) {
        ffi!(glue::sorrel_lower_opaque_types(self.0));
    }

    /// Moves constant and generic pointers to address space 0, and constant variables to global
    /// memory. The handles of those variables, and of functions that take such pointers, go stale.
    pub fn flatten_address_spaces(self) {
        ffi!(glue::sorrel_flatten_address_spaces(self.0));
    }

    pub fn strip_debug_info(self) {
        ffi!(debuginfo::LLVMStripModuleDebugInfo(self.0));
    }

    /// Runs passes, written as for `opt -passes=`. `resolve-generic` infers address spaces, and
    /// `simplifycfg` always means the one of `cpp/comparisons.h`.
    pub fn run_passes(self, pipeline: &str, machine: Option<&Machine>) {
        self.run(ptr::null_mut(), pipeline, machine);
    }

    pub(super) fn run(self, only: LLVMValueRef, pipeline: &str, machine: Option<&Machine>) {
        let text = c_string(pipeline.replace("simplifycfg", "bounded-simplifycfg"));
        let machine = machine.map_or(ptr::null_mut(), Machine::raw);
        let failure = ffi!(glue::sorrel_run_passes(self.0, only, text.as_ptr(), machine));
        assert!(failure.is_null(), "bad pipeline {pipeline}: {}", take_message(failure));
    }

    pub fn verify(self) -> Result<(), Error> {
        let (action, mut message) =
            (LLVMVerifierFailureAction::LLVMReturnStatusAction, ptr::null_mut());
        let broken = ffi!(analysis::LLVMVerifyModule(self.0, action, &mut message));
        let message = take_message(message);
        if broken == 0 { Ok(()) } else { Err(Error(message)) }
    }

    pub fn bitcode(self) -> Vec<u8> {
        take_buffer(ffi!(bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.0)))
    }

    pub fn duplicate(self) -> Module {
        Module(ffi!(LLVMCloneModule(self.0)))
    }
}

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&take_message(ffi!(LLVMPrintModuleToString(self.0))))
    }
}
