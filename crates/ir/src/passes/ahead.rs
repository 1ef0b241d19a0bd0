//! Computes most of a scalar loop's passes ahead of it, in vectors.
//!
//! In `for (j = 0; j < 32; j++) if (near(p[j])) sum += force(p[j])` the sum must keep its order, but
//! `near` and `force` depend on no earlier pass. A loop in front computes them for all passes, and
//! leaves them in arrays. The loop itself then only reads those and adds, so it gives the same bits.
//! This is for kernels whose work-items run one at a time, and takes the code after widening.

use super::remove_dead_code;
use crate::analysis::{Cfg, Choice, PassesAhead, Source, Walk};
use crate::tuning::{AHEAD_MAX_PASSES, AHEAD_WORK_PER_RESULT};
use crate::widen::{deinterleave, join};
use crate::{Access, Builder, Cast, Flow, Function, Inst, Math, Op, Space, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

/// The function may have no variables. Returns whether anything changed.
pub fn compute_passes_ahead(function: &mut Function, lanes: u32) -> bool {
    let cfg = Cfg::new(function);
    let mut changed = false;
    for &header in cfg.order.iter().filter(|&&block| cfg.is_header(block)) {
        // Without a sum of floats, LLVM can vectorise the whole loop or none is worth it.
        let sums = function[header].params.iter().any(|&param| function[param].ty.is_float());
        let Some(ahead) = sums.then(|| PassesAhead::new(function, &cfg, header)).flatten() else {
            continue;
        };
        if ahead.passes > AHEAD_MAX_PASSES || ahead.passes % i64::from(lanes) != 0 {
            continue;
        }
        let results = results(function, &ahead);
        let insts = ahead.blocks.iter().flat_map(|&block| &function[block].insts);
        let work =
            insts.filter(|&&it| ahead.source(it) == Source::Data).count() - ahead.walks.len();
        if !results.is_empty() && work >= AHEAD_WORK_PER_RESULT * results.len() {
            let arrays = fill_arrays(function, &ahead, &results, lanes);
            read_arrays(function, &ahead, &arrays);
            changed = true;
        }
    }
    if changed {
        super::promote_vars(function);
        remove_dead_code(function);
    }
    changed
}

/// The values that can be computed ahead, and that something else needs. A load is just done again.
fn results(function: &Function, ahead: &PassesAhead) -> Vec<Value> {
    let stays = |value: Value| ahead.source(value) != Source::Data;
    let mut needed = FxHashSet::<Value>::default();
    for block in function.order() {
        let (insts, end) = (function[block].insts.iter(), &function[block].terminator);
        needed.extend(insts.filter(|&&inst| stays(inst)).flat_map(|&inst| &function[inst].args));
        needed.extend(end.own_operands());
        for edge in end.edges() {
            let passed = edge.args.iter().zip(&function[edge.block].params);
            needed.extend(passed.filter(|&(_, &param)| stays(param)).map(|(arg, _)| arg));
        }
    }
    let values = ahead.blocks.iter().flat_map(|&block| function[block].values());
    let is_load = |value: Value| matches!(function[value].op, Op::Load(_));
    values.filter(|value| needed.contains(value) && !stays(*value) && !is_load(*value)).collect()
}

fn stored_type(ty: Type) -> Type {
    if ty == Type::BOOL { Type::int(8) } else { ty }
}

fn element(b: &mut Builder, array: Value, pass: Value, ty: Type) -> (Access, Value) {
    let index = b.resize(Cast::ZExt, pass, Type::I64);
    (Access::new(Space::Private, ty.bytes()), b.index(array, index, ty.bytes()))
}

/// Builds the loop in front, and gives each result's array.
fn fill_arrays(
    function: &mut Function,
    ahead: &PassesAhead,
    results: &[Value],
    lanes: u32,
) -> FxHashMap<Value, Value> {
    let mut b = Builder::new(function);
    let array = |&result: &Value| {
        let bytes = stored_type(b.ty(result)).bytes();
        (result, b.alloca(ahead.passes as u64 * u64::from(bytes), 64))
    };
    let arrays: FxHashMap<Value, Value> = results.iter().map(array).collect();
    b.block = ahead.before;
    let enter = std::mem::take(&mut b.function[ahead.before].terminator);
    let [zero, end] = [0, ahead.passes].map(|it| b.int(b.ty(ahead.counter), it));
    b.count(zero, end, lanes.into(), |b, first| {
        let (vectors, firsts) = Default::default();
        let mut passes = Passes { ahead, first, lanes, vectors, firsts, is_rare: false };
        for result in results {
            let (vector, ty) = (passes.vector(b, *result), stored_type(b.ty(*result)));
            // A pass that would not have computed this may have poison.
            let vector = b.math(Math::Freeze, &[vector]);
            let vector = if b.ty(*result) == ty { vector } else { b.cast(Cast::ZExt, vector, ty) };
            let (access, pointer) = element(b, arrays[result], first, ty);
            b.store(access, pointer, vector);
        }
    });
    b.terminate(enter);
    arrays
}

fn read_arrays(function: &mut Function, ahead: &PassesAhead, arrays: &FxHashMap<Value, Value>) {
    let mut replacements = FxHashMap::default();
    for &block in &ahead.blocks {
        let values: Vec<Value> = function[block].values().collect();
        let insts = std::mem::take(&mut function[block].insts);
        let mut b = Builder::new(function);
        b.block = block;
        for (value, &array) in values.into_iter().filter_map(|it| Some((it, arrays.get(&it)?))) {
            let (ty, stored) = (b.ty(value), stored_type(b.ty(value)));
            let (access, pointer) = element(&mut b, array, ahead.counter, stored);
            let read = b.load(stored, access, pointer);
            replacements
                .insert(value, if ty == stored { read } else { b.cast(Cast::Trunc, read, ty) });
        }
        function[block].insts.extend(insts);
    }
    function.replace_uses(&replacements);
}

/// As many passes as there are lanes, from `first` on.
#[derive(Clone)]
struct Passes<'a> {
    ahead: &'a PassesAhead,
    first: Value,
    lanes: u32,
    vectors: FxHashMap<Value, Value>,
    firsts: FxHashMap<Value, Value>,
    /// What a rare side computes is forgotten after it. Nested ones would repeat it ever more often.
    is_rare: bool,
}

