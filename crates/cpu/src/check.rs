//! The device's side of a checked launch: it tells the code each pointer's bounds, and afterwards
//! turns what the code recorded into reports.

mod describe;
mod output;
mod races;
mod shadow;

pub use races::symbol;

use describe::Describer;
use races::Detector;
use sorrel_protocol::abi::{self, ALIGNMENT};
use sorrel_protocol::check::{Bounds, Extent, NULL_BYTES, Record, State, Table, state_offset};
use sorrel_protocol::job::SourceFile;
use sorrel_protocol::metadata::Kernel;
use sorrel_runtime::device::{Launch, PointerArgument};
use std::cell::UnsafeCell;

#[repr(C, align(128))]
#[derive(Clone, Copy)]
struct Aligned([u8; ALIGNMENT]);

/// What one launch's checks read and write. Its parts point to each other, so they are all boxed.
pub struct Session<'a> {
    kernel: &'a Kernel,
    table: &'a Table,
    extents: Vec<Extent>,
    records: Vec<Record>,
    detector: Option<Box<Detector>>,
    state: Box<UnsafeCell<State>>,
    arguments: Vec<Aligned>,
}

/// Extents that cover every address in order. Objects that overlap or touch count as one, since a
/// pointer there could be from either.
fn sorted_extents(launch: &Launch) -> Vec<Extent> {
    let inherited = launch.checked.iter().flat_map(|it| &it.inherited).map(|(pointer, _)| pointer);
    let arguments =
        launch.pointers.iter().chain(inherited).map(|it| (it.start.0, it.bytes, it.writable));
    let shared = launch
        .checked
        .iter()
        .flat_map(|it| &it.allocations)
        .map(|&(start, bytes)| (start.0, bytes, true));
    let mut objects: Vec<_> = arguments.chain(shared).collect();
    objects.sort_unstable();
    objects.dedup_by(|(start, bytes, writable), earlier| {
        let touches = *start <= earlier.0 + earlier.1;
        if touches {
            *earlier =
                (earlier.0, earlier.1.max(*start + *bytes - earlier.0), earlier.2 || *writable);
        }
        touches
    });
    let mut extents = vec![Extent::default(), Extent::new(NULL_BYTES, Bounds::open(NULL_BYTES))];
    for (start, bytes, writable) in objects {
        // A pointer just past an object's end still belongs to it.
        let after = start + bytes + 1;
        extents.extend([
            Extent::new(start, Bounds::whole(bytes, writable)),
            Extent::new(after, Bounds::open(after)),
        ]);
    }
    extents
}

/// Whether each argument reaches memory that this launch may write. No other can have a race.
fn contended(kernel: &Kernel, launch: &Launch) -> Vec<bool> {
    let writes = |pointer: &&PointerArgument| kernel.arguments[pointer.index as usize].writes;
    let mut contended = vec![true; kernel.arguments.len()];
    for a in launch.pointers {
        let overlaps = |b: &PointerArgument| a.overlaps(b);
        contended[a.index as usize] =
            launch.other_memory_bytes != 0 || launch.pointers.iter().filter(writes).any(overlaps);
    }
    contended
}

impl<'a> Session<'a> {
    pub fn new(kernel: &'a Kernel, table: &'a Table, launch: &Launch) -> Self {
        let own = |index| Extent::new(0, launch.bounds(kernel, index as u32).unwrap_or_default());
        let count = kernel.arguments.len();
        let extents: Vec<Extent> = (0..count).map(own).chain(sorted_extents(launch)).collect();
        let mut records = vec![Record::default(); table.sites.len()];
        let new_detector = |granule| {
            Box::new(Detector::new(
                table,
                granule,
                kernel.sub_group_size,
                contended(kernel, launch),
            ))
        };
        let mut detector = table.race_granule.map(new_detector);
        let state = Box::new(UnsafeCell::new(State {
            extents: extents.as_ptr(),
            first_sorted: count as u64,
            sorted_count: (extents.len() - count) as u64,
            records: records.as_mut_ptr(),
            has_faults: 0,
            races: detector.as_mut().map_or(std::ptr::null_mut(), |it| (&raw mut **it).cast()),
        }));

        let mut bytes = launch.arguments.to_vec();
        bytes.resize(state_offset(kernel.argument_bytes) as usize, 0);
        bytes.extend((state.get() as u64).to_le_bytes());
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        let arguments = bytes.as_chunks().0.iter().copied().map(Aligned).collect();
        Self { kernel, table, extents, records, detector, state, arguments }
    }

    /// The argument block for the checked code.
    pub fn arguments(&self) -> *const u8 {
        self.arguments.as_ptr().cast()
    }

    /// The race detector needs the groups one after another, on one thread.
    pub fn is_serial(&self) -> bool {
        self.detector.is_some()
    }

    /// Reports the findings of a launch that has ended.
    pub fn finish(mut self, launch: &Launch, shape: &abi::Launch, sources: &[SourceFile]) {
        let (kernel, table, extents) = (self.kernel, self.table, &self.extents[..]);
        let describer = Describer { kernel, table, extents, launch, shape, sources };
        if self.state.get_mut().has_faults != 0 {
            for (site, record) in table.sites.iter().zip(&self.records).filter(|it| it.1.count > 0)
            {
                output::report(&describer.fault(site, record));
            }
        }
        if let Some(detector) = self.detector {
            if detector.ran_out_of_room() {
                output::note(&format!(
                    "kernel '{}' touches too much memory, and some of it was not checked for races",
                    kernel.name
                ));
            }
            detector.conflicts().for_each(|conflict| output::report(&describer.conflict(conflict)));
        }
    }
}
