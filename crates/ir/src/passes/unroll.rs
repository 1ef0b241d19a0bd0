//! Unrolls a loop in which each work-item walks along a row of its own.
//!
//! In `for (k = 0; k < n; k++) sum += a[gid * n + k]` every pass is a gather. Sixteen passes
//! together read whole cache lines, which are loaded lane by lane and transposed. The order of each
//! work-item's arithmetic does not change.

use super::ssa::{demote, promote_vars};
use crate::analysis::{Counted, Divergence, Step, increment, is_convergent};
use crate::tuning::{CACHE_LINE_BYTES, UNROLL_LEAST_BYTES, UNROLL_NEAR_ELEMENTS, UNROLL_PASSES};
use crate::{Binary, Block, Builder, Compare, Edge, Flags, Function, Inst, Op, Space, Type, Value};
use rustc_hash::FxHashMap;

/// `budget` is the most instructions that a loop may become. Accesses can only pass
/// a store if buffers are `disjoint`. Returns whether anything changed.
pub fn unroll_row_walks(
    function: &mut Function,
    divergence: &Divergence,
    lanes: u32,
    budget: usize,
    disjoint: bool,
) -> bool {
    let headers = divergence.cfg.order.iter().filter(|&&block| divergence.cfg.is_header(block));
    let chosen: Vec<(Counted, u32)> = headers
        .filter_map(|&header| {
            let counted = Counted::new(function, header)?;
            if divergence.arrivals[header].divergent_loop && needs_lock_step(function, header) {
                return None;
            }
            let stores = function[header].insts.iter().any(|&inst| function[inst].op.writes());
            let bytes =
                counted.walked_bytes(function, divergence).filter(|_| disjoint || !stores)?;
            let times = (lanes.max(UNROLL_LEAST_BYTES / bytes).min(CACHE_LINE_BYTES / bytes))
                .min((budget / function[header].insts.len()) as u32);
            let trips = counted.trips(function, divergence).unwrap_or(i64::MAX);
            let trips = trips.clamp(1, (*UNROLL_PASSES.end()).into()) as u32;
            let times = 1 << times.min(trips).max(1).ilog2();
            UNROLL_PASSES.contains(&times).then_some((counted, times))
        })
        .collect();
    if chosen.is_empty() {
        return false;
    }
    let inside = chosen.iter().flat_map(|(counted, _)| function[counted.header].values());
    let inside: Vec<Value> = inside.filter(|&value| function[value].ty != Type::VOID).collect();
    let vars =
        inside.into_iter().map(|value| (value, function.vars.push(function[value].ty))).collect();
    demote(function, &vars);
    for (counted, times) in chosen {
        // Demoting has put variables between the loops.
        if let Some(counted) = Counted::new(function, counted.header) {
            counted.unroll(function, times);
        }
    }
    promote_vars(function);
    true
}

/// Whether the lanes must run each pass of a loop together. Once it is unrolled, a lane with few
/// passes left waits until the others have done most of theirs.
fn needs_lock_step(function: &Function, header: Block) -> bool {
    function[header].insts.iter().map(|&inst| &function[inst].op).any(|op| {
        is_convergent(op)
            || (op.writes()
                && op.access().is_some_and(|it| matches!(it.space, Space::Local | Space::Generic)))
    })
}

/// Whether a loop of one block walks along all that it accesses, as LLVM's vectoriser needs.
pub fn walks_rows_only(function: &Function, header: Block) -> bool {
    Counted::new(function, header).is_some_and(|counted| {
        let steps: Vec<_> =
            counted.accesses(function).map(|(_, bytes, step)| step == Some(bytes.into())).collect();
        !steps.is_empty() && steps.into_iter().all(|walks| walks)
    })
}

impl Counted {
    /// The size of an element that is accessed one after another while the lanes are far apart.
    fn walked_bytes(&self, function: &Function, divergence: &Divergence) -> Option<u32> {
        self.accesses(function).find_map(|(pointer, bytes, step)| {
            let apart = divergence.lanes(pointer).likely_stride().is_none_or(|stride| {
                stride.unsigned_abs() > UNROLL_NEAR_ELEMENTS * u64::from(bytes)
            });
            (step == Some(bytes.into()) && apart).then_some(bytes)
        })
    }

    /// Each access outside the frame: its pointer, its size, and how far it moves in a pass.
    fn accesses(&self, function: &Function) -> impl Iterator<Item = (Value, u32, Option<i64>)> {
        let data = &function[self.header];
        let step_of = move |value: Value| match data.params.iter().position(|&param| param == value)
        {
            Some(index) => self.steps[index].map(Step::bytes),
            None => (!data.insts.contains(&value)).then(Step::default),
        };
        data.insts.iter().filter_map(move |&inst| {
            let Inst { op, args, .. } = &function[inst];
            op.access().filter(|access| access.space != Space::Private)?;
            let step = Step::of_address(function, args[0], step_of).and_then(|it| it.constant());
            Some((args[0], function[args.get(1).copied().unwrap_or(inst)].ty.bytes(), step))
        })
    }

    /// Puts a loop of `times` passes in front, which runs for as long as that many are left.
    fn unroll(&self, function: &mut Function, times: u32) {
        let data = function[self.header].clone();
        let [test, body] = [(); 2].map(|()| function.add_block());
        for block in function.order().into_iter().filter(|&block| block != self.header) {
            let edges = function[block].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.block == self.header).for_each(|edge| edge.block = test);
        }
        let starts: Vec<Value> =
            data.params.iter().map(|&param| function.add_param(test, function[param].ty)).collect();
        let mut b = Builder::new(function);
        b.block = test;
        let (started, left) = self.distance(&mut b, starts[self.counter]);
        let enough = b.compare_with(Compare::UGe, left, i64::from(times) - i64::from(self.lags));
        let enough = b.both(started, enough);
        b.branch_to(enough, [body.into(), Edge::new(self.header, &starts)], Some(true));

        b.block = body;
        let (mut params, mut terminator) = (starts.clone(), data.terminator.clone());
        for pass in 1..=i64::from(times) {
            let mut copies: FxHashMap<Value, Value> =
                data.params.iter().copied().zip(params).collect();
            for &value in &data.insts {
                let Inst { mut op, ty, mut args, location } = b.function[value].clone();
                args.iter_mut().for_each(|arg| *arg = copies.get(arg).copied().unwrap_or(*arg));
                // Counting from the start keeps each address a constant away from the first.
                let stepped =
                    data.terminator.edges()[self.back].args.iter().position(|&next| next == value);
                if let Some((index, step)) = stepped.and_then(|it| Some((it, self.steps[it]?)))
                    && let Some((amount, _)) = increment(b.function, data.params[index], value)
                {
                    let fits =
                        step.checked_mul(pass).is_some_and(|all| ty.signed(all as u64) == all);
                    if let (Op::Binary(_, flags), false) = (&mut op, fits) {
                        *flags = Flags::default();
                    }
                    (args[0], args[1]) = (starts[index], b.with(Binary::Mul, amount, pass));
                }
                b.location = location;
                copies.insert(value, b.emit(op, ty, &args));
            }
            terminator = data.terminator.clone();
            terminator.map_operands(|value| copies.get(&value).copied().unwrap_or(value));
            params = terminator.edges()[self.back].args.to_vec();
        }
        terminator.edges_mut()[self.back].block = test;
        b.terminate(terminator);
    }
}
