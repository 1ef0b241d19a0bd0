//! Chooses how work-items fill vectors, and how many vectors each region runs at once.

use super::cost;
use super::profile::{self, Profile};
use crate::analysis::Tile;
use crate::passes::{
    flatten_group, group_chains, has_item_effect, normalise, require_guards, split_crowded_loops,
    stop_at_guard, unclamp_loops, unroll_row_walks,
};
use crate::tuning::LONG_CHAIN;
use crate::tuning::tiles::{
    ASSUMED_CORES, LATENCY_BONUS, LIKELY_1D_GROUP, LIKELY_2D_GROUP, LIKELY_FREE_GROUP, MAX_PARTS,
    MAX_TILED_PRIVATE_BYTES, MAX_WALKED_ROWS, QUICK_BUDGET, SCALAR_MARGIN,
    SCALAR_MARGIN_WITH_BARRIERS, SHORT_BODY, THOROUGH_BUDGET, TILE_MARGIN, UNKNOWN_EXTENT_PENALTY,
};
use crate::widen::{Analysed, KernelContext};
use crate::{
    Effort, Facts, Function, FunctionId, Functions, Location, Op, Remark, Space, Target, Value,
};

/// The fewest lanes of a kernel that may rely on lock step. Leela Zero needs this many.
const LOCK_STEP_LANES: u32 = 8;

/// What all regions of a kernel share, since their frames must line up.
pub struct LaneLayout {
    /// One vector.
    pub tile: Tile,
    /// The group is walked as one row.
    pub flat: bool,
    /// The kernel asks for its id along the tile's second dimension.
    pub has_rows: bool,
    /// The group's extent in each dimension of the walk, or the launch's if tiling is free.
    pub extents: Option<[u64; 3]>,
    pub sub_groups: bool,
    pub remark: Remark,
}

/// Whether the kernel's work depends on its id in a dimension. A checked kernel gives all three to
/// the function that reports a fault, which says nothing of the launch's shape.
fn asks_for_id(functions: &Functions, kernel: &Function, dimension: usize) -> bool {
    let is_id = |&value: &Value| match kernel[value].op {
        Op::Query(query, asked) => query.is_id() && usize::from(asked) == dimension,
        _ => false,
    };
    let is_report = |value: Value| matches!(kernel[value].op, Op::Call(callee) if functions[callee].reports_fault);
    kernel.order().into_iter().any(|block| {
        let mut insts = kernel[block].insts.iter().filter(|&&inst| !is_report(inst));
        insts.any(|&inst| kernel[inst].args.iter().any(is_id))
            || kernel[block].terminator.operands().any(|value| is_id(&value))
    })
}

pub fn choose_layout(
    functions: &mut Functions,
    kernel: FunctionId,
    target: Target,
    facts: &Facts,
    sub_groups: bool,
) -> LaneLayout {
    let mut extents = facts.extents();
    let whole_rows = |[x, y, z]: [u64; 3]| y * z == 1 || x % u64::from(facts.sub_group_size) == 0;
    let flat = sub_groups && !extents.map_or(facts.whole_rows, whole_rows);
    if flat {
        flatten_group(&mut functions[kernel], extents);
        extents = extents.map(|sizes| [sizes.iter().product(), 1, 1]);
    }
    let choice = match sub_groups {
        true => LaneChoice {
            tile: Tile::single(facts.sub_group_size, 0),
            price: 0.0,
            reason: "a vector is a sub-group",
        },
        false if facts.lock_step => neighbours_in_lock_step(target, extents),
        false => cheapest_vector(functions, &functions[kernel], target, facts),
    };
    LaneLayout {
        flat,
        sub_groups,
        ..LaneLayout::new(functions, &functions[kernel], choice, extents)
    }
}

impl LaneLayout {
    fn new(
        functions: &Functions,
        function: &Function,
        LaneChoice { mut tile, reason, .. }: LaneChoice,
        extents: Option<[u64; 3]>,
    ) -> Self {
        let rows = (0..3).find(|&dimension| {
            dimension != tile.across && asks_for_id(functions, function, dimension)
        });
        tile.down = rows.unwrap_or(tile.down);
        let text = match tile.lanes {
            1 => format!("stays scalar: {reason}"),
            lanes => format!("vectorised {lanes} wide along dimension {}: {reason}", tile.across),
        };
        let remark = Remark { location: Location::default(), text };
        Self { tile, flat: false, has_rows: rows.is_some(), extents, sub_groups: false, remark }
    }
}

