//! Finds what lives across each barrier, and where it waits.
//!
//! A loop's variable and its next value share a slot if they can, so that a region which only
//! passes the value on has nothing to copy. Slots are reused between barriers.

use super::remat::Remat;
use crate::analysis::{Cfg, Divergence};
use crate::{Block, Edge, Function, Terminator, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    /// One value for the group, by its index in [`Slots::shared`].
    Shared(u32),
    /// An offset in each work-item's frame.
    Frame(u64),
}

pub struct Slots {
    /// For each block that follows a barrier, the values that are live there.
    pub live: BTreeMap<Block, Vec<Value>>,
    /// For each such block, those that are saved: the rest are recomputed from them.
    pub saved: BTreeMap<Block, BTreeSet<Value>>,
    pub slots: FxHashMap<Value, Slot>,
    pub shared: Vec<Type>,
    pub frame_bytes: u64,
}

/// The type in which a value of type `ty` waits in a frame.
pub fn stored_type(ty: Type) -> Type {
    if ty.is_int() { Type::int(ty.bits().next_power_of_two().max(8)) } else { ty }
}

impl Slots {
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        group: &Divergence,
        remat: &Remat,
        frame_bytes: u64,
    ) -> Self {
        let live = live_after_barriers(function, cfg);
        let mut saved = BTreeMap::new();
        let mut cuts_of = BTreeMap::<Value, BTreeSet<Block>>::new();
        for (&cut, values) in &live {
            let (mut seen, mut stack) = (BTreeSet::new(), values.clone());
            while let Some(value) = stack.pop() {
                if seen.insert(value) && remat.is_recomputed(value) {
                    stack.extend(&function[value].args);
                }
            }
            seen.retain(|&value| !remat.is_recomputed(value));
            seen.iter().for_each(|&value| _ = cuts_of.entry(value).or_default().insert(cut));
            saved.insert(cut, seen);
        }

        let mut this =
            Self { live, saved, slots: FxHashMap::default(), shared: Vec::new(), frame_bytes };
        let mut places: Vec<(u64, u32, BTreeSet<Block>)> = Vec::new();
        let (shared, each): (BTreeMap<_, _>, _) =
            cuts_of.into_iter().partition(|(value, _)| group.shapes[*value].is_shared());
        for value in shared.into_keys() {
            this.slots.insert(value, Slot::Shared(this.shared.len() as u32));
            this.shared.push(function[value].ty);
        }
        for (values, mut cuts) in coalesce(function, cfg, each) {
            let bytes = stored_type(function[values[0]].ty).bytes();
            let free =
                places.iter().position(|place| place.1 == bytes && place.2.is_disjoint(&cuts));
            let index = free.unwrap_or_else(|| {
                let offset = this.frame_bytes.next_multiple_of(bytes.max(4).into());
                this.frame_bytes = offset + u64::from(bytes);
                places.push((offset, bytes, BTreeSet::new()));
                places.len() - 1
            });
            places[index].2.append(&mut cuts);
            this.slots
                .extend(values.into_iter().map(|value| (value, Slot::Frame(places[index].0))));
        }
        this
    }
}

/// Joins each block parameter with its arguments, unless both wait at the same barrier.
fn coalesce(
    function: &Function,
    cfg: &Cfg,
    cuts_of: BTreeMap<Value, BTreeSet<Block>>,
) -> Vec<(Vec<Value>, BTreeSet<Block>)> {
    let mut classes: Vec<_> =
        cuts_of.into_iter().map(|(value, cuts)| (vec![value], cuts)).collect();
    let mut class_of: FxHashMap<Value, usize> =
        classes.iter().map(|class| class.0[0]).zip(0..).collect();
    let saved: BTreeSet<Value> = class_of.keys().copied().collect();
    let mut edges: Vec<(Block, &Edge)> = (cfg.order.iter())
        .flat_map(|&from| function[from].terminator.edges().iter().map(move |edge| (from, edge)))
        .collect();
    edges.sort_by_key(|&(from, _)| std::cmp::Reverse(cfg.depth(from)));
    for (_, edge) in edges {
        for (&param, &arg) in function[edge.block].params.iter().zip(&edge.args) {
            if function[arg].op.is_floating() {
                continue;
            }
            let [a, b] = [param, arg].map(|value| {
                *class_of.entry(value).or_insert_with(|| {
                    classes.push((vec![value], BTreeSet::new()));
                    classes.len() - 1
                })
            });
            if a != b && classes[a].1.is_disjoint(&classes[b].1) {
                let (values, mut cuts) = std::mem::take(&mut classes[a.max(b)]);
                class_of.extend(values.iter().map(|&value| (value, a.min(b))));
                classes[a.min(b)].1.append(&mut cuts);
                classes[a.min(b)].0.extend(values);
            }
        }
    }
    classes.retain(|(_, cuts)| !cuts.is_empty());
    classes.iter_mut().for_each(|(values, _)| values.retain(|value| saved.contains(value)));
    classes
}

fn live_after_barriers(function: &Function, cfg: &Cfg) -> BTreeMap<Block, Vec<Value>> {
    let homes = cfg.homes(function);
    let mut live: BTreeMap<Block, Vec<Value>> = BTreeMap::new();
    let mut users = BTreeMap::<Value, Vec<Block>>::new();
    for &block in &cfg.order {
        if let Terminator::Barrier(edge) = &function[block].terminator {
            live.insert(edge.block, Vec::new());
        }
        for value in
            function.operands(block).filter(|&value| homes[value].is_some_and(|home| home != block))
        {
            users.entry(value).or_default().push(block);
        }
    }
    let mut visited = SecondaryMap::<Block, Option<Value>>::new();
    for (value, mut stack) in users {
        while let Some(block) = stack.pop() {
            if homes[value] != Some(block) && visited[block].replace(value) != Some(value) {
                live.entry(block).and_modify(|values| values.push(value));
                stack.extend(&cfg.predecessors[block]);
            }
        }
    }
    live
}
