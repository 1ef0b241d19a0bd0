//! Runs a kernel that is not yet widened, group by group.
//!
//! Each work-item runs alone until it needs others. Of those in a sub-group that wait at sub-group
//! operations, the ones that are furthest behind go first, together. So work-items reconverge as
//! early as they can, and in the same pass of each loop.

use crate::element::{Element, Register, scalar};
use crate::launch::{BUFFER_ALIGN, Buffers, Launch};
use crate::sub_group::{self, Member};
use crate::thread::{Code, Frame, Machine, Pause, Thread};
use crate::{Cause, Fault, pure};
use cranelift_entity::EntityRef;
use sorrel_ir::passes::{FRAME_ALIGN, NEXT_REGION, TALLY_BYTES};
use sorrel_ir::{Binary, Block, Flags, FunctionId, Functions, Inst, Op, Query, Type};
use std::collections::{BTreeMap, BTreeSet};

/// A kernel, with what the passes so far have decided about it.
#[derive(Clone)]
pub struct Program {
    pub functions: Functions,
    /// The kernel itself, until it is cut into regions.
    pub regions: Vec<Region>,
    /// The size of a sub-group, whose frames are interleaved.
    pub lanes: u32,
    pub frame_bytes: u64,
    /// The offset of the argument to which the tally is added.
    pub tallied: Option<u32>,
    /// For `stop`, a group is one row.
    pub is_flat: bool,
}

#[derive(Clone, Copy)]
pub struct Region {
    pub code: FunctionId,
    /// Where a sub-group starts again if a `require` fails.
    pub fallback: Option<FunctionId>,
}

impl Program {
    /// The first function is the kernel.
    pub fn new(functions: Functions, lanes: u32) -> Self {
        let regions = vec![Region { code: FunctionId::new(0), fallback: None }];
        Self { functions, regions, lanes, frame_bytes: 0, tallied: None, is_flat: false }
    }

    pub fn run(&self, launch: &Launch) -> Result<Buffers, Fault> {
        let functions: Vec<Code> = self.functions.values().map(Code::new).collect();
        let mut machine = Machine::new(&functions, launch);
        let zeros = vec![0; self.tallied.map_or(0, |_| TALLY_BYTES as usize)];
        let tally = machine.memory.allocate_with(&zeros, 4);
        for id in points(launch.group_count()) {
            Group::new(self, launch, &mut machine, id, tally).run()?;
        }
        if let Some(offset) = self.tallied {
            let fault = |cause| Fault { cause, place: "the addition of the tally".into() };
            add_tally(&mut machine, tally, offset).map_err(fault)?;
        }
        machine.placed.results(&machine.memory)
    }
}

/// Every point of a box, with dimension 0 changing fastest.
fn points([width, height, depth]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..width * height * depth)
        .map(move |it| [it % width, it / width % height, it / width / height])
}

