//! Cuts a kernel at its barriers into regions, each a function of its own.
//!
//! The whole group runs one region before any work-item starts the next. A region takes the values
//! that the group shares as parameters and hands them on with [`Op::Keep`], as it does the number
//! of the next region. What each work-item owns waits in its frame.

use super::remat::Remat;
use super::slots::{Slot, Slots, stored_type};
use super::ssa::{demote, promote_vars};
use super::{normalise, place_cuts, share_counters, simplify};
use crate::analysis::{Cfg, Divergence, Seeds};
use crate::{
    Access, Block, Builder, Cast, Compare, Function, Inst, Op, Space, Terminator, Type, Value,
    Values, Var,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// The [`Op::Keep`] slot for the next region's number. If no work-item sets it, the group is done.
pub const NEXT_REGION: u32 = u32::MAX;

pub struct Regions {
    /// The first is where a group starts.
    pub regions: Vec<Function>,
    /// The types of the shared values, which are every region's parameters.
    pub shared: Vec<Type>,
    pub frame_bytes: u64,
    /// Whether work-items may end while others go on. Each region then skips the ended ones.
    pub early_exits: bool,
}

/// Frame slots start at `frame_bytes`, and `disjoint` says that arguments do not overlap.
pub fn cut_into_regions(mut kernel: Function, frame_bytes: u64, disjoint: bool) -> Regions {
    if !kernel.has_barrier() {
        return Regions {
            regions: vec![kernel],
            shared: Vec::new(),
            frame_bytes,
            early_exits: false,
        };
    }
    normalise(&mut kernel);
    share_counters(&mut kernel, disjoint);
    normalise(&mut kernel);
    let group = Divergence::new(&kernel, &Seeds::group(disjoint));
    drop_needless_holds(&mut kernel, &group);
    let remat = Remat::new(&kernel, &group);
    let early_exits = place_cuts(&mut kernel, &group);
    let alive = early_exits.then(|| frame_bytes.next_multiple_of(4));
    let frame_bytes = alive.map_or(frame_bytes, |offset| offset + 4);
    let cfg = Cfg::new(&kernel);
    let slots = Slots::new(&kernel, &cfg, &group, &remat, frame_bytes);

    let mut vars = FxHashMap::default();
    for &value in slots.live.values().flatten().chain(slots.saved.values().flatten()) {
        vars.entry(value).or_insert_with(|| kernel.vars.push(kernel[value].ty));
    }
    let original = kernel.clone();
    demote(&mut kernel, &vars);
    let cutter = Cutter { original: &original, cfg: &cfg, slots: &slots, vars: &vars, alive };
    let starts = std::iter::once(kernel.entry).chain(slots.live.keys().copied());
    let regions = starts.map(|start| cutter.region(&kernel, start)).collect();
    Regions { regions, shared: slots.shared, frame_bytes: slots.frame_bytes, early_exits }
}

/// A hold matters here only where what the group shares inside a loop is no longer shared after it.
/// Such a value may not be kept once, and nothing may be recomputed from it.
fn drop_needless_holds(kernel: &mut Function, group: &Divergence) {
    let homes = group.cfg.homes(kernel);
    let comes_from_shared = |held: Value, header: Block| {
        let is_inside = |it: &Value| homes[*it].is_some_and(|home| group.cfg.in_loop(header, home));
        let (mut seen, mut pending) = (FxHashSet::default(), vec![held]);
        while let Some(value) = pending.pop() {
            let Inst { op, args, .. } = &kernel[value];
            if group.shapes[value].is_shared() {
                return true;
            } else if op.is_pure() || matches!(op, Op::Hold(_)) {
                pending.extend(args.iter().filter(|&arg| is_inside(arg) && seen.insert(*arg)));
            }
        }
        false
    };
    let same = |value: Value| {
        let (&Op::Hold(header), &[held]) = (&kernel[value].op, &kernel[value].args[..]) else {
            return None;
        };
        let matters = group.is_staggered(homes[value]?, header) && comes_from_shared(held, header);
        (!matters).then_some((value, held))
    };
    let replacements = kernel.insts().filter_map(same).collect();
    kernel.replace_uses(&replacements);
    super::remove_dead_code(kernel);
}

struct Cutter<'a> {
    /// The kernel before its values were demoted.
    original: &'a Function,
    cfg: &'a Cfg,
    slots: &'a Slots,
    vars: &'a FxHashMap<Value, Var>,
    /// The offset of the flag that says whether a work-item still runs.
    alive: Option<u64>,
}

/// The instructions that save values, each with its value's type.
type Saves = FxHashMap<Value, Type>;

fn frame_access(ty: Type) -> Access {
    Access::new(Space::Private, ty.bytes())
}

