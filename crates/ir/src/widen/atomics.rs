//! Atomic operations.
//!
//! One thread runs a whole group, so atomics on local memory are plain loads and stores. Lanes that
//! all update one address combine their operands first, and do one operation between them.

use super::Widener;
use super::spill::Spill;
use super::values::Part;
use crate::{
    Access, Atomic, Binary, Builder, Cast, Compare, Flow, Form, Math, MemoryOrder, Op, Space, Type,
    Value, Var,
};

impl Widener<'_, '_> {
    pub(super) fn atomic(&mut self, value: Value, op: Atomic, access: Access) {
        let inst = &self.source[value];
        let (op, access) = match self.only_guesses(value, op) {
            true => (Atomic::Load, Access { order: access.order.for_load(), ..access }),
            false => (op, access),
        };
        let operands = if op == Atomic::Load { &[][..] } else { &inst.args[1..] };
        let combines =
            op.binary().filter(|_| inst.ty.is_int() && self.lanes(inst.args[0]).is_uniform());
        let mut results = Vec::new();
        for part in self.parts(true) {
            results.push(match combines {
                Some(binary) if self.tile.lanes > 1 => {
                    self.combined_atomic(value, op, binary, access, part)
                }
                None if op == Atomic::Load && self.lanes(inst.args[0]).is_uniform() => {
                    let pointer = self.shared_pointer(inst.args[0], part);
                    raw_atomic(self.b, op, access, inst.ty, &[pointer])
                }
                None if op == Atomic::CompareExchange
                    && inst.ty.is_int()
                    && self.tile.lanes > 1
                    && self.lanes(inst.args[0]).is_uniform() =>
                {
                    self.contended_exchange(value, access, part)
                }
                _ => {
                    self.remark("an atomic operation runs lane by lane");
                    let pointers = self.pointers_or_scalar(inst.args[0], part);
                    let operands = operands.iter().map(|&arg| self.vector(arg, part));
                    let inputs: Vec<Value> = [pointers].into_iter().chain(operands).collect();
                    let types = if inst.ty == Type::VOID { &[][..] } else { &[inst.ty] };
                    let atomic = if self.tile.lanes > 1 { scalar_atomic } else { raw_atomic };
                    let unroll = access.space == Space::Local;
                    let outputs =
                        self.each_lane(&inputs, types, self.part_mask(part), unroll, |b, args| {
                            vec![atomic(b, op, access, inst.ty, args)]
                        });
                    outputs.first().copied().unwrap_or(pointers)
                }
            });
        }
        if inst.ty != Type::VOID {
            self.define_parts(value, |_, part| results[part.index]);
        }
    }

    /// Whether an update changes nothing, and the next effect is a compare-and-exchange that expects
    /// its result. OpenCL 1 has no other way to load a word atomically. A load would not keep the
    /// order of a sequentially consistent update.
    fn only_guesses(&self, value: Value, op: Atomic) -> bool {
        let (source, args) = (self.source, &self.source[value].args);
        let mut later = source[self.block].insts.iter().skip_while(|&&it| it != value).skip(1);
        matches!(op, Atomic::Add | Atomic::Sub | Atomic::Or | Atomic::Xor)
            && source.constant(args[1]) == Some(0)
            && source[value]
                .op
                .access()
                .is_some_and(|access| access.order != MemoryOrder::Sequential)
            && later.find(|&&it| !source[it].op.is_pure()).is_some_and(|&next| {
                matches!(source[next].op, Op::Atomic(Atomic::CompareExchange, _))
                    && source[next].args[..2] == [args[0], value]
            })
    }

    /// The address that a part's lanes share, or dummy memory if none of them is active.
    fn shared_pointer(&mut self, pointer: Value, part: Part) -> Value {
        let (pointer, mask) = (self.base(pointer, part.row), self.part_mask(part));
        let active = mask.filter(|_| self.tile.parts() > 1).map(|mask| self.b.any(mask));
        self.or_dummy(pointer, active)
    }

    fn pointers_or_scalar(&mut self, pointer: Value, part: Part) -> Value {
        if self.lanes(pointer).is_uniform() {
            self.base(pointer, part.row)
        } else {
            self.pointers(pointer, part, 0)
        }
    }

    fn combined_atomic(
        &mut self,
        value: Value,
        op: Atomic,
        binary: Binary,
        access: Access,
        part: Part,
    ) -> Value {
        self.remark("the lanes' atomic operations on one address are combined into one");
        let (inst, mask) = (&self.source[value], self.part_mask(part));
        let operand = self.vector(inst.args[1], part);
        let sum = if binary == Binary::Sub { Binary::Add } else { binary };
        let total = self.fold(sum, Form::Reduce, operand, mask);
        let pointer = self.shared_pointer(inst.args[0], part);
        let old = scalar_atomic(self.b, op, access, inst.ty, &[pointer, total]);
        let old = self.b.splat(old, self.tile.lanes);
        let before = self.fold(sum, Form::Exclusive, operand, mask);
        self.b.binary(binary, old, before)
    }

