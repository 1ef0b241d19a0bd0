//! Who calls whom.

use crate::error::{Error, Result, SourceLine};
use crate::llvm::Value;
use std::collections::{HashMap, HashSet};

/// The defined functions that some roots reach. It has no cycle.
pub struct CallGraph {
    /// Each function comes after all that it calls.
    pub bottom_up: Vec<Value>,
    pub roots: Vec<Value>,
    /// The callee of each call, declarations included.
    callees: HashMap<Value, Vec<Value>>,
}

impl CallGraph {
    pub fn new(roots: &[Value]) -> Result<CallGraph> {
        Self::or_cycle(roots).map_err(|cycle| recursion_error(&cycle))
    }

    /// Each function of a cycle calls the next, and the last calls the first.
    pub fn or_cycle(roots: &[Value]) -> Result<CallGraph, Vec<Value>> {
        let mut graph =
            CallGraph { bottom_up: Vec::new(), roots: roots.into(), callees: HashMap::new() };
        roots.iter().try_for_each(|&root| graph.visit(root, &mut HashMap::new()))?;
        Ok(graph)
    }

    /// `path` holds the depth of each function that is being visited.
    fn visit(
        &mut self,
        function: Value,
        path: &mut HashMap<Value, usize>,
    ) -> Result<(), Vec<Value>> {
        if function.is_declaration() || self.callees.contains_key(&function) {
            return Ok(());
        }
        if let Some(&start) = path.get(&function) {
            let mut cycle: Vec<_> = path.iter().filter(|(_, depth)| **depth >= start).collect();
            cycle.sort_by_key(|(_, depth)| **depth);
            return Err(cycle.iter().map(|(member, _)| **member).collect());
        }
        path.insert(function, path.len());
        let callees: Vec<Value> = function.instructions().filter_map(Value::callee).collect();
        callees.iter().try_for_each(|&callee| self.visit(callee, path))?;
        path.remove(&function);
        self.callees.insert(function, callees);
        self.bottom_up.push(function);
        Ok(())
    }

    pub fn callees(&self, function: Value) -> &[Value] {
        self.callees.get(&function).map_or(&[], Vec::as_slice)
    }

    /// `root` and every function that it reaches, declarations included.
    pub fn reached_from(&self, root: Value) -> HashSet<Value> {
        let (mut reached, mut pending) = (HashSet::from([root]), vec![root]);
        while let Some(function) = pending.pop() {
            pending.extend(self.callees(function).iter().filter(|&&callee| reached.insert(callee)));
        }
        reached
    }

    /// The functions, declarations included, that pass `test` or reach one that does.
    pub fn reaching(&self, test: impl Fn(Value) -> bool) -> HashSet<Value> {
        let (mut found, mut tested) = (HashSet::new(), HashSet::new());
        for &function in &self.bottom_up {
            let callees = self.callees(function);
            let leaves =
                callees.iter().filter(|leaf| leaf.is_declaration() && tested.insert(**leaf));
            found.extend(leaves.filter(|&&leaf| test(leaf)));
            if callees.iter().any(|callee| found.contains(callee)) || test(function) {
                found.insert(function);
            }
        }
        found
    }

    /// The greatest sum of `weight` along a chain of calls from `root`.
    pub fn heaviest_chain(&self, root: Value, weight: impl Fn(Value) -> u64) -> u64 {
        let reached = self.reached_from(root);
        let mut totals: HashMap<Value, u64> = HashMap::new();
        for &function in self.bottom_up.iter().filter(|function| reached.contains(function)) {
            let below = self.callees(function).iter().filter_map(|callee| totals.get(callee)).max();
            totals.insert(function, weight(function).saturating_add(*below.unwrap_or(&0)));
        }
        totals[&root]
    }
}

pub fn recursion_error(cycle: &[Value]) -> Error {
    Error::Recursion(cycle.iter().chain(cycle.first()).map(|&it| source_name(it)).collect())
}

/// A function's name as its author wrote it.
pub fn source_name(function: Value) -> String {
    let name = function.name();
    let name = name.strip_prefix("__clang_ocl_kern_imp_").unwrap_or(&name);
    let unmangled = name.strip_prefix("_Z").and_then(|rest| {
        let digits = rest.find(|letter: char| !letter.is_ascii_digit())?;
        rest[digits..].get(..rest[..digits].parse().ok()?)
    });
    unmangled.unwrap_or(name.split('.').next().unwrap_or(name)).into()
}

/// A symbol that no C identifier can equal. LLVM keeps all that start with `llvm.` for itself.
pub fn suffixed(name: &str, suffix: &str) -> String {
    let escape = if name.split('.').next() == Some("llvm") { "_" } else { "" };
    format!("{escape}{name}.{suffix}")
}

/// The instructions that use a global, directly or through constant expressions.
pub fn instructions_using(global: Value) -> Vec<Value> {
    let expand = |user: Value| match user {
        _ if user.is_instruction() => vec![user],
        _ if user.is_variable() || user.is_function() => Vec::new(),
        _ => instructions_using(user),
    };
    global.users().into_iter().flat_map(expand).collect()
}

pub fn source_line(instruction: Value) -> SourceLine {
    SourceLine(instruction.location())
}
