//! Prefetches for loops that walk down a matrix's columns, or from tile to tile.
//!
//! Each pass of such a loop lands on another page, where the processor's own prefetcher gives up.

use crate::analysis::{Cfg, Divergence, Seeds, Step, increment};
use crate::tuning::{
    PREFETCH_INDEX_DEPTH, PREFETCH_PASSES, PREFETCH_ROOT_DEPTH, PREFETCH_SHORT_STEP,
};
use crate::{Access, Binary, Block, Builder, Cast, Function, Inst, Op, Space, Type, Value};
use cranelift_entity::SecondaryMap;

pub fn prefetch_ahead(kernel: &mut Function) {
    super::normalise(kernel);
    // A prefetch is only a hint, so arguments may as well be taken not to overlap.
    let Divergence { cfg, arrivals, .. } = Divergence::new(kernel, &Seeds::group(true));
    let homes = cfg.homes(kernel);
    let waits = |block: &&Block| kernel[**block].ends_in_barrier();
    let tiled: Vec<Block> =
        cfg.order.iter().filter(waits).filter_map(|&block| cfg.loops(block).next()).collect();
    for &block in &cfg.order {
        let around = cfg.loops(block).find(|header| tiled.contains(header));
        let Some(header) = around.or(cfg.loops(block).next()) else { continue };
        if arrivals[header].divergent_loop {
            continue;
        }
        let (mut b, walk) = (Builder::new(kernel), Walk { cfg: &cfg, homes: &homes, header });
        b.block = block;
        for value in std::mem::take(&mut b.function[block].insts) {
            b.function[block].insts.push(value);
            let Op::Load(Access { space: Space::Global | Space::Constant, .. }) =
                b.function[value].op
            else {
                continue;
            };
            let pointer = b.function[value].args[0];
            let Some(step) = walk.address_step(b.function, pointer) else { continue };
            let (passes, short) =
                if around.is_some() { (1, 0) } else { (PREFETCH_PASSES, PREFETCH_SHORT_STEP) };
            if step.constant().is_none_or(|step| step.unsigned_abs() > short) {
                let distance = step.scaled(passes).emit(&mut b);
                b.emit(Op::Prefetch { writes: false }, Type::VOID, &[pointer, distance]);
            }
        }
    }
    super::simplify(kernel);
}

struct Walk<'a> {
    cfg: &'a Cfg,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    header: Block,
}

impl Walk<'_> {
    /// The bytes by which a pointer moves in each pass of the loop, if that is plain to see.
    fn address_step(&self, function: &Function, pointer: Value) -> Option<Step> {
        Step::of_address(function, pointer, |value| {
            let is_root = function[value].ty.is_ptr();
            self.step(
                function,
                value,
                if is_root { PREFETCH_ROOT_DEPTH } else { PREFETCH_INDEX_DEPTH },
            )
        })
    }

    fn is_fixed(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.cfg.in_loop(self.header, home))
    }

    /// The argument that the edge from `from` gives to the parameter `param` of `block`.
    fn argument(function: &Function, from: Block, block: Block, param: Value) -> Option<Value> {
        let index = function[block].params.iter().position(|&each| each == param)?;
        Some(function[from].terminator.edges().iter().find(|edge| edge.block == block)?.args[index])
    }

    /// Looks at most `depth` instructions deep.
    fn step(&self, function: &Function, value: Value, depth: u32) -> Option<Step> {
        if self.is_fixed(value) {
            return Some(Step::default());
        }
        let (Inst { op, args, .. }, home, depth) =
            (&function[value], self.homes[value]?, depth.checked_sub(1)?);
        let times =
            |step: Step, factor: Value| self.is_fixed(factor).then(|| step.times(function, factor));
        match op {
            Op::Param if home == self.header => {
                let next = Self::argument(function, self.cfg.latches(home).next()?, home, value)?;
                let (amount, unit) = increment(function, value, next)?;
                times(unit, amount)
            }
            // An inner loop's counter moves as its start does.
            Op::Param if self.cfg.is_header(home) => {
                let start = Self::argument(function, self.cfg.dominator(home)?, home, value)?;
                self.step(function, start, depth)
            }
            _ if op.is_pure() => {
                let steps: Vec<Step> = args
                    .iter()
                    .map(|&arg| self.step(function, arg, depth))
                    .collect::<Option<_>>()?;
                let still = |index: usize| steps[index].constant() == Some(0);
                let step = |index: usize| steps[index].clone();
                match op {
                    _ if (0..steps.len()).all(still) => Some(Step::default()),
                    Op::Cast(Cast::Trunc | Cast::SExt | Cast::ZExt) => Some(step(0)),
                    Op::Binary(Binary::Add, _) => Some(step(0).plus(step(1))),
                    Op::Binary(Binary::Shl, _) => {
                        Some(step(0).scaled(1i64.checked_shl(function.constant(args[1])? as u32)?))
                    }
                    Op::Binary(Binary::Mul, _) if still(0) => times(step(1), args[0]),
                    Op::Binary(Binary::Mul, _) => times(step(0), args[1]),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
