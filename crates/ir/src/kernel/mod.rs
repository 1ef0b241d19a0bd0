//! From a kernel for one work-item to the function that runs whole work-groups.

mod cost;
mod entry;
mod key_arguments;
mod lock_step;
mod plan;
mod profile;
mod reach;
mod region;
mod roots;
mod thin;

use crate::passes::{
    callees_first, carry_halves, compute_passes_ahead, cut_into_regions, find_positions,
    hoist_queries, keep_rows_abreast, lay_out_private, make_reducible, merge_groups, normalise,
    pass_queries_down, prefetch_ahead, promote_vars, remove_dead_code, tally_additions,
    widen_halves,
};
use crate::tuning::costs::Costs;
use crate::tuning::widening::{SHORT_ROW, STREAMING_WORK_PER_STORE};
use crate::widen::KernelContext;
use crate::{Access, Function, FunctionId, Functions, Location, Op, Query, Space, analysis};
pub use entry::LaunchLayout;

/// The processor, as far as the passes care.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub vector_bits: u32,
    pub registers: u32,
    /// One instruction picks lanes from two vectors within each block of this many bits.
    pub shuffle_bits: u32,
    /// Masks have registers of their own, every access takes one, and there are scatters.
    pub mask_registers: bool,
    /// There are gathers, and masked loads of words.
    pub gathers: bool,
    /// Those gathers lose to a load for each lane. With AVX2 that holds for AMD's cores, for Intel's
    /// small ones, and for its large ones up to Tiger Lake, whose microcode has made them so.
    pub slow_gathers: bool,
    /// Vectors of halves have arithmetic of their own.
    pub native_halves: bool,
    /// Stores bypass the caches only when the code asks for that.
    pub streaming_stores: bool,
    pub costs: &'static Costs,
}

impl Target {
    pub const SSE42: Self = Self {
        vector_bits: 128,
        registers: 16,
        shuffle_bits: 128,
        mask_registers: false,
        gathers: false,
        slow_gathers: false,
        native_halves: false,
        streaming_stores: true,
        costs: &Costs::ZEN,
    };
    pub const AVX2: Self =
        Self { vector_bits: 256, gathers: true, slow_gathers: true, ..Self::SSE42 };
    pub const AVX512: Self = Self {
        vector_bits: 512,
        registers: 32,
        shuffle_bits: 512,
        mask_registers: true,
        slow_gathers: false,
        ..Self::AVX2
    };
    pub const NEON: Self =
        Self { registers: 32, streaming_stores: false, costs: &Costs::NEON, ..Self::SSE42 };
    pub const ARMV82: Self = Self { native_halves: true, ..Self::NEON };

    /// The same instruction set, with the costs of Intel's cores.
    pub fn on_intel(self) -> Self {
        let costs = if self.vector_bits > 256 { &Costs::INTEL_512 } else { &Costs::INTEL_256 };
        Self { costs, ..self }
    }
}

/// How much code the passes may make for the sake of speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Least,
    /// Somebody is waiting for the build.
    #[default]
    Quick,
    /// The build runs in the background.
    Thorough,
}

/// What is known about a kernel and its launches.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Every buffer, and every global id, is below 2^31. If the passes are told so, the code
    /// [assumes it](Lowered::assumes_small).
    pub small: bool,
    /// Different arguments do not overlap, unless both are only read.
    pub disjoint: bool,
    /// The size of every group.
    pub local_size: Option<[u64; 3]>,
    pub global_size: Option<[u64; 3]>,
    pub zero_offset: bool,
    /// No group is ragged.
    pub uniform_groups: bool,
    /// The kernel cannot tell its groups apart, so the device may choose others. Lowering works
    /// this out.
    pub free_tiling: bool,
    /// In a group of several rows, each holds whole sub-groups.
    pub whole_rows: bool,
    pub sub_group_size: u32,
    /// The offsets of the pointer arguments that are never read through.
    pub write_only: Vec<u32>,

    /// Some private pointer becomes a generic one.
    pub generic_private: bool,
    pub effort: Effort,
    /// The cost model may not choose scalar code.
    pub always_simd: bool,
    /// Groups have several rows, which are likely to be short. Lowering works this out.
    pub short_rows: bool,
    /// Groups are likely to be one work-item wide. Lowering works this out.
    pub thin_groups: bool,
    /// Neighbours must run in lock step. Lowering works this out.
    pub lock_step: bool,
}

impl Facts {
    /// The zero bits that end the first position, and the first global id, of every group.
    pub(crate) fn origin_zeros(&self, dimension: usize) -> [u32; 2] {
        let sized = self.local_size.map_or(0, |sizes| sizes[dimension].trailing_zeros());
        let position = if self.free_tiling { 64 } else { sized };
        [position, if self.zero_offset { position } else { 0 }]
    }