impl Cutter<'_> {
    fn region(&self, kernel: &Function, start: Block) -> Function {
        let (mut function, copies) = copy_to_barriers(kernel, self.cfg, start);
        let mut b = Builder::new(&mut function);
        for &ty in &self.slots.shared {
            b.function.add_param(b.block, ty);
        }
        let idle = b.function.add_block();
        b.function[idle].terminator = Terminator::Return(Values::new());
        let resumes = self.slots.live.contains_key(&start);
        if let Some(offset) = self.alive.filter(|_| resumes) {
            let flag = b.int(Type::PTR, offset as i64);
            let flag = b.load(Type::I32, frame_access(Type::I32), flag);
            let alive = b.compare_with(Compare::Ne, flag, 0);
            b.proceed_if(alive, idle, Some(true));
        }
        let mut restored = FxHashMap::default();
        for &value in self.slots.live.get(&start).into_iter().flatten() {
            self.restore(&mut b, value, &mut restored);
        }
        let restoring = b.block;
        b.jump(copies[0].1);

        let (mut saves, mut ends) = (Saves::default(), Vec::new());
        for &(original, copy) in &copies {
            b.block = copy;
            match &kernel[original].terminator {
                Terminator::Barrier(edge) => self.save(&mut b, edge.block, resumes, &mut saves),
                Terminator::Return(_) => ends.push(copy),
                _ => {}
            }
        }
        // In a region with no barrier ahead, the others end too.
        if b.function.any_op(|op| *op == Op::Keep(NEXT_REGION)) {
            for block in ends {
                b.block = block;
                self.set_alive(&mut b, false);
            }
        }

        promote_vars(&mut function);
        drop_needless_saves(&mut function, &saves);
        super::remove_dead_code(&mut function);
        sink_reloads(&mut function, restoring, &saves);
        simplify(&mut function);
        function
    }

    /// Reloads or recomputes a value at the start of a region.
    fn restore(
        &self,
        b: &mut Builder,
        value: Value,
        restored: &mut FxHashMap<Value, Value>,
    ) -> Value {
        if let Some(&known) = restored.get(&value) {
            return known;
        }
        let inst = &self.original[value];
        b.location = inst.location;
        let new = match self.slots.slots.get(&value) {
            Some(&Slot::Shared(index)) => b.function.params()[index as usize],
            Some(&Slot::Frame(offset)) => {
                let (ty, pointer) = (stored_type(inst.ty), b.int(Type::PTR, offset as i64));
                let stored = b.load(ty, frame_access(ty), pointer);
                b.cast(Cast::Trunc, stored, inst.ty)
            }
            None => {
                let args: Vec<Value> =
                    inst.args.iter().map(|&arg| self.restore(b, arg, restored)).collect();
                b.emit(inst.op.clone(), inst.ty, &args)
            }
        };
        if let Some(&var) = self.vars.get(&value) {
            b.set(var, new);
        }
        restored.insert(value, new);
        new
    }

    /// Ends the current block by saving what the region at `next` needs.
    fn save(&self, b: &mut Builder, next: Block, resumes: bool, saves: &mut Saves) {
        for value in &self.slots.saved[&next] {
            let current = b.get(self.vars[value]);
            let save = match self.slots.slots[value] {
                Slot::Shared(index) => b.emit(Op::Keep(index), Type::VOID, &[current]),
                Slot::Frame(offset) => {
                    let (ty, pointer) =
                        (stored_type(b.ty(current)), b.int(Type::PTR, offset as i64));
                    let stored = b.cast(Cast::ZExt, current, ty);
                    b.emit(Op::Store(frame_access(ty)), Type::VOID, &[pointer, stored])
                }
            };
            saves.insert(save, b.ty(current));
        }
        if !resumes {
            self.set_alive(b, true);
        }
        let number = b.i32(1 + self.slots.live.range(..next).count() as i64);
        b.emit(Op::Keep(NEXT_REGION), Type::VOID, &[number]);
        b.terminate(Terminator::Return(Values::new()));
    }

    fn set_alive(&self, b: &mut Builder, alive: bool) {
        if let Some(offset) = self.alive {
            let (pointer, flag) = (b.int(Type::PTR, offset as i64), b.i32(alive.into()));
            b.store(frame_access(Type::I32), pointer, flag);
        }
    }
}

/// A block of the kernel, and how many of the loops around a region's start are still in the pass
/// that the region resumed.
type Visit = (Block, usize);

