//! The function that the device calls: a loop over work-groups, and in it the regions in turn.

use super::plan::{LaneLayout, RegionPlan};
use super::region::{self, Frames, WorkGroup};
use crate::passes::{FRAME_ALIGN, Regions, finish_tally, remove_dead_code, start_tally};
use crate::widen::KernelContext;
use crate::{
    Access, Binary, Block, Builder, Cast, Compare, Facts, Flow, Function, Inst, MemoryOrder,
    MemoryScope, Op, Query, Space, Terminator, Type, Value, Values, Var, debug_verify, passes,
};
use rustc_hash::FxHashMap;

/// The offsets of the fields of the device's description of a launch. Each is 64 bits, or three
/// times that for sizes.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaunchLayout {
    pub work_dim: usize,
    pub global_offset: usize,
    pub global_size: usize,
    pub local_size: usize,
    pub group_count: usize,
    pub arguments: usize,
    pub printf: usize,
    pub streaming: usize,
    pub local_bytes: usize,
}

/// `tallied` is the argument that [`Query::Tally`] stands in for.
///
/// Returns the entry, and the scratch bytes that it needs for each work-item.
pub fn build(
    context: &KernelContext,
    layout: &LaneLayout,
    regions: &Regions,
    plans: &[RegionPlan],
    launch: &LaunchLayout,
    tallied: Option<u32>,
) -> (Function, u64) {
    let mut function = Function::new("entry");
    let [description, first, count, local, scratch] =
        [Type::PTR, Type::I64, Type::I64, Type::PTR, Type::PTR]
            .map(|ty| function.add_param(function.entry, ty));
    let mut b = Builder::new(&mut function);
    let mut answers = launch_answers(&mut b, description, launch, context.facts);
    answers.insert((Query::LocalMemory, 0), local);
    let streaming = field(&mut b, description, launch.streaming, Type::I64);
    let streaming = b.compare_with(Compare::Ne, streaming, 0);
    let arguments = load_arguments(&mut b, answers[&(Query::Arguments, 0)], regions);

    let widest = context.target.vector_bits / 32;
    let tally = tallied.map(|offset| (start_tally(&mut b, widest), offset));
    answers.extend(tally.map(|(tally, _)| ((Query::Tally, 0), tally)));

    let lanes = u64::from(layout.tile.lanes);
    let unit = if context.facts.generic_private { FRAME_ALIGN.into() } else { (4 * lanes).max(16) };
    let mut stride = (regions.frame_bytes * lanes).next_multiple_of(unit);
    // Frames at a multiple of a page apart would compete for the same cache sets.
    stride += if stride > 0 && stride % 1024 == 0 { FRAME_ALIGN.into() } else { 0 };
    let persistent = plans.len() > 1;
    let parts = plans.iter().map(|plan| plan.tile().parts()).max().unwrap_or(1) as u64;
    let base = if persistent { scratch } else { b.alloca(parts * stride, FRAME_ALIGN) };
    let frames = Frames { base, stride, persistent };

    let counts = [0, 1, 2].map(|dimension| answers[&(Query::GroupCount, dimension)]);
    let ids = first_group(&mut b, first, counts).map(|id| b.var_from(id));
    let zero = b.i64(0);
    b.count(zero, count, 1, |b, _| {
        let id = ids.map(|var| b.get(var));
        let extents = group_answers(b, &mut answers, id, layout, context.facts);
        let group =
            WorkGroup { answers: &answers, arguments: &arguments, extents, frames, streaming };
        run_regions(b, context, &group, regions, plans);
        let mut carry = b.i64(1);
        for dimension in 0..3 {
            let next = b.add(id[dimension], carry);
            let wraps = b.compare(Compare::Eq, next, counts[dimension]);
            let next = b.select(wraps, zero, next);
            b.set(ids[dimension], next);
            carry = b.cast(Cast::ZExt, wraps, Type::I64);
        }
    });
    if let Some((tally, offset)) = tally {
        let buffer = field(&mut b, answers[&(Query::Arguments, 0)], offset as usize, Type::PTR);
        finish_tally(&mut b, tally, buffer, widest);
    }
    if b.function
        .values
        .values()
        .any(|inst| inst.op.access().is_some_and(|access| access.streaming))
    {
        let fence = Op::Fence(MemoryOrder::Sequential, MemoryScope::System);
        b.when(streaming, None, |b| _ = b.emit(fence, Type::VOID, &[]));
    }
    b.terminate(Terminator::Return(Values::new()));
    remove_dead_code(&mut function);
    debug_verify(&function, "widening");
    (function, if persistent { stride.div_ceil(lanes) } else { 0 })
}

fn field(b: &mut Builder, base: Value, offset: usize, ty: Type) -> Value {
    let place = b.offset(base, offset as i64);
    b.load(ty, Access::new(Space::Constant, 1), place)
}

type Answers = FxHashMap<(Query, usize), Value>;