    /// The work-items that a group has along each dimension, or their total if tiling is free.
    fn extents(&self) -> Option<[u64; 3]> {
        if self.free_tiling { self.global_size } else { self.local_size }
    }
}

/// A decision and its reason, for the kernel's author.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub location: Location,
    pub text: String,
}

pub struct Lowered {
    /// Takes the launch, the first group, the count of groups, local memory and scratch.
    pub entry: Function,
    pub helpers: Functions,
    pub lanes: u32,
    /// The work-items that the widest code covers, per dimension.
    pub step: [u32; 3],
    pub free_tiling: bool,
    pub scratch_per_item: u64,
    pub lock_step: bool,
    /// The passes were given [`Facts::small`], so any of them may have used it.
    pub assumes_small: bool,
    pub assumes_whole_rows: bool,
    /// The offsets of the integer arguments that steer addresses, loops and divisions.
    pub key_arguments: Vec<u32>,
    pub remarks: Vec<Remark>,
}

/// The most private memory per vector that 32-bit indices reach with room to spare.
const MAX_FRAME_BYTES: u64 = 1 << 30;

/// Lowers `kernel`, or says why its work-items cannot share vectors.
pub fn lower_kernel(
    mut functions: Functions,
    kernel: FunctionId,
    target: Target,
    mut facts: Facts,
    launch: &LaunchLayout,
) -> Result<Lowered, Remark> {
    let reached = callees_first(&functions, kernel);
    for &id in &reached {
        match target.native_halves {
            true => carry_halves(&mut functions[id]),
            false => widen_halves(&mut functions[id]),
        }
        hoist_queries(&mut functions[id]);
        refuse_waiting(&functions, id, id == kernel)?;
        // Which pointers pass through a loop, or outlive one, shows only once each cycle is a loop.
        make_reducible(&mut functions[id]);
    }
    facts.small &= reach::keeps_to_its_buffers(reached.iter().map(|&id| &functions[id]));
    if facts.small {
        for &id in &reached {
            roots::keep_addresses_whole(&mut functions[id], facts.generic_private);
        }
    }
    let sub_groups = reached.iter().any(|&id| functions[id].any_op(Op::uses_sub_group));
    pass_queries_down(&mut functions, kernel);
    find_positions(&mut functions[kernel], facts.uniform_groups, facts.local_size);
    remove_dead_code(&mut functions[kernel]);
    // A fence for one group orders nothing between threads, so that group must stay on one.
    let is_narrow_fence = |op: &Op| matches!(op, Op::Fence(_, scope) if scope.is_within_group());
    let keeps_groups =
        sub_groups || reached.iter().any(|&id| functions[id].any_op(is_narrow_fence));
    facts.free_tiling = !keeps_groups && !sees_groups(&functions[kernel]);
    if !keeps_groups
        && !facts.free_tiling
        && let Some(merged) = merged_if_cheaper(&functions, kernel, target, &facts)
    {
        functions[kernel] = merged;
        facts.free_tiling = true;
    }
    facts.lock_step = lock_step::may_rely_on_lock_step(&functions, kernel);
    facts.thin_groups = thin::has_thin_groups(&functions[kernel], &facts);
    let key_arguments = key_arguments::find(&functions[kernel]);

    let may_tally = facts.disjoint && facts.small;
    let tally = may_tally.then(|| tally_additions(&mut functions, kernel)).flatten();
    keep_streamed_buffers(&functions[kernel], &mut facts.write_only);
    // A store that bypasses the caches may arrive after later ones, even after a release.
    if !target.streaming_stores || reached.iter().any(|&id| functions[id].any_op(Op::publishes)) {
        facts.write_only.clear();
    }

    let layout = plan::choose_layout(&mut functions, kernel, target, &facts, sub_groups);
    facts.short_rows = layout.has_rows
        && !facts.free_tiling
        && layout.extents.is_none_or(|extents| extents[0] <= SHORT_ROW);
    if facts.effort > Effort::Least && layout.tile.lanes > 1 {
        prefetch_ahead(&mut functions[kernel]);
        let keeps_groups = !facts.free_tiling && !sub_groups && layout.tile.across == 0;
        if let Some(local_size) = facts.local_size.filter(|_| keeps_groups) {
            keep_rows_abreast(&mut functions[kernel], local_size, facts.disjoint);
        }
    }
    let private = lay_out_private(&mut functions, kernel, layout.tile.lanes, facts.generic_private);
    // From here on the regions stand for the kernel, and `functions` is needed for the helpers.
    let body = std::mem::replace(&mut functions[kernel], Function::new(""));
    let regions = cut_into_regions(body, private.bytes, facts.disjoint);
    if regions.frame_bytes * u64::from(layout.tile.lanes) > MAX_FRAME_BYTES {
        return Err(Remark {
            location: Location::default(),
            text: "its private memory is too large".into(),
        });
    }
    let context = KernelContext::new(&functions, &private, target, &facts);
    let plans: Vec<_> = regions
        .regions
        .iter()
        .map(|region| plan::RegionPlan::new(region, &layout, &context))
        .collect();
    let mut step = [1; 3];
    step[layout.tile.across] = layout.tile.lanes;
    for tile in plans.iter().map(plan::RegionPlan::tile) {
        step[tile.across] = step[tile.across].max(tile.span());
        step[tile.down] = step[tile.down].max(tile.rows);
    }
    let (mut entry, scratch_per_item) =
        entry::build(&context, &layout, &regions, &plans, launch, tally);
    let mut remarks = vec![layout.remark.clone()];
    remarks.extend(context.remarks.into_inner());
    if layout.tile.lanes == 1 && facts.effort == Effort::Thorough {
        remarks.extend(fill_vectors_with_passes(&mut entry, target));
    }
    Ok(Lowered {
        entry,
        helpers: context.helpers.into_inner(),
        lanes: layout.tile.lanes,
        step,
        free_tiling: facts.free_tiling,
        scratch_per_item,
        lock_step: facts.lock_step,
        assumes_small: facts.small,
        assumes_whole_rows: sub_groups && !layout.flat && facts.local_size.is_none(),
        key_arguments,
        remarks,
    })
}