pub struct LaneChoice {
    pub tile: Tile,
    pub price: f64,
    pub reason: &'static str,
}

/// Lays the lanes along the first dimension in which a work-item may have a neighbour.
fn neighbours_in_lock_step(target: Target, extents: Option<[u64; 3]>) -> LaneChoice {
    let extents = extents.unwrap_or([u64::MAX; 3]);
    let across = extents.iter().position(|&extent| extent > 1).unwrap_or(0);
    let widest = (target.vector_bits / 32).max(LOCK_STEP_LANES);
    let lanes = extents[across].min(widest.into()).next_power_of_two() as u32;
    let reason =
        "it reads and writes local memory between barriers, so neighbours stay in lock step";
    LaneChoice { tile: Tile::single(lanes, across), price: 0.0, reason }
}

pub fn cheapest_vector(
    functions: &Functions,
    function: &Function,
    target: Target,
    facts: &Facts,
) -> LaneChoice {
    let mut function = function.clone();
    normalise(&mut function);
    let dimensions: Vec<usize> = (0..3)
        .filter(|&dimension| dimension == 0 || asks_for_id(functions, &function, dimension))
        .collect();
    let margin = if function.has_barrier() { SCALAR_MARGIN_WITH_BARRIERS } else { SCALAR_MARGIN };
    let mut function = Some(function);
    let mut price = |tile: Tile| {
        let code = Analysed::new(function.take().expect("it is put back"), tile, &[], facts);
        let likely = if facts.thin_groups && tile.across == 0 { 1 } else { tile.lanes.into() };
        let extent = facts.extents().map_or(likely, |extents| extents[tile.across]);
        let waste = extent.next_multiple_of(tile.lanes.into()) as f64 / extent as f64;
        // A launch of only a few vectors leaves cores idle.
        let vectors = facts
            .global_size
            .map_or(u64::MAX, |sizes| sizes.iter().product::<u64>().div_ceil(tile.lanes.into()));
        let price =
            cost::per_item(&code, functions, target) * waste / vectors.min(ASSUMED_CORES) as f64;
        function = Some(code.function);
        price
    };
    let widest = target.vector_bits / 32;
    let mut best = LaneChoice { tile: Tile::single(1, 0), price: f64::INFINITY, reason: "" };
    for across in dimensions {
        let extent = facts.extents().map_or(u64::MAX, |extents| extents[across]);
        let lanes = extent.min(widest.into()).next_power_of_two() as u32;
        // A later dimension may well turn out to be short.
        let doubt =
            if across > 0 && facts.extents().is_none() { UNKNOWN_EXTENT_PENALTY } else { 1.0 };
        let tile = Tile::single(lanes, across);
        let price = price(tile) * doubt;
        let reason = match lanes < widest {
            true => "that is as wide as its groups are",
            false if across > 0 && facts.thin_groups => "its groups seem to be one work-item wide",
            false if across > 0 => "its accesses are cheaper there than along dimension 0",
            false => "that fills a vector register",
        };
        if price < best.price {
            best = LaneChoice { tile, price, reason };
        }
    }
    let (tile, reason) =
        (Tile::single(1, 0), "gathers and idle lanes would cost more than vectors gain");
    let price = price(tile);
    if !facts.always_simd && price < margin * best.price {
        LaneChoice { tile, price, reason }
    } else {
        best
    }
}

/// The code for one region.
pub struct RegionPlan {
    /// For whole tiles that pass the leading guards.
    pub fast: Option<Analysed>,
    /// For single vectors, whatever their lanes do.
    pub masked: Option<Analysed>,
    /// Every vector of the group is full.
    pub full: bool,
    /// Nothing here depends on the work-item, so one run does for the group.
    pub once: bool,
}

