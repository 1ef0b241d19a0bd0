//! Atomic operations.
//!
//! One thread runs a whole group, so atomics on local memory are plain loads and stores. Lanes that
//! all update one address combine their operands first, and do one operation between them.

use super::Widener;
use super::values::Part;
use crate::{
    Access, Atomic, Binary, Builder, Cast, Compare, Flow, Form, Inst, Math, Op, Space, Type, Value,
    Var,
};

impl Widener<'_, '_> {
    pub(super) fn atomic(&mut self, value: Value, op: Atomic, access: Access) {
        let inst = &self.source[value];
        let combines =
            op.binary().filter(|_| inst.ty.is_int() && self.lanes(inst.args[0]).is_uniform());
        let mut results = Vec::new();
        for part in self.parts(true) {
            results.push(match combines {
                Some(binary) if self.tile.lanes > 1 => {
                    self.combined_atomic(value, op, binary, access, part)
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
                    let operands = inst.args[1..].iter().map(|&arg| self.vector(arg, part));
                    let inputs: Vec<Value> = [pointers].into_iter().chain(operands).collect();
                    let types = if inst.ty == Type::VOID { &[][..] } else { &[inst.ty] };
                    let unroll = access.space == Space::Local;
                    let outputs =
                        self.each_lane(&inputs, types, self.part_mask(part), unroll, |b, args| {
                            vec![scalar_atomic(b, op, access, inst.ty, args)]
                        });
                    outputs.first().copied().unwrap_or(pointers)
                }
            });
        }
        if inst.ty != Type::VOID {
            self.define_parts(value, |_, part| results[part.index]);
        }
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
        let (pointer, operand) =
            (self.base(inst.args[0], part.row), self.vector(inst.args[1], part));
        let sum = if binary == Binary::Sub { Binary::Add } else { binary };
        let total = self.fold(sum, Form::Reduce, operand, mask);
        let active = mask.filter(|_| self.tile.parts() > 1).map(|mask| self.b.any(mask));
        let pointer = self.or_dummy(pointer, active);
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
        let (pointer, mask) = (self.base(inst.args[0], part.row), self.part_mask(part));
        let active = mask.filter(|_| self.tile.parts() > 1).map(|mask| self.b.any(mask));
        let pointer = self.or_dummy(pointer, active);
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
        let outputs: Vec<Var> = (types.iter())
            .map(|ty| {
                let undefined = b.undef(ty.times(lanes));
                b.var_from(undefined)
            })
            .collect();
        let spills: Vec<Spill> = inputs.iter().map(|&input| Spill::new(b, input)).collect();
        let mut one = |b: &mut Builder, lane: Value| {
            let args: Vec<Value> = spills.iter().map(|spill| spill.lane(b, lane)).collect();
            for (&var, result) in outputs.iter().zip(body(b, &args)) {
                let old = b.get(var);
                let new = b.emit(Op::Insert, b.ty(old), &[old, result, lane]);
                b.set(var, new);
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
        outputs.into_iter().map(|var| b.get(var)).collect()
    }
}

/// A vector that is read lane by lane. Reading it from memory beats extracting from a register.
enum Spill {
    Shared(Value),
    Memory {
        memory: Value,
        stored: Type,
        ty: Type,
    },
    /// Pointers are spilled as their narrower indices.
    Indexed {
        base: Value,
        scale: u32,
        index: Box<Spill>,
    },
}

impl Spill {
    fn new(b: &mut Builder, value: Value) -> Self {
        let Inst { op, ty, args, .. } = b.function[value].clone();
        match op {
            _ if !ty.is_vector() => Self::Shared(value),
            Op::Splat | Op::Const(_) => Self::Shared(b.lane(value, 0)),
            Op::PtrAdd { scale } if !b.ty(args[0]).is_vector() => {
                Self::Indexed { base: args[0], scale, index: Box::new(Self::new(b, args[1])) }
            }
            _ => {
                let stored = if ty.is_int() {
                    Type::int(ty.bits().next_power_of_two().max(8))
                } else {
                    ty.element()
                };
                let (memory, wide) = (
                    b.alloca((stored.bytes() * u32::from(ty.lanes)).into(), 64),
                    b.cast(Cast::ZExt, value, stored),
                );
                b.store(Self::ACCESS, memory, wide);
                Self::Memory { memory, stored, ty: ty.element() }
            }
        }
    }

    /// Volatile, or LLVM would forward the store and extract after all.
    const ACCESS: Access = Access { volatile: true, ..Access::new(Space::Private, 1) };

    fn lane(&self, b: &mut Builder, lane: Value) -> Value {
        match *self {
            Self::Shared(value) => value,
            Self::Memory { memory, stored, ty } => {
                let ptr = b.index(memory, lane, stored.bytes());
                let value = b.load(stored, Self::ACCESS, ptr);
                b.cast(Cast::Trunc, value, ty)
            }
            Self::Indexed { base, scale, ref index } => {
                let index = index.lane(b, lane);
                b.index(base, index, scale)
            }
        }
    }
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