fn add_tally(
    Machine { memory, placed, .. }: &mut Machine,
    tally: u64,
    argument: u32,
) -> Result<(), Cause> {
    let buffer = memory.load(placed.arguments + u64::from(argument), Type::PTR, false)?.bits as u64;
    for offset in (0..TALLY_BYTES as u64).step_by(4) {
        let total = memory.load(tally + offset, Type::I32, false)?;
        if total != Element::default() {
            let old = memory.load(buffer + offset, Type::I32, false)?;
            let sum = pure::binary(Binary::Add, Flags::default(), Type::I32, old, total)?;
            memory.store(buffer + offset, Type::I32, sum)?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct WorkItem {
    local_id: [u64; 3],
    linear_id: u64,
    frame: Frame,
}

struct Running<'a> {
    item: WorkItem,
    thread: Thread<'a>,
}

/// What became of a sub-group.
enum Outcome {
    /// The barriers at which its work-items wait. The others have returned.
    Waits(Vec<(usize, Block)>),
    FailedRequire,
}

struct Group<'a, 'm> {
    program: &'a Program,
    launch: &'a Launch,
    machine: &'m mut Machine<'a>,
    id: [u64; 3],
    size: [u64; 3],
    local_memory: u64,
    tally: u64,
    /// What the current region has kept, by slot.
    kept: BTreeMap<u32, Element>,
    /// The rows in which a `stop` has held.
    stopped: BTreeSet<[u64; 2]>,
}

impl<'a, 'm> Group<'a, 'm> {
    fn new(
        program: &'a Program,
        launch: &'a Launch,
        machine: &'m mut Machine<'a>,
        id: [u64; 3],
        tally: u64,
    ) -> Self {
        let Launch { global_size, local_size, .. } = launch;
        let size =
            [0, 1, 2].map(|it| local_size[it].min(global_size[it] - id[it] * local_size[it]));
        let local_memory = machine.memory.allocate(launch.local_bytes, BUFFER_ALIGN);
        let (kept, stopped) = Default::default();
        Self { program, launch, machine, id, size, local_memory, tally, kept, stopped }
    }

    fn run(mut self) -> Result<(), Fault> {
        let (lanes, mut start) = (u64::from(self.program.lanes), 0);
        let place = |(local_id, linear_id): ([u64; 3], u64)| {
            let lane = linear_id % lanes;
            if lane == 0 {
                start = self.machine.memory.allocate(self.program.frame_bytes * lanes, FRAME_ALIGN);
            }
            WorkItem { local_id, linear_id, frame: Frame { start, lane, lanes } }
        };
        let items: Vec<WorkItem> = points(self.size).zip(0..).map(place).collect();
        let mut region = self.program.regions[0];
        let first = &self.program.functions[region.code];
        let mut shared: Vec<Register> =
            first.params().iter().map(|&it| scalar(Element::undefined(first[it].ty))).collect();
        loop {
            self.run_region(region, &items, &shared)?;
            let Some(next) = self.kept.remove(&NEXT_REGION) else { return Ok(()) };
            region = self.program.regions[next.bits as usize];
            for (slot, value) in std::mem::take(&mut self.kept) {
                shared[slot as usize] = scalar(value);
            }
        }
    }

    fn run_region(
        &mut self,
        region: Region,
        items: &[WorkItem],
        shared: &[Register],
    ) -> Result<(), Fault> {
        let functions = self.machine.functions;
        let start = |items: &[WorkItem], code: FunctionId| -> Vec<Running<'a>> {
            let thread =
                |item: &WorkItem| Thread::new(&functions[code.index()], shared, Some(item.frame));
            items.iter().map(|item| Running { item: *item, thread: thread(item) }).collect()
        };
        self.stopped.clear();
        let (mut sub_groups, mut waiting) = (Vec::new(), Vec::new());
        for items in items.chunks(self.program.lanes as usize) {
            let mut items = items.to_vec();
            items.retain(|item| !self.stopped.contains(&self.row(item)));
            let mut running = start(&items, region.code);
            let mut outcome = self.run_sub_group(&mut running)?;
            if let (Outcome::FailedRequire, Some(fallback)) = (&outcome, region.fallback) {
                running = start(&items, fallback);
                outcome = self.run_sub_group(&mut running)?;
            }
            waiting.push(outcome);
            sub_groups.push(running);
        }
        while self.pass_barrier(&mut sub_groups, &waiting)? {
            waiting =
                sub_groups.iter_mut().map(|it| self.run_sub_group(it)).collect::<Result<_, _>>()?;
        }
        Ok(())
    }

    /// Lets those go on who wait at a barrier, and says whether anybody did.
    fn pass_barrier(
        &mut self,
        sub_groups: &mut [Vec<Running>],
        outcomes: &[Outcome],
    ) -> Result<bool, Fault> {
        let mut barrier = None;
        for (running, outcome) in sub_groups.iter_mut().zip(outcomes) {
            let Outcome::Waits(waiting) = outcome else {
                return Err(Fault {
                    cause: Cause::Unsupported,
                    place: "a `require` with no fallback".into(),
                });
            };
            for &(index, block) in waiting {
                let thread = &mut running[index].thread;
                if *barrier.get_or_insert(block) != block {
                    return Err(thread.fault(Cause::DifferentBarriers));
                }
                thread.pass_barrier(self.machine)?;
            }
        }
        Ok(barrier.is_some())
    }

    fn run_sub_group(&mut self, running: &mut [Running<'a>]) -> Result<Outcome, Fault> {
        loop {
            let (mut asking, mut waiting) = (Vec::new(), Vec::new());
            for (index, each) in running.iter_mut().enumerate() {
                match self.run_item(each)? {
                    Pause::Asks(inst) => asking.push((each.thread.progress(), index, inst)),
                    Pause::Barrier(block) => waiting.push((index, block)),
                    Pause::Returned => {}
                }
            }
            let Some((least, first, inst)) = asking.iter().min_by_key(|it| &it.0).cloned() else {
                return Ok(Outcome::Waits(waiting));
            };
            asking.retain(|(progress, ..)| *progress == least);
            let mut members = Vec::<Member>::new();
            for Running { item, thread } in asking.iter().map(|&(_, index, _)| &running[index]) {
                members.push((item.frame.lane, thread.operands(self.machine, inst)?));
            }
            let fault = |cause| running[first].thread.fault(cause);
            if inst.op == Op::Require {
                if running.iter().any(|each| each.thread.has_acted) {
                    return Err(fault(Cause::LateRequire));
                } else if members.iter().any(|(_, args)| args[0].bits == 0) {
                    return Ok(Outcome::FailedRequire);
                }
            }
            let results = sub_group::collective(inst, &members).map_err(fault)?;
            for ((_, index, _), result) in asking.into_iter().zip(results) {
                running[index].thread.answer(result);
            }
        }
    }

    /// Runs a work-item for as long as it needs no other.
    fn run_item(&mut self, Running { item, thread }: &mut Running<'a>) -> Result<Pause<'a>, Fault> {
        loop {
            let inst = match thread.run(self.machine)? {
                Pause::Asks(inst)
                    if inst.op.is_pure() || matches!(inst.op, Op::Keep(_) | Op::Stop) =>
                {
                    inst
                }
                pause => return Ok(pause),
            };
            let operands = thread.operands(self.machine, inst)?;
            let result = self.answer(item, inst, &operands).map_err(|cause| thread.fault(cause))?;
            thread.answer(result);
        }
    }

    fn answer(
        &mut self,
        item: &WorkItem,
        inst: &Inst,
        operands: &[Element],
    ) -> Result<Element, Cause> {
        let Machine { memory, placed, .. } = &*self.machine;
        let bits = match inst.op {
            Op::Argument(offset) => {
                return memory.load(placed.arguments + u64::from(offset), inst.ty, false);
            }
            Op::Query(query, dimension) => self.query(item, query, dimension.into())?,
            Op::Lane => item.frame.lane,
            Op::Frames => item.frame.start,
            Op::Keep(slot) if *self.kept.entry(slot).or_insert(operands[0]) != operands[0] => {
                return Err(Cause::DifferentKeeps);
            }
            Op::Stop if operands[0].bits != 0 => self.stopped.insert(self.row(item)).into(),
            _ => 0,
        };
        Ok(Element::new(inst.ty, bits))
    }

    fn row(&self, item: &WorkItem) -> [u64; 2] {
        if self.program.is_flat { [0; 2] } else { [item.local_id[1], item.local_id[2]] }
    }

    fn query(&self, item: &WorkItem, query: Query, dimension: usize) -> Result<u64, Cause> {
        let launch = self.launch;
        let position = self.id[dimension] * launch.local_size[dimension] + item.local_id[dimension];
        Ok(match query {
            Query::LocalId => item.local_id[dimension],
            Query::GlobalId => position + launch.global_offset[dimension],
            Query::Position => position,
            Query::LinearId => item.linear_id,
            Query::GroupId => self.id[dimension],
            Query::SubGroupId => item.linear_id / item.frame.lanes,
            Query::GlobalSize => launch.global_size[dimension],
            Query::GlobalOffset => launch.global_offset[dimension],
            Query::LocalSize => self.size[dimension],
            Query::EnqueuedLocalSize => launch.local_size[dimension],
            Query::GroupCount => launch.group_count()[dimension],
            Query::WorkDim => launch.work_dim,
            Query::LocalMemory => self.local_memory,
            Query::LocalBytes => launch.local_bytes,
            Query::Arguments => self.machine.placed.arguments,
            Query::PrivateBytes => self.program.frame_bytes * item.frame.lanes,
            Query::Tally => self.tally,
            Query::PrintfBuffer => return Err(Cause::Unsupported),
        })
    }
}
