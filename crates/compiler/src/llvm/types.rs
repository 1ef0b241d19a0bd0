//! Types, their constants and their layout.

use super::{Context, TypeKind, Value, take_message};
use llvm_sys::prelude::LLVMTypeRef;
use llvm_sys::target::{self, LLVMTargetDataRef};
use std::ffi::CStr;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(super) LLVMTypeRef);

impl Context {
    pub fn void(self) -> Type {
        Type(ffi!(LLVMVoidTypeInContext(self.0)))
    }

    pub fn int(self, bits: u32) -> Type {
        Type(ffi!(LLVMIntTypeInContext(self.0, bits)))
    }

    /// `half`, `float` or `double`.
    pub fn float(self, bits: u32) -> Type {
        Type(match bits {
            16 => ffi!(LLVMHalfTypeInContext(self.0)),
            32 => ffi!(LLVMFloatTypeInContext(self.0)),
            _ => ffi!(LLVMDoubleTypeInContext(self.0)),
        })
    }

    pub fn pointer(self, space: u32) -> Type {
        Type(ffi!(LLVMPointerTypeInContext(self.0, space)))
    }

    pub fn structure(self, fields: &[Type]) -> Type {
        Type(ffi!(LLVMStructTypeInContext(self.0, fields.as_ptr() as _, fields.len() as u32, 0)))
    }

    pub fn constant_bytes(self, bytes: &[u8]) -> Value {
        Value(ffi!(LLVMConstStringInContext2(self.0, bytes.as_ptr().cast(), bytes.len(), 1)))
    }

    pub fn constant_struct(self, fields: &[Value]) -> Value {
        Value(ffi!(LLVMConstStructInContext(self.0, fields.as_ptr() as _, fields.len() as u32, 0)))
    }

    pub fn packed_struct(self, fields: &[Value]) -> Value {
        Value(ffi!(LLVMConstStructInContext(self.0, fields.as_ptr() as _, fields.len() as u32, 1)))
    }

    pub fn i32(self, value: u32) -> Value {
        self.int(32).constant(value.into())
    }

    pub fn i64(self, value: u64) -> Value {
        self.int(64).constant(value)
    }
}

impl Type {
    pub fn context(self) -> Context {
        Context(ffi!(LLVMGetTypeContext(self.0)))
    }