impl RegionPlan {
    pub fn new(region: &Function, layout: &LaneLayout, context: &KernelContext) -> Self {
        let facts = context.facts;
        // A region that leaves the frames alone, such as one that fills a local tile, may differ.
        let framed = |op: &Op| {
            matches!(op, Op::Frames | Op::Call(_))
                || op.access().is_some_and(|access| access.space == Space::Private)
        };
        let own = (layout.tile.across > 0
            && !facts.free_tiling
            && !facts.lock_step
            && !region.any_op(framed))
        .then(|| {
            LaneLayout::new(
                context.source,
                region,
                cheapest_vector(context.source, region, context.target, facts),
                layout.extents,
            )
        });
        let layout = own.as_ref().unwrap_or(layout);
        let single = layout.tile;
        let mut function = region.clone();
        normalise(&mut function);
        let per_item = |op: &Op| {
            let private = op.access().is_some_and(|access| access.space == Space::Private);
            has_item_effect(op)
                || private
                || op.uses_sub_group()
                || matches!(op, Op::Query(query, _) if query.is_id())
        };
        if !function.any_op(per_item) {
            let masked = Some(Analysed::new(function, Tile { lanes: 1, ..single }, &[], facts));
            return Self { fast: None, masked, full: true, once: true };
        }
        let divides = |tile: Tile| {
            let fits = |extents: [u64; 3]| {
                extents[tile.across].is_multiple_of(tile.span().into())
                    && extents[tile.down].is_multiple_of(tile.rows.into())
            };
            (tile.span() == 1 && tile.rows == 1) || layout.extents.is_some_and(fits)
        };
        let full = divides(single);
        let mut masked = Analysed::new(function, single, &[], facts);
        let registers = context.target.registers * context.target.vector_bits
            / (32 * single.lanes).max(context.target.vector_bits);
        if facts.effort > Effort::Least
            && split_crowded_loops(&mut masked.function, &masked.divergence, registers)
        {
            normalise(&mut masked.function);
            masked = Analysed::new(masked.function, single, &[], facts);
        }
        if facts.effort > Effort::Least && single.lanes > 1 {
            group_chains(&mut masked.function, &masked.divergence, registers, LONG_CHAIN);
        }
        let fast = fast_code(&masked, layout, context);
        let mut function = masked.function.clone();
        stop_at_guard(&mut function, &masked.divergence, single.across, facts.small);
        let stops = function.any_op(|op| *op == Op::Stop);
        let guarded = |code: &Analysed| code.function.any_op(|op| *op == Op::Require);
        let differs = |fast: &Analysed| {
            let has_more_loops = fast.function.order().len() > masked.function.order().len();
            fast.tile.parts() > 1 || !full || has_more_loops
        };
        let fast = fast.filter(|fast| guarded(fast) || (!stops && differs(fast)));
        if stops && fast.as_ref().is_none_or(|fast| fast.tile.rows == 1) {
            masked = Analysed::new(function, single, &[], facts);
        }
        if let Some(Analysed { tile, function, .. }) =
            fast.as_ref().filter(|fast| fast.tile.parts() > 1)
        {
            let location = function
                .insts()
                .map(|inst| function[inst].location)
                .find(|location| location.line > 0);
            let text = format!(
                "from here on {} vectors run interleaved, {} to a row",
                tile.parts(),
                tile.columns
            );
            context
                .remarks
                .borrow_mut()
                .insert(Remark { location: location.unwrap_or_default(), text });
        }
        let needless = fast.as_ref().is_some_and(|fast| divides(fast.tile) && !guarded(fast));
        Self { fast, masked: (!needless).then_some(masked), full, once: false }
    }

    pub fn tile(&self) -> Tile {
        self.fast.as_ref().or(self.masked.as_ref()).expect("a region has code").tile
    }
}

