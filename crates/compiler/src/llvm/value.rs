//! Values in general, constants, global variables and metadata.

use super::{
    Context, Linkage, Module, Type, ValueKind, borrowed, borrowed_text, glue, take_message, walk,
};
use llvm_sys::core::LLVMGetNextUse;
use llvm_sys::prelude::LLVMValueRef;
use std::{fmt, ptr};

/// A constant, global, function, parameter or instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) LLVMValueRef);

impl Value {
    pub(super) fn nullable(raw: LLVMValueRef) -> Option<Value> {
        (!raw.is_null()).then_some(Value(raw))
    }

    pub fn kind(self) -> ValueKind {
        ffi!(LLVMGetValueKind(self.0))
    }

    pub fn ty(self) -> Type {
        Type(ffi!(LLVMTypeOf(self.0)))
    }

    pub fn context(self) -> Context {
        self.ty().context()
    }

    pub fn name(self) -> String {
        let mut length = 0;
        borrowed_text(ffi!(LLVMGetValueName2(self.0, &mut length)), length)
    }

    pub fn set_name(self, name: &str) {
        ffi!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn is_instruction(self) -> bool {
        self.kind() == ValueKind::LLVMInstructionValueKind
    }

    pub fn is_function(self) -> bool {
        self.kind() == ValueKind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == ValueKind::LLVMGlobalVariableValueKind
    }

    pub fn is_expression(self) -> bool {
        self.kind() == ValueKind::LLVMConstantExprValueKind
    }

    pub fn is_constant(self) -> bool {
        ffi!(LLVMIsConstant(self.0)) != 0
    }

    /// True for poison too.
    pub fn is_undef(self) -> bool {
        ffi!(LLVMIsUndef(self.0)) != 0
    }

    pub fn is_poison(self) -> bool {
        ffi!(LLVMIsPoison(self.0)) != 0
    }

    pub fn is_zero(self) -> bool {
        ffi!(LLVMIsNull(self.0)) != 0
    }

    pub fn operand_count(self) -> u32 {
        ffi!(LLVMGetNumOperands(self.0)) as u32
    }

    pub fn operand(self, index: u32) -> Value {
        Value(ffi!(LLVMGetOperand(self.0, index)))
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: u32, value: Value) {
        ffi!(LLVMSetOperand(self.0, index, value.0));
    }

    /// The user of each use, so one user may come twice. Plain constants keep no such list.
    pub fn users(self) -> Vec<Value> {
        let uses = walk(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse);
        uses.map(|usage| Value(ffi!(LLVMGetUser(usage)))).collect()
    }

    pub fn is_used(self) -> bool {
        !ffi!(LLVMGetFirstUse(self.0)).is_null()
    }

    pub fn replace_uses(self, with: Value) {
        ffi!(LLVMReplaceAllUsesWith(self.0, with.0));
    }
}

/// Constants.
impl Value {
    pub fn vector(lanes: &[Value]) -> Value {
        Value(ffi!(LLVMConstVector(lanes.as_ptr() as _, lanes.len() as u32)))
    }

    /// A constant scalar integer of up to 64 bits, zero-extended.
    pub fn as_u64(self) -> Option<u64> {
        self.is_small_int().then(|| ffi!(LLVMConstIntGetZExtValue(self.0)))
    }

    pub fn as_i64(self) -> Option<i64> {
        self.is_small_int().then(|| ffi!(LLVMConstIntGetSExtValue(self.0)))
    }

    fn is_small_int(self) -> bool {
        let ty = self.ty();
        self.kind() == ValueKind::LLVMConstantIntValueKind && ty.is_int() && ty.bits() <= 64
    }

    /// The bits of a constant scalar integer or floating-point number.
    pub fn as_bits(self) -> Option<u64> {
        if self.kind() == ValueKind::LLVMConstantFPValueKind && self.ty().is_float() {
            let int = self.context().int(self.ty().bits());
            return Value(ffi!(LLVMConstBitCast(self.0, int.0))).as_u64();
        }
        self.as_u64()
    }

