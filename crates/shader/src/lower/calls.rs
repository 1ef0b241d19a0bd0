//! Makes one function of a kernel and all that it calls.
//!
//! Drivers inline every call, so a deep call tree would grow exponentially in the application's own
//! process. Where the whole does not fit a budget, large functions are shared: one copy of each lies
//! in a loop that jumps to the piece of code whose number is in a variable. A call stores its
//! arguments and the number to return to, and goes round that loop.
//!
//! Work-items go round such a loop out of step. So whatever reaches a barrier or a sub-group
//! operation is inlined, and each other call that it makes gets a loop of its own.

use super::dispatch::{jump_to_one_of, keep_values};
use crate::translate::{Step, copy_body, same_type, translate, with_signature};
use crate::{Error, MAX_INSTRUCTIONS};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use sorrel_ir::passes::callees_first;
use sorrel_ir::{
    Block, Builder, Function, FunctionId, Functions, Op, Terminator, Type, Value, Values, Var,
};

/// Inlining may give this many instructions, beside some copies of the source. Mesa compiles that
/// many in about half a second.
const BUDGET: u64 = 20_000;
const SOURCE_COPIES: u64 = 2;
/// A call of a shared function costs about this many instructions, so none smaller is shared.
const CALL_SIZE: u64 = 24;

/// Also gives the names of the functions that are shared.
pub fn link(functions: &Functions, kernel: FunctionId) -> Result<(Function, Vec<String>), Error> {
    let graph = Graph::new(functions, kernel);
    let shared = graph.choose_shared()?;
    let names = graph.order.iter().filter(|&&id| shared.contains(id));
    let names = names.map(|&id| functions[id].name.clone()).collect();
    let mut linker = Linker { functions, graph, shared, linked: FxHashMap::default() };
    linker.link(kernel);
    Ok((linker.linked.remove(&kernel).expect("the kernel was just linked"), names))
}

struct Graph {
    /// Callees first, so the kernel is last.
    order: Vec<FunctionId>,
    nodes: SecondaryMap<FunctionId, Node>,
}

#[derive(Clone, Default)]
struct Node {
    size: u64,
    /// One for each call that it makes.
    callees: Vec<FunctionId>,
    calls: u32,
    is_convergent: bool,
}

impl Graph {
    fn new(functions: &Functions, kernel: FunctionId) -> Self {
        let order = callees_first(functions, kernel);
        let mut nodes = SecondaryMap::<FunctionId, Node>::new();
        for &id in &order {
            let function = &functions[id];
            let is_convergent = function.has_barrier() || function.any_op(super::is_collective);
            let mut node = Node { size: 1, is_convergent, ..Node::default() };
            for value in function.insts() {
                node.size += 1;
                if let Op::Call(callee) = function[value].op {
                    node.callees.push(callee);
                    node.is_convergent |= nodes[callee].is_convergent;
                    nodes[callee].calls += 1;
                }
            }
            nodes[id] = node;
        }
        Self { order, nodes }
    }

    /// Shares as little as fits the budget or, if nothing does, what gives the least code.
    fn choose_shared(&self) -> Result<EntitySet<FunctionId>, Error> {
        let source: u64 = self.order.iter().map(|&id| self.nodes[id].size).sum();
        let budget = BUDGET + SOURCE_COPIES * source;
        let halved =
            std::iter::successors(Some(budget), |&it| (it > 2 * CALL_SIZE).then_some(it / 2));
        let mut best = self.outcome(u64::MAX);
        for threshold in halved {
            if best.0 <= budget {
                break;
            }
            best = std::cmp::min_by_key(best, self.outcome(threshold), |outcome| outcome.0);
        }
        if best.0 <= MAX_INSTRUCTIONS { Ok(best.1) } else { Err(Error::LargeCode) }
    }

    /// The size of the whole, and what is shared, if that is every function over `threshold`.
    fn outcome(&self, threshold: u64) -> (u64, EntitySet<FunctionId>) {
        let (mut sizes, mut shared) = (SecondaryMap::<FunctionId, u64>::new(), EntitySet::new());
        for &id in &self.order {
            let node = &self.nodes[id];
            let cost = |&callee: &FunctionId| match node.is_convergent {
                true => self.linked_size(callee, &sizes, &shared),
                false if shared.contains(callee) => CALL_SIZE,
                false => sizes[callee],
            };
            sizes[id] = node.callees.iter().map(cost).fold(node.size, u64::saturating_add);
            if !node.is_convergent && node.calls > 1 && sizes[id] > threshold {
                shared.insert(id);
            }
        }
        (self.linked_size(self.order[self.order.len() - 1], &sizes, &shared), shared)
    }

    /// A function's size together with the shared functions in its loop.
    fn linked_size(
        &self,
        root: FunctionId,
        sizes: &SecondaryMap<FunctionId, u64>,
        shared: &EntitySet<FunctionId>,
    ) -> u64 {
        let (mut total, mut seen) = (sizes[root], EntitySet::new());
        let node = &self.nodes[root];
        let mut stack = if node.is_convergent { Vec::new() } else { node.callees.clone() };
        while let Some(id) = stack.pop() {
            if seen.insert(id) {
                total = total.saturating_add(if shared.contains(id) { sizes[id] } else { 0 });
                stack.extend(&self.nodes[id].callees);
            }
        }
        total
    }
}

