//! The loops that run one region for all work-items of a group.

use super::plan::RegionPlan;
use crate::analysis::Tile;
use crate::passes::NEXT_REGION;
use crate::widen::{Analysed, Inputs, KernelContext, LoopNest, Mask, widen};
use crate::{Binary, Block, Builder, Cast, Compare, Flow, Op, Query, Type, Value, Var};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Frames {
    pub base: Value,
    pub stride: u64,
    /// Each vector of the group has a frame, rather than each of a tile.
    pub persistent: bool,
}

/// The values that hold for a whole work-group.
pub struct WorkGroup<'a> {
    /// Ids are those of the first work-item.
    pub answers: &'a FxHashMap<(Query, usize), Value>,
    pub arguments: &'a FxHashMap<u32, Value>,
    pub extents: [Value; 3],
    pub frames: Frames,
    pub streaming: Value,
}

/// What a region takes from the one before, and leaves for the next.
pub struct SharedValues<'a> {
    pub params: &'a [Value],
    pub shared: &'a [Var],
    pub next: Var,
}

/// One tile of a group.
#[derive(Clone, Copy)]
struct TileCursor<'a> {
    group: &'a WorkGroup<'a>,
    shared_values: &'a SharedValues<'a>,
    tile: Tile,
    /// The local id of its first work-item.
    at: [Value; 3],
    fallback: Block,
    stop: Var,
}

pub fn run(
    b: &mut Builder,
    context: &KernelContext,
    group: &WorkGroup,
    plan: &RegionPlan,
    shared_values: &SharedValues,
) {
    let (tile, zero) = (plan.tile(), b.i64(0));
    let mut cursor = TileCursor {
        group,
        shared_values,
        tile,
        at: [zero; 3],
        fallback: b.block,
        stop: b.var(Type::BOOL),
    };
    if let (true, Some(code)) = (plan.once, &plan.masked) {
        return cursor.run(b, context, code, None);
    }
    let (across, down) = (tile.across, tile.down);
    let deep = 3 - across - down;
    b.count(zero, group.extents[deep], 1, |b, z| {
        b.count(zero, group.extents[down], tile.rows.into(), |b, y| {
            let (row_end, scope) = (b.function.add_block(), b.scope());
            b.count(zero, group.extents[across], tile.span().into(), |b, x| {
                (cursor.at[deep], cursor.at[down], cursor.at[across]) = (z, y, x);
                cursor.run_tile(b, context, plan, row_end);
            });
            b.jump(row_end);
            b.leave(scope);
            b.block = row_end;
        });
    });
}