    /// When lanes race to change one address, only those that expect its present value can win.
    /// The others fail together, on one load.
    fn contended_exchange(&mut self, value: Value, access: Access, part: Part) -> Value {
        let (inst, lanes) = (&self.source[value], self.tile.lanes);
        let [expected, new] = [1, 2].map(|index| self.vector(inst.args[index], part));
        let (pointer, mask) = (self.shared_pointer(inst.args[0], part), self.part_mask(part));
        let mask = mask.unwrap_or_else(|| self.b.int(Type::BOOL.times(lanes), -1));
        let seen = peek(self.b, access, inst.ty, pointer);
        let [waiting, present, results] =
            [mask, seen, expected].map(|start| self.b.var_from(start));
        self.repeat(|this| {
            let [candidates, seen, old] = [waiting, present, results].map(|var| this.b.get(var));
            let seen_by_all = this.b.splat(seen, lanes);
            let outcome = this.b.select(candidates, seen_by_all, old);
            let same = this.b.compare(Compare::Eq, expected, seen_by_all);
            let candidates = this.b.both(candidates, same);
            let any = this.b.any(candidates);
            this.b.set(results, outcome);
            this.when(any, None, |this| {
                let lane = this.first_lane(Some(candidates));
                let (b, index) = (&mut *this.b, Type::I32.times(lanes));
                let (indices, chosen) = (b.table(index, |lane| lane), b.splat(lane, lanes));
                let others = b.compare(Compare::Ne, indices, chosen);
                let wanted = b.emit(Op::Permute, b.ty(new), &[new, chosen]);
                let wanted = b.lane(wanted, 0);
                let found = raw_atomic(
                    b,
                    Atomic::CompareExchange,
                    access,
                    inst.ty,
                    &[pointer, seen, wanted],
                );
                let (won, found_by_all) =
                    (b.compare(Compare::Eq, found, seen), b.splat(found, lanes));
                let updates = [
                    (waiting, b.both(candidates, others)),
                    (present, b.select(won, wanted, found)),
                    (results, b.select(others, outcome, found_by_all)),
                ];
                updates.into_iter().for_each(|(var, value)| b.set(var, value));
            });
            any
        });
        self.b.get(results)
    }

    /// Runs `body` on each active lane of `inputs`, and returns its results of `types` as vectors.
    pub(super) fn each_lane(
        &mut self,
        inputs: &[Value],
        types: &[Type],
        mask: Option<Value>,
        unroll: bool,
        mut body: impl FnMut(&mut Builder, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (lanes, b) = (self.tile.lanes, &mut *self.b);
        if lanes == 1 {
            return body(b, inputs)[..types.len()].to_vec();
        }
        // To insert at a lane that is not a constant takes a trip through memory each time.
        let in_memory = |ty: Type| (mask.is_some() || !unroll) && matches!(ty.bits(), 32 | 64);
        let output = |&ty: &Type| match in_memory(ty) {
            true => Output::Memory(b.alloca((ty.bytes() * lanes).into(), 64)),
            false => {
                let undefined = b.undef(ty.times(lanes));
                Output::Register(b.var_from(undefined))
            }
        };
        let (outputs, own): (Vec<Output>, _) =
            (types.iter().map(output).collect(), Access::new(Space::Private, 4));
        let spills: Vec<Spill> = inputs.iter().map(|&input| Spill::new(b, input, None)).collect();
        let mut one = |b: &mut Builder, lane: Value| {
            let args: Vec<Value> = spills.iter().map(|spill| spill.lane(b, lane)).collect();
            for (&output, result) in outputs.iter().zip(body(b, &args)) {
                match output {
                    Output::Register(var) => {
                        let old = b.get(var);
                        let new = b.emit(Op::Insert, b.ty(old), &[old, result, lane]);
                        b.set(var, new);
                    }
                    Output::Memory(memory) => {
                        let place = b.index(memory, lane, b.ty(result).bytes());
                        b.store(own, place, result);
                    }
                }
            }
        };
        if mask.is_none() && unroll {
            for lane in 0..lanes {
                let lane = b.i32(lane.into());
                one(b, lane);
            }
        } else {
            let mask = mask.unwrap_or_else(|| b.int(Type::BOOL.times(lanes), -1));
            let (bits, any) = (b.mask_bits(mask), b.any(mask));
            let bits = b.cast(Cast::ZExt, bits, Type::I64);
            let left = b.var_from(bits);
            b.when(any, None, |b| {
                b.repeat(|b| {
                    let bits = b.get(left);
                    let lane = b.math(Math::Cttz, &[bits]);
                    one(b, lane);
                    let below = b.with(Binary::Sub, bits, 1);
                    let rest = b.binary(Binary::And, bits, below);
                    b.set(left, rest);
                    b.compare_with(Compare::Ne, rest, 0)
                });
            });
        }
        let read = |(output, ty): (Output, &Type)| match output {
            Output::Register(var) => b.get(var),
            Output::Memory(memory) => b.load(ty.times(lanes), own, memory),
        };
        outputs.into_iter().zip(types).map(read).collect()
    }
}

/// Where the lanes' results are collected.
#[derive(Clone, Copy)]
enum Output {
    Register(Var),
    Memory(Value),
}

fn raw_atomic(b: &mut Builder, op: Atomic, access: Access, ty: Type, args: &[Value]) -> Value {
    match access.space {
        Space::Local => b.plain_atomic(op, access, ty, args),
        _ => b.emit(Op::Atomic(op, access), ty, args),
    }
}

/// The load that stands for a compare-and-exchange that fails.
fn peek(b: &mut Builder, access: Access, ty: Type, pointer: Value) -> Value {
    raw_atomic(b, Atomic::Load, Access { order: access.order.for_load(), ..access }, ty, &[pointer])
}

fn scalar_atomic(b: &mut Builder, op: Atomic, access: Access, ty: Type, args: &[Value]) -> Value {
    if op != Atomic::CompareExchange || access.space == Space::Local {
        return raw_atomic(b, op, access, ty, args);
    }
    // Lanes that meet at one address mostly fail, and a load finds that out more cheaply.
    let seen = peek(b, access, ty, args[0]);
    let same = b.compare(Compare::Eq, seen, args[1]);
    b.either(same, None, |b, same| {
        vec![if same { raw_atomic(b, op, access, ty, args) } else { seen }]
    })[0]
}
