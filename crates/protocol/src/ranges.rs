//! Equations for the intervals in which a kernel's integers lie, over all work-items and iterations.
//!
//! The compiler writes them. It solves them with what it knows, and drops the checks that must pass.
//! Others would pass for suitable sizes and arguments. It hoists those out of every loop, that over
//! the work-items included: they become [`Premises`], which the device tests once for a launch.

mod interval;

pub use interval::{Operation, Range, Relation};

use crate::abi::MAX_CPU_GROUP_SIZE;
use crate::check::Bounds;
use serde::{Deserialize, Serialize};

// The solver is sound for any value of these three. They trade its time against tests that stay in
// the code.

/// The passes in which a loop's variable grows step by step, before its interval is widened.
const PASSES_BEFORE_WIDENING: u32 = 3;
/// After this many passes, a variable that still grows may be anything.
const MAX_PASSES: u32 = 40;
/// The passes that take back what the widening overshot.
const NARROWINGS: u32 = 2;

/// An index into [`Equations::nodes`].
pub type Node = u32;

/// What only a launch settles. The number is an argument's index, or a dimension.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Input {
    Argument(u32),
    Offset(u32),
    Bytes(u32),
    WritableBytes(u32),
    GlobalId(u32),
    GlobalSize(u32),
    GlobalOffset(u32),
    LocalId(u32),
    LocalSize(u32),
    EnqueuedLocalSize(u32),
    GroupId(u32),
    GroupCount(u32),
    SubGroupId,
    SubGroupLocalId,
}

/// Each names earlier nodes only, but for [`Term::Loop::again`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Term {
    Fixed(Range),
    Input(Input),
    Apply(Operation, Node, Node),
    Either(Node, Node),
    /// `value`, where it stands in `relation` to `other`. That is known only while it is `within`.
    Restrict {
        value: Node,
        relation: Relation,
        other: Node,
        within: Range,
    },
    Loop {
        first: Node,
        again: Node,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Equations {
    /// Each with the bits of its type.
    pub nodes: Vec<(Term, u32)>,
}

/// What is known of a launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Known {
    /// The enqueued size. A group at the edge may be smaller.
    pub local_size: Option<[u64; 3]>,
    pub global_size: Option<[u64; 3]>,
    pub global_offset: Option<[u64; 3]>,
    pub sub_group_size: Option<u64>,
    /// Both by argument index.
    pub scalars: Vec<(u32, u64)>,
    pub bounds: Vec<(u32, Bounds)>,
}

/// An access of `bytes` at `offset` ends at or before `limit`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Fit {
    pub offset: Node,
    pub limit: Node,
    pub bytes: u64,
}

/// What a launch must meet, for the checks that were left out of a kernel to pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Premises {
    equations: Equations,
    fits: Vec<Fit>,
    /// Pointer arguments, and what their offsets in their objects must be multiples of.
    alignments: Vec<(u32, u32)>,
}

fn of_argument<T: Copy>(list: &[(u32, T)], index: u32) -> Option<T> {
    list.iter().find(|it| it.0 == index).map(|it| it.1)
}

impl Known {
    fn range(&self, input: Input, bits: u32) -> Option<Range> {
        let along = |sizes: Option<[u64; 3]>, d: u32| sizes?.get(d as usize).copied();
        let (local, global) = (|d| along(self.local_size, d), |d| along(self.global_size, d));
        let groups = |d| Some(global(d)?.div_ceil(local(d)?.max(1)));
        let under = |end: u64| Range::new(0, i128::from(end) - 1);
        let bounds = |index| of_argument(&self.bounds, index);
        Some(match input {
            Input::Argument(index) => {
                let spare = 64 - bits;
                Range::only((of_argument(&self.scalars, index)? << spare) as i64 >> spare)
            }
            Input::Offset(index) => Range::only(bounds(index)?.offset),
            Input::Bytes(index) => Range::only(bounds(index)?.bytes),
            Input::WritableBytes(index) => Range::only(bounds(index)?.writable_bytes),
            Input::GlobalId(d) => {
                let first = i128::from(along(self.global_offset, d)?);
                Range::new(first, first + i128::from(global(d)?) - 1)
            }
            Input::GlobalSize(d) => Range::only(global(d)?),
            Input::GlobalOffset(d) => Range::only(along(self.global_offset, d)?),
            Input::LocalId(d) => under(local(d).unwrap_or(MAX_CPU_GROUP_SIZE)),
            Input::LocalSize(d) | Input::EnqueuedLocalSize(d) => match (local(d), global(d)) {
                (Some(local), Some(global)) if global.is_multiple_of(local) => Range::only(local),
                (local, _) => Range::new(1, local.unwrap_or(MAX_CPU_GROUP_SIZE).into()),
            },
            Input::GroupId(d) => under(groups(d)?),
            Input::GroupCount(d) => Range::only(groups(d)?),
            Input::SubGroupId => {
                let items = self.local_size.map(|it| it.into_iter().fold(1, u64::saturating_mul));
                under(items.unwrap_or(MAX_CPU_GROUP_SIZE).div_ceil(self.sub_group_size?.max(1)))
            }
            Input::SubGroupLocalId => under(self.sub_group_size?),
        })
    }
}

