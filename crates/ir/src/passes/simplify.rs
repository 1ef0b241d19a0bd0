//! Folding, value numbering and dead code removal.

use super::ssa::prune_params;
use crate::analysis::{Cfg, Structure};
use crate::function::resolve;
use crate::{Builder, Function, Inst, Op, Terminator, Value, Var, debug_verify};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

/// Passes every instruction through a [`Builder`] again, dominators first. Where `lower` builds a
/// replacement, that takes the instruction's place. It may not add control flow.
pub fn rewrite(
    function: &mut Function,
    mut lower: impl FnMut(&mut Builder, Value, &Inst) -> Option<Value>,
) {
    let structure = Structure::new(function, &Cfg::new(function));
    let mut replacements = FxHashMap::default();
    let mut b = Builder::new(function);
    let mut stack = vec![(b.block, b.scope())];
    while let Some((block, scope)) = stack.pop() {
        b.leave(scope);
        b.block = block;
        for old in std::mem::take(&mut b.function[block].insts) {
            let mut inst = b.function[old].clone();
            inst.args.iter_mut().for_each(|arg| *arg = resolve(&replacements, *arg));
            b.location = inst.location;
            let new = lower(&mut b, old, &inst)
                .unwrap_or_else(|| b.emit_as(Some(old), inst.op, inst.ty, &inst.args));
            if new != old {
                replacements.insert(old, new);
            }
        }
        let mut terminator = std::mem::take(&mut b.function[block].terminator);
        terminator.map_operands(|value| resolve(&replacements, value));
        match terminator {
            Terminator::Branch { condition, edges, expect } => {
                b.branch_to(condition, edges, expect)
            }
            other => b.terminate(other),
        }
        // Nothing is reused after its loop, where it would lose its shape if the loop diverges.
        let node = &structure.nodes[block];
        stack.extend(node.after.iter().rev().map(|&child| (child, scope)));
        stack.extend(node.inner.iter().rev().map(|&child| (child, b.scope())));
    }
}

/// Tidies a function. This drops what [`super::normalise`] added for the analyses.
pub fn simplify(function: &mut Function) {
    debug_verify(function, "the pass before simplify");
    prune_params(function);
    rewrite(function, |_, _, inst| matches!(inst.op, Op::Hold(_)).then(|| inst.args[0]));
    prune_params(function);
    remove_dead_code(function);
}

/// Removes the instructions, block parameters and variables that no effect depends on.
pub fn remove_dead_code(function: &mut Function) {
    let order = function.order();
    let mut sources = FxHashMap::<Value, Vec<Value>>::default();
    let mut writers = SecondaryMap::<Var, Vec<Value>>::new();
    let mut stack = function.params().to_vec();
    for &block in &order {
        let data = &function[block];
        for &inst in &data.insts {
            match &function[inst].op {
                Op::Set(var) => writers[*var].push(inst),
                op if op.has_effect() => stack.push(inst),
                _ => {}
            }
        }
        stack.extend(data.terminator.own_operands());
        for edge in data.terminator.edges() {
            for (&param, &arg) in function[edge.block].params.iter().zip(&edge.args) {
                sources.entry(param).or_default().push(arg);
            }
        }
    }
    let mut live = EntitySet::with_capacity(function.values.len());
    while let Some(value) = stack.pop() {
        if live.insert(value) {
            stack.extend(&function[value].args);
            match function[value].op {
                Op::Get(var) => stack.append(&mut writers[var]),
                Op::Param => stack.extend(sources.remove(&value).into_iter().flatten()),
                _ => {}
            }
        }
    }
    for &block in &order {
        function[block].insts.retain(|&inst| live.contains(inst));
    }
    super::ssa::retain_params(function, &order, |param| live.contains(param));
}
