//! Recognises the loops whose passes can be counted before they start.

use super::{Divergence, increment};
use crate::{Binary, Block, Builder, Compare, Function, Inst, Op, Value};

/// A loop of one block that counts by one towards a bound.
pub struct Counted {
    pub header: Block,
    /// The index of the edge that goes round again.
    pub back: usize,
    /// Each parameter's constant step, if it has one.
    pub steps: Vec<Option<i64>>,
    pub counter: usize,
    /// The loop goes on while the counter compares so with `bound`.
    pub test: Compare,
    /// The test is of the counter before its step, so there is one pass more.
    pub lags: bool,
    pub bound: Value,
}

impl Counted {
    pub fn new(function: &Function, header: Block) -> Option<Self> {
        let data = &function[header];
        let back = data.successors().position(|next| next == header)?;
        let nexts = &data.terminator.edges()[back].args;
        let step = |(&param, &next): (&Value, &Value)| {
            let (amount, unit) = increment(function, param, next)?;
            unit.times(function, amount).constant()
        };
        let steps: Vec<Option<i64>> = data.params.iter().zip(nexts).map(step).collect();
        let Inst { op: Op::Compare(test), args, .. } = &function[data.terminator.condition()?]
        else {
            return None;
        };
        let test = if back == 0 { *test } else { test.negated()? };
        let lagging = data.params.iter().position(|&param| param == args[0]);
        let (counter, bound) =
            (lagging.or(nexts.iter().position(|&next| next == args[0]))?, args[1]);
        let counts = matches!(
            (steps[counter]?, test),
            (1, Compare::Ne | Compare::SLt | Compare::ULt)
                | (-1, Compare::Ne | Compare::SGt | Compare::UGt)
        );
        let invariant = !data.values().any(|value| value == bound);
        (counts && invariant && function[bound].ty.is_int() && function[bound].ty.bits() >= 32)
            .then_some(Self { header, back, steps, counter, test, lags: lagging.is_some(), bound })
    }

    /// The passes, if the counter starts and ends at constants.
    pub fn trips(&self, function: &Function, divergence: &Divergence) -> Option<i64> {
        let entry = &function[divergence.cfg.dominator(self.header)?].terminator.edges()[0];
        Some(
            function
                .constant(self.bound)?
                .saturating_sub(function.constant(entry.args[self.counter])?)
                .saturating_abs()
                .saturating_add(self.lags.into()),
        )
    }

    /// Given the counter's first value: whether the test holds for it, and if so how far off the
    /// bound is. The loop makes that many passes, or one more if its test lags.
    pub fn distance(&self, b: &mut Builder, start: Value) -> (Value, Value) {
        let rises = self.steps[self.counter] == Some(1);
        let (high, low) = if rises { (self.bound, start) } else { (start, self.bound) };
        let left = b.binary(Binary::Sub, high, low);
        (b.compare(self.test, start, self.bound), left)
    }
}