    /// The 64-bit words of a constant integer of any width, from low to high.
    pub fn as_words(self) -> Option<Vec<u64>> {
        let (folder, ty) = (super::Builder::new(self.context()), self.ty());
        let word = |shift: u32| {
            let high = folder.binary(super::Opcode::LLVMLShr, self, ty.constant(shift.into()));
            folder.resize(high, self.context().int(64), false).as_u64()
        };
        let is_integer = self.kind() == ValueKind::LLVMConstantIntValueKind;
        is_integer.then(|| (0..ty.bits()).step_by(64).map(word).collect())?
    }

    /// An element of a constant vector, array or struct.
    pub fn element(self, index: u32) -> Option<Value> {
        Value::nullable(ffi!(LLVMGetAggregateElement(self.0, index)))
    }

    /// The bytes of a constant array of `i8`.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        let ty = self.ty();
        if !ty.is_array() || ty.element() != self.context().int(8) {
            return None;
        }
        if self.is_zero() {
            return Some(vec![0; ty.array_length() as usize]);
        }
        (self.kind() == ValueKind::LLVMConstantDataArrayValueKind).then(|| {
            let mut length = 0;
            borrowed(ffi!(LLVMGetAsString(self.0, &mut length)), length).to_vec()
        })
    }

    /// Turns the constant expressions that use this constant into instructions, in one function or
    /// in all.
    pub fn expand_constant_users(self, only: Option<Value>) {
        ffi!(glue::sorrel_expand_constant_users(self.0, only.map_or(ptr::null_mut(), |f| f.0)));
    }
}

/// Global variables and functions.
impl Value {
    pub fn module(self) -> Module {
        Module(ffi!(LLVMGetGlobalParent(self.0)))
    }