    pub fn kind(self) -> TypeKind {
        ffi!(LLVMGetTypeKind(self.0))
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_int(self) -> bool {
        self.kind() == TypeKind::LLVMIntegerTypeKind
    }

    pub fn is_float(self) -> bool {
        use TypeKind::{LLVMDoubleTypeKind, LLVMFloatTypeKind, LLVMHalfTypeKind};
        matches!(self.kind(), LLVMHalfTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind)
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::LLVMPointerTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == TypeKind::LLVMVectorTypeKind
    }

    pub fn is_array(self) -> bool {
        self.kind() == TypeKind::LLVMArrayTypeKind
    }

    pub fn is_struct(self) -> bool {
        self.kind() == TypeKind::LLVMStructTypeKind
    }

    /// The width of an integer, a floating-point number or a pointer.
    pub fn bits(self) -> u32 {
        match self.kind() {
            TypeKind::LLVMIntegerTypeKind => ffi!(LLVMGetIntTypeWidth(self.0)),
            TypeKind::LLVMHalfTypeKind => 16,
            TypeKind::LLVMFloatTypeKind => 32,
            _ => 64,
        }
    }

    pub fn address_space(self) -> u32 {
        ffi!(LLVMGetPointerAddressSpace(self.0))
    }

    /// The element of a vector or an array.
    pub fn element(self) -> Type {
        Type(ffi!(LLVMGetElementType(self.0)))
    }

    /// The element of a vector, or else the type itself.
    pub fn scalar(self) -> Type {
        if self.is_vector() { self.element() } else { self }
    }

    /// The length of a vector, or else 1.
    pub fn lanes(self) -> u32 {
        if self.is_vector() { ffi!(LLVMGetVectorSize(self.0)) } else { 1 }
    }

    pub fn array_length(self) -> u64 {
        ffi!(LLVMGetArrayLength2(self.0))
    }

    pub fn fields(self) -> Vec<Type> {
        let count = ffi!(LLVMCountStructElementTypes(self.0));
        (0..count).map(|index| Type(ffi!(LLVMStructGetTypeAtIndex(self.0, index)))).collect()
    }

    pub fn vector(self, lanes: u32) -> Type {
        Type(ffi!(LLVMVectorType(self.0, lanes)))
    }

    pub fn array(self, length: u64) -> Type {
        Type(ffi!(LLVMArrayType2(self.0, length)))
    }

    /// The type of a function that returns `self`.
    pub fn function(self, parameters: &[Type]) -> Type {
        Type(ffi!(LLVMFunctionType(self.0, parameters.as_ptr() as _, parameters.len() as u32, 0)))
    }

    pub fn return_type(self) -> Type {
        Type(ffi!(LLVMGetReturnType(self.0)))
    }

    /// The name and the integer parameters of a type such as `target("spirv.Image", ..)`.
    pub fn opaque(self) -> Option<(String, Vec<u32>)> {
        (self.kind() == TypeKind::LLVMTargetExtTypeKind).then(|| {
            let name = ffi!(LLVMGetTargetExtTypeName(self.0));
            let count = ffi!(LLVMGetTargetExtTypeNumIntParams(self.0));
            let numbers = (0..count).map(|at| ffi!(LLVMGetTargetExtTypeIntParam(self.0, at)));
            (ffi!(CStr::from_ptr(name)).to_string_lossy().into_owned(), numbers.collect())
        })
    }

    /// An integer, cut to the type's width. A vector has it in every lane.
    pub fn constant(self, value: u64) -> Value {
        let bits = self.scalar().bits();
        let value = if bits < 64 { value & ((1 << bits) - 1) } else { value };
        self.splat(Value(ffi!(LLVMConstInt(self.scalar().0, value, 0))))
    }

    /// A floating-point number. A vector has it in every lane.
    pub fn real(self, value: f64) -> Value {
        self.splat(Value(ffi!(LLVMConstReal(self.scalar().0, value))))
    }

    fn splat(self, lane: Value) -> Value {
        if self.is_vector() { Value::vector(&vec![lane; self.lanes() as usize]) } else { lane }
    }

    pub fn zero(self) -> Value {
        Value(ffi!(LLVMConstNull(self.0)))
    }

    pub fn all_ones(self) -> Value {
        Value(ffi!(LLVMConstAllOnes(self.0)))
    }

    pub fn undef(self) -> Value {
        Value(ffi!(LLVMGetUndef(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(ffi!(LLVMGetPoison(self.0)))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&take_message(ffi!(LLVMPrintTypeToString(self.0))))
    }
}

#[derive(Clone, Copy)]
pub struct DataLayout(pub(super) LLVMTargetDataRef);

impl DataLayout {
    /// The bytes between two values in an array, padding included.
    pub fn size(self, ty: Type) -> u64 {
        ffi!(target::LLVMABISizeOfType(self.0, ty.0))
    }

    /// The bytes that a store writes.
    pub fn store_size(self, ty: Type) -> u64 {
        ffi!(target::LLVMStoreSizeOfType(self.0, ty.0))
    }

    pub fn alignment(self, ty: Type) -> u32 {
        ffi!(target::LLVMABIAlignmentOfType(self.0, ty.0))
    }

    /// Where a member of a struct, an array or a vector starts.
    pub fn member_offset(self, ty: Type, index: u32) -> u64 {
        match ty {
            _ if ty.is_struct() => self.field_offset(ty, index),
            _ if ty.is_vector() => u64::from(index) * self.store_size(ty.element()),
            _ => u64::from(index) * self.size(ty.element()),
        }
    }

    pub fn field_offset(self, structure: Type, index: u32) -> u64 {
        ffi!(target::LLVMOffsetOfElement(self.0, structure.0, index))
    }
}
