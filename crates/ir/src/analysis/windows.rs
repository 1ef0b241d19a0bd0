//! Groups a block's accesses to neighbouring elements, such as the fields of a struct.
//!
//! Four gathers for `p[i].x` to `p[i].w` cost far more than loading each lane's 16 bytes at once
//! and transposing them. The loads of a window all happen at its first member, and the stores at
//! its last, so nothing between may touch the same memory.

use super::{Address, Arithmetic, Divergence};
use crate::tuning::widening::{WINDOW_MEMBERS, WINDOW_OPEN_ACCESSES};
use crate::{Facts, Function, Op, Space, Value};
use rustc_hash::FxHashMap;

/// Loads, or stores, of consecutive elements of one size, lowest address first.
pub type Window = Vec<Value>;

#[derive(Default)]
pub struct Windows {
    /// The window that each instruction carries out. Its other members have an empty one.
    by_member: FxHashMap<Value, Window>,
}

struct Member {
    inst: Value,
    position: usize,
    address: Address,
    bytes: u32,
    space: Space,
    stores: bool,
}

impl Member {
    /// For a neighbour's `bytes` at `constant`.
    fn overlaps(&self, (constant, bytes): (i64, u32)) -> bool {
        // Modular addresses wrap at 32 bits. For exact ones, that only finds more overlaps.
        let distance = self.address.constant.wrapping_sub(constant) as i32;
        (1 - i64::from(self.bytes)..bytes.into()).contains(&distance.into())
    }
}

/// Neighbouring accesses that more may join.
struct Chain {
    members: Vec<Member>,
    /// The neighbouring stores that may happen after a chain of loads began: the later ones, and
    /// those that were waiting then. No load may move above its own.
    passed: Vec<(i64, u32)>,
}

struct Finder<'a> {
    function: &'a Function,
    disjoint: bool,
    lock_step: bool,
    open: Vec<Chain>,
    windows: Windows,
}

impl Windows {
    pub fn new(function: &Function, divergence: &Divergence, facts: &Facts) -> Self {
        let &Facts { small, disjoint, lock_step, .. } = facts;
        let arithmetic = if small { Arithmetic::Modular } else { Arithmetic::Exact { small } };
        let mut finder =
            Finder { function, disjoint, lock_step, open: Vec::new(), windows: Self::default() };
        for &block in &divergence.cfg.order {
            for (position, &inst) in function[block].insts.iter().enumerate() {
                let data = &function[inst];
                let access = match data.op {
                    Op::Load(access) | Op::Store(access) if access.space == Space::Private => {
                        continue;
                    }
                    Op::Load(access) | Op::Store(access) if !access.volatile => access,
                    Op::Prefetch { .. } => continue,
                    ref op if op.has_effect() => {
                        finder.close(|_| true);
                        continue;
                    }
                    _ => continue,
                };
                let stores = data.op.writes();
                let bytes = function[if stores { data.args[1] } else { inst }].ty.bytes();
                let address = Address::new(function, data.args[0], arithmetic);
                let stride = divergence.lanes(data.args[0]).likely_stride();
                let apart = stride.is_none_or(|stride| stride.unsigned_abs() > bytes.into());
                let member = Member { inst, position, address, bytes, space: access.space, stores };
                finder.visit(member, apart);
            }
            finder.close(|_| true);
        }
        finder.windows
    }

    /// The accesses to carry out at `inst`: none, itself, or a window that it belongs to.
    pub fn at<'a>(&'a self, inst: &'a Value) -> &'a [Value] {
        self.by_member.get(inst).map_or(std::slice::from_ref(inst), Vec::as_slice)
    }
}

impl Finder<'_> {
    fn visit(&mut self, new: Member, apart: bool) {
        let (function, disjoint) = (self.function, self.disjoint);
        let is_local = new.space == Space::Local || (self.lock_step && new.space == Space::Generic);
        let crowded =
            self.open.iter().map(|chain| chain.members.len() + chain.passed.len()).sum::<usize>()
                >= WINDOW_OPEN_ACCESSES;
        self.close(|chain| {
            let first = &chain.members[0];
            match (first.stores, new.stores) {
                _ if crowded => true,
                _ if !first.address.neighbours(&new.address) => {
                    (first.stores || new.stores) && may_overlap(function, first, &new, disjoint)
                }
                // One lane's neighbouring element may be the next lane's own, and lock step keeps
                // the order between their accesses to local memory.
                (true, false) | (false, true) if is_local => true,
                (true, _) => {
                    chain.members.iter().any(|old| new.overlaps((old.address.constant, old.bytes)))
                }
                (false, false) => chain.passed.iter().any(|&store| new.overlaps(store)),
                (false, true) => false,
            }
        });
        let (mut home, mut waiting) = (None, Vec::new());
        for chain in
            self.open.iter_mut().filter(|chain| chain.members[0].address.neighbours(&new.address))
        {
            let first = &chain.members[0];
            if (first.stores, first.bytes) == (new.stores, new.bytes) {
                home = Some(chain);
            } else if new.stores && !first.stores {
                chain.passed.push((new.address.constant, new.bytes));
            } else if first.stores && !new.stores {
                waiting.extend(chain.members.iter().map(|old| (old.address.constant, old.bytes)));
            }
        }
        match home {
            _ if !apart => {}
            Some(chain) => chain.members.push(new),
            None => self.open.push(Chain { members: vec![new], passed: waiting }),
        }
    }

    fn close(&mut self, ends: impl Fn(&Chain) -> bool) {
        for Chain { members: mut chain, .. } in self.open.extract_if(.., |chain| ends(chain)) {
            chain.sort_by_key(|member| member.address.constant);
            let adjacent = |a: &Member, b: &Member| {
                b.address.constant.wrapping_sub(a.address.constant) == a.bytes.into()
            };
            for run in chain.chunk_by(adjacent).flat_map(|run| run.chunks(WINDOW_MEMBERS)) {
                let members = run.iter();
                let leader = match run[0].stores {
                    true => members.max_by_key(|member| member.position),
                    false => members.min_by_key(|member| member.position),
                };
                let by_member = &mut self.windows.by_member;
                by_member.extend(run.iter().map(|member| (member.inst, Vec::new())));
                by_member.extend(
                    leader.map(|leader| (leader.inst, run.iter().map(|m| m.inst).collect())),
                );
            }
        }
    }
}

fn may_overlap(function: &Function, a: &Member, b: &Member, disjoint: bool) -> bool {
    let local = |member: &Member| member.space == Space::Local;
    if local(a) != local(b) && a.space != Space::Generic && b.space != Space::Generic {
        return false;
    }
    match (&function[a.address.root].op, &function[b.address.root].op) {
        (Op::Argument(x), Op::Argument(y)) => x == y || !disjoint,
        _ => a.space != Space::Constant && b.space != Space::Constant,
    }
}
