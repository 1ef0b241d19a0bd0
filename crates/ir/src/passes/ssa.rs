//! Moves between SSA values and variables.
//!
//! A pass that rewires control flow demotes the values whose dominance it breaks, and promotes the
//! variables again afterwards.

use crate::analysis::Cfg;
use crate::function::resolve;
use crate::{Block, Function, Op, Type, Value, Var};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// Routes each of `vars`' values through its variable, wherever it is used outside its own block.
pub fn demote(function: &mut Function, vars: &FxHashMap<Value, Var>) {
    for block in function.order() {
        let mut here: FxHashMap<Value, Value> =
            function[block].values().map(|value| (value, value)).collect();
        let mut insts = Vec::new();
        let outside: Vec<Value> =
            function.operands(block).filter(|value| vars.contains_key(value)).collect();
        for value in outside {
            here.entry(value).or_insert_with(|| {
                insts.push(function.create(Op::Get(vars[&value]), function[value].ty, &[]));
                insts[insts.len() - 1]
            });
        }
        function.map_operands(block, |value| here.get(&value).copied().unwrap_or(value));
        insts.append(&mut function[block].insts);
        let defined: Vec<Value> = function[block].params.iter().chain(&insts).copied().collect();
        for value in defined {
            if let Some(&var) = vars.get(&value) {
                insts.push(function.create(Op::Set(var), Type::VOID, &[value]));
            }
        }
        function[block].insts = insts;
    }
}

/// Turns all variables into SSA values. One that is read before it is set is undefined.
pub fn promote_vars(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut promoter = Promoter {
        cfg: &cfg,
        at_end: FxHashMap::default(),
        at_start: FxHashMap::default(),
        unfilled: VecDeque::new(),
    };
    let mut replacements = FxHashMap::default();
    let mut reads = Vec::new();
    for &block in &cfg.order {
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&inst| {
            match function[inst].op {
                Op::Set(var) => _ = promoter.at_end.insert((block, var), function[inst].args[0]),
                Op::Get(var) => match promoter.at_end.get(&(block, var)) {
                    Some(&value) => _ = replacements.insert(inst, value),
                    None => reads.push((inst, block, var)),
                },
                _ => return true,
            }
            false
        });
        function[block].insts = insts;
    }
    for (inst, block, var) in reads {
        replacements.insert(inst, promoter.value_at_start(function, block, var));
    }
    // Parameters are filled in the order of their making, so each edge's arguments line up.
    while let Some((block, var)) = promoter.unfilled.pop_front() {
        let mut sources = cfg.predecessors[block].clone();
        sources.dedup();
        for from in sources {
            let known = promoter.at_end.get(&(from, var)).copied();
            let value = known.unwrap_or_else(|| promoter.value_at_start(function, from, var));
            let edges = function[from].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.block == block).for_each(|edge| edge.args.push(value));
        }
    }
    function.replace_uses(&replacements);
    prune_params(function);
}

struct Promoter<'a> {
    cfg: &'a Cfg,
    at_end: FxHashMap<(Block, Var), Value>,
    at_start: FxHashMap<(Block, Var), Value>,
    unfilled: VecDeque<(Block, Var)>,
}

impl Promoter<'_> {
    fn value_at_start(&mut self, function: &mut Function, mut block: Block, var: Var) -> Value {
        while let [from] = self.cfg.predecessors[block][..] {
            if let Some(&value) = self.at_end.get(&(from, var)) {
                return value;
            }
            block = from;
        }
        let ty = function.vars[var];
        if block == function.entry {
            return function.floating(Op::Undef, ty);
        }
        *self.at_start.entry((block, var)).or_insert_with(|| {
            self.unfilled.push_back((block, var));
            function.add_param(block, ty)
        })
    }
}

/// Removes the block parameters that only ever take one value.
pub fn prune_params(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut replacements = FxHashMap::default();
    loop {
        let known = replacements.len();
        for &block in &cfg.order[1..] {
            for (index, &param) in function[block].params.iter().enumerate() {
                let edges = cfg.predecessors[block]
                    .iter()
                    .flat_map(|&from| function[from].terminator.edges());
                let mut args = edges
                    .filter(|edge| edge.block == block)
                    .map(|edge| resolve(&replacements, edge.args[index]))
                    .filter(|&arg| arg != param);
                let only = args.next().filter(|&first| args.all(|arg| arg == first));
                if let Some(only) = only {
                    replacements.entry(param).or_insert(only);
                }
            }
        }
        if replacements.len() == known {
            break;
        }
    }
    retain_params(function, &cfg.order, |param| !replacements.contains_key(&param));
    function.replace_uses(&replacements);
}

/// Drops parameters of the blocks in `order`, with their arguments.
pub fn retain_params(function: &mut Function, order: &[Block], keep: impl Fn(Value) -> bool) {
    for &block in order {
        let mut terminator = std::mem::take(&mut function[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = function[edge.block].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        function[block].terminator = terminator;
    }
    for &block in order {
        function[block].params.retain(|&param| keep(param));
    }
}
