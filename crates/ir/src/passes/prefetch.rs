//! Prefetches for loops that walk down a matrix's columns, or from tile to tile.
//!
//! Each pass of such a loop lands on another page, where the processor's own prefetcher gives up.

use crate::analysis::{Address, Arithmetic, Cfg, Divergence, Seeds};
use crate::*;
use cranelift_entity::SecondaryMap;

/// The distance down a column, in passes. The rows may all share one set of a 12-way cache.
const PASSES: i64 = 4;
/// Steps up to this many bytes stay within a page for long enough to be followed.
const SHORT_STEP: u64 = 512;

pub fn prefetch_ahead(kernel: &mut Function) {
    super::normalise(kernel);
    let Divergence { cfg, arrivals, .. } = Divergence::new(kernel, &Seeds::GROUP);
    let homes = cfg.homes(kernel);
    let waits = |block: &&Block| matches!(kernel[**block].terminator, Terminator::Barrier(_));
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
            let Some(step) = walk.address_step(&mut b, pointer) else { continue };
            let (passes, short) = if around.is_some() { (1, 0) } else { (PASSES, SHORT_STEP) };
            if b.constant(step).is_none_or(|step| step.unsigned_abs() > short) {
                let distance = b.with(Binary::Mul, step, passes);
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
    fn address_step(&self, b: &mut Builder, pointer: Value) -> Option<Value> {
        let address = Address::new(b.function, pointer, Arithmetic::Modular);
        let mut sum = self.step(b, address.root, 2)?;
        for term in address.terms {
            let step = self.step(b, term.value, 6)?;
            let scaled = b.with(Binary::Mul, step, term.scale);
            sum = b.add(sum, scaled);
        }
        Some(sum)
    }

    fn is_fixed(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.cfg.in_loop(self.header, home))
    }

    /// The argument that the edge from `from` gives to the parameter `param` of `block`.
    fn argument(function: &Function, from: Block, block: Block, param: Value) -> Option<Value> {
        let index = function[block].params.iter().position(|&each| each == param)?;
        Some(function[from].terminator.edges().iter().find(|edge| edge.block == block)?.args[index])
    }

    fn step(&self, b: &mut Builder, value: Value, depth: u32) -> Option<Value> {
        if self.is_fixed(value) {
            return Some(b.i64(0));
        }
        let (Inst { op, args, .. }, home, depth) =
            (b.function[value].clone(), self.homes[value]?, depth.checked_sub(1)?);
        let times = |b: &mut Builder, step: Value, factor: Value| {
            let factor = self.is_fixed(factor).then(|| b.resize(Cast::SExt, factor, Type::I64))?;
            Some(b.mul(factor, step))
        };
        match op {
            Op::Param if home == self.header => {
                let next = Self::argument(b.function, self.cfg.latches(home).next()?, home, value)?;
                let Inst { op, args, .. } = b.function[next].clone();
                let scale = match op {
                    Op::Binary(Binary::Add, _) => b.i64(1),
                    Op::PtrAdd { scale } => b.i64(scale.into()),
                    _ => return None,
                };
                times(b, scale, args[1 - args.iter().position(|&arg| arg == value)?])
            }
            // An inner loop's counter moves as its start does.
            Op::Param if self.cfg.is_header(home) => self.step(
                b,
                Self::argument(b.function, self.cfg.dominator(home)?, home, value)?,
                depth,
            ),
            _ if op.is_pure() => {
                let steps: Vec<Value> =
                    args.iter().map(|&arg| self.step(b, arg, depth)).collect::<Option<_>>()?;
                let still = |index: usize| b.constant(steps[index]) == Some(0);
                match op {
                    _ if (0..steps.len()).all(still) => Some(b.i64(0)),
                    Op::Cast(Cast::Trunc | Cast::SExt | Cast::ZExt) => Some(steps[0]),
                    Op::Binary(Binary::Add, _) => Some(b.add(steps[0], steps[1])),
                    Op::Binary(Binary::Shl, _) => {
                        Some(b.with(Binary::Shl, steps[0], b.constant(args[1])?))
                    }
                    Op::Binary(Binary::Mul, _) if still(0) => times(b, steps[1], args[0]),
                    Op::Binary(Binary::Mul, _) => times(b, steps[0], args[1]),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
