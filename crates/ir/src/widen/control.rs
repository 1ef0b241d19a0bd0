//! Control flow: uniform branches stay branches, and divergent ones become masks.
//!
//! Blocks are laid out in the order of the [`Structure`](crate::analysis::Structure) tree. An edge
//! does not jump: it records who takes it, in a flag if all lanes agree and in masks if not, and
//! the target runs when its turn comes if any lane waits for it.

use super::values::{Forms, Widened};
use super::{Mask, Widener};
use crate::tuning::widening::{LAST_PASS_LIMIT, SPECULATION_LIMIT};
use crate::{Binary, Block, Compare, Edge, Flow, Inst, Math, Op, Terminator, Type, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The lanes that have taken an edge to a block and wait for it to run.
#[derive(Clone)]
enum Pending {
    Flag(Var),
    Masks(SmallVec<[Var; 4]>),
}

#[derive(Default)]
pub struct FlowState {
    /// The mask of each owner, and the offset from which its inactive lanes' frames are free.
    masks: FxHashMap<Block, (Mask, u64)>,
    pending: FxHashMap<Block, Pending>,
    vars: FxHashMap<Value, Forms<Var>>,
    /// The blocks to which some edge has been built.
    reached: FxHashSet<Block>,
    results: Vec<Var>,
    /// The block in hand may run with no lane active.
    speculating: bool,
}

impl Widener<'_, '_> {
    pub(super) fn function(&mut self) -> Vec<Value> {
        for (&param, &value) in self.source.params().iter().zip(self.inputs.params) {
            self.define_parts_from_param(param, value);
        }
        self.flow.results =
            self.source.results.iter().map(|ty| self.b.var(ty.times(self.tile.lanes))).collect();
        self.flow.masks.insert(self.source.entry, (self.mask.clone(), self.inputs.free_private));
        self.subtree(self.source.entry);
        self.flow.results.clone().into_iter().map(|var| self.b.get(var)).collect()
    }

    fn define_parts_from_param(&mut self, param: Value, value: Value) {
        match self.lanes(param).has_base() {
            true => self.define_bases(param, |_, _| value),
            false => self.define_vectors(param, |_, _| value),
        }
    }

    /// The offset from which the lanes that are off here have no further use for private memory.
    pub(super) fn free_private(&self) -> u64 {
        self.flow.masks[&self.divergence.arrivals[self.block].owner].1
    }

    fn subtree(&mut self, mut block: Block) {
        // The last child is a tail call, so that a long chain of blocks takes no stack.
        loop {
            let node = &self.divergence.structure.nodes[block];
            let children = if self.divergence.cfg.is_header(block) {
                node.after.iter().for_each(|&child| self.prepare(child));
                self.looped(block);
                node.after.clone()
            } else {
                self.body(block)
            };
            let Some((&last, others)) = children.split_last() else { return };
            others.iter().for_each(|&child| self.run_if_pending(child));
            if !self.divergence.structure.nodes[last].inevitable {
                return self.run_if_pending(last);
            }
            block = last;
        }
    }

    fn looped(&mut self, header: Block) {
        let divergent = self.divergence.arrivals[header].divergent_loop;
        let inside = self.divergence.structure.subtree(header).iter();
        for &inst in inside.flat_map(|&block| &self.source[block].insts) {
            if self.source[inst].op == Op::Hold(header) {
                let vars = self.new_vars(inst);
                self.clear(&vars);
                // Its block is not built if a condition turns out to be constant.
                self.values[inst] = Widened::Held(vars.clone());
                self.flow.vars.insert(inst, vars);
            }
        }
        let pending = self.new_pending(divergent);
        if let Pending::Masks(vars) = &pending {
            let entry =
                self.divergence.structure.nodes[header].parent.expect("a loop has a preheader");
            let (mask, _) = self.flow.masks[&self.divergence.arrivals[entry].owner].clone();
            self.set_masks(vars, &mask);
        }
        self.flow.pending.insert(header, pending.clone());
        self.repeat(|this| {
            if let Pending::Masks(vars) = &pending {
                let mask = this.get_masks(vars);
                this.flow.masks.insert(header, (Some(mask), u64::MAX));
            }
            this.reset(&pending);
            for child in this.body(header) {
                this.run_if_pending(child);
            }
            if divergent {
                this.remark(
                    "work-items leave this loop at different times, so it runs under a mask",
                );
            }
            this.any_pending(&pending).0
        });
    }

    /// Builds a block and the children that only it leads to. Returns its other children.
    fn body(&mut self, block: Block) -> Vec<Block> {
        let data = &self.source[block];
        let is_direct = |child: &Block| self.divergence.cfg.predecessors[*child] == [block];
        let (direct, later): (Vec<Block>, Vec<Block>) =
            self.divergence.structure.nodes[block].inner.iter().partition(|child| is_direct(child));
        self.block = block;
        self.mask = self.flow.masks[&self.divergence.arrivals[block].owner].0.clone();
        for &param in data.params.iter().filter(|_| block != self.source.entry) {
            let vars = self.flow.vars[&param].clone();
            self.read(param, &vars);
        }
        data.insts.iter().for_each(|&inst| self.instruction(inst));
        later.iter().for_each(|&child| self.prepare(child));
        match &data.terminator {
            Terminator::Jump(edge) if direct.is_empty() => self.edge(edge, None, self.mask.clone()),
            Terminator::Jump(_) => return [direct, later].concat(),
            &Terminator::Branch { condition, ref edges, expect }
                if self.divergence.diverges(self.source, block) =>
            {
                self.divergent_branch(condition, edges, expect, &direct);
            }
            &Terminator::Branch { condition, ref edges, expect } => {
                self.uniform_branch(condition, edges, expect, &direct)
            }
            Terminator::Return(values) => {
                for (&value, var) in values.iter().zip(self.flow.results.clone()) {
                    let vector = self.vector(value, Default::default());
                    self.b.set(var, vector);
                }
            }
            Terminator::Barrier(_) => unreachable!("regions have no barriers"),
            Terminator::Unreachable => {}
        }
        later
    }

    fn uniform_branch(
        &mut self,
        condition: Value,
        edges: &[Edge; 2],
        expect: Option<bool>,
        direct: &[Block],
    ) {
        let (mut condition, from) = (self.base(condition, 0), self.block);
        if self.flow.speculating {
            // If no work-item computes the condition, it may be poison.
            condition = self.b.math(Math::Freeze, &[condition]);
        }
        let leaves =
            |edge: &Edge| self.divergence.cfg.loops_left(from, edge.block).next().is_some();
        if self.mask.is_some() && direct.is_empty() && edges.iter().any(leaves) {
            // A loop's end is rare, so a branch costs less than to narrow the masks in each pass.
            self.either(condition, expect.or(Some(!leaves(&edges[0]))), |this, side| {
                this.edge(&edges[usize::from(!side)], None, this.mask.clone());
                Vec::new()
            });
            return;
        }
        for (edge, side) in
            edges.iter().zip([true, false]).filter(|(edge, _)| !direct.contains(&edge.block))
        {
            let taken = if side { condition } else { self.b.not(condition) };
            self.edge(edge, Some(taken), self.mask.clone());
        }
        if !direct.is_empty() {
            self.either(condition, expect, |this, side| {
                let target = edges[usize::from(!side)].block;
                if direct.contains(&target) {
                    this.subtree(target);
                }
                Vec::new()
            });
        }
    }

    fn divergent_branch(
        &mut self,
        condition: Value,
        edges: &[Edge; 2],
        expect: Option<bool>,
        direct: &[Block],
    ) {
        let masks = [true, false].map(|side| {
            let parts = self.parts(true);
            let mask = |part| {
                let holds = self.vector(condition, part);
                let taken = if side { holds } else { self.b.not(holds) };
                self.part_mask(part).map_or(taken, |mask| self.b.both(mask, taken))
            };
            parts.map(mask).collect::<SmallVec<[Value; 4]>>()
        });
        let from = self.block;
        let returned = self.free_private().max(self.inputs.own_private);
        for (edge, mask) in
            edges.iter().zip(&masks).filter(|(edge, _)| !direct.contains(&edge.block))
        {
            self.edge(edge, None, Some(mask.clone()));
        }
        for (side, mask) in
            masks.into_iter().enumerate().filter(|(side, _)| direct.contains(&edges[*side].block))
        {
            let target = edges[side].block;
            let free = if self.only_returns(edges[1 - side].block) { returned } else { u64::MAX };
            self.flow.masks.insert(target, (Some(mask.clone()), free));
            let expect = expect.map(|usual| usual == (side == 0));
            let leaves = |to| self.divergence.cfg.loops_left(from, to).next().is_some();
            let goes_on = leaves(edges[1 - side].block) && !leaves(target);
            let limit = if goes_on { LAST_PASS_LIMIT } else { SPECULATION_LIMIT };
            if expect != Some(false) && self.is_cheap(target, limit) {
                self.flow.speculating = true;
                self.subtree(target);
                self.flow.speculating = false;
            } else {
                let any = self.any_of(&mask);
                self.when(any, expect, |this| this.subtree(target));
            }
        }
    }

    fn only_returns(&self, block: Block) -> bool {
        let data = &self.source[block];
        self.source.results.is_empty()
            && data.insts.is_empty()
            && matches!(data.terminator, Terminator::Return(_))
    }

    fn is_cheap(&self, block: Block, limit: usize) -> bool {
        let cheap = |&inst: &Value| match self.source[inst].op {
            Op::Binary(op, _) => !op.is_division() && !matches!(op, Binary::FDiv | Binary::FRem),
            Op::Math(op) => op != Math::Sqrt,
            ref op => op.is_pure(),
        };
        let data = &self.source[block];
        // With no lane on, an edge that is recorded in masks has no effect.
        let is_masked =
            |next| matches!(self.flow.pending.get(&next), Some(Pending::Masks(_)) | None);
        let only_passes_on = match data.terminator {
            Terminator::Jump(_) => true,
            Terminator::Branch { .. } => data.successors().all(is_masked),
            _ => false,
        };
        self.divergence.structure.subtree(block).len() == 1
            && only_passes_on
            && data.insts.len() <= limit
            && data.insts.iter().all(cheap)
    }

    /// Sets up the variables through which edges reach a block.
    fn prepare(&mut self, block: Block) {
        if !self.divergence.structure.nodes[block].inevitable {
            let pending = self.new_pending(self.divergence.arrivals[block].owner == block);
            self.reset(&pending);
            self.flow.pending.insert(block, pending);
        }
        for &param in &self.source[block].params {
            let vars = self.new_vars(param);
            self.clear(&vars);
            self.flow.vars.insert(param, vars);
        }
    }

    /// Records that the lanes of `mask` take an edge, if the scalar `taken` holds.
    fn edge(&mut self, edge: &Edge, taken: Option<Value>, mut mask: Mask) {
        let target = edge.block;
        let pending = self.flow.pending.get(&target).cloned();
        let scattered = self.divergence.arrivals[target].scattered;
        if let Some(taken) =
            taken.filter(|_| scattered || matches!(pending, Some(Pending::Masks(_))))
        {
            let all = self.b.splat(taken, self.tile.lanes);
            let parts = self.parts(true);
            let narrow = |part| self.part_mask(part).map_or(all, |mask| self.b.both(mask, all));
            mask = Some(parts.map(narrow).collect());
        }
        let once = self.divergence.cfg.loops_left(self.block, target).next().is_none();
        let first = self.flow.reached.insert(target) && once;
        // Lanes that stay in a loop may be written too: whichever way they leave writes them again.
        // Then the writes need not wait for the exit's test.
        let written = if once { &mask } else { &self.mask };
        let blend = if scattered && !first { written.clone() } else { None };
        for (param, &arg) in self.source[target].params.iter().zip(&edge.args) {
            let vars = self.flow.vars[param].clone();
            if let Some((members, field)) = self.bundles.of(*param) {
                self.write_bundled(&vars, &self.arguments_for(members, edge), field);
            } else if self.source[arg].op != Op::Undef {
                self.write(&vars, arg, &blend);
            }
        }
        match pending {
            None => {}
            Some(Pending::Flag(var)) => {
                let taken = taken.unwrap_or_else(|| self.b.bool(true));
                self.b.set(var, taken);
            }
            Some(Pending::Masks(vars)) => {
                let only = first || self.divergence.cfg.is_header(target);
                if let Some(new) = mask.as_mut().filter(|_| !only) {
                    for (new, old) in new.iter_mut().zip(self.get_masks(&vars)) {
                        *new = self.b.binary(Binary::Or, old, *new);
                    }
                }
                self.set_masks(&vars, &mask);
            }
        }
    }

    /// Runs a block's subtree if any lane waits for it.
    fn run_if_pending(&mut self, block: Block) {
        if self.divergence.structure.nodes[block].inevitable {
            return self.subtree(block);
        }
        let (any, mask) = self.any_pending(&self.flow.pending[&block].clone());
        if mask.is_some() {
            self.flow.masks.insert(block, (mask, u64::MAX));
        }
        self.when(any, None, |this| this.subtree(block));
    }

    fn any_pending(&mut self, pending: &Pending) -> (Value, Mask) {
        match pending {
            Pending::Flag(var) => (self.b.get(*var), None),
            Pending::Masks(vars) => {
                let mask = self.get_masks(vars);
                (self.any_of(&mask), Some(mask))
            }
        }
    }

    fn new_pending(&mut self, masked: bool) -> Pending {
        let ty = self.vector_type(Type::BOOL);
        match masked {
            true => Pending::Masks(self.parts(true).map(|_| self.b.var(ty)).collect()),
            false => Pending::Flag(self.b.var(Type::BOOL)),
        }
    }

    fn reset(&mut self, pending: &Pending) {
        let vars = match pending {
            Pending::Flag(var) => std::slice::from_ref(var),
            Pending::Masks(vars) => vars,
        };
        for &var in vars {
            let none = self.b.int(self.b.function.vars[var], 0);
            self.b.set(var, none);
        }
    }

    fn get_masks(&mut self, vars: &[Var]) -> SmallVec<[Value; 4]> {
        vars.iter().map(|&var| self.b.get(var)).collect()
    }

    fn set_masks(&mut self, vars: &[Var], mask: &Mask) {
        let all = self.b.int(self.vector_type(Type::BOOL), -1);
        for (index, &var) in vars.iter().enumerate() {
            self.b.set(var, mask.as_ref().map_or(all, |mask| mask[index]));
        }
    }

    /// Each lane keeps the value from its own last pass through the loop.
    pub(super) fn hold(&mut self, hold: Value, header: Block) {
        let staggered = self.divergence.is_staggered(self.block, header);
        let vars = self.flow.vars[&hold].clone();
        if let Some((members, field)) = self.bundles.of(hold) {
            let held: Vec<Value> = members.iter().map(|&it| self.source[it].args[0]).collect();
            self.write_bundled(&vars, &held, field);
        } else {
            self.write(&vars, self.source[hold].args[0], &self.mask.clone().filter(|_| staggered));
        }
        self.values[hold] = Widened::Held(vars);
    }

    /// Leaves for the masked code unless a condition holds in every lane.
    pub(super) fn require(&mut self, condition: Value) {
        let all = self.holds_in_every_lane(condition);
        self.b.proceed_if(all, self.loop_nest().fallback(), Some(true));
    }

    pub(super) fn unanimous(&mut self, value: Value) {
        let condition = self.source[value].args[0];
        let all = match self.mask.clone() {
            None => self.holds_in_every_lane(condition),
            Some(mask) => {
                let parts = self.parts(true).zip(mask);
                let dissent = |(part, mask)| {
                    let holds = self.vector(condition, part);
                    let fails = self.b.not(holds);
                    self.b.both(mask, fails)
                };
                let dissent: Vec<Value> = parts.map(dissent).collect();
                let any = self.any_of(&dissent);
                self.b.not(any)
            }
        };
        self.define_bases(value, |_, _| all);
    }

    fn holds_in_every_lane(&mut self, condition: Value) -> Value {
        let mut all = self.b.bool(true);
        for row in 0..self.rows(self.shape(condition).per_row) {
            let holds = match self.holds_at_both_ends(condition, row) {
                Some(holds) => holds,
                None => {
                    let parts = self.parts(true).filter(|part| part.row == row);
                    let vectors: Vec<Value> =
                        parts.map(|part| self.vector(condition, part)).collect();
                    let common =
                        vectors.into_iter().reduce(|a, b| self.b.binary(Binary::And, a, b));
                    self.b.all(common.expect("a row has a column"))
                }
            };
            all = self.b.both(all, holds);
        }
        self.b.math(Math::Freeze, &[all])
    }

    /// A scalar test that is enough to show that a whole row is on one side of a bound.
    fn holds_at_both_ends(&mut self, condition: Value, row: u32) -> Option<Value> {
        if self.lanes(condition).is_uniform() {
            return Some(self.base(condition, row));
        }
        let Inst { op: Op::Compare(op), ref args, .. } = self.source[condition] else {
            return None;
        };
        let (op, run, bound) = match self.lanes(args[1]).is_uniform() {
            true => (op, args[0], args[1]),
            false => (op.swapped(), args[1], args[0]),
        };
        let ty = self.source[run].ty;
        let stride = self.lanes(run).stride().filter(|stride| stride.unsigned_abs() < 1 << 16)?;
        if !op.is_order() || !self.lanes(bound).is_uniform() || !ty.is_int() || ty.bits() < 32 {
            return None;
        }
        let (first, bound) = (self.base(run, row), self.base(bound, row));
        let last = self.b.with(Binary::Add, first, stride * i64::from(self.tile.span() - 1));
        let (low, high) = if stride > 0 { (first, last) } else { (last, first) };
        let is_upper = matches!(op, Compare::ULt | Compare::ULe | Compare::SLt | Compare::SLe);
        let inside = self.b.compare(op, if is_upper { high } else { low }, bound);
        let unwrapped =
            self.b.compare(if op.is_signed() { Compare::SLt } else { Compare::ULt }, low, high);
        Some(self.b.both(unwrapped, inside))
    }

    /// Whether a comparison of an id with a bound holds for the last lane of the first row.
    pub(super) fn holds_for_last(&mut self, condition: Value) -> Value {
        let Inst { op, args, .. } = &self.source[condition];
        let (&Op::Compare(op), true) =
            (op, args.iter().all(|&arg| self.lanes(arg).stride().is_some()))
        else {
            return self.b.bool(false);
        };
        let (first, bound) = (self.base(args[0], 0), self.base(args[1], 0));
        let last = self.b.with(Binary::Add, first, (self.tile.span() - 1).into());
        self.b.compare(op, last, bound)
    }
}