/// Copies what `start` reaches without passing a barrier into a function with an empty entry block.
/// Returns each block with its copy, `start` first. One that ends in a barrier is left open.
///
/// The rest of a loop's pass is copied apart from its later passes. The loop thus keeps its header,
/// where its work-items reconverge, even if they go round again without a barrier.
fn copy_to_barriers(kernel: &Function, cfg: &Cfg, start: Block) -> (Function, Vec<(Block, Block)>) {
    let mut around: Vec<Block> = cfg.loops(start).collect();
    around.reverse();
    let follow = |resumed: usize, next: Block| -> Visit {
        let goes_on = |&&header: &&Block| header != next && cfg.in_loop(header, next);
        (next, around[..resumed].iter().take_while(goes_on).count())
    };
    let mut function = Function::new(&kernel.name);
    let (mut visits, mut blocks) = (Vec::<Visit>::new(), FxHashMap::default());
    let mut stack = vec![(start, around.len())];
    while let Some(visit @ (block, resumed)) = stack.pop() {
        blocks.entry(visit).or_insert_with(|| {
            visits.push(visit);
            if !kernel[block].ends_in_barrier() {
                stack.extend(kernel[block].successors().map(|next| follow(resumed, next)));
            }
            function.add_block()
        });
    }

    // A value that has two copies reaches its uses through a variable.
    let (mut kernel, mut seen, mut vars) =
        (Cow::Borrowed(kernel), FxHashSet::default(), FxHashMap::default());
    for &(block, _) in visits.iter().filter(|visit| !seen.insert(visit.0)) {
        let Function { values, blocks, vars: types, .. } = kernel.to_mut();
        vars.extend(blocks[block].values().map(|value| (value, types.push(values[value].ty))));
    }
    if !vars.is_empty() {
        demote(kernel.to_mut(), &vars);
    }

    // The visits are in depth-first order, so each value is copied before its uses.
    function.vars = kernel.vars.clone();
    let mut values = FxHashMap::default();
    for visit @ &(block, resumed) in &visits {
        let (copy, mut data) = (blocks[visit], kernel[block].clone());
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let new = function.values.push(kernel[*value].clone());
            values.insert(std::mem::replace(value, new), new);
        }
        for value in kernel.operands(block).filter(|&value| kernel[value].op.is_floating()) {
            values.insert(value, function.floating(kernel[value].op.clone(), kernel[value].ty));
        }
        if data.ends_in_barrier() {
            data.terminator = Terminator::Unreachable;
        }
        for edge in data.terminator.edges_mut() {
            edge.block = blocks[&follow(resumed, edge.block)];
        }
        function[copy] = data;
        function.map_operands(copy, |value| values[&value]);
    }
    (function, visits.iter().map(|visit| (visit.0, blocks[visit])).collect())
}

/// Drops the saves of undefined values, and of what their slot holds already.
fn drop_needless_saves(function: &mut Function, saves: &Saves) {
    let unwrap = |value: Value, cast: Cast| match function[value].op == Op::Cast(cast) {
        true => function[value].args[0],
        false => value,
    };
    let is_needless = |save: Value, ty: Type| match (&function[save].op, &function[save].args[..]) {
        (&Op::Keep(index), &[value]) => function.params()[index as usize] == value,
        (_, &[pointer, value]) => {
            // The reload truncates what the save extended.
            let is_padded = stored_type(ty) != ty;
            let source = &function
                [if is_padded { unwrap(unwrap(value, Cast::ZExt), Cast::Trunc) } else { value }];
            source.op == Op::Undef
                || (matches!(source.op, Op::Load(_)) && source.args[0] == pointer)
        }
        _ => false,
    };
    let needless: FxHashSet<Value> =
        saves.iter().filter(|&(&save, &ty)| is_needless(save, ty)).map(|(&save, _)| save).collect();
    for block in function.order() {
        function[block].insts.retain(|inst| !needless.contains(inst));
    }
}

/// Moves each reload down to its first use, but into no loop, so that it holds no register before.
fn sink_reloads(function: &mut Function, restoring: Block, saves: &Saves) {
    let cfg = Cfg::new(function);
    let mut targets = FxHashMap::<Value, Block>::default();
    for &block in &cfg.order {
        for value in
            function.operands(block).filter(|&value| matches!(function[value].op, Op::Load(_)))
        {
            targets
                .entry(value)
                .and_modify(|old| *old = cfg.common_dominator(*old, block))
                .or_insert(block);
        }
    }
    for reload in function[restoring].insts.clone() {
        let Some(mut target) = targets.get(&reload).copied() else { continue };
        if let Some(outermost) = cfg.loops(target).last() {
            target = cfg.dominator(outermost).unwrap_or(restoring);
        }
        if target != restoring && cfg.dominates(restoring, target) {
            function[restoring].insts.retain(|&inst| inst != reload);
            let needs =
                |inst: &Value| function[*inst].args.contains(&reload) || saves.contains_key(inst);
            let position = function[target]
                .insts
                .iter()
                .position(needs)
                .unwrap_or(function[target].insts.len());
            function[target].insts.insert(position, reload);
        }
    }
}