impl TileCursor<'_> {
    fn run_tile(
        mut self,
        b: &mut Builder,
        context: &KernelContext,
        plan: &RegionPlan,
        row_end: Block,
    ) {
        let Tile { across, down, lanes, rows, .. } = self.tile;
        let [x_end, y_end] = [(across, self.tile.span()), (down, rows)]
            .map(|(dimension, size)| b.with(Binary::Add, self.at[dimension], size.into()));
        let [width, height] = [across, down].map(|dimension| self.group.extents[dimension]);
        let (done, scope) = (b.function.add_block(), b.scope());
        if let Some(fast) = &plan.fast {
            self.fallback = b.function.add_block();
            if plan.masked.is_some() {
                for (end, extent, size) in [(x_end, width, self.tile.span()), (y_end, height, rows)]
                {
                    if size > 1
                        && b.constant(extent).is_none_or(|extent| extent % i64::from(size) != 0)
                    {
                        let fits = b.compare(Compare::ULe, end, extent);
                        b.proceed_if(fits, self.fallback, Some(true));
                    }
                }
            }
            self.run(b, context, fast, None);
            b.jump(done);
            b.leave(scope);
            b.block = self.fallback;
        }
        if let Some(masked) = &plan.masked {
            let (outer, at) = (self.tile, self.at);
            self.tile = masked.tile;
            let vectors = |b: &mut Builder,
                           dimension: usize,
                           end: Value,
                           step: u32,
                           many: bool,
                           body: &mut dyn FnMut(&mut Builder, Value)| {
                if !many {
                    return body(b, at[dimension]);
                }
                let end = b.binary(Binary::UMin, end, self.group.extents[dimension]);
                b.count(at[dimension], end, step.into(), body);
            };
            vectors(b, down, y_end, 1, outer.rows > 1, &mut |b, y| {
                vectors(b, across, x_end, lanes, outer.columns > 1, &mut |b, x| {
                    let mut cursor = self;
                    (cursor.at[down], cursor.at[across]) = (y, x);
                    cursor.run_vector(b, context, masked, plan.full, row_end);
                });
            });
            b.jump(done);
        }
        b.leave(scope);
        b.block = done;
    }

    fn run_vector(
        &self,
        b: &mut Builder,
        context: &KernelContext,
        code: &Analysed,
        full: bool,
        row_end: Block,
    ) {
        let Tile { across, lanes, .. } = self.tile;
        let mask = (!full).then(|| {
            let left = b.binary(Binary::Sub, self.group.extents[across], self.at[across]);
            let left = b.cast(Cast::Trunc, left, Type::I32);
            let (left, lane) = (b.splat(left, lanes), b.table(Type::I32.times(lanes), |lane| lane));
            [b.compare(Compare::SLt, lane, left)][..].into()
        });
        let stops = code.function.any_op(|op| *op == Op::Stop);
        let no = b.bool(false);
        b.set(self.stop, no);
        self.run(b, context, code, mask);
        if stops {
            let stop = b.get(self.stop);
            let go_on = b.not(stop);
            b.proceed_if(go_on, row_end, None);
        }
    }

    fn run(&self, b: &mut Builder, context: &KernelContext, code: &Analysed, mask: Mask) {
        let Frames { base, stride, persistent } = self.group.frames;
        let frame = |part: u32| {
            let (row, column) = (part / self.tile.columns, part % self.tile.columns);
            let index =
                if persistent { self.vector_index(b, row, column) } else { b.i64(part.into()) };
            let offset = b.with(Binary::Mul, index, stride as i64);
            b.index(base, offset, 1)
        };
        let frames: Vec<Value> = (0..self.tile.parts() as u32).map(frame).collect();
        let inputs = Inputs {
            params: self.shared_values.params,
            mask,
            frames: &frames,
            own_private: 0,
            free_private: 0,
            loop_nest: Some(self),
        };
        widen(b, context, code, inputs);
    }
}

impl LoopNest for TileCursor<'_> {
    fn query(&self, b: &mut Builder, query: Query, dimension: usize, row: u32) -> Value {
        let answer = self.group.answers[&(query, dimension)];
        if !query.is_id() {
            return answer;
        }
        let id = b.add(answer, self.at[dimension]);
        b.with(Binary::Add, id, if dimension == self.tile.down { row.into() } else { 0 })
    }

    fn argument(&self, offset: u32) -> Value {
        self.group.arguments[&offset]
    }

    fn vector_index(&self, b: &mut Builder, row: u32, column: u32) -> Value {
        let Tile { across, down, lanes, .. } = self.tile;
        let (extents, shift) = (self.group.extents, lanes.trailing_zeros().into());
        let padded = b.with(Binary::Add, extents[across], (lanes - 1).into());
        let per_row = b.with(Binary::LShr, padded, shift);
        // The index is also the sub-group's id, so it counts in the order of the dimensions,
        // whichever of them the tile's rows lie along.
        let mut at = self.at;
        at[down] = b.with(Binary::Add, at[down], row.into());
        let deep = 3 - across - down;
        let (lower, upper) = (down.min(deep), down.max(deep));
        let plane = b.mul(at[upper], extents[lower]);
        let y = b.add(plane, at[lower]);
        let (row_start, x) = (b.mul(y, per_row), b.with(Binary::LShr, at[across], shift));
        let index = b.add(row_start, x);
        b.with(Binary::Add, index, column.into())
    }

    fn keep(&self, b: &mut Builder, slot: u32, value: Value) {
        b.set(
            if slot == NEXT_REGION {
                self.shared_values.next
            } else {
                self.shared_values.shared[slot as usize]
            },
            value,
        );
    }

    fn fallback(&self) -> Block {
        self.fallback
    }

    fn stop(&self, b: &mut Builder, condition: Value) {
        b.set(self.stop, condition);
    }

    fn streaming(&self) -> Value {
        self.group.streaming
    }
}