/// The unmasked code for a region, if it is worth its build time.
fn fast_code(masked: &Analysed, layout: &LaneLayout, context: &KernelContext) -> Option<Analysed> {
    let (facts, single) = (context.facts, layout.tile);
    let mut profile = Profile::new(masked, context.source, context.target);
    let budget = match facts.effort {
        Effort::Least => 0,
        Effort::Quick => QUICK_BUDGET,
        Effort::Thorough => THOROUGH_BUDGET,
    };
    if single.lanes == 1 || profile.size > budget || profile.has_call {
        return None;
    }
    let mut function = masked.function.clone();
    if require_guards(&mut function, &masked.divergence) {
        normalise(&mut function);
    }
    let mut walkers = u32::MAX;
    if profile.has_loop {
        let mut code = Analysed::new(function, single, &[], facts);
        if unclamp_loops(&mut code.function, &code.divergence, budget - profile.size) {
            normalise(&mut code.function);
            code = Analysed::new(code.function, single, &[], facts);
            profile.size = Profile::new(&code, context.source, context.target).size;
        }
        let Analysed { function: mut unrolled, divergence, .. } = code;
        if unroll_row_walks(&mut unrolled, &divergence, single.lanes, budget / 4, facts.disjoint) {
            // Look-ups wait for each other, and more vectors hide that.
            walkers = if profile::looks_up(masked) { walkers } else { MAX_WALKED_ROWS };
            normalise(&mut unrolled);
            let code = Analysed::new(unrolled.clone(), single, &[], facts);
            profile.size = Profile::new(&code, context.source, context.target).size;
        }
        function = unrolled;
    }
    let affordable = (budget / profile.size.max(1)).max(1) as u32;
    let (parts, (max_columns, max_rows)) =
        (wanted_parts(&profile, single.lanes, context).min(affordable), tile_limits(layout, facts));
    let max_columns = max_columns.min(walkers / single.lanes).max(1);
    let shaped = |columns: u32, parts: u32| Tile {
        columns,
        rows: 1 << (parts / columns).min(max_rows).ilog2(),
        ..single
    };
    let mut tiles: Vec<Tile> =
        (0..=parts.min(max_columns).ilog2()).rev().map(|power| shaped(1 << power, parts)).collect();
    let most = tiles.iter().map(|tile| tile.parts()).max()?;
    tiles.retain(|tile| tile.parts() == most);
    // Rows that share their gathers pay even where more vectors otherwise would not.
    if profile.gathers && !facts.generic_private && 32 * single.lanes <= context.target.vector_bits
    {
        tiles.push(shaped(1, affordable));
    }
    tiles.push(single);
    tiles.dedup();
    let priced = tiles.into_iter().map(|tile| {
        let code = Analysed::new(function.clone(), tile, &[], facts);
        // The model does not see the latency that more vectors hide.
        let bonus = if tile.parts() == most { LATENCY_BONUS } else { 1.0 };
        (cost::per_item(&code, context.source, context.target) * bonus, code)
    });
    priced
        .reduce(|best, next| if next.0 < TILE_MARGIN * best.0 { next } else { best })
        .map(|(_, code)| code)
}

fn wanted_parts(profile: &Profile, lanes: u32, context: &KernelContext) -> u32 {
    // Each vector has a frame, and they should all stay in the first cache.
    let is_wide = 32 * lanes > context.target.vector_bits;
    if is_wide || context.facts.generic_private || context.layout.bytes > MAX_TILED_PRIVATE_BYTES {
        return 1;
    }
    // Gathers leave no pipeline idle, unless each waits for the one before.
    if profile.gathers {
        return profile.latency_bound.clamp(1, 2);
    }
    let registers = context.target.registers;
    let fit = |registers: u32, each: u32| (registers / each.max(1)).max(1);
    // A spill costs less than an idle pipeline.
    let to_hide_latency =
        profile.latency_bound.next_power_of_two().min(fit(2 * registers, profile.changing));
    let parts = match profile.has_loop {
        true => fit(registers, profile.pressure).max(to_hide_latency),
        // The processor overlaps short bodies by itself.
        false if profile.size < SHORT_BODY => 1,
        false => to_hide_latency.min(4),
    };
    // Each vector's mask takes registers too, and waits for the slowest lane of all.
    parts.clamp(1, if profile.has_divergent_loop { registers / 8 } else { MAX_PARTS })
}

/// The most columns and rows that groups are likely to have room for.
fn tile_limits(layout: &LaneLayout, facts: &Facts) -> (u32, u32) {
    let LaneLayout { tile, has_rows, .. } = *layout;
    let (items, rows) = match layout.extents {
        Some(extents) if facts.free_tiling => (extents[tile.across], extents[tile.down]),
        Some(extents) => {
            (1 << extents[tile.across].trailing_zeros(), 1 << extents[tile.down].trailing_zeros())
        }
        None if facts.free_tiling => LIKELY_FREE_GROUP,
        None if has_rows => LIKELY_2D_GROUP,
        None => LIKELY_1D_GROUP,
    };
    let columns = if layout.sub_groups { 1 } else { items / u64::from(tile.lanes) };
    let rows = if has_rows { rows } else { 1 };
    (columns.clamp(1, MAX_PARTS.into()) as u32, rows.clamp(1, MAX_PARTS.into()) as u32)
}
