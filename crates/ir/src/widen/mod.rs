//! The vectoriser: turns one work-item's code into code for a whole tile of them.
//!
//! A value that is linear across the lanes is kept as its first lane's scalar, and becomes a vector
//! only where one is needed. Any other is one vector for each part of the tile, or for each column
//! if the rows agree on it. That sharing is what turns a plain matrix product into a register tile.

mod addresses;
mod arithmetic;
mod atomics;
mod bundles;
mod calls;
mod control;
mod lanes;
mod loads;
mod memory;
mod order;
mod prefetch;
mod private;
mod spill;
mod stores;
mod transpose;
mod values;

use crate::analysis::{
    Address, Arithmetic, Bundles, Divergence, Extent, Lanes, Seeds, Term, Tile, Windows,
};
use crate::passes::PrivateLayout;
use crate::{
    Block, Builder, Effort, Facts, Flow, Function, FunctionId, Functions, Math, Op, Query, Remark,
    Target, Type, Value,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::collections::BTreeSet;
pub(crate) use transpose::{deinterleave, join};

/// What widening needs to know about the whole kernel, and what it gathers on the way.
pub struct KernelContext<'a> {
    pub source: &'a Functions,
    pub layout: &'a PrivateLayout,
    pub target: Target,
    pub facts: &'a Facts,
    /// The widened helpers.
    pub helpers: RefCell<Functions>,
    variants: RefCell<FxHashMap<calls::HelperVariant, FunctionId>>,
    pub remarks: RefCell<BTreeSet<Remark>>,
}

impl<'a> KernelContext<'a> {
    pub fn new(
        source: &'a Functions,
        layout: &'a PrivateLayout,
        target: Target,
        facts: &'a Facts,
    ) -> Self {
        let (helpers, variants, remarks) = Default::default();
        Self { source, layout, target, facts, helpers, variants, remarks }
    }
}

/// One mask for each part of the tile, row by row, or `None` if every lane is active.
pub type Mask = Option<SmallVec<[Value; 4]>>;

/// A normalised function with its analyses, for one shape of tile.
pub struct Analysed {
    pub function: Function,
    pub tile: Tile,
    pub divergence: Divergence,
    pub windows: Windows,
}

impl Analysed {
    pub fn new(function: Function, tile: Tile, params: &[Lanes], facts: &Facts) -> Self {
        let origin_zeros = facts.origin_zeros(tile.across);
        let seeds = Seeds { extent: Extent::Tile(tile), small: facts.small, params, origin_zeros };
        let divergence = Divergence::new(&function, &seeds);
        let windows = Windows::new(&function, &divergence, facts);
        Self { function, tile, divergence, windows }
    }

    /// Whether a pointer's lanes are far apart, while each row is one element on from the last.
    pub fn transposes(&self, pointer: Value, element: Type, small: bool) -> bool {
        let (shapes, bytes) = (&self.divergence.shapes, i64::from(element.bytes()));
        let apart = shapes[pointer]
            .lanes
            .likely_stride()
            .is_none_or(|stride| stride.unsigned_abs() > 4 * bytes.unsigned_abs());
        let arithmetic = if small { Arithmetic::Modular } else { Arithmetic::Exact { small } };
        let address = Address::new(&self.function, pointer, arithmetic);
        let step = |term: &Term| match self.function[term.value].op {
            Op::Query(query, _) if query.is_id() => Some(term.scale),
            _ => None,
        };
        let step: Option<i64> =
            address.terms.iter().filter(|term| shapes[term.value].per_row).map(step).sum();
        apart && step == Some(bytes) && !shapes[address.root].per_row
    }
}

/// How a region meets the loops around it.
pub trait LoopNest {
    /// The first lane's answer to a query, in one row of the tile.
    fn query(&self, b: &mut Builder, query: Query, dimension: usize, row: u32) -> Value;
    fn argument(&self, offset: u32) -> Value;
    /// The index of the vector at this place in the tile, among those of the group.
    fn vector_index(&self, b: &mut Builder, row: u32, column: u32) -> Value;
    fn keep(&self, b: &mut Builder, slot: u32, value: Value);
    /// Where to go if an [`Op::Require`] fails.
    fn fallback(&self) -> Block;
    fn stop(&self, b: &mut Builder, condition: Value);
    /// Whether stores should bypass the caches.
    fn streaming(&self) -> Value;
}

/// Where widened code starts from.
pub struct Inputs<'a> {
    /// The scalar or the vector for each parameter.
    pub params: &'a [Value],
    pub mask: Mask,
    /// The frame of each part.
    pub frames: &'a [Value],
    /// Where the function's own private variables start.
    pub own_private: u64,
    /// The lanes outside the mask have no further use for their private memory from here on.
    pub free_private: u64,
    /// Absent in a helper.
    pub loop_nest: Option<&'a dyn LoopNest>,
}

