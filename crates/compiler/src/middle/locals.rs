//! Places the `__local` variables in a group's local memory.
//!
//! This comes before optimisation, and each size is a multiple of its alignment, with the largest
//! alignment first. So a kernel that is specialised alone never needs more than its program reported.

use super::Kernel;
use super::calls::{CallGraph, instructions_using};
use crate::llvm::{Builder, Module, Value, space};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// By name, since optimisation deletes the variables that turn out to be dead.
pub type Offsets = HashMap<String, u64>;

const CACHE_LINE: u64 = 64;

fn variables(module: Module) -> impl Iterator<Item = Value> {
    module.variables().filter(|variable| variable.ty().address_space() == space::LOCAL)
}

fn is_used_in(variable: Value, functions: &HashSet<Value>) -> bool {
    instructions_using(variable).iter().any(|user| functions.contains(&user.function()))
}

/// In SPIR-V a variable may start as zeros, which each group must then write.
pub fn clear_initialised(module: Module, graph: &CallGraph) {
    let context = module.context();
    for variable in variables(module).filter(|it| it.initializer().is_some_and(Value::is_zero)) {
        variable.set_initializer(Some(variable.value_type().undef()));
        let arguments = [variable, context.i64(module.layout().size(variable.value_type()))];
        for kernel in
            graph.roots.iter().filter(|&&it| is_used_in(variable, &graph.reached_from(it)))
        {
            Builder::before(kernel.entry().first()).call_named(
                "__clear_local",
                context.void(),
                &arguments,
            );
        }
    }
}

pub fn lay_out(module: Module, graph: &CallGraph, kernels: &mut [Kernel]) -> Offsets {
    let layout = module.layout();
    let mut variables: Vec<Value> = variables(module).collect();
    for variable in &variables {
        let ty = variable.value_type();
        let free = 1 << (layout.size(ty) | CACHE_LINE).trailing_zeros();
        variable.set_alignment(variable.alignment().max(layout.alignment(ty)).max(free));
        variable.keep_alignment();
    }
    variables.sort_by_key(|variable| Reverse(variable.alignment()));

    let reached: Vec<_> = kernels.iter().map(|it| graph.reached_from(it.function)).collect();
    let mut offsets = Offsets::new();
    for variable in variables {
        let pairs = kernels.iter_mut().zip(&reached);
        let owners = pairs.filter(|(_, functions)| is_used_in(variable, functions));
        let ends: Vec<&mut u64> = owners.map(|(it, _)| &mut it.metadata.local_bytes).collect();
        let offset = ends.iter().map(|end| **end).max().unwrap_or(0);
        let size = layout.size(variable.value_type()).next_multiple_of(variable.alignment().into());
        ends.into_iter().for_each(|end| *end = offset.saturating_add(size));
        offsets.insert(variable.name(), offset);
    }
    offsets
}

/// Lists the variables that a kernel still uses.
pub fn attach(kernel: &mut Kernel, graph: &CallGraph, offsets: &Offsets) {
    let functions = graph.reached_from(kernel.function);
    let used = variables(kernel.function.module()).filter(|&it| is_used_in(it, &functions));
    kernel.locals = used.map(|variable| (variable, offsets[&variable.name()])).collect();
}
