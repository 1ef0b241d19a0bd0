//! What an instruction says about itself.

use super::{
    AtomicOperation, Block, DataLayout, FloatPredicate, IntPredicate, Opcode, Ordering, Type,
    Value, borrowed_text, glue,
};

impl Value {
    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        if self.is_instruction() {
            Some(ffi!(LLVMGetInstructionOpcode(self.0)))
        } else {
            self.is_expression().then(|| ffi!(LLVMGetConstOpcode(self.0)))
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn block(self) -> Block {
        Block(ffi!(LLVMGetInstructionParent(self.0)))
    }

    pub fn function(self) -> Value {
        self.block().function()
    }

    pub fn next(self) -> Option<Value> {
        Value::nullable(ffi!(LLVMGetNextInstruction(self.0)))
    }

    /// Gives this instruction's uses to another value, and erases it.
    pub fn replace(self, with: Value) {
        self.replace_uses(with);
        self.erase();
    }

    /// Moves this instruction and the rest of its block to a new block, to which the old one jumps.
    pub fn split_block(self) -> Block {
        Block(ffi!(glue::sorrel_split_block(self.0)))
    }

    /// The function that this calls, if it is a direct call.
    pub fn callee(self) -> Option<Value> {
        let target = self.is(Opcode::LLVMCall).then(|| Value(ffi!(LLVMGetCalledValue(self.0))));
        target.filter(|target| target.is_function())
    }

    pub fn called_type(self) -> Type {
        Type(ffi!(LLVMGetCalledFunctionType(self.0)))
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..ffi!(LLVMGetNumArgOperands(self.0))).map(|index| self.operand(index)).collect()
    }

    /// Replaces this call by its callee's body. Returns false if LLVM cannot.
    pub fn inline(self) -> bool {
        ffi!(glue::sorrel_inline_call(self.0))
    }

    pub fn int_predicate(self) -> IntPredicate {
        ffi!(LLVMGetICmpPredicate(self.0))
    }

    pub fn float_predicate(self) -> FloatPredicate {
        ffi!(LLVMGetFCmpPredicate(self.0))
    }

    /// For `add`, `sub`, `mul` and `shl`.
    pub fn no_signed_wrap(self) -> bool {
        ffi!(LLVMGetNSW(self.0)) != 0
    }

    pub fn no_unsigned_wrap(self) -> bool {
        ffi!(LLVMGetNUW(self.0)) != 0
    }

    pub fn set_no_wrap(self, signed: bool, unsigned: bool) {
        if self.is_instruction() {
            ffi!(LLVMSetNSW(self.0, signed.into()));
            ffi!(LLVMSetNUW(self.0, unsigned.into()));
        }
    }

    /// For `or`.
    pub fn is_disjoint(self) -> bool {
        ffi!(LLVMGetIsDisjoint(self.0)) != 0
    }

    /// For `zext` and `uitofp`.
    pub fn is_non_negative(self) -> bool {
        ffi!(LLVMGetNNeg(self.0)) != 0
    }

    fn takes_fast_math(self) -> bool {
        self.is_instruction() && ffi!(LLVMCanValueUseFastMathFlags(self.0)) != 0
    }

    /// A set of `llvm_sys::LLVMFastMath*` bits; 0 for a value that takes none.
    pub fn fast_math(self) -> u32 {
        if self.takes_fast_math() { ffi!(LLVMGetFastMathFlags(self.0)) } else { 0 }
    }

    /// Adds flags, if the value takes any.
    pub fn set_fast_math(self, flags: u32) {
        if self.takes_fast_math() {
            ffi!(LLVMSetFastMathFlags(self.0, flags));
        }
    }

    /// Removes a `getelementptr`'s promise that its offset, read without a sign, does not wrap the address.
    pub fn allow_negative_offset(self) {
        let flags = ffi!(LLVMGEPGetNoWrapFlags(self.0));
        ffi!(LLVMGEPSetNoWrapFlags(self.0, flags & !llvm_sys::LLVMGEPFlagNUW));
    }

    /// Removes the promise that no operand or result is a NaN.
    pub fn allow_nans(self) {
        if self.takes_fast_math() {
            ffi!(glue::sorrel_allow_nans(self.0));
        }
    }

    /// Removes the flags that let LLVM change how the result is rounded.
    pub fn fix_rounding(self) {
        if self.takes_fast_math() {
            ffi!(glue::sorrel_fix_rounding(self.0));
        }
    }

    pub fn allocated_type(self) -> Type {
        Type(ffi!(LLVMGetAllocatedType(self.0)))
    }

    /// The type that a `getelementptr` counts in.
    pub fn indexed_type(self) -> Type {
        Type(ffi!(LLVMGetGEPSourceElementType(self.0)))
    }

