//! Finds the fields that may stay in memory order, because the same is done to each.
//!
//! The four sums of `sum += row[i] * weight` on `float4` are a *bundle*. Sixteen lanes fill four
//! vectors whether these hold a field each or four work-items each, and arithmetic does not care. So
//! the loads need no transpose, and only a use of one field on its own does.
//!
//! Bundles grow from the windows that are loaded, along their uses. Any choice gives the right result,
//! since the widener converts operands that are in the other order.

use super::{Divergence, Windows};
use crate::tuning::widening::{BUNDLE_USERS, LOOP_CONVERSIONS, SPREAD_CONVERSIONS};
use crate::{Block, Function, Op, Type, Value, Values};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Bundles {
    /// The members of each, field by field: loads, like instructions of one block, or its parameters.
    members: Vec<Values>,
    /// Each member's bundle and field.
    places: FxHashMap<Value, (usize, usize)>,
}

impl Bundles {
    pub fn new(function: &Function, divergence: &Divergence, windows: &Windows) -> Self {
        let is_dense = |window: &&[Value]| {
            let first = &function[window[0]];
            let bytes = i64::from(first.ty.bytes()) * window.len() as i64;
            let stride = divergence.lanes(first.args[0]).likely_stride();
            matches!(first.op, Op::Load(_))
                && window.len().is_power_of_two()
                && first.ty.bits() >= 8
                && first.ty.bits().is_power_of_two()
                && stride
                    .is_none_or(|it| it == bytes || it.unsigned_abs() > 2 * bytes.unsigned_abs())
        };
        let insts: Vec<Value> = function.insts().collect();
        let joined = || insts.iter().map(|inst| windows.at(inst)).filter(|window| window.len() > 1);
        let loads: Vec<&[Value]> = joined().filter(is_dense).collect();
        if loads.is_empty() {
            return Self::default();
        }
        let mut finder = Finder::new(function, divergence);
        loads.into_iter().for_each(|window| finder.add(window.into()));
        let mut next = 0;
        while let Some(members) = finder.found.members.get(next).cloned() {
            finder.grow(&members);
            next += 1;
        }
        let stores = joined().filter(|window| function[window[0]].op.writes());
        finder.keep_profitable(stores.collect())
    }

    /// The members of the bundle that `value` belongs to, and its field.
    pub fn of(&self, value: Value) -> Option<(&[Value], usize)> {
        self.places.get(&value).map(|&(bundle, field)| (&self.members[bundle][..], field))
    }

    /// Whether these are the members of a bundle, in its order.
    pub fn has(&self, values: &[Value]) -> bool {
        self.of(values[0]).is_some_and(|(members, _)| members == values)
    }

    fn push(&mut self, members: Values) {
        let bundle = self.members.len();
        self.places.extend((0..).zip(&members).map(|(field, &member)| (member, (bundle, field))));
        self.members.push(members);
    }
}

/// Where a value is used: as an operand of an instruction, or for a parameter on the edge from a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Operand(usize),
    Edge(Block),
}

struct Finder<'a> {
    function: &'a Function,
    divergence: &'a Divergence,
    homes: SecondaryMap<Value, Option<Block>>,
    positions: SecondaryMap<Value, usize>,
    users: SecondaryMap<Value, Vec<(Value, Slot)>>,
    /// The values that each instruction or parameter takes, slot by slot.
    operands: SecondaryMap<Value, Values>,
    found: Bundles,
}