/// Work-items that run one at a time may have loops whose passes can share a vector.
fn fill_vectors_with_passes(entry: &mut Function, target: Target) -> Option<Remark> {
    let mut changed = entry.clone();
    promote_vars(&mut changed);
    remove_dead_code(&mut changed);
    compute_passes_ahead(&mut changed, target.vector_bits / 32).then(|| {
        *entry = changed;
        let text = "a loop's passes are computed ahead in vectors, apart from its sums".into();
        Remark { location: Location::default(), text }
    })
}

fn refuse_waiting(functions: &Functions, id: FunctionId, is_kernel: bool) -> Result<(), Remark> {
    if !is_kernel && functions[id].has_barrier() {
        let text =
            format!("the helper `{}` has a barrier and is too large to inline", functions[id].name);
        return Err(Remark { location: Location::default(), text });
    }
    if !functions[id].any_op(Op::has_effect) {
        return Ok(());
    }
    let mut function = functions[id].clone();
    normalise(&mut function);
    match analysis::waiting_loop(functions, &function) {
        Some(location) => {
            Err(Remark { location, text: "a loop may wait for another work-item".into() })
        }
        None => Ok(()),
    }
}

/// Bypassing the caches pays only for stores that are a large part of a kernel's work.
fn keep_streamed_buffers(kernel: &Function, write_only: &mut Vec<u32>) {
    let cfg = analysis::Cfg::new(kernel);
    let deepest = cfg.order.iter().map(|&block| cfg.depth(block)).max().unwrap_or(0);
    let hot = cfg.order.iter().filter(|&&block| cfg.depth(block) == deepest);
    let hot: Vec<&Op> =
        hot.flat_map(|&block| &kernel[block].insts).map(|&inst| &kernel[inst].op).collect();
    let stores = hot
        .iter()
        .filter(|op| matches!(op, Op::Store(Access { space: Space::Global, .. })))
        .count();
    if hot.len() > STREAMING_WORK_PER_STORE * stores {
        write_only.clear();
    }
}

/// The kernel with its groups merged, if they are too narrow to fill a vector and that pays.
fn merged_if_cheaper(
    functions: &Functions,
    kernel: FunctionId,
    target: Target,
    facts: &Facts,
) -> Option<Function> {
    let local_size =
        facts.local_size.filter(|sizes| sizes[0] < (target.vector_bits / 32).into())?;
    let mut merged = functions[kernel].clone();
    merge_groups(&mut merged, local_size);
    remove_dead_code(&mut merged);
    let price = |function: &Function, free_tiling: bool| {
        plan::cheapest_vector(functions, function, target, &Facts { free_tiling, ..facts.clone() })
            .price
    };
    (!sees_groups(&merged) && price(&merged, true) < price(&functions[kernel], false))
        .then_some(merged)
}

fn sees_groups(kernel: &Function) -> bool {
    use Query::{
        Arguments, GlobalId, GlobalOffset, GlobalSize, Position, PrintfBuffer, PrivateBytes, Tally,
        WorkDim,
    };
    let blind = |query| {
        matches!(
            query,
            GlobalId
                | Position
                | GlobalSize
                | GlobalOffset
                | WorkDim
                | PrintfBuffer
                | Arguments
                | PrivateBytes
                | Tally
        )
    };
    kernel.has_barrier() || kernel.any_op(|op| matches!(*op, Op::Query(query, _) if !blind(query)))
}
