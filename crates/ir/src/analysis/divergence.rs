//! Finds each value's shape, and where the work-items of a tile diverge and reconverge.
//!
//! The analysis is optimistic: everything starts uniform and only ever gets worse.

use super::races::racing_loads;
use super::shape::{Rules, has_wrapped_index};
use super::{Cfg, Lanes, Shape, Structure};
use crate::{Access, Block, Form, Function, Op, Query, Space, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

/// The work-items that run together: `rows` by `columns` vectors of `lanes` each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub lanes: u32,
    pub columns: u32,
    pub rows: u32,
    /// The dimension along which lanes and columns lie.
    pub across: usize,
    /// The dimension along which rows lie.
    pub down: usize,
}

impl Tile {
    pub fn single(lanes: u32, across: usize) -> Self {
        Self { lanes, columns: 1, rows: 1, across, down: usize::from(across == 0) }
    }

    pub fn span(self) -> u32 {
        self.lanes * self.columns
    }

    pub fn parts(self) -> usize {
        (self.rows * self.columns) as usize
    }
}

/// Whose values are compared.
#[derive(Clone, Copy)]
pub enum Extent {
    Tile(Tile),
    /// All that are still running in a work-group. `disjoint` says that arguments do not overlap.
    Group {
        disjoint: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Seeds<'a> {
    pub extent: Extent,
    /// Buffers and ids are below 2^31.
    pub small: bool,
    /// The shapes of the function's parameters. Missing ones are uniform.
    pub params: &'a [Lanes],
    /// The zero bits that end a group's first position, and its first global id.
    pub origin_zeros: [u32; 2],
}

impl Seeds<'_> {
    pub const fn group(disjoint: bool) -> Self {
        Self { extent: Extent::Group { disjoint }, small: false, params: &[], origin_zeros: [0; 2] }
    }
}

/// How work-items come to a block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Arrival {
    /// The block whose mask this one shares, if it runs at all.
    pub owner: Block,
    /// Work-items may come by different edges, or at different times.
    pub scattered: bool,
    /// The block heads a loop that work-items may leave at different times.
    pub divergent_loop: bool,
}

pub struct Divergence {
    pub cfg: Cfg,
    pub structure: Structure,
    pub shapes: SecondaryMap<Value, Shape>,
    pub arrivals: SecondaryMap<Block, Arrival>,
    /// Branches that count as uniform, since one side only leads out of the kernel.
    exit_branches: EntitySet<Block>,
    /// Loads that may differ between the work-items of a group, whatever their address.
    racing: EntitySet<Value>,
    /// Loops in which the work-items of a group may meet at a barrier in different passes.
    out_of_step: EntitySet<Block>,
}

impl Divergence {
    pub fn new(function: &Function, seeds: &Seeds) -> Self {
        let cfg = Cfg::new(function);
        let (exit_branches, racing) = match seeds.extent {
            Extent::Group { disjoint } => {
                (exit_branches(function, &cfg), racing_loads(function, &cfg, disjoint))
            }
            Extent::Tile(_) => (EntitySet::new(), EntitySet::new()),
        };
        let structure = Structure::new(function, &cfg);
        let mut shapes = SecondaryMap::with_capacity(function.values.len());
        for (value, inst) in &function.values {
            let zeros = match inst.op {
                Op::Const(bits) if inst.ty.is_int() => bits.trailing_zeros(),
                Op::Const(_) | Op::Symbol(_) => 0,
                _ => continue,
            };
            shapes[value] = Shape { lanes: Lanes::Linear { stride: 0, zeros }, per_row: false };
        }
        for (index, &param) in function.params().iter().enumerate() {
            shapes[param].lanes = seeds.params.get(index).copied().unwrap_or(Lanes::UNIFORM);
        }
        let mut this = Self {
            cfg,
            structure,
            shapes,
            arrivals: SecondaryMap::new(),
            exit_branches,
            racing,
            out_of_step: EntitySet::new(),
        };
        while this.sweep(function, seeds) {}
        this
    }

    pub fn lanes(&self, value: Value) -> Lanes {
        self.shapes[value].lanes
    }

    /// Whether a pointer's first lane may be right only modulo 2^32.
    pub fn has_wrapped_index(&self, function: &Function, pointer: Value) -> bool {
        has_wrapped_index(function, &self.shapes, pointer)
    }

    pub fn diverges(&self, function: &Function, block: Block) -> bool {
        let condition = function[block].terminator.condition();
        !self.exit_branches.contains(block)
            && condition.is_some_and(|condition| !self.shapes[condition].is_shared())
    }

    /// The owner of the mask that an edge carries, if all of its work-items take it or none.
    pub fn edge_owner(&self, function: &Function, from: Block, to: Block) -> Option<Block> {
        let staggered =
            self.cfg.loops_left(from, to).any(|header| self.arrivals[header].divergent_loop);
        (!staggered && !self.diverges(function, from)).then(|| self.arrivals[from].owner)
    }

