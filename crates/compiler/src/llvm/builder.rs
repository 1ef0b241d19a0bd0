//! Makes instructions. Operations on constants fold, so a result may be no instruction.

use super::{
    AtomicOperation, Block, Context, FloatPredicate, IntPredicate, Module, Opcode, Ordering, Type,
    UNNAMED, Value,
};
use llvm_sys::debuginfo;
use llvm_sys::prelude::LLVMBuilderRef;

pub struct Builder(pub(super) LLVMBuilderRef);

impl Drop for Builder {
    fn drop(&mut self) {
        ffi!(LLVMDisposeBuilder(self.0));
    }
}

impl Builder {
    pub fn new(context: Context) -> Builder {
        Builder(ffi!(LLVMCreateBuilderInContext(context.0)))
    }

    pub fn at_end(block: Block) -> Builder {
        let builder = Builder::new(block.function().context());
        builder.move_to_end(block);
        builder
    }

    /// What it makes takes the instruction's source location.
    pub fn before(instruction: Value) -> Builder {
        let builder = Builder::new(instruction.context());
        ffi!(LLVMPositionBuilderBefore(builder.0, instruction.0));
        let location = ffi!(debuginfo::LLVMInstructionGetDebugLoc(instruction.0));
        ffi!(LLVMSetCurrentDebugLocation2(builder.0, location));
        builder
    }

    pub fn move_to_end(&self, block: Block) {
        ffi!(LLVMPositionBuilderAtEnd(self.0, block.0));
    }

    pub fn block(&self) -> Block {
        Block(ffi!(LLVMGetInsertBlock(self.0)))
    }

    pub fn context(&self) -> Context {
        Context(ffi!(LLVMGetBuilderContext(self.0)))
    }

