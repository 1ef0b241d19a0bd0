//! Finds what each pass of a short counted loop computes without the passes before it.

use super::{Address, Arithmetic, Cfg};
use crate::tuning::AHEAD_MAX_INSTRUCTIONS;
use crate::{Binary, Block, Compare, Function, Inst, Op, Space, Terminator, Type, Value};
use rustc_hash::FxHashMap;

/// What a value of the loop depends on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Outside,
    /// Those and the counter.
    Counter,
    /// Also memory that the loop leaves alone, or a choice between such values.
    Data,
    /// Anything else, such as a sum.
    EarlierPasses,
}

/// A load that every pass does, a fixed step on from the last.
pub struct Walk {
    pub load: Value,
    pub address: Address,
    pub step: i64,
}

/// A parameter that takes `values[0]` if the condition holds, and `values[1]` if not.
#[derive(Clone, Copy)]
pub struct Choice {
    pub condition: Value,
    pub values: [Value; 2],
    pub expect: Option<bool>,
}

/// An innermost loop that counts from zero to a constant, and has no effect but plain stores.
pub struct PassesAhead {
    pub before: Block,
    pub blocks: Vec<Block>,
    pub counter: Value,
    pub passes: i64,
    pub walks: Vec<Walk>,
    pub choices: FxHashMap<Value, Choice>,
    sources: FxHashMap<Value, Source>,
}

impl PassesAhead {
    pub fn new(function: &Function, cfg: &Cfg, header: Block) -> Option<Self> {
        let (before, latch) = (cfg.dominator(header)?, cfg.latches(header).next()?);
        let (counter, passes) = count(function, before, header, latch)?;
        let inside = |block: Block| cfg.in_loop(header, block);
        let blocks: Vec<Block> = cfg.order.iter().copied().filter(|&it| inside(it)).collect();
        let insts = || blocks.iter().flat_map(|&block| &function[block].insts).copied();
        let is_plain = |&block: &Block| {
            (block == header || !cfg.is_header(block))
                && !function[block].ends_in_barrier()
                && function[block].successors().all(inside) != (block == latch)
        };
        let is_quiet = |inst: Value| match function[inst].op {
            Op::Store(access) => !access.volatile,
            ref op => !op.has_effect(),
        };
        if cfg.predecessors[header].len() != 2
            || !blocks.iter().all(is_plain)
            || !insts().all(is_quiet)
            || insts().count() > AHEAD_MAX_INSTRUCTIONS
        {
            return None;
        }
        let stores: Vec<Value> = insts().filter(|&inst| function[inst].op.writes()).collect();
        let values = blocks.iter().flat_map(|&block| function[block].values());
        let mut sources: FxHashMap<_, _> = values.map(|it| (it, Source::EarlierPasses)).collect();
        sources.insert(counter, Source::Counter);
        let (walks, choices) = Default::default();
        let mut ahead = Self { before, blocks, counter, passes, walks, choices, sources };
        for block in ahead.blocks.clone() {
            if block != header {
                ahead.find_choices(function, cfg, block);
            }
            for &inst in &function[block].insts {
                if let Some(source) = ahead.computed_source(function, inst) {
                    ahead.sources.insert(inst, source);
                } else if cfg.dominates(block, latch)
                    && let Some(walk) = ahead.walk(function, inst)
                    && stores.iter().all(|&store| walk.misses(function, store))
                {
                    ahead.sources.insert(inst, Source::Data);
                    ahead.walks.push(walk);
                }
            }
        }
        Some(ahead)
    }

    pub fn source(&self, value: Value) -> Source {
        self.sources.get(&value).copied().unwrap_or(Source::Outside)
    }

    pub fn contains(&self, value: Value) -> bool {
        self.sources.contains_key(&value)
    }

    /// That of an instruction which is harmless in a pass that would not have run it.
    fn computed_source(&self, function: &Function, value: Value) -> Option<Source> {
        let Inst { op, ty, args, .. } = &function[value];
        let is_harmless = match *op {
            Op::Binary(op, _) => !op.is_division(),
            Op::Compare(_) | Op::Cast(_) | Op::Math(_) | Op::Class(_) | Op::Select => true,
            Op::PtrAdd { .. } | Op::Argument(_) => true,
            _ => false,
        };
        let source = args.iter().map(|&arg| self.source(arg)).max().unwrap_or(Source::Outside);
        let fits = is_number(*ty) || (*ty == Type::PTR && source != Source::Data);
        (is_harmless && fits).then_some(source)
    }

