//! Gives a loop a copy without its clamps, for the tiles that stay clear of the edges.
//!
//! In `for (i = -r; i <= r; i++) sum += a[clamp(x + i, 0, n - 1)]` every pass has to check whether its
//! lanes are still contiguous, and a walk along a row is not seen to be one. The index moves by one,
//! so a test of its first value against the number of passes shows that no pass is clamped.

use super::ssa::{demote, promote_vars};
use crate::analysis::{Address, Arithmetic, Counted, Divergence};
use crate::tuning::UNCLAMP_DEPTH;
use crate::{Binary, Builder, Cast, Compare, Edge, Function, Inst, Math, Op, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

/// The minimum or maximum of an index that moves by one in each pass, and a bound that does not.
struct Clamp {
    value: Value,
    op: Binary,
    index: Value,
    bound: Value,
    rises: bool,
}

/// `budget` is the most instructions that the copies may add. Returns whether anything changed.
pub fn unclamp_loops(function: &mut Function, divergence: &Divergence, mut budget: usize) -> bool {
    let mut changed = false;
    for &header in divergence.cfg.order.iter().filter(|&&block| divergence.cfg.is_header(block)) {
        let Some(counted) = Counted::new(function, header) else { continue };
        let inside = function[header].values().collect();
        let mut walk = Loop { counted, inside, clamps: Vec::new() };
        walk.find_clamps(function, divergence);
        let size = function[header].insts.len();
        if !walk.clamps.is_empty() && size <= budget {
            budget -= size;
            walk.copy(function);
            changed = true;
        }
    }
    changed
}

struct Loop {
    counted: Counted,
    inside: FxHashSet<Value>,
    clamps: Vec<Clamp>,
}

impl Loop {
    fn find_clamps(&mut self, function: &Function, divergence: &Divergence) {
        use Binary::{SMax, SMin, UMax, UMin};
        let insts = &function[self.counted.header].insts;
        for &value in insts {
            let Inst { op: Op::Binary(op @ (SMin | SMax | UMin | UMax), _), ty, ref args, .. } =
                function[value]
            else {
                continue;
            };
            let (index, bound) = if self.inside.contains(&args[1]) {
                (args[1], args[0])
            } else {
                (args[0], args[1])
            };
            if let Some(slope @ (1 | -1)) = self.slope(function, index, UNCLAMP_DEPTH)
                && !self.inside.contains(&bound)
                && ty == function[self.counted.bound].ty
                && matches!(ty, Type::I32 | Type::I64)
            {
                self.clamps.push(Clamp { value, op, index, bound, rises: slope > 0 });
            }
        }
        // Scalar clamps cost next to nothing, and those of data are not there to be seldom met.
        let steers_lanes = |&inst: &Value| {
            function[inst].op.access().is_some()
                && Address::new(function, function[inst].args[0], Arithmetic::Modular)
                    .terms
                    .iter()
                    .any(|term| {
                        self.clamp(term.value).is_some()
                            && !divergence.lanes(term.value).is_uniform()
                    })
        };
        if !insts.iter().any(steers_lanes) {
            self.clamps.clear();
        }
    }

    fn clamp(&self, value: Value) -> Option<&Clamp> {
        self.clamps.iter().find(|clamp| clamp.value == value)
    }

    /// What each pass adds to a value, as long as nothing is clamped.
    fn slope(&self, function: &Function, value: Value, depth: u32) -> Option<i64> {
        if !self.inside.contains(&value) {
            return Some(0);
        } else if let Some(clamp) = self.clamp(value) {
            return Some(if clamp.rises { 1 } else { -1 });
        }
        let (Inst { op, args, .. }, depth) = (&function[value], depth.checked_sub(1)?);
        let slope = |index: usize| self.slope(function, args[index], depth);
        match op {
            Op::Param => {
                let mut params = function[self.counted.header].params.iter();
                self.counted.steps[params.position(|&param| param == value)?]
            }
            Op::Binary(Binary::Add, _) => slope(0)?.checked_add(slope(1)?),
            Op::Binary(Binary::Sub, _) => slope(0)?.checked_sub(slope(1)?),
            Op::Cast(Cast::Trunc) => slope(0),
            _ => None,
        }
    }

    /// What a value with a slope is in the first pass. That makes no promise about overflow.
    /// `known` has those of the loop's parameters, and gains the others.
    fn first(&self, b: &mut Builder, known: &mut FxHashMap<Value, Value>, value: Value) -> Value {
        if let Some(&first) = known.get(&value) {
            return first;
        } else if let Some(clamp) = self.clamp(value) {
            return self.first(b, known, clamp.index);
        } else if !self.inside.contains(&value) {
            return value;
        }
        let Inst { op, ty, args, .. } = b.function[value].clone();
        let args: Values = args.iter().map(|&arg| self.first(b, known, arg)).collect();
        let first = match op {
            Op::Binary(op, _) => b.binary(op, args[0], args[1]),
            _ => b.emit(op, ty, &args),
        };
        known.insert(value, first);
        first
    }

    /// What must hold for no pass to be clamped, and for no index to wrap.
    fn conditions(&self, b: &mut Builder, starts: &[Value]) -> Vec<Value> {
        let (started, left) = self.counted.distance(b, starts[self.counted.counter]);
        let steps = b.with(Binary::Sub, left, (!self.counted.lags).into());
        let mut conditions = vec![started];
        let params = b.function[self.counted.header].params.iter().copied();
        let mut known = params.zip(starts.iter().copied()).collect();
        for &Clamp { op, index, bound, rises, .. } in &self.clamps {
            let first = self.first(b, &mut known, index);
            let [first, bound] = [first, bound].map(|it| b.math(Math::Freeze, &[it]));
            let (is_signed, is_upper) = (
                matches!(op, Binary::SMin | Binary::SMax),
                matches!(op, Binary::SMin | Binary::UMin),
            );
            let lowest = if is_signed { -1 << (b.ty(first).bits() - 1) } else { 0 };
            let end = match is_upper == rises {
                true => bound,
                false => b.int(b.ty(first), if rises { !lowest } else { lowest }),
            };
            let below = if is_signed { Compare::SLe } else { Compare::ULe };
            conditions.push(b.compare(
                if is_upper { below } else { below.swapped() },
                first,
                bound,
            ));
            let (high, low) = if rises { (end, first) } else { (first, end) };
            let room = b.binary(Binary::Sub, high, low);
            conditions.push(b.compare(Compare::UGe, room, steps));
        }
        conditions
    }

    fn copy(&self, function: &mut Function) {
        let header = self.counted.header;
        let [test, copy] = [(); 2].map(|()| function.add_block());
        for block in function.order().into_iter().filter(|&block| block != header) {
            let edges = function[block].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.block == header).for_each(|edge| edge.block = test);
        }
        let params = function[header].params.clone();
        let [starts, own] = [test, copy].map(|block| {
            params.iter().map(|&it| function.add_param(block, function[it].ty)).collect::<Vec<_>>()
        });
        let mut b = Builder::new(function);
        b.block = test;
        let mut clear = b.bool(true);
        for condition in self.conditions(&mut b, &starts) {
            let holds = b.emit(Op::Unanimous, Type::BOOL, &[condition]);
            clear = b.binary(Binary::And, clear, holds);
        }
        b.branch_to(clear, [Edge::new(copy, &starts), Edge::new(header, &starts)], None);

        let results: Vec<Value> =
            function[header].values().filter(|&value| function[value].ty != Type::VOID).collect();
        let vars =
            results.into_iter().map(|it| (it, function.vars.push(function[it].ty))).collect();
        demote(function, &vars);
        let mut copies: FxHashMap<Value, Value> = params.into_iter().zip(own).collect();
        let copied = |copies: &FxHashMap<_, _>, value| copies.get(&value).copied().unwrap_or(value);
        for value in function[header].insts.clone() {
            let new = match self.clamp(value) {
                Some(clamp) => copied(&copies, clamp.index),
                None => {
                    let mut inst = function[value].clone();
                    inst.args.iter_mut().for_each(|arg| *arg = copied(&copies, *arg));
                    let new = function.values.push(inst);
                    function[copy].insts.push(new);
                    new
                }
            };
            copies.insert(value, new);
        }
        let mut terminator = function[header].terminator.clone();
        terminator.map_operands(|value| copied(&copies, value));
        terminator.edges_mut()[self.counted.back].block = copy;
        function[copy].terminator = terminator;
        promote_vars(function);
    }
}
