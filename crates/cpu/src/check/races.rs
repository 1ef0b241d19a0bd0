//! Finds data races, and reads of local memory that nothing has written.
//!
//! The groups run one after another on one thread, so a single clock orders all that happens. It
//! ticks when a group starts and when work-items synchronise. Each work-item knows up to what time
//! it has synchronised with its sub-group, with its group, and with everybody. An earlier access by
//! somebody else that is not older than that is concurrent, whatever order the two ran in here.

use super::shadow::Shadow;
use sorrel_protocol::abi::MAX_CPU_GROUP_SIZE;
use sorrel_protocol::check::{Access, Action, State, Table, hook};
use std::collections::BTreeMap;

const SITE_BITS: u32 = 16;
const ITEM_BITS: u32 = MAX_CPU_GROUP_SIZE.ilog2();
const TIME_SHIFT: u32 = 1 + SITE_BITS + ITEM_BITS;
const MAX_TIME: u64 = u64::MAX >> TIME_SHIFT;

/// An access, in 64 bits: its time, work-item and site, and whether it is atomic.
#[derive(Clone, Copy)]
struct Stamp(u64);

impl Stamp {
    fn new(time: u64, item: u64, site: u64, atomic: bool) -> Self {
        let site = site.min((1 << SITE_BITS) - 1);
        Self(time << TIME_SHIFT | item << (1 + SITE_BITS) | site << 1 | u64::from(atomic))
    }

    fn time(self) -> u64 {
        self.0 >> TIME_SHIFT
    }

    fn item(self) -> u64 {
        self.0 >> (1 + SITE_BITS) & ((1 << ITEM_BITS) - 1)
    }

    fn site(self) -> usize {
        (self.0 >> 1) as usize & ((1 << SITE_BITS) - 1)
    }

    fn is_atomic(self) -> bool {
        self.0 & 1 != 0
    }
}

/// The times before which a work-item has seen the accesses of others. Each pair is for local and
/// global memory.
#[derive(Clone, Copy, Default)]
struct Item {
    sub_group: [u64; 2],
    group: [u64; 2],
    everybody: u64,
    /// Whether the barrier that it waits at is a sub-group's.
    waiting: Option<bool>,
}

pub struct Party {
    pub site: usize,
    /// Linear ids.
    pub group: u64,
    pub item: u64,
}

pub struct Conflict {
    pub later: Party,
    /// `None` for a read of unwritten memory.
    pub earlier: Option<Party>,
    pub object: u64,
    pub offset: u64,
    pub bytes: u64,
    pub count: u64,
}

pub struct Detector {
    sites: Vec<Access>,
    /// By argument.
    contended: Vec<bool>,
    granule_shift: u32,
    sub_group_shift: u32,
    shadow: Shadow,
    clock: u64,
    /// When each group started, and its id. The last one is running.
    groups: Vec<(u64, u64)>,
    items: Vec<Item>,
    /// By the sites of the later and the earlier access.
    conflicts: BTreeMap<(usize, Option<usize>), Conflict>,
}

/// The parameters of [`hook::ACCESS`] after the ids.
struct Touch {
    site: u64,
    address: u64,
    bytes: u64,
    object: u64,
    offset: u64,
    flags: u64,
}

impl Detector {
    pub fn new(table: &Table, granule: u32, sub_group_size: u32, contended: Vec<bool>) -> Self {
        let access =
            |action| if let Action::Access(access) = action { access } else { Access::default() };
        Self {
            sites: table.sites.iter().map(|site| access(site.action)).collect(),
            contended,
            granule_shift: granule.ilog2(),
            sub_group_shift: sub_group_size.ilog2(),
            shadow: Shadow::new(),
            clock: 0,
            groups: Vec::new(),
            items: Vec::new(),
            conflicts: BTreeMap::new(),
        }
    }

    pub fn conflicts(&self) -> impl Iterator<Item = &Conflict> {
        self.conflicts.values()
    }

    pub fn ran_out_of_room(&self) -> bool {
        self.shadow.is_full || self.clock > MAX_TIME
    }

    /// Makes this the running group and its work-item a known one, and returns the group's start.
    #[inline]
    fn enter(&mut self, group: u64, item: u64) -> u64 {
        if self.groups.last().is_none_or(|running| running.1 != group) {
            self.clock += 1;
            self.groups.push((self.clock, group));
            self.items.clear();
        }
        if self.items.len() <= item as usize {
            self.items.resize(item as usize + 1, Item::default());
        }
        self.groups[self.groups.len() - 1].0
    }