    /// Whether work-items may run `block` for the last time in different passes, before they leave
    /// the loop of `header`.
    pub fn is_staggered(&self, block: Block, header: Block) -> bool {
        let outside = self.structure.nodes[header].parent.expect("a loop has a preheader");
        self.cfg.loops_left(block, outside).any(|header| self.arrivals[header].divergent_loop)
    }

    /// Visits every block once, and says whether anything changed.
    fn sweep(&mut self, function: &Function, seeds: &Seeds) -> bool {
        let mut changed = false;
        for position in 0..self.structure.order.len() {
            let block = self.structure.order[position];
            let arrival = self.arrival(function, block);
            changed |= std::mem::replace(&mut self.arrivals[block], arrival) != arrival;
            for (index, &param) in function[block].params.iter().enumerate() {
                let mut shape = self.incoming(function, block, index);
                if arrival.scattered || self.out_of_step.contains(block) {
                    shape = scatter(shape, seeds);
                }
                changed |= self.lower(param, shape);
            }
            for &value in &function[block].insts {
                changed |= self.lower(value, self.instruction(function, seeds, block, value));
            }
            changed |= self.check_loops(function, block);
            if matches!(seeds.extent, Extent::Group { .. }) && function[block].ends_in_barrier() {
                changed |= self.check_barrier(function, block);
            }
        }
        changed
    }

    fn lower(&mut self, value: Value, shape: Shape) -> bool {
        let old = self.shapes[value];
        self.shapes[value] = old.meet(shape);
        self.shapes[value] != old
    }

    fn incoming(&self, function: &Function, block: Block, index: usize) -> Shape {
        let edges =
            self.cfg.predecessors[block].iter().flat_map(|&from| function[from].terminator.edges());
        let shapes =
            edges.filter(|edge| edge.block == block).map(|edge| self.shapes[edge.args[index]]);
        shapes.fold(Shape::default(), Shape::meet)
    }

    fn arrival(&self, function: &Function, block: Block) -> Arrival {
        let node = &self.structure.nodes[block];
        let old = self.arrivals[block];
        let Some(parent) = node.parent else { return Arrival { owner: block, ..old } };
        if self.cfg.is_header(block) {
            let owner = if old.divergent_loop { block } else { self.arrivals[parent].owner };
            return Arrival { owner, ..old };
        }
        let from = &self.cfg.predecessors[block];
        let first = self.edge_owner(function, from[0], block);
        let common = first
            .filter(|_| from.iter().all(|&from| self.edge_owner(function, from, block) == first));
        let after_loop = self.cfg.is_header(parent) && !self.cfg.in_loop(parent, block);
        let above = if after_loop { self.structure.nodes[parent].parent } else { Some(parent) };
        let inherited = above.filter(|_| node.inevitable).map(|above| self.arrivals[above].owner);
        let scattered = old.scattered || (common.is_none() && (from.len() > 1 || after_loop));
        let owner = inherited.or(common.filter(|_| !scattered)).unwrap_or(block);
        Arrival { owner, scattered, divergent_loop: false }
    }

    /// Marks the loops that only some work-items leave, or go round, by an edge from `block`.
    fn check_loops(&mut self, function: &Function, block: Block) -> bool {
        let mut changed = false;
        for next in function[block].successors() {
            let again = self.cfg.dominates(next, block).then_some(next);
            let headers: SmallVec<[Block; 4]> =
                self.cfg.loops_left(block, next).chain(again).collect();
            let mut owner = (!self.diverges(function, block)).then(|| self.arrivals[block].owner);
            for header in headers {
                let arrival = &mut self.arrivals[header];
                if !arrival.divergent_loop && owner != Some(arrival.owner) {
                    arrival.divergent_loop = true;
                    changed = true;
                }
                owner = owner.filter(|_| !arrival.divergent_loop);
            }
        }
        changed
    }

    /// Marks the loops that some work-items may go round while others wait at the barrier of `block`.
    /// That happens where an inner loop with no barrier shares its header with the outer one.
    fn check_barrier(&mut self, function: &Function, block: Block) -> bool {
        let (cfg, mut changed) = (&self.cfg, false);
        for header in cfg.loops(block) {
            if self.arrivals[block].owner == self.arrivals[header].owner
                || self.out_of_step.contains(header)
            {
                continue;
            }
            let is_open = |it: Block| cfg.in_loop(header, it) && !function[it].ends_in_barrier();
            let is_latch = |it: Block| cfg.latches(header).any(|latch| latch == it);
            if cfg.reaching_through(is_latch, is_open)[header] {
                self.out_of_step.insert(header);
                self.arrivals[header].divergent_loop = true;
                changed = true;
            }
        }
        changed
    }