struct Linker<'a> {
    functions: &'a Functions,
    graph: Graph,
    shared: EntitySet<FunctionId>,
    /// Functions with no call left.
    linked: FxHashMap<FunctionId, Function>,
}

impl Linker<'_> {
    fn link(&mut self, id: FunctionId) {
        if self.linked.contains_key(&id) {
            return;
        }
        let function = if self.graph.nodes[id].is_convergent {
            self.graph.nodes[id].callees.clone().into_iter().for_each(|callee| self.link(callee));
            translate(&self.functions[id], &same_type, |b, step| {
                with_calls(b, step, |b, callee| {
                    let copy = &mut |b: &mut Builder, step: &Step| smallvec![step.copy(b)];
                    copy_body(b, &self.linked[&callee], step.args, &same_type, copy)
                })
            })
        } else {
            Dispatcher::link(self.functions, &self.shared, id)
        };
        self.linked.insert(id, function);
    }
}

/// Copies an instruction, except that `call` gives the results of a call.
fn with_calls(
    b: &mut Builder,
    step: &Step,
    call: impl FnOnce(&mut Builder, FunctionId) -> Values,
) -> Values {
    match step.inst.op {
        Op::Call(callee) => call(b, callee),
        Op::Result(index) => smallvec![step.args[0][index as usize]],
        _ => smallvec![step.copy(b)],
    }
}

/// One loop of shared functions.
struct Dispatcher<'a> {
    functions: &'a Functions,
    shared: &'a EntitySet<FunctionId>,
    header: Block,
    /// The number of the piece that runs next.
    next: Var,
    pieces: Vec<Block>,
    conventions: FxHashMap<FunctionId, Convention>,
    unwritten: Vec<FunctionId>,
}

/// How a shared function is called.
#[derive(Clone)]
struct Convention {
    piece: usize,
    params: Vec<Var>,
    results: Vec<Var>,
    return_to: Var,
}

impl<'a> Dispatcher<'a> {
    fn link(
        functions: &'a Functions,
        shared: &'a EntitySet<FunctionId>,
        root: FunctionId,
    ) -> Function {
        let (mut function, params) = with_signature(&functions[root], &same_type);
        let mut b = Builder::new(&mut function);
        let (entry, header, next) = (b.block, b.function.add_block(), b.var(Type::I32));
        let (pieces, conventions, unwritten) = Default::default();
        let mut this = Self { functions, shared, header, next, pieces, conventions, unwritten };
        let first = this.add_piece(&mut b);
        b.block = this.pieces[first];
        let results = this.inline(&mut b, root, &params);
        b.terminate(Terminator::Return(results));
        while let Some(id) = this.unwritten.pop() {
            this.write_shared(&mut b, id);
        }
        b.block = entry;
        if let [only] = this.pieces[..] {
            b.jump(only);
            return function;
        }
        // The first piece is in the loop too, or its branches would be second ways into it.
        this.go_to(&mut b, first);
        b.block = header;
        let number = b.get(next);
        jump_to_one_of(&mut b, number, 0, &this.pieces);
        keep_values(&mut function);
        function
    }

    fn add_piece(&mut self, b: &mut Builder) -> usize {
        self.pieces.push(b.function.add_block());
        self.pieces.len() - 1
    }

    fn go_to(&self, b: &mut Builder, piece: usize) {
        let number = b.i32(piece as i64);
        b.set(self.next, number);
        b.jump(self.header);
    }

    fn inline(&mut self, b: &mut Builder, id: FunctionId, params: &[Values]) -> Values {
        copy_body(b, &self.functions[id], params, &same_type, &mut |b, step| {
            with_calls(b, step, |b, callee| match self.shared.contains(callee) {
                true => self.call(b, callee, &step.operands()),
                false => self.inline(b, callee, step.args),
            })
        })
    }

    fn call(&mut self, b: &mut Builder, id: FunctionId, args: &[Value]) -> Values {
        if !self.conventions.contains_key(&id) {
            let convention = Convention {
                piece: self.add_piece(b),
                params: args.iter().map(|&arg| b.var(b.ty(arg))).collect(),
                results: self.functions[id].results.iter().map(|&ty| b.var(ty)).collect(),
                return_to: b.var(Type::I32),
            };
            self.conventions.insert(id, convention);
            self.unwritten.push(id);
        }
        let after = self.add_piece(b);
        let convention = &self.conventions[&id];
        convention.params.iter().zip(args).for_each(|(&var, &arg)| b.set(var, arg));
        let number = b.i32(after as i64);
        b.set(convention.return_to, number);
        self.go_to(b, convention.piece);
        b.block = self.pieces[after];
        convention.results.iter().map(|&var| b.get(var)).collect()
    }

    fn write_shared(&mut self, b: &mut Builder, id: FunctionId) {
        let convention = self.conventions[&id].clone();
        b.block = self.pieces[convention.piece];
        let params: Vec<Values> =
            convention.params.iter().map(|&var| smallvec![b.get(var)]).collect();
        let results = self.inline(b, id, &params);
        convention.results.iter().zip(results).for_each(|(&var, result)| b.set(var, result));
        let number = b.get(convention.return_to);
        b.set(self.next, number);
        b.jump(self.header);
    }
}