fn launch_answers(
    b: &mut Builder,
    description: Value,
    launch: &LaunchLayout,
    facts: &Facts,
) -> Answers {
    let mut answers = Answers::default();
    for (query, offset, ty) in [
        (Query::WorkDim, launch.work_dim, Type::I64),
        (Query::LocalBytes, launch.local_bytes, Type::I64),
        (Query::Arguments, launch.arguments, Type::PTR),
        (Query::PrintfBuffer, launch.printf, Type::PTR),
    ] {
        answers.insert((query, 0), field(b, description, offset, ty));
    }
    let local_size = facts.local_size.filter(|_| !facts.free_tiling);
    for (query, offset, known) in [
        (Query::GlobalOffset, launch.global_offset, facts.zero_offset.then_some([0; 3])),
        (Query::GlobalSize, launch.global_size, facts.global_size),
        (Query::EnqueuedLocalSize, launch.local_size, local_size),
        (Query::GroupCount, launch.group_count, None),
    ] {
        for dimension in 0..3 {
            let answer = match known {
                Some(known) => b.i64(known[dimension] as i64),
                None => field(b, description, offset + 8 * dimension, Type::I64),
            };
            answers.insert((query, dimension), answer);
        }
    }
    answers
}

fn load_arguments(b: &mut Builder, block: Value, regions: &Regions) -> FxHashMap<u32, Value> {
    let mut arguments = FxHashMap::default();
    for region in &regions.regions {
        for inst in region.insts().map(|inst| &region[inst]) {
            if let Op::Argument(offset) = inst.op {
                arguments
                    .entry(offset)
                    .or_insert_with(|| field(b, block, offset as usize, inst.ty));
            }
        }
    }
    arguments
}

fn first_group(b: &mut Builder, linear: Value, counts: [Value; 3]) -> [Value; 3] {
    let (x, rest) =
        (b.binary(Binary::URem, linear, counts[0]), b.binary(Binary::UDiv, linear, counts[0]));
    [x, b.binary(Binary::URem, rest, counts[1]), b.binary(Binary::UDiv, rest, counts[1])]
}

/// Adds what depends on the group, with ids as those of its first work-item. Returns its extents.
fn group_answers(
    b: &mut Builder,
    answers: &mut Answers,
    id: [Value; 3],
    layout: &LaneLayout,
    facts: &Facts,
) -> [Value; 3] {
    let sizes = [0, 1, 2].map(|dimension| {
        let enqueued = answers[&(Query::EnqueuedLocalSize, dimension)];
        let position = b.mul(id[dimension], enqueued);
        let left = b.binary(Binary::Sub, answers[&(Query::GlobalSize, dimension)], position);
        let whole = !facts.free_tiling && (facts.uniform_groups || facts.local_size.is_some());
        let unused = facts.global_size.is_some_and(|sizes| sizes[dimension] == 1);
        let size = if unused {
            b.i64(1)
        } else if whole {
            enqueued
        } else {
            b.binary(Binary::UMin, enqueued, left)
        };
        let global = b.add(position, answers[&(Query::GlobalOffset, dimension)]);
        let zero = b.i64(0);
        let own = [
            (Query::GroupId, id[dimension]),
            (Query::LocalSize, size),
            (Query::Position, position),
            (Query::GlobalId, global),
            (Query::LocalId, zero),
            (Query::LinearId, zero),
        ];
        answers.extend(own.map(|(query, answer)| ((query, dimension), answer)));
        size
    });
    if !layout.flat {
        return sizes;
    }
    let (area, one) = (b.mul(sizes[0], sizes[1]), b.i64(1));
    [b.mul(area, sizes[2]), one, one]
}

fn run_regions(
    b: &mut Builder,
    context: &KernelContext,
    group: &WorkGroup,
    regions: &Regions,
    plans: &[RegionPlan],
) {
    let undefined = |&ty: &Type| {
        let undefined = b.undef(ty);
        b.var_from(undefined)
    };
    let shared: Vec<Var> = regions.shared.iter().map(undefined).collect();
    let starts: Vec<Block> = plans.iter().map(|_| b.function.add_block()).collect();
    let (done, next, scope) = (b.function.add_block(), b.var(Type::I32), b.scope());
    b.jump(starts[0]);
    for ((plan, region), &start) in plans.iter().zip(&regions.regions).zip(&starts) {
        b.block = start;
        let nowhere = b.i32(0);
        b.set(next, nowhere);
        let params: Vec<Value> = shared.iter().map(|&var| b.get(var)).collect();
        region::run(
            b,
            context,
            group,
            plan,
            &region::SharedValues { params: &params, shared: &shared, next },
        );

        let number = |inst: &Inst| {
            region.constant(inst.args[0]).filter(|_| inst.op == Op::Keep(passes::NEXT_REGION))
        };
        let keeps =
            region.insts().map(|inst| &region[inst]).filter(|inst| matches!(inst.op, Op::Keep(_)));
        let mut targets: Vec<i64> = keeps.filter_map(number).collect();
        let returns = |block: Block| matches!(region[block].terminator, Terminator::Return(_));
        let may_end = regions.early_exits
            || region.order().into_iter().filter(|&block| returns(block)).count() > targets.len();
        targets.sort_unstable();
        targets.dedup();
        let last = if may_end { None } else { targets.pop() };
        let chosen = b.get(next);
        for target in targets {
            let (other, is_chosen) =
                (b.function.add_block(), b.compare_with(Compare::Eq, chosen, target));
            b.branch(is_chosen, starts[target as usize], other, None);
            b.block = other;
        }
        b.jump(last.map_or(done, |last| starts[last as usize]));
        b.leave(scope);
    }
    b.block = done;
}
