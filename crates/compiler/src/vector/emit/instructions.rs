//! One instruction of our IR as LLVM's.

use super::Emitter;
use crate::isa;
use crate::llvm::{AttributeOwner, Ordering, Type, Value};
use crate::opcodes::{ATOMICS, BINARIES, CASTS, FLOAT_COMPARES, INT_COMPARES, ORDERS};
use llvm_sys::LLVMFastMathNoNaNs;
use sorrel_ir::{Access, Atomic, Inst, Math, MemoryOrder, Op, Space};

const SEQUENTIAL: Ordering = Ordering::LLVMAtomicOrderingSequentiallyConsistent;

impl Emitter<'_> {
    pub(super) fn instruction(&self, inst: &Inst) -> Value {
        let (b, ty) = (&self.b, self.ty(inst.ty));
        let args: Vec<Value> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let named = |name: &str, overloads: &[Type], args: &[Value]| {
            b.intrinsic(&format!("llvm.{name}"), overloads, args)
        };
        match inst.op {
            Op::Binary(op, flags) => {
                let result = match BINARIES.llvm(op) {
                    Some(opcode) => b.binary(opcode, args[0], args[1]),
                    None => named(op.name(), &[ty], &args),
                };
                if (flags.no_signed_wrap || flags.no_unsigned_wrap) && result.is_instruction() {
                    result.set_no_wrap(flags.no_signed_wrap, flags.no_unsigned_wrap);
                }
                if flags.no_nan {
                    result.set_fast_math(LLVMFastMathNoNaNs);
                }
                result
            }
            Op::Compare(op) => match (INT_COMPARES.llvm(op), FLOAT_COMPARES.llvm(op)) {
                (Some(predicate), _) => b.compare(predicate, args[0], args[1]),
                (_, predicate) => {
                    b.compare_floats(predicate.expect("each is in a table"), args[0], args[1])
                }
            },
            Op::Cast(op) => match CASTS.llvm(op) {
                Some(opcode) => b.cast(opcode, args[0], ty),
                None => named(op.name(), &[ty, args[0].ty()], &args),
            },
            Op::Math(Math::FNeg) => b.float_negate(args[0]),
            Op::Math(Math::Freeze) => b.freeze(args[0]),
            Op::Math(Math::Truncate) => named("trunc", &[ty], &args),
            Op::Math(op @ (Math::EstimateRecip | Math::EstimateRsqrt)) => {
                isa::estimate(b, args[0], op == Math::EstimateRsqrt, self.level)
            }
            Op::Math(op @ (Math::Abs | Math::Ctlz | Math::Cttz)) => {
                named(op.name(), &[ty], &[args[0], self.context.int(1).zero()])
            }
            Op::Math(op) => named(op.name(), &[ty], &args),
            Op::Class(classes) => {
                named("is.fpclass", &[args[0].ty()], &[args[0], self.context.i32(classes)])
            }
            Op::Select => b.select(args[0], args[1], args[2]),
            Op::PtrAdd { scale } => {
                let byte = self.context.int(8);
                b.index(
                    if scale == 1 { byte } else { byte.array(scale.into()) },
                    args[0],
                    &args[1..],
                )
            }
            Op::Load(access) => self.load(ty, access, &args),
            Op::Store(access) => self.store(access, &args),
            Op::Atomic(op, access) => self.atomic(op, ty, access, &args),
            Op::Fence(order, scope) => {
                let fence = b.fence(llvm_order(order));
                // One thread runs a whole work-group.
                if scope.is_within_group() {
                    fence.set_scope("singlethread");
                }
                fence
            }
            Op::Clock => named("readcyclecounter", &[], &[]),
            Op::Alloca { bytes, align } => b.alloca(self.context.int(8).array(bytes), align),
            Op::Call(callee) => b.call(self.functions[callee.as_u32() as usize], &args),
            Op::Result(index) => b.extract_value(args[0], index),
            Op::Get(var) => b.load(ty, self.vars[&var], 64),
            Op::Set(var) => b.store(args[0], self.vars[&var], 64),
            Op::Splat => b.splat(args[0], inst.ty.lanes.into()),
            Op::Extract => b.extract_element(args[0], args[1]),
            Op::Insert => b.insert_element(args[0], args[1], args[2]),
            Op::Shuffle(ref picks) => b.shuffle(
                args[0],
                args[1],
                &picks.iter().map(|&pick| pick.into()).collect::<Vec<_>>(),
            ),
            Op::Permute => isa::permute(b, args[0], args[1], self.level),
            Op::Foreign(number) => isa::own_operation(b, number, &args),
            Op::Prefetch { writes } => {
                let [purpose, locality, data] =
                    [writes.into(), 3, 1].map(|number| self.context.i32(number));
                named("prefetch", &[args[0].ty()], &[args[0], purpose, locality, data])
            }
            ref op => unreachable!("`{op}` is gone after widening"),
        }
    }

    /// Calls one of the masked intrinsics, whose operand at `pointer` has the access's alignment.
    fn masked(
        &self,
        name: &str,
        data: Type,
        args: &[Value],
        pointer: u32,
        access: Access,
    ) -> Value {
        // These cannot be `volatile`, and LLVM would hoist one out of a loop that polls. A fence
        // for one thread prevents that and costs no instruction. Local memory has only this thread.
        if access.volatile && access.space != Space::Local {
            self.b.fence(SEQUENTIAL).set_scope("singlethread");
        }
        let call = self.b.intrinsic(name, &[data, args[pointer as usize].ty()], args);
        call.add_attribute_value(AttributeOwner::Parameter(pointer), "align", access.align.into());
        call
    }

    fn mask(&self, given: Option<&Value>, data: Type) -> Value {
        given.copied().unwrap_or_else(|| self.context.int(1).vector(data.lanes()).all_ones())
    }

    fn load(&self, ty: Type, access: Access, args: &[Value]) -> Value {
        let gathers = args[0].ty().is_vector();
        if gathers || args.len() > 1 {
            let name = if gathers { "llvm.masked.gather" } else { "llvm.masked.load" };
            return self.masked(
                name,
                ty,
                &[args[0], self.mask(args.get(1), ty), ty.zero()],
                0,
                access,
            );
        }
        marked(self.b.load(ty, args[0], access.align), access)
    }

    fn store(&self, access: Access, args: &[Value]) -> Value {
        let (scatters, ty) = (args[0].ty().is_vector(), args[1].ty());
        if scatters || args.len() > 2 {
            let name = if scatters { "llvm.masked.scatter" } else { "llvm.masked.store" };
            return self.masked(
                name,
                ty,
                &[args[1], args[0], self.mask(args.get(2), ty)],
                1,
                access,
            );
        }
        marked(self.b.store(args[1], args[0], access.align), access)
    }

    /// Each operation gets the strongest order that x86 gives at no cost, since programs build locks
    /// from OpenCL 1's relaxed functions. Only a sequentially consistent store costs more. AArch64
    /// gets the same orders, so that such programs work there too.
    fn atomic(&self, op: Atomic, ty: Type, access: Access, args: &[Value]) -> Value {
        let b = &self.b;
        let (result, ordering) = match (op, ATOMICS.llvm(op)) {
            (_, Some(operation)) => return b.atomic(operation, args[0], args[1], SEQUENTIAL),
            (Atomic::Load, _) => (b.load(ty, args[0], access.align), SEQUENTIAL),
            (Atomic::Store, _) => {
                let order = access.order.join(MemoryOrder::Release);
                (b.store(args[1], args[0], access.align), llvm_order(order))
            }
            _ => {
                return b.extract_value(
                    b.compare_exchange(args[0], args[1], args[2], (SEQUENTIAL, SEQUENTIAL)),
                    0,
                );
            }
        };
        result.set_ordering(ordering);
        result
    }
}

fn llvm_order(order: MemoryOrder) -> Ordering {
    ORDERS.llvm(order).expect("each is in the table")
}

fn marked(instruction: Value, access: Access) -> Value {
    let context = instruction.context();
    if access.volatile {
        instruction.set_volatile();
    }
    if access.streaming {
        instruction.set_metadata("nontemporal", context.metadata_node(&[context.i32(1)]));
    }
    instruction
}