    #[inline]
    fn access(&mut self, group: u64, item: u64, touch: &Touch) {
        let is_ignored = touch.flags & hook::IS_PRIVATE != 0
            || self.contended.get(touch.object as usize) == Some(&false);
        if is_ignored || touch.bytes == 0 || self.clock > MAX_TIME {
            return;
        }
        let start = self.enter(group, item);
        let (access, is_local) =
            (self.sites[touch.site as usize], touch.flags & hook::IS_LOCAL != 0);
        let (own, memory, shift) =
            (self.items[item as usize], usize::from(!is_local), self.sub_group_shift);
        // What earlier groups left in local memory means nothing, and neither does time 0.
        let oldest = if is_local { start } else { 1 };
        let is_concurrent = |other: Stamp| {
            let (time, neighbour) = (other.time(), other.item());
            let seen = match () {
                _ if time < start => 0,
                _ if neighbour == item => u64::MAX,
                _ if neighbour >> shift == item >> shift => {
                    own.sub_group[memory].max(own.group[memory])
                }
                _ => own.group[memory],
            };
            time >= seen.max(own.everybody).max(oldest)
        };
        let races = |other: Stamp| is_concurrent(other) && !(access.atomic && other.is_atomic());

        let stamp = Stamp::new(self.clock, item, touch.site, access.atomic);
        let (mut rival, mut is_written, mut follows_atomic) = (None, false, false);
        for granule in touch.address >> self.granule_shift
            ..=(touch.address + touch.bytes - 1) >> self.granule_shift
        {
            let Some(cell) = self.shadow.cell(granule) else { return };
            let [write, first_read, last_read] = cell.map(Stamp);
            is_written |= write.time() >= oldest;
            follows_atomic |= write.is_atomic();
            // Many work-items may store the same flag, in any order.
            if races(write) && touch.flags & hook::IS_SILENT == 0 {
                rival = Some(write);
            }
            if access.writes {
                rival = rival.or([first_read, last_read].into_iter().find(|&read| races(read)));
                cell[0] = stamp.0;
            } else {
                // A read that is still concurrent stays, since a later write may race with it alone.
                cell[1 + usize::from(is_concurrent(first_read))] = stamp.0;
            }
        }
        let reads_memory = !access.writes && !access.rewrites;
        if rival.is_some() || is_local && reads_memory && !is_written {
            self.record(Party { site: touch.site as usize, group, item }, rival, touch);
        }
        // This takes every earlier access as seen, which may hide a race but never invents one.
        if access.acquires && follows_atomic {
            self.clock += 1;
            self.items[item as usize].everybody = self.clock;
        }
    }

    #[cold]
    fn record(&mut self, later: Party, rival: Option<Stamp>, touch: &Touch) {
        let party = |stamp: Stamp| {
            let (_, group) =
                self.groups[self.groups.partition_point(|it| it.0 <= stamp.time()) - 1];
            Party { site: stamp.site(), group, item: stamp.item() }
        };
        let &Touch { object, offset, bytes, .. } = touch;
        let entry = self.conflicts.entry((later.site, rival.map(Stamp::site)));
        entry
            .or_insert_with(|| Conflict {
                later,
                earlier: rival.map(party),
                object,
                offset,
                bytes,
                count: 0,
            })
            .count += 1;
    }

    /// The first work-item to leave a barrier synchronises all that waited there.
    fn leave(&mut self, item: u64, is_sub_group: bool, fences: u64) {
        if self.items[item as usize].waiting.is_none() {
            return;
        }
        self.clock += 1;
        let size = if is_sub_group { 1 << self.sub_group_shift } else { self.items.len() };
        let first = item as usize / size * size;
        let end = self.items.len().min(first + size);
        let members = &mut self.items[first..end];
        let everybody = members.iter().map(|member| member.everybody).max().unwrap_or(0);
        for member in members.iter_mut().filter(|member| member.waiting == Some(is_sub_group)) {
            (member.waiting, member.everybody) = (None, everybody);
            let times = if is_sub_group { &mut member.sub_group } else { &mut member.group };
            (0..2)
                .filter(|memory| fences >> memory & 1 != 0)
                .for_each(|memory| times[memory] = self.clock);
        }
    }
}

/// # Safety
///
/// `state` is that of a running launch that looks for races. Such a launch has only one thread.
unsafe fn detector<'a>(state: *const State) -> &'a mut Detector {
    // SAFETY: `Session::new` stores a detector there, which nothing else uses until the launch ends.
    unsafe { &mut *(*state).races.cast() }
}

callable_by_kernels!(
    unsafe fn on_access(
        state: *const State,
        group: u64,
        item: u64,
        site: u64,
        address: u64,
        bytes: u64,
        object: u64,
        offset: u64,
        flags: u64,
    ) {
        // SAFETY: only checked code calls this, with its launch's state.
        unsafe { detector(state) }.access(
            group,
            item,
            &Touch { site, address, bytes, object, offset, flags },
        );
    }
);

callable_by_kernels!(
    unsafe fn on_arrive(state: *const State, group: u64, item: u64, is_sub_group: u64, _: u64) {
        // SAFETY: only checked code calls this, with its launch's state.
        let detector = unsafe { detector(state) };
        detector.enter(group, item);
        detector.items[item as usize].waiting = Some(is_sub_group != 0);
    }
);

callable_by_kernels!(
    unsafe fn on_leave(state: *const State, _: u64, item: u64, is_sub_group: u64, fences: u64) {
        // SAFETY: only checked code calls this, with its launch's state.
        unsafe { detector(state) }.leave(item, is_sub_group != 0, fences);
    }
);

/// The address of the function that checked code calls by this name.
pub fn symbol(name: &str) -> Option<usize> {
    let function = match name {
        hook::ACCESS => on_access as *const (),
        hook::ARRIVE => on_arrive as *const (),
        hook::LEAVE => on_leave as *const (),
        _ => return None,
    };
    Some(function as usize)
}