struct Widener<'a, 'f> {
    b: &'a mut Builder<'f>,
    context: &'a KernelContext<'a>,
    code: &'a Analysed,
    source: &'a Function,
    divergence: &'a Divergence,
    windows: &'a Windows,
    bundles: &'a Bundles,
    tile: Tile,
    inputs: Inputs<'a>,
    homes: SecondaryMap<Value, Option<Block>>,
    values: SecondaryMap<Value, values::Widened>,
    flow: control::FlowState,
    /// The source block in hand, and its mask.
    block: Block,
    mask: Mask,
    /// The results of the latest call, part by part.
    returned: Vec<Vec<Value>>,
    /// Memory that inactive lanes may use in place of what they must not touch.
    dummy: Option<Value>,
    /// Memory through which a vector of addresses is taken apart.
    spill_slot: Option<Value>,
    /// The cache lines that each block has prefetched: root and distance, terms, and number.
    prefetched: FxHashSet<(Block, [Value; 2], Vec<Term>, i64)>,
    /// The vectors in memory order that each list of fields was loaded as.
    transposed: FxHashMap<Vec<Value>, Vec<Value>>,
    /// The words that each list of narrow fields came from.
    packed: FxHashMap<Vec<Value>, Vec<Value>>,
}

impl<'f> Flow<'f> for Widener<'_, 'f> {
    fn builder(&mut self) -> &mut Builder<'f> {
        self.b
    }
}

/// Appends the widened code to the builder's block, and returns the function's results.
pub fn widen<'a>(
    b: &'a mut Builder,
    context: &'a KernelContext<'a>,
    code: &'a Analysed,
    inputs: Inputs<'a>,
) -> Vec<Value> {
    let Analysed { function: source, tile, divergence, windows } = code;
    let bundles = &match context.facts.effort {
        Effort::Least => Bundles::default(),
        _ => Bundles::new(source, divergence, windows),
    };
    let mut widener = Widener {
        b,
        context,
        code,
        source,
        divergence,
        windows,
        bundles,
        tile: *tile,
        homes: divergence.cfg.homes(source),
        values: SecondaryMap::with_capacity(source.values.len()),
        flow: control::FlowState::default(),
        block: source.entry,
        mask: inputs.mask.clone(),
        inputs,
        returned: Vec::new(),
        dummy: None,
        spill_slot: None,
        transposed: FxHashMap::default(),
        packed: FxHashMap::default(),
        prefetched: FxHashSet::default(),
    };
    widener.function()
}

impl Widener<'_, '_> {
    fn instruction(&mut self, value: Value) {
        let inst = &self.source[value];
        self.b.location = inst.location;
        match inst.op {
            Op::Load(_) | Op::Store(_) => self.access(value),
            Op::Atomic(op, access) => self.atomic(value, op, access),
            Op::Fence(..) => _ = self.b.emit(inst.op.clone(), Type::VOID, &[]),
            Op::Meet => {}
            Op::Clock => {
                let ticks = self.b.emit(Op::Clock, inst.ty, &[]);
                self.define_parts(value, |_, _| ticks);
            }
            Op::Call(callee) => self.call(value, callee),
            Op::Result(index) => self.call_result(value, index),
            Op::Hold(header) => self.hold(value, header),
            Op::Query(Query::SubGroupId, _) | Op::Lane | Op::Frames => self.lane_operation(value),
            Op::Ballot | Op::ReadLane | Op::Fold(..) => self.lane_operation(value),
            Op::Query(query, dimension) => {
                self.define_bases(value, |this, row| {
                    this.loop_nest().query(this.b, query, dimension.into(), row)
                });
            }
            Op::Argument(offset) => {
                self.define_bases(value, |this, _| this.loop_nest().argument(offset));
            }
            Op::Keep(slot) => {
                let kept = self.first_active(inst.args[0]);
                self.loop_nest().keep(self.b, slot, kept);
            }
            Op::Prefetch { writes } => self.prefetch_at(inst.args[0], inst.args[1], writes),
            Op::Require => self.require(inst.args[0]),
            Op::Unanimous => self.unanimous(value),
            Op::Stop => {
                let stop = self.holds_for_last(inst.args[0]);
                // The bound may be poison where an earlier part of the guard fails for the whole row.
                let stop = self.b.math(Math::Freeze, &[stop]);
                self.loop_nest().stop(self.b, stop);
            }
            _ => self.arithmetic(value),
        }
    }

    fn remark(&self, text: &'static str) {
        if self.tile.lanes > 1 {
            let remark = Remark { location: self.b.location, text: text.into() };
            self.context.remarks.borrow_mut().insert(remark);
        }
    }
}

impl<'a> Widener<'a, '_> {
    fn loop_nest(&self) -> &'a dyn LoopNest {
        self.inputs.loop_nest.expect("helpers take their queries as parameters")
    }
}
