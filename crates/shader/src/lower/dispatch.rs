//! Jumps to a block whose number is known only at run time.

use rustc_hash::FxHashMap;
use sorrel_ir::analysis::Cfg;
use sorrel_ir::passes::demote;
use sorrel_ir::{Block, Builder, Compare, Function, Value};

/// Ends the builder's block with a binary search for `targets[number - first]`.
pub fn jump_to_one_of(b: &mut Builder, number: Value, first: usize, targets: &[Block]) {
    if let [only] = *targets {
        return b.jump(only);
    }
    let (below, above) = targets.split_at(targets.len() / 2);
    let middle = first + below.len();
    let (is_low, scope) = (b.compare_with(Compare::ULt, number, middle as i64), b.scope());
    let [low, high] = [(); 2].map(|()| b.function.add_block());
    b.branch(is_low, low, high, None);
    for (block, first, targets) in [(low, first, below), (high, middle, above)] {
        b.block = block;
        jump_to_one_of(b, number, first, targets);
        b.leave(scope);
    }
}

/// Moves to variables the values that, with such jumps, no longer dominate their uses.
pub fn keep_values(function: &mut Function) {
    let cfg = Cfg::new(function);
    let homes = cfg.homes(function);
    let mut vars = FxHashMap::default();
    for &block in &cfg.order {
        for value in function.operands(block).collect::<Vec<_>>() {
            // A value has no home if only a jump by number seems to lead to its use.
            let is_in_reach = homes[value].is_some_and(|home| cfg.dominates(home, block));
            if !is_in_reach && !function[value].op.is_floating() {
                vars.entry(value).or_insert_with(|| function.vars.push(function.values[value].ty));
            }
        }
    }
    demote(function, &vars);
}