    pub fn module(&self) -> Module {
        self.block().function().module()
    }

    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        Value(ffi!(LLVMBuildBinOp(self.0, opcode, left.0, right.0, UNNAMED)))
    }

    pub fn add(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMAdd, left, right)
    }

    pub fn sub(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMSub, left, right)
    }

    pub fn mul(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMMul, left, right)
    }

    pub fn and(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMAnd, left, right)
    }

    pub fn or(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMOr, left, right)
    }

    pub fn float_negate(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFNeg(self.0, value.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFreeze(self.0, value.0, UNNAMED)))
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(ffi!(LLVMBuildCast(self.0, opcode, value.0, to.0, UNNAMED)))
    }

    pub fn bitcast(&self, value: Value, to: Type) -> Value {
        self.cast(Opcode::LLVMBitCast, value, to)
    }

    /// Truncates or extends an integer.
    pub fn resize(&self, value: Value, to: Type, signed: bool) -> Value {
        Value(ffi!(LLVMBuildIntCast2(self.0, value.0, to.0, signed.into(), UNNAMED)))
    }

    /// Converts among integers and pointers, or between types of one size. Integers are unsigned.
    pub fn coerce(&self, value: Value, to: Type) -> Value {
        let from = value.ty();
        match (from.is_pointer(), to.is_pointer()) {
            _ if from == to => value,
            (true, true) => self.cast(Opcode::LLVMAddrSpaceCast, value, to),
            (true, false) => self.cast(Opcode::LLVMPtrToInt, value, to),
            (false, true) => self.cast(Opcode::LLVMIntToPtr, value, to),
            _ if from.is_int() && to.is_int() => self.resize(value, to, false),
            _ => self.bitcast(value, to),
        }
    }

    pub fn compare(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        Value(ffi!(LLVMBuildICmp(self.0, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        Value(ffi!(LLVMBuildFCmp(self.0, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        Value(ffi!(LLVMBuildSelect(self.0, condition.0, yes.0, no.0, UNNAMED)))
    }

    pub fn phi(&self, ty: Type) -> Value {
        Value(ffi!(LLVMBuildPhi(self.0, ty.0, UNNAMED)))
    }

    pub fn alloca(&self, ty: Type, alignment: u32) -> Value {
        let slot = Value(ffi!(LLVMBuildAlloca(self.0, ty.0, UNNAMED)));
        slot.set_alignment(alignment);
        slot
    }

    pub fn load(&self, ty: Type, address: Value, alignment: u32) -> Value {
        let load = Value(ffi!(LLVMBuildLoad2(self.0, ty.0, address.0, UNNAMED)));
        load.set_alignment(alignment);
        load
    }

    /// Loads from memory that does not change while the code runs.
    pub fn load_invariant(&self, ty: Type, address: Value, alignment: u32) -> Value {
        let load = self.load(ty, address, alignment);
        load.set_metadata("invariant.load", self.context().metadata_node(&[]));
        load
    }

    pub fn store(&self, value: Value, address: Value, alignment: u32) -> Value {
        let store = Value(ffi!(LLVMBuildStore(self.0, value.0, address.0)));
        store.set_alignment(alignment);
        store
    }

    pub fn copy(&self, to: Value, from: Value, bytes: u64, alignment: u32) {
        let bytes = self.context().i64(bytes);
        ffi!(LLVMBuildMemCpy(self.0, to.0, alignment, from.0, alignment, bytes.0));
    }

    /// A `getelementptr` with no flags.
    pub fn index(&self, ty: Type, base: Value, indices: &[Value]) -> Value {
        let (data, count) = (indices.as_ptr() as _, indices.len() as u32);
        Value(ffi!(LLVMBuildGEP2(self.0, ty.0, base.0, data, count, UNNAMED)))
    }

    /// Adds bytes to a pointer.
    pub fn offset(&self, base: Value, bytes: Value) -> Value {
        self.index(self.context().int(8), base, &[bytes])
    }

    /// Adds to the integer `offset` what the `getelementptr` at `address` adds to its pointer.
    pub fn add_steps(&self, offset: Value, address: Value) -> Value {
        let (word, (constant, scaled)) = (offset.ty(), address.steps(self.module().layout()));
        let distances = scaled
            .into_iter()
            .map(|(index, scale)| self.mul(self.resize(index, word, true), word.constant(scale)));
        let terms = [offset].into_iter().chain(distances).chain([word.constant(constant as u64)]);
        terms.filter(|it| !it.is_zero()).reduce(|sum, it| self.add(sum, it)).unwrap_or(offset)
    }

    pub fn atomic(
        &self,
        operation: AtomicOperation,
        address: Value,
        value: Value,
        ordering: Ordering,
    ) -> Value {
        Value(ffi!(LLVMBuildAtomicRMW(self.0, operation, address.0, value.0, ordering, 0)))
    }

    /// Returns the pair of the old value and whether it was replaced.
    pub fn compare_exchange(
        &self,
        address: Value,
        expected: Value,
        new: Value,
        (success, failure): (Ordering, Ordering),
    ) -> Value {
        Value(ffi!(LLVMBuildAtomicCmpXchg(
            self.0, address.0, expected.0, new.0, success, failure, 0
        )))
    }

    pub fn fence(&self, ordering: Ordering) -> Value {
        Value(ffi!(LLVMBuildFence(self.0, ordering, 0, UNNAMED)))
    }

    pub fn extract_element(&self, vector: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildExtractElement(self.0, vector.0, index.0, UNNAMED)))
    }

    pub fn insert_element(&self, vector: Value, value: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildInsertElement(self.0, vector.0, value.0, index.0, UNNAMED)))
    }

    pub fn shuffle(&self, first: Value, second: Value, mask: &[u32]) -> Value {
        let mask: Vec<Value> = mask.iter().map(|&lane| self.context().i32(lane)).collect();
        let mask = Value::vector(&mask);
        Value(ffi!(LLVMBuildShuffleVector(self.0, first.0, second.0, mask.0, UNNAMED)))
    }

    pub fn splat(&self, value: Value, lanes: u32) -> Value {
        let empty = value.ty().vector(lanes).poison();
        let first = self.insert_element(empty, value, self.context().i32(0));
        self.shuffle(first, empty, &vec![0; lanes as usize])
    }

    /// A value of type `ty`, whose lanes `scalar` makes from those of the operands. An operand that is
    /// no vector serves every lane.
    pub fn each_lane(
        &self,
        ty: Type,
        operands: &[Value],
        scalar: impl Fn(&[Value]) -> Value,
    ) -> Value {
        if !ty.is_vector() {
            return scalar(operands);
        }
        (0..ty.lanes()).map(|lane| self.context().i32(lane)).fold(ty.poison(), |result, lane| {
            let part =
                |&it: &Value| if it.ty().is_vector() { self.extract_element(it, lane) } else { it };
            let parts: Vec<Value> = operands.iter().map(part).collect();
            self.insert_element(result, scalar(&parts), lane)
        })
    }

    pub fn extract_value(&self, aggregate: Value, index: u32) -> Value {
        Value(ffi!(LLVMBuildExtractValue(self.0, aggregate.0, index, UNNAMED)))
    }

    pub fn insert_value(&self, aggregate: Value, value: Value, index: u32) -> Value {
        Value(ffi!(LLVMBuildInsertValue(self.0, aggregate.0, value.0, index, UNNAMED)))
    }

    /// Calls a function, with its convention.
    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let call = self.call_pointer(function.value_type(), function, arguments);
        let convention = ffi!(LLVMGetFunctionCallConv(function.0));
        ffi!(LLVMSetInstructionCallConv(call.0, convention));
        call
    }

    pub fn call_pointer(&self, signature: Type, target: Value, arguments: &[Value]) -> Value {
        let (data, count) = (arguments.as_ptr() as _, arguments.len() as u32);
        Value(ffi!(LLVMBuildCall2(self.0, signature.0, target.0, data, count, UNNAMED)))
    }

    /// Calls the function of this name, declaring it from the arguments' types if it is new.
    pub fn call_named(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        self.call(self.module().declare(name, result.function(&types)), arguments)
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        self.call(self.module().intrinsic(name, overloads), arguments)
    }

    pub fn jump(&self, to: Block) -> Value {
        Value(ffi!(LLVMBuildBr(self.0, to.0)))
    }

    pub fn branch(&self, condition: Value, yes: Block, no: Block) -> Value {
        Value(ffi!(LLVMBuildCondBr(self.0, condition.0, yes.0, no.0)))
    }

    pub fn ret(&self, value: Option<Value>) -> Value {
        Value(match value {
            Some(value) => ffi!(LLVMBuildRet(self.0, value.0)),
            None => ffi!(LLVMBuildRetVoid(self.0)),
        })
    }

    pub fn unreachable(&self) -> Value {
        Value(ffi!(LLVMBuildUnreachable(self.0)))
    }
}