impl Term {
    fn operands(&mut self) -> impl Iterator<Item = &mut Node> {
        let pair = match self {
            Self::Fixed(_) | Self::Input(_) => None,
            Self::Apply(_, a, b)
            | Self::Either(a, b)
            | Self::Restrict { value: a, other: b, .. }
            | Self::Loop { first: a, again: b } => Some([a, b]),
        };
        pair.into_iter().flatten()
    }
}

impl Equations {
    pub fn add(&mut self, term: Term, bits: u32) -> Node {
        self.nodes.push((term, bits));
        self.nodes.len() as Node - 1
    }

    /// An interval for each node. Loops' variables start empty, and grow until none changes.
    pub fn solve(&self, known: &Known) -> Vec<Range> {
        let mut ranges = vec![Range::EMPTY; self.nodes.len()];
        let mut growths = vec![0; self.nodes.len()];
        let has_loop = self.nodes.iter().any(|(term, _)| matches!(term, Term::Loop { .. }));
        for pass in 0.. {
            let mut changed = false;
            self.pass(known, &mut ranges, |node, [old, first, again], full| {
                // What grows only because its start does, as an inner loop's may, needs no widening.
                let entered = old.join(first);
                let grown = entered.join(again);
                changed |= grown != old || pass == 0;
                growths[node] += u32::from(grown != entered);
                match growths[node] {
                    _ if pass >= MAX_PASSES => full,
                    count if count > PASSES_BEFORE_WIDENING => entered.widened(grown, full),
                    _ => grown,
                }
            });
            if !changed || pass >= MAX_PASSES {
                break;
            }
        }
        for _ in 0..NARROWINGS * u32::from(has_loop) {
            self.pass(known, &mut ranges, |_, [_, first, again], _| first.join(again));
        }
        ranges
    }

    /// `next` takes a loop's variable, its ranges so far, on entry and from the edge back, and
    /// its type's.
    fn pass(
        &self,
        known: &Known,
        ranges: &mut [Range],
        mut next: impl FnMut(usize, [Range; 3], Range) -> Range,
    ) {
        for (node, &(term, bits)) in self.nodes.iter().enumerate() {
            let (of, full) = (|node: Node| ranges[node as usize], Range::full(bits));
            let exact = match term {
                Term::Fixed(range) => Some(range),
                Term::Input(input) => known.range(input, bits),
                Term::Apply(operation, a, b) => {
                    operation.apply(of(a), of(b), self.nodes[a as usize].1)
                }
                Term::Either(a, b) => Some(of(a).join(of(b))),
                Term::Restrict { value, relation, other, within }
                    if of(value).is_within(within) =>
                {
                    Some(of(value).restrict(relation, of(other)))
                }
                Term::Restrict { value, .. } => Some(of(value)),
                Term::Loop { first, again } => {
                    Some(next(node, [ranges[node], of(first), of(again)], full))
                }
            };
            ranges[node] = exact.filter(|it| it.is_within(full)).unwrap_or(full);
        }
    }
}

impl Fit {
    pub fn holds(self, ranges: &[Range]) -> bool {
        let last = ranges[self.limit as usize].low - i128::from(self.bytes);
        let offset = ranges[self.offset as usize];
        offset == Range::EMPTY || offset.low >= 0 && offset.high <= last
    }
}

impl Premises {
    /// Keeps the equations that `fits` depend on.
    pub fn new(all: &Equations, mut fits: Vec<Fit>, alignments: Vec<(u32, u32)>) -> Self {
        let mut needed = vec![false; all.nodes.len()];
        let mut pending: Vec<Node> = fits.iter().flat_map(|it| [it.offset, it.limit]).collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut needed[node as usize], true) {
                pending.extend({ all.nodes[node as usize].0 }.operands().map(|it| *it));
            }
        }
        let kept: Vec<Node> = (0..).zip(needed).filter(|it| it.1).map(|it| it.0).collect();
        let renumber = |node: &mut Node| *node = kept.partition_point(|it| it < node) as Node;
        let mut nodes: Vec<_> = kept.iter().map(|&node| all.nodes[node as usize]).collect();
        nodes.iter_mut().flat_map(|(term, _)| term.operands()).for_each(renumber);
        fits.iter_mut().flat_map(|it| [&mut it.offset, &mut it.limit]).for_each(renumber);
        Self { equations: Equations { nodes }, fits, alignments }
    }

    pub fn is_empty(&self) -> bool {
        self.fits.is_empty() && self.alignments.is_empty()
    }

    pub fn hold(&self, launch: &Known) -> bool {
        let is_aligned = |&(index, alignment): &(u32, u32)| {
            let bounds = of_argument(&launch.bounds, index);
            bounds.is_some_and(|it| it.offset.is_multiple_of(alignment.into()))
        };
        let ranges = self.equations.solve(launch);
        self.alignments.iter().all(is_aligned) && self.fits.iter().all(|it| it.holds(&ranges))
    }
}
