//! Nests any reducible control flow into SPIR-V's selections and loops, and copies no code.
//!
//! Blocks are written in the order of [`Structure`]. One with a single way in is written where that
//! edge is. Any other has a flag, which its edges set, and stands under an `if` on that flag unless
//! every work-item gets there. A loop's flag says whether to go round again, so each loop has one
//! exit, at its end. Work-items therefore meet again wherever they do on the CPU.

use super::module::Id;
use super::{Declaration, Writer};
use crate::{Error, MAX_NESTING};
use cranelift_entity::SecondaryMap;
use sorrel_ir::analysis::{Cfg, Structure};
use sorrel_ir::{self as ir, Block, Edge, Space, Terminator, Type};
use spirv::Op;

struct Layout {
    cfg: Cfg,
    structure: Structure,
    /// Whether a block runs after an access to global memory that a barrier might have to order.
    follows_global_access: SecondaryMap<Block, bool>,
}

impl Layout {
    /// Whether `to` is written at its edge from `from`.
    fn is_direct(&self, from: Block, to: Block) -> bool {
        let mut entries =
            self.cfg.predecessors[to].iter().filter(|&&it| !self.cfg.dominates(to, it));
        entries.next() == Some(&from)
            && entries.next().is_none()
            && self.cfg.loops_left(from, to).next().is_none()
    }
}

impl Writer<'_> {
    pub(super) fn body(&mut self) -> Result<(), Error> {
        let function = self.function;
        let cfg = Cfg::new(function);
        let is_global = |&value: &ir::Value| {
            function[value].op.access().is_some_and(|it| it.space == Space::Global)
        };
        let mut stack = cfg.order.clone();
        stack.retain(|&block| function[block].insts.iter().any(is_global));
        let mut follows_global_access = SecondaryMap::<Block, bool>::new();
        while let Some(block) = stack.pop() {
            if !std::mem::replace(&mut follows_global_access[block], true) {
                stack.extend(function[block].successors());
            }
        }
        let layout =
            Layout { structure: Structure::new(function, &cfg), cfg, follows_global_access };
        self.subtree(&layout, function.entry, 0)
    }

    fn subtree(&mut self, layout: &Layout, block: Block, depth: u32) -> Result<(), Error> {
        if depth >= MAX_NESTING {
            return Err(Error::DeepNesting);
        }
        if !layout.cfg.is_header(block) {
            return self.block(layout, block, depth);
        }
        let after = &layout.structure.nodes[block].after;
        self.clear_flags(layout, after);
        let [header, body, latch, end] = [(); 4].map(|()| self.module.id());
        self.go_on_at(header, header);
        self.module.effect(Op::LoopMerge, &[end, latch, 0]);
        self.go_on_at(body, body);
        self.set_flag(block, false);
        self.block(layout, block, depth + 1)?;
        let again = self.read(Declaration::Flag(block), Type::BOOL);
        self.module.effect(Op::BranchConditional, &[again, latch, end]);
        self.module.effect(Op::Label, &[latch]);
        self.go_on_at(header, end);
        self.joins(layout, after, depth)
    }

    /// Jumps to one label, and starts the block of another.
    fn go_on_at(&mut self, target: Id, next: Id) {
        self.module.effect(Op::Branch, &[target]);
        self.module.effect(Op::Label, &[next]);
    }

    fn set_flag(&mut self, block: Block, value: bool) {
        let value = self.constant(Type::BOOL, value.into());
        self.assign(Declaration::Flag(block), Type::BOOL, value);
    }

    fn clear_flags(&mut self, layout: &Layout, blocks: &[Block]) {
        for &block in blocks.iter().filter(|&&block| !layout.structure.nodes[block].inevitable) {
            self.set_flag(block, false);
        }
    }

    /// Writes a block, and what it dominates within its loop.
    fn block(&mut self, layout: &Layout, block: Block, depth: u32) -> Result<(), Error> {
        let data = &self.function[block];
        for &param in &data.params {
            self.ids[param] = self.read(Declaration::Slot(param), self.function[param].ty);
        }
        data.insts.iter().try_for_each(|&value| self.instruction(value))?;
        let mut joins = layout.structure.nodes[block].inner.clone();
        joins.retain(|&child| !layout.is_direct(block, child));
        self.clear_flags(layout, &joins);
        match &data.terminator {
            Terminator::Jump(edge) | Terminator::Barrier(edge) => {
                if let Terminator::Barrier(_) = data.terminator {
                    self.barrier(layout.follows_global_access[block]);
                }
                let always = self.constant(Type::BOOL, 1);
                if let Some(next) = self.leave(layout, block, edge, always) {
                    self.subtree(layout, next, depth)?;
                }
            }
            Terminator::Branch { condition, edges: [yes, no], .. } => {
                let holds = self.operand(*condition);
                let fails = self.emit(Op::LogicalNot, Type::BOOL, &[holds]);
                let arms =
                    [self.leave(layout, block, yes, holds), self.leave(layout, block, no, fails)];
                self.selection(layout, holds, arms, depth)?;
            }
            Terminator::Return(_) | Terminator::Unreachable => {}
        }
        self.joins(layout, &joins, depth)
    }

    /// Prepares an edge that is taken if `condition` holds. Gives its target if that is to be written
    /// here. The stores are unconditional: a work-item that is in this block is on its way to no
    /// other, and whichever edge it takes to the target stores the parameters again.
    fn leave(&mut self, layout: &Layout, from: Block, edge: &Edge, condition: Id) -> Option<Block> {
        for (&param, &arg) in self.function[edge.block].params.iter().zip(&edge.args) {
            let value = self.operand(arg);
            self.assign(Declaration::Slot(param), self.function[param].ty, value);
        }
        if layout.is_direct(from, edge.block) {
            return Some(edge.block);
        }
        if layout.cfg.dominates(edge.block, from) || !layout.structure.nodes[edge.block].inevitable
        {
            self.assign(Declaration::Flag(edge.block), Type::BOOL, condition);
        }
        None
    }

    fn selection(
        &mut self,
        layout: &Layout,
        condition: Id,
        arms: [Option<Block>; 2],
        depth: u32,
    ) -> Result<(), Error> {
        if arms == [None, None] {
            return Ok(());
        }
        let end = self.module.id();
        let labels = arms.map(|arm| if arm.is_some() { self.module.id() } else { end });
        self.module.effect(Op::SelectionMerge, &[end, 0]);
        self.module.effect(Op::BranchConditional, &[condition, labels[0], labels[1]]);
        for (arm, label) in arms.into_iter().zip(labels) {
            if let Some(block) = arm {
                self.module.effect(Op::Label, &[label]);
                self.subtree(layout, block, depth + 1)?;
                self.module.effect(Op::Branch, &[end]);
            }
        }
        self.module.effect(Op::Label, &[end]);
        Ok(())
    }

    /// Writes blocks that work-items have been waiting to enter.
    fn joins(&mut self, layout: &Layout, blocks: &[Block], depth: u32) -> Result<(), Error> {
        blocks.iter().try_for_each(|&block| {
            if layout.structure.nodes[block].inevitable {
                return self.subtree(layout, block, depth);
            }
            let is_wanted = self.read(Declaration::Flag(block), Type::BOOL);
            self.selection(layout, is_wanted, [Some(block), None], depth)
        })
    }
}