    fn find_choices(&mut self, function: &Function, cfg: &Cfg, join: Block) -> Option<()> {
        let fork = cfg.dominator(join)?;
        let (Terminator::Branch { condition, edges, expect }, [_, _]) =
            (&function[fork].terminator, &cfg.predecessors[join][..])
        else {
            return None;
        };
        let arriving = |side: usize| {
            let start = edges[side].block;
            if start == join {
                return Some(&edges[side]);
            }
            let from = cfg.predecessors[join].iter().find(|&&from| cfg.dominates(start, from))?;
            let is_own = cfg.predecessors[start].len() == 1;
            function[*from].terminator.edges().iter().find(|edge| is_own && edge.block == join)
        };
        let sides = [arriving(0)?, arriving(1)?];
        for (index, &param) in function[join].params.iter().enumerate() {
            let (values, ty) = (sides.map(|edge| edge.args[index]), function[param].ty);
            if values.iter().chain([condition]).all(|&it| self.source(it) <= Source::Data)
                && is_number(ty)
            {
                self.sources.insert(param, Source::Data);
                self.choices
                    .insert(param, Choice { condition: *condition, values, expect: *expect });
            }
        }
        Some(())
    }

    fn walk(&self, function: &Function, load: Value) -> Option<Walk> {
        let Inst { op: Op::Load(_), ty, args, .. } = &function[load] else { return None };
        let address = Address::new(function, args[0], Arithmetic::Exact { small: false });
        let step = address.terms.iter().find(|term| term.value == self.counter)?.scale;
        let mut moving = address.terms.iter().filter(|it| self.source(it.value) != Source::Outside);
        let is_regular = moving.nth(1).is_none()
            && self.source(address.root) == Source::Outside
            && self.source(args[0]) == Source::Counter;
        let is_word = is_number(*ty) && ty.bits() >= 32;
        (is_regular && is_word && (1..1 << 20).contains(&step)).then_some(Walk {
            load,
            address,
            step,
        })
    }
}

impl Walk {
    /// Whether no pass of a store writes what any pass of this reads.
    fn misses(&self, function: &Function, store: Value) -> bool {
        let [pointer, value] = [0, 1].map(|index| function[store].args[index]);
        let spaces = [self.load, store].map(|it| function[it].op.access().map(|it| it.space));
        let is_own = |space| matches!(space, Some(Space::Local | Space::Private));
        if spaces[0] != spaces[1] && !spaces.contains(&Some(Space::Generic)) {
            return spaces.into_iter().any(is_own);
        }
        let address = Address::new(function, pointer, Arithmetic::Exact { small: false });
        let distance = address.constant.wrapping_sub(self.address.constant).rem_euclid(self.step);
        let [read, written] = [self.load, value].map(|it| i64::from(function[it].ty.bytes()));
        address.neighbours(&self.address)
            && !function[value].ty.is_vector()
            && distance >= read
            && distance + written <= self.step
    }
}

fn is_number(ty: Type) -> bool {
    !ty.is_ptr() && !ty.is_vector() && matches!(ty.bits(), 1 | 8 | 16 | 32 | 64)
}

/// The parameter that counts up from zero, and how many passes it allows.
fn count(function: &Function, before: Block, header: Block, latch: Block) -> Option<(Value, i64)> {
    let (Terminator::Jump(entry), end) =
        (&function[before].terminator, &function[latch].terminator)
    else {
        return None;
    };
    let Inst { op: Op::Compare(test), args, .. } = &function[end.condition()?] else { return None };
    let back = end.edges().iter().position(|edge| edge.block == header)?;
    let test = if back == 0 { *test } else { test.negated()? };
    let bound = function.constant(args[1]).filter(|bound| (1..1 << 20).contains(bound))?;
    if entry.block != header || !matches!(test, Compare::Ne | Compare::ULt | Compare::SLt) {
        return None;
    }
    function[header].params.iter().enumerate().find_map(|(index, &param)| {
        let next = end.edges()[back].args[index];
        let Inst { op: Op::Binary(Binary::Add, _), args: added, ty, .. } = &function[next] else {
            return None;
        };
        let counts = added[0] == param
            && function.constant(added[1]) == Some(1)
            && function.constant(entry.args[index]) == Some(0)
            && matches!(ty.bits(), 32 | 64);
        (counts && [param, next].contains(&args[0]))
            .then(|| (param, bound + i64::from(args[0] == param)))
    })
}