impl Passes<'_> {
    fn vector(&mut self, b: &mut Builder, value: Value) -> Value {
        if let Some(&known) = self.vectors.get(&value) {
            return known;
        }
        let Inst { op, ty, args, .. } = b.function[value].clone();
        let vector = if !self.ahead.contains(value) {
            b.splat(value, self.lanes)
        } else if let Op::Argument(_) = op {
            let argument = b.emit(op, ty, &[]);
            b.splat(argument, self.lanes)
        } else if value == self.ahead.counter {
            let first = b.splat(self.first, self.lanes);
            let steps = b.table(ty.times(self.lanes), |lane| lane);
            b.add(first, steps)
        } else if let Some(&choice) = self.ahead.choices.get(&value) {
            self.choose(b, choice)
        } else if let Some(walk) = self.ahead.walks.iter().find(|walk| walk.load == value) {
            self.load(b, walk)
        } else {
            let args: Values = args.iter().map(|&arg| self.vector(b, arg)).collect();
            b.emit(op, ty.times(self.lanes), &args)
        };
        self.vectors.insert(value, vector);
        vector
    }

    /// The side of a branch that is seldom taken is computed only if some pass takes it.
    fn choose(&mut self, b: &mut Builder, Choice { condition, values, expect }: Choice) -> Value {
        let condition = self.vector(b, condition);
        let select = |this: &mut Self, b: &mut Builder| {
            let [yes, no] = values.map(|value| this.vector(b, value));
            b.select(condition, yes, no)
        };
        let Some(expect) = expect.filter(|_| !self.is_rare) else { return select(self, b) };
        let usual = self.vector(b, values[usize::from(!expect)]);
        let rare = if expect { b.not(condition) } else { condition };
        let rare = b.math(Math::Freeze, &[rare]);
        let any = b.any(rare);
        let side = |b: &mut Builder, any| match any {
            true => vec![select(&mut Self { is_rare: true, ..self.clone() }, b)],
            false => vec![usual],
        };
        b.either(any, Some(false), side)[0]
    }

    /// Loads the fields that follow with it, since rows and a transpose beat gathers.
    fn load(&mut self, b: &mut Builder, walk: &Walk) -> Value {
        let Inst { op, ty, args, .. } = b.function[walk.load].clone();
        let (bytes, lanes) = (i64::from(ty.bytes()), self.lanes);
        let access = op.access().expect("a walk is a load");
        let access = Access::new(access.space, access.align.min(ty.bytes()));
        let first = self.in_first_pass(b, args[0]);
        if walk.step == bytes {
            return b.load(ty.times(lanes), access, first);
        }
        let field = |index: i64| {
            self.ahead.walks.iter().find(|other| {
                other.address.neighbours(&walk.address)
                    && other.address.constant.wrapping_sub(walk.address.constant) == index * bytes
                    && b.ty(other.load) == ty
            })
        };
        let mut fields: Vec<&Walk> = (0..4).map_while(field).collect();
        fields.truncate(1 << fields.len().ilog2());
        if fields.len() == 1 {
            let offsets = b.table(Type::I32.times(lanes), |lane| lane * walk.step);
            let pointers = b.index(first, offsets, 1);
            return b.load(ty.times(lanes), access, pointers);
        }
        let row = |lane: i64| {
            let pointer = b.offset(first, lane * walk.step);
            b.load(ty.times(fields.len() as u32), access, pointer)
        };
        let rows = (0..lanes.into()).map(row).collect();
        let joined = join(b, rows, lanes);
        let vectors = deinterleave(b, &joined, lanes);
        self.vectors.extend(fields.iter().map(|field| field.load).zip(vectors.iter().copied()));
        vectors[0]
    }

    /// A value that depends on nothing in the loop but the counter.
    fn in_first_pass(&mut self, b: &mut Builder, value: Value) -> Value {
        if value == self.ahead.counter {
            return self.first;
        }
        if !self.ahead.contains(value) {
            return value;
        }
        if let Some(&known) = self.firsts.get(&value) {
            return known;
        }
        let Inst { op, ty, args, .. } = b.function[value].clone();
        let args: Values = args.iter().map(|&arg| self.in_first_pass(b, arg)).collect();
        let first = b.emit(op, ty, &args);
        self.firsts.insert(value, first);
        first
    }
}