impl<'a> Finder<'a> {
    fn new(function: &'a Function, divergence: &'a Divergence) -> Self {
        let (positions, users, operands, found) = Default::default();
        let homes = divergence.cfg.homes(function);
        let mut this = Self { function, divergence, homes, positions, users, operands, found };
        for &block in &divergence.cfg.order {
            for (position, value) in function[block].values().enumerate() {
                this.positions[value] = position;
                for (index, &arg) in function[value].args.iter().enumerate() {
                    this.note_use(arg, value, Slot::Operand(index));
                }
            }
            for edge in function[block].terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&function[edge.block].params) {
                    this.note_use(arg, param, Slot::Edge(block));
                }
            }
        }
        this
    }

    fn note_use(&mut self, value: Value, user: Value, slot: Slot) {
        self.users[value].push((user, slot));
        self.operands[user].push(value);
    }

    /// Whether `value` may join a bundle that `first` is in.
    fn is_like(&self, value: Value, first: Value) -> bool {
        let (inst, shapes) = (&self.function[value], &self.divergence.shapes);
        // The loads of a window differ in their alignment.
        let same_op = match (&inst.op, &self.function[first].op) {
            (Op::Load(_), Op::Load(_)) => true,
            (own, other) => own == other,
        };
        let types = |value: Value| self.operands[value].iter().map(|&it| self.function[it].ty);
        same_op
            && inst.ty == self.function[first].ty
            && !inst.ty.is_ptr()
            && types(value).eq(types(first))
            && self.homes[value] == self.homes[first]
            && !shapes[value].lanes.has_base()
            && shapes[value].per_row == shapes[first].per_row
            && self.found.of(value).is_none()
    }

    fn add(&mut self, members: Values) {
        if members.iter().all(|&member| self.is_like(member, members[0])) {
            self.found.push(members);
        }
    }

    /// Whether widened code treats each lane of a value alike, and with no regard to a mask.
    fn ignores_lanes(&self, value: Value) -> bool {
        let Some(home) = self.homes[value] else { return false };
        match self.function[value].op {
            Op::Binary(op, _) => !op.is_division(),
            Op::Math(_) | Op::Cast(_) | Op::Compare(_) | Op::Class(_) | Op::Select => true,
            Op::Param => !self.divergence.arrivals[home].scattered,
            Op::Hold(header) => !self.divergence.is_staggered(home, header),
            _ => false,
        }
    }

    /// Makes bundles of the users of a bundle.
    fn grow(&mut self, bundle: &[Value]) {
        for (first, slot) in self.users[bundle[0]].clone().into_iter().take(BUNDLE_USERS) {
            if !self.ignores_lanes(first) {
                continue;
            }
            let mut members = Values::from_elem(first, 1);
            for &field in &bundle[1..] {
                let users = self.users[field].iter().take(BUNDLE_USERS).rev();
                let like = users.filter(|&&(user, at)| {
                    at == slot && self.is_like(user, first) && !members.contains(&user)
                });
                let best = like.map(|&(user, _)| user).max_by_key(|&it| self.agreement(it, first));
                members.extend(best);
            }
            if members.len() == bundle.len() && self.can_run_together(&members) {
                self.add(members);
            }
        }
    }

    /// The operands that two instructions share, or take from one bundle.
    fn agreement(&self, a: Value, b: Value) -> usize {
        let bundle = |value: &Value| self.found.places.get(value).map(|place| place.0);
        let pairs = self.operands[a].iter().zip(&self.operands[b]);
        pairs.filter(|(a, b)| a == b || (bundle(a).is_some() && bundle(a) == bundle(b))).count()
    }

    /// The members are all computed where the first of them stands.
    fn can_run_together(&self, members: &[Value]) -> bool {
        let start = members.iter().map(|&member| self.positions[member]).min();
        let mut args = members.iter().flat_map(|&member| &self.function[member].args);
        args.all(|&arg| {
            self.homes[arg] != self.homes[members[0]] || Some(self.positions[arg]) < start
        })
    }

    /// How often a conversion is made where `value` is defined.
    fn weight(&self, value: Value) -> f64 {
        let depth = self.homes[value].map_or(0, |home| self.divergence.cfg.depth(home));
        LOOP_CONVERSIONS.powi(depth.min(4) as i32)
    }

    /// The conversions that it takes to bring values that are no bundle into memory order.
    fn price(&self, values: &[Value]) -> f64 {
        let is_same = values.iter().all(|&value| value == values[0]);
        let share = match values.iter().all(|&value| self.divergence.lanes(value).is_uniform()) {
            true if is_same => 0.0,
            true => SPREAD_CONVERSIONS,
            false if is_same => SPREAD_CONVERSIONS,
            false => 1.0,
        };
        share * values.iter().map(|&value| self.conversion(value)).fold(0.0, f64::max)
    }

    /// Masks have to become numbers to be shuffled, and masks again.
    fn conversion(&self, value: Value) -> f64 {
        self.weight(value) * if self.function[value].ty == Type::BOOL { 3.0 } else { 1.0 }
    }

    /// Keeps each web of bundles that saves more conversions than it adds.
    fn keep_profitable(self, stores: Vec<&[Value]>) -> Bundles {
        let Self { function, found, .. } = &self;
        let count = found.members.len();
        let (mut gains, mut whole_uses) = (vec![0.0; count], vec![0; count]);
        let mut neighbours = vec![Vec::new(); count];
        let mut converted = FxHashSet::<Values>::default();
        for (bundle, members) in found.members.iter().enumerate() {
            if matches!(function[members[0]].op, Op::Load(_)) {
                gains[bundle] += self.weight(members[0]);
                continue;
            }
            for slot in 0..self.operands[members[0]].len() {
                let values: Values = members.iter().map(|&it| self.operands[it][slot]).collect();
                if found.has(&values) {
                    let source = found.places[&values[0]].0;
                    whole_uses[source] += 1;
                    neighbours[source].push(bundle);
                    neighbours[bundle].push(source);
                } else if converted.insert(values.clone()) {
                    gains[bundle] -= self.price(&values);
                }
            }
        }
        for window in stores {
            let values: Values = window.iter().map(|&store| function[store].args[1]).collect();
            if found.has(&values) {
                let source = found.places[&values[0]].0;
                whole_uses[source] += 1;
                gains[source] += self.weight(window[0]);
            }
        }
        for (bundle, members) in found.members.iter().enumerate() {
            let is_taken_apart = |&member: &Value| self.users[member].len() != whole_uses[bundle];
            if members.iter().any(is_taken_apart) {
                // What a loop holds is used after it.
                let held = matches!(function[members[0]].op, Op::Hold(_));
                gains[bundle] -=
                    self.conversion(members[0]) / if held { LOOP_CONVERSIONS } else { 1.0 };
            }
        }
        let (mut kept, mut seen) = (Bundles::default(), vec![false; count]);
        for first in 0..count {
            let (mut web, mut pending) = (Vec::new(), vec![first]);
            while let Some(bundle) = pending.pop() {
                if !std::mem::replace(&mut seen[bundle], true) {
                    web.push(bundle);
                    pending.extend(&neighbours[bundle]);
                }
            }
            // A plain copy needs no shuffle as it is.
            if web.len() > 1 && web.iter().map(|&bundle| gains[bundle]).sum::<f64>() > 0.0 {
                web.into_iter().for_each(|bundle| kept.push(found.members[bundle].clone()));
            }
        }
        kept
    }
}