    /// A variable's contents' type, or a function's signature.
    pub fn value_type(self) -> Type {
        Type(ffi!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn is_declaration(self) -> bool {
        ffi!(LLVMIsDeclaration(self.0)) != 0
    }

    pub fn linkage(self) -> Linkage {
        ffi!(LLVMGetLinkage(self.0))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        ffi!(LLVMSetLinkage(self.0, linkage));
    }

    /// Makes a definition private to its module, so that it goes when nothing uses it.
    pub fn internalise(self) {
        ffi!(llvm_sys::comdat::LLVMSetComdat(self.0, ptr::null_mut()));
        self.set_linkage(Linkage::LLVMInternalLinkage);
    }

    /// Makes a global visible to other objects, and reached through the global offset table.
    pub fn export(self, linkage: Linkage) {
        self.set_linkage(linkage);
        ffi!(glue::sorrel_make_preemptible(self.0));
    }

    pub fn initializer(self) -> Option<Value> {
        Value::nullable(ffi!(LLVMGetInitializer(self.0)))
    }

    pub fn set_initializer(self, value: Option<Value>) {
        ffi!(LLVMSetInitializer(self.0, value.map_or(ptr::null_mut(), |value| value.0)));
    }

    /// LLVM raises a variable's alignment to suit an access, unless it has a section.
    pub fn keep_alignment(self) {
        ffi!(LLVMSetSection(self.0, c"sorrel.placed".as_ptr()))
    }

    pub fn set_read_only(self) {
        ffi!(LLVMSetGlobalConstant(self.0, 1))
    }

    pub fn is_read_only(self) -> bool {
        ffi!(LLVMIsGlobalConstant(self.0)) != 0
    }

    /// Of a global, `alloca`, load, store or atomic operation. A global may have none, which is 0.
    pub fn alignment(self) -> u32 {
        ffi!(LLVMGetAlignment(self.0))
    }

    pub fn set_alignment(self, bytes: u32) {
        ffi!(LLVMSetAlignment(self.0, bytes));
    }

    /// Deletes an instruction, a function or a global variable that nothing uses.
    pub fn erase(self) {
        match self.kind() {
            ValueKind::LLVMFunctionValueKind => ffi!(LLVMDeleteFunction(self.0)),
            ValueKind::LLVMGlobalVariableValueKind => ffi!(LLVMDeleteGlobal(self.0)),
            _ => ffi!(LLVMInstructionEraseFromParent(self.0)),
        }
    }
}

/// Metadata, which the C API hands out wrapped as values.
impl Context {
    fn metadata_kind(self, name: &str) -> u32 {
        ffi!(LLVMGetMDKindIDInContext(self.0, name.as_ptr().cast(), name.len() as u32))
    }

    pub fn metadata_text(self, text: &str) -> Value {
        let text = ffi!(LLVMMDStringInContext2(self.0, text.as_ptr().cast(), text.len()));
        Value(ffi!(LLVMMetadataAsValue(self.0, text)))
    }

    pub fn metadata_node(self, items: &[Value]) -> Value {
        let mut items: Vec<_> = items.iter().map(|it| ffi!(LLVMValueAsMetadata(it.0))).collect();
        let node = ffi!(LLVMMDNodeInContext2(self.0, items.as_mut_ptr(), items.len()));
        Value(ffi!(LLVMMetadataAsValue(self.0, node)))
    }

    /// A node for `llvm.loop`, whose first item is the node itself.
    pub fn loop_node(self, properties: &[Value]) -> Value {
        let itself = ffi!(llvm_sys::debuginfo::LLVMTemporaryMDNode(self.0, ptr::null_mut(), 0));
        let mut items = vec![itself];
        items.extend(properties.iter().map(|it| ffi!(LLVMValueAsMetadata(it.0))));
        let node = ffi!(LLVMMDNodeInContext2(self.0, items.as_mut_ptr(), items.len()));
        ffi!(llvm_sys::debuginfo::LLVMMetadataReplaceAllUsesWith(itself, node));
        Value(ffi!(LLVMMetadataAsValue(self.0, node)))
    }
}

impl Value {
    /// The node of this name on an instruction or a global.
    pub fn metadata(self, name: &str) -> Option<Value> {
        let context = self.context();
        let kind = context.metadata_kind(name);
        if self.is_instruction() {
            return Value::nullable(ffi!(LLVMGetMetadata(self.0, kind)));
        }
        let mut count = 0;
        let entries = ffi!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let found = (0..count as u32)
            .find(|&index| ffi!(LLVMValueMetadataEntriesGetKind(entries, index)) == kind)
            .map(|index| ffi!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        found.map(|node| Value(ffi!(LLVMMetadataAsValue(context.0, node))))
    }

    pub fn set_metadata(self, name: &str, node: Value) {
        let kind = self.context().metadata_kind(name);
        if self.is_instruction() {
            ffi!(LLVMSetMetadata(self.0, kind, node.0));
        } else {
            let node = ffi!(LLVMValueAsMetadata(node.0));
            ffi!(LLVMGlobalEraseMetadata(self.0, kind));
            ffi!(LLVMGlobalSetMetadata(self.0, kind, node));
        }
    }

    /// Of an instruction.
    pub fn remove_metadata(self, name: &str) {
        ffi!(LLVMSetMetadata(self.0, self.context().metadata_kind(name), ptr::null_mut()));
    }

    /// The items of a metadata node, without the null ones. Anything else has none.
    pub fn items(self) -> Vec<Value> {
        if ffi!(LLVMIsAMDNode(self.0)).is_null() {
            return Vec::new();
        }
        let mut items = vec![ptr::null_mut(); ffi!(LLVMGetMDNodeNumOperands(self.0)) as usize];
        ffi!(LLVMGetMDNodeOperands(self.0, items.as_mut_ptr()));
        items.into_iter().filter_map(Value::nullable).collect()
    }

    /// The text of a metadata string.
    pub fn as_text(self) -> Option<String> {
        let mut length = 0;
        let text = ffi!(LLVMGetMDString(self.0, &mut length));
        (!text.is_null()).then(|| borrowed_text(text, length as usize))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(take_message(ffi!(LLVMPrintValueToString(self.0))).trim())
    }
}
