//! Finds the loads that may give each work-item of a group another value, even from one address.
//!
//! `x = lid == 0 ? tile[0] : 0; tile[lid] = y;` has no race, but LLVM lets every work-item load
//! `tile[0]`. Only the first is sure to load it before it changes, and only the first uses it. One
//! work-item's copy of such a value cannot stand for the group's.
//!
//! `if (count < most) atomic_inc(&count);` is a race, but one that programs have on purpose. Each
//! work-item must then keep to the side that it took.

use super::{Address, Arithmetic, Cfg};
use crate::{Access, Block, Function, Inst, MemoryOrder, Op, Space, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// The memory that an access may touch.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Object {
    space: Space,
    /// The argument or the symbol that the pointer comes from, if that sets it apart from others.
    root: Option<Op>,
}

impl Object {
    const ANY: Self = Self { space: Space::Generic, root: None };

    fn new(function: &Function, pointer: Value, space: Space, disjoint: bool) -> Self {
        let address = Address::new(function, pointer, Arithmetic::Modular);
        Self { space, root: address.object(function, disjoint).cloned() }
    }

    /// What may hold other values after an instruction. An acquire shows other threads' stores,
    /// and a release lets them be made.
    fn changed_by(function: &Function, inst: &Inst, disjoint: bool) -> Option<Self> {
        match inst.op {
            Op::Call(_) | Op::Fence(..) => Some(Self::ANY),
            Op::Atomic(_, access)
                if access.space != Space::Local && access.order != MemoryOrder::Relaxed =>
            {
                Some(Self::ANY)
            }
            Op::Store(access) | Op::Atomic(_, access) if access.space != Space::Private => {
                Some(Self::new(function, inst.args[0], access.space, disjoint))
            }
            _ => None,
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        (self.space == other.space || [self.space, other.space].contains(&Space::Generic))
            && (self.root == other.root || self.root.is_none() || other.root.is_none())
    }
}

/// The loads whose memory the same work-item may change, before or after, with no barrier between.
/// Only those on the way to a barrier count. `disjoint` says that arguments do not overlap.
pub fn racing_loads(function: &Function, cfg: &Cfg, disjoint: bool) -> EntitySet<Value> {
    let waits = cfg.reaching(|block| function[block].ends_in_barrier());
    let place = |inst: &Inst| {
        let Address { root, terms, constant } =
            Address::new(function, inst.args[0], Arithmetic::Modular);
        (root, terms, constant)
    };
    let mut writers = FxHashMap::<Object, FxHashSet<Block>>::default();
    let mut written = FxHashMap::<_, FxHashSet<Block>>::default();
    let (mut loads, mut tests) = (Vec::new(), Vec::new());
    for &block in cfg.order.iter().filter(|&&block| waits[block]) {
        for &value in &function[block].insts {
            let inst = &function[value];
            if let Some(object) = Object::changed_by(function, inst, disjoint) {
                writers.entry(object).or_default().insert(block);
                if inst.op.access().is_some() {
                    written.entry(place(inst)).or_default().insert(block);
                }
            } else if let Op::Load(Access { space, .. }) = inst.op
                && space != Space::Constant
            {
                if decides_branch(function, block, value) {
                    tests.push((value, block));
                } else {
                    let object = Object::new(function, inst.args[0], space, disjoint);
                    loads.push((value, block, object));
                }
            }
        }
    }
    let mut racing = EntitySet::new();
    for (changed, blocks) in writers {
        let near = near(function, cfg, &blocks);
        for (load, block, object) in &loads {
            if near[*block] && object.overlaps(&changed) {
                racing.insert(*load);
            }
        }
    }
    for (load, block) in tests {
        if written.get(&place(&function[load])).is_some_and(|it| near(function, cfg, it)[block]) {
            racing.insert(load);
        }
    }
    racing
}

/// The blocks that come before or after one of `blocks` with no barrier between, those included.
fn near(function: &Function, cfg: &Cfg, blocks: &FxHashSet<Block>) -> SecondaryMap<Block, bool> {
    let is_open = |block: Block| !function[block].ends_in_barrier();
    let mut near = cfg.reaching_through(|block| blocks.contains(&block), is_open);
    let (mut seen, mut later) = (EntitySet::new(), Vec::from_iter(blocks.iter().copied()));
    while let Some(block) = later.pop() {
        near[block] = true;
        if seen.insert(block) && is_open(block) {
            later.extend(function[block].successors());
        }
    }
    near
}

/// Whether the block branches on a comparison of the load. Then every work-item that runs it needs
/// its value, so a change of it would be a race in the program itself. That is believed only of a
/// write to the very same address.
fn decides_branch(function: &Function, block: Block, load: Value) -> bool {
    let Some(condition) = function[block].terminator.condition() else { return false };
    let is_load = |&arg: &Value| {
        arg == load || (matches!(function[arg].op, Op::Cast(_)) && function[arg].args[0] == load)
    };
    matches!(function[condition].op, Op::Compare(_)) && function[condition].args.iter().any(is_load)
}