    fn instruction(&self, function: &Function, seeds: &Seeds, block: Block, value: Value) -> Shape {
        let inst = &function[value];
        let (tile, group) = match seeds.extent {
            Extent::Tile(tile) => (tile, false),
            Extent::Group { .. } => (Tile::single(2, 0), true),
        };
        if tile.lanes == 1 {
            return Shape { lanes: Lanes::UNIFORM, per_row: false };
        }
        let args: SmallVec<[Lanes; 4]> = inst.args.iter().map(|&arg| self.lanes(arg)).collect();
        let per_row = inst.args.iter().any(|&arg| self.shapes[arg].per_row);
        let own = Shape { lanes: Lanes::Varying, per_row: tile.rows > 1 };
        // One vector of a tile is one sub-group, and columns differ in what a sub-group shares.
        let shared_by_lanes = match tile.columns {
            1 if !group => Shape { lanes: Lanes::UNIFORM, ..own },
            _ => own,
        };
        match inst.op {
            Op::Query(query, _) if group && query.is_id() => own,
            Op::Query(query, dimension) if query.is_id() => {
                let zeros = match query {
                    Query::Position => seeds.origin_zeros[0],
                    Query::GlobalId => seeds.origin_zeros[1],
                    _ => 64,
                };
                let lanes = if usize::from(dimension) == tile.across {
                    Lanes::Linear { stride: 1, zeros: zeros.min(tile.span().trailing_zeros()) }
                } else {
                    Lanes::UNIFORM
                };
                Shape { lanes, per_row: tile.rows > 1 && usize::from(dimension) == tile.down }
            }
            Op::Lane if tile.columns == 1 && !group => {
                Shape { lanes: Lanes::Linear { stride: 1, zeros: 64 }, per_row: false }
            }
            Op::Query(Query::SubGroupId, _) | Op::Frames | Op::Ballot => shared_by_lanes,
            Op::Fold(_, Form::Reduce) => shared_by_lanes,
            Op::ReadLane if args[1].is_uniform() => shared_by_lanes,
            Op::Lane
            | Op::ReadLane
            | Op::Fold(..)
            | Op::Atomic(..)
            | Op::Clock
            | Op::Call(_)
            | Op::Result(_) => own,
            Op::Load(access) if access.space == Space::Private || (group && access.volatile) => own,
            Op::Load(_) if self.racing.contains(value) => own,
            Op::Load(_) if args[0].is_uniform() => Shape { lanes: Lanes::UNIFORM, per_row },
            Op::Load(_) => {
                // Each row has a mask of its own, and so loads other lanes.
                let masked = self.arrivals[block].owner != function.entry;
                let lanes = if args[0].likely_stride() == Some(0) {
                    Lanes::Likely(0)
                } else {
                    Lanes::Varying
                };
                Shape { lanes, per_row: per_row || (masked && own.per_row) }
            }
            Op::Unanimous => Shape { lanes: Lanes::UNIFORM, per_row: false },
            Op::Hold(header) => {
                let shape = self.shapes[inst.args[0]];
                if self.is_staggered(block, header) { scatter(shape, seeds) } else { shape }
            }
            _ if inst.op.is_pure() => {
                let rules =
                    Rules { function, shapes: &self.shapes, span: tile.span(), small: seeds.small };
                Shape { lanes: rules.pure(inst, &args), per_row }
            }
            _ => Shape { lanes: Lanes::UNIFORM, per_row },
        }
    }
}

/// Whether an instruction may depend on which other work-items of the sub-group run it with it.
pub fn is_convergent(op: &Op) -> bool {
    (op.uses_sub_group() && !op.is_pure()) || matches!(op, Op::Call(_))
}

/// The branches that have a barrier ahead on one side only, and may count as uniform for a group.
///
/// Those who leave then run to the end in the region where they left. If the others can skip their
/// barriers and follow them, that is in a later region, so nothing after the exit may need the two
/// to run together.
fn exit_branches(function: &Function, cfg: &Cfg) -> EntitySet<Block> {
    let waits = cfg.reaching(|block| function[block].ends_in_barrier());
    let may_skip =
        cfg.reaching_through(|block| !waits[block], |block| !function[block].ends_in_barrier());
    let is_exchange = |it: Access| it.volatile || matches!(it.space, Space::Local | Space::Generic);
    let needs_lock_step = cfg.reaching(|block| {
        let mut ops = function[block].insts.iter().map(|&inst| &function[inst].op);
        ops.any(|op| is_convergent(op) || op.access().is_some_and(is_exchange))
    });
    let mut branches = EntitySet::new();
    for &block in &cfg.order {
        let side = |stays: bool| function[block].successors().find(|&next| waits[next] == stays);
        if let (Some(staying), Some(leaving)) = (side(true), side(false))
            && !(may_skip[staying] && needs_lock_step[leaving])
        {
            branches.insert(block);
        }
    }
    branches
}

/// The shape of a value that lanes pick up at different places or times.
fn scatter(shape: Shape, seeds: &Seeds) -> Shape {
    let lanes =
        if shape.lanes.likely_stride() == Some(0) { Lanes::Varying } else { shape.lanes.guessed() };
    Shape { lanes, per_row: matches!(seeds.extent, Extent::Tile(tile) if tile.rows > 1) }
}