    /// What a `getelementptr` adds to its pointer: a constant, and each other index with its scale.
    pub fn steps(self, layout: DataLayout) -> (i64, Vec<(Value, u64)>) {
        let mut ty = self.indexed_type();
        let (mut constant, mut scaled) = (0i64, Vec::new());
        for (position, index) in self.operands().skip(1).enumerate() {
            if position > 0 && ty.is_struct() {
                let field = index.as_u64().unwrap_or(0) as u32;
                constant = constant.wrapping_add(layout.field_offset(ty, field) as i64);
                ty = ty.fields()[field as usize];
                continue;
            }
            ty = if position > 0 { ty.element() } else { ty };
            match index.as_i64() {
                Some(index) => {
                    constant = constant.wrapping_add(index.wrapping_mul(layout.size(ty) as i64));
                }
                None => scaled.push((index, layout.size(ty))),
            }
        }
        (constant, scaled)
    }

    /// The indices of `extractvalue` or `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let (data, count) = (ffi!(LLVMGetIndices(self.0)), ffi!(LLVMGetNumIndices(self.0)));
        ffi!(std::slice::from_raw_parts(data, count as usize)).to_vec()
    }

    /// The mask of `shufflevector`; `None` is a poison lane.
    pub fn shuffle_mask(self) -> Vec<Option<u32>> {
        let lanes = 0..ffi!(LLVMGetNumMaskElements(self.0));
        lanes.map(|lane| u32::try_from(ffi!(LLVMGetMaskValue(self.0, lane))).ok()).collect()
    }

    pub fn is_volatile(self) -> bool {
        ffi!(LLVMGetVolatile(self.0)) != 0
    }

    /// Whether this is a `memcpy`, `memmove` or `memset`, one of whose sides is `volatile`.
    pub fn is_volatile_copy(self) -> bool {
        self.callee().is_some_and(|it| it.is_intrinsic() && it.name().starts_with("llvm.mem"))
            && self.operand(3).as_u64() == Some(1)
    }

    pub fn clear_volatile(self) {
        ffi!(LLVMSetVolatile(self.0, 0));
    }

    pub fn clear_tail_call(self) {
        ffi!(LLVMSetTailCall(self.0, 0));
    }

    pub fn set_volatile(self) {
        ffi!(LLVMSetVolatile(self.0, 1));
    }

    /// Of a load, store, fence or `atomicrmw`.
    pub fn ordering(self) -> Ordering {
        ffi!(LLVMGetOrdering(self.0))
    }

    pub fn set_ordering(self, ordering: Ordering) {
        ffi!(LLVMSetOrdering(self.0, ordering));
    }

    /// Names the threads that an atomic operation or a fence synchronises with.
    pub fn set_scope(self, name: &str) {
        let scope = ffi!(LLVMGetSyncScopeID(self.context().0, name.as_ptr().cast(), name.len()));
        ffi!(LLVMSetAtomicSyncScopeID(self.0, scope));
    }

    pub fn has_scope(self, name: &str) -> bool {
        let scope = ffi!(LLVMGetSyncScopeID(self.context().0, name.as_ptr().cast(), name.len()));
        ffi!(LLVMGetAtomicSyncScopeID(self.0)) == scope
    }

    /// The orderings of `cmpxchg` on success and on failure.
    pub fn exchange_orderings(self) -> (Ordering, Ordering) {
        (ffi!(LLVMGetCmpXchgSuccessOrdering(self.0)), ffi!(LLVMGetCmpXchgFailureOrdering(self.0)))
    }

    /// Sets the orders of success and of failure.
    pub fn set_exchange_orderings(self, both: Ordering) {
        ffi!(llvm_sys::core::LLVMSetCmpXchgSuccessOrdering(self.0, both));
        ffi!(llvm_sys::core::LLVMSetCmpXchgFailureOrdering(self.0, both));
    }

    pub fn atomic_operation(self) -> AtomicOperation {
        ffi!(LLVMGetAtomicRMWBinOp(self.0))
    }

    pub fn incoming(self) -> Vec<(Value, Block)> {
        let edge = |index| {
            let value = Value(ffi!(LLVMGetIncomingValue(self.0, index)));
            (value, Block(ffi!(LLVMGetIncomingBlock(self.0, index))))
        };
        (0..ffi!(LLVMCountIncoming(self.0))).map(edge).collect()
    }

    pub fn add_incoming(self, mut value: Value, mut from: Block) {
        ffi!(LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1));
    }

    /// Of a terminator. A branch lists its true side first, and a `switch` its default.
    pub fn successors(self) -> Vec<Block> {
        let count = ffi!(LLVMGetNumSuccessors(self.0));
        (0..count).map(|index| Block(ffi!(LLVMGetSuccessor(self.0, index)))).collect()
    }

    /// The condition of a `br`, if it has one.
    pub fn condition(self) -> Option<Value> {
        (ffi!(LLVMIsConditional(self.0)) != 0).then(|| Value(ffi!(LLVMGetCondition(self.0))))
    }

    /// The file and line of an instruction or a function.
    pub fn location(self) -> Option<(String, u32)> {
        let line = ffi!(LLVMGetDebugLocLine(self.0));
        let mut length = 0;
        let file = ffi!(LLVMGetDebugLocFilename(self.0, &mut length));
        (line != 0).then(|| (borrowed_text(file, length as usize), line))
    }
}
