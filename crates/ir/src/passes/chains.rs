//! Puts long independent chains of arithmetic one after another, a few at a time.
//!
//! A hash on `uint16` is split into sixteen chains that advance in step. Widened, they need far more
//! registers than there are, and every value goes through memory. Three at a time fit, and still keep
//! the processor busy. Only pure instructions move, and each stays after its operands.

use crate::analysis::Divergence;
use crate::tuning::CHAIN_FILL_PERCENT;
use crate::{Function, Value};
use rustc_hash::FxHashMap;

/// Where an instruction goes in a run of pure ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// It is scalar, and uses no chain.
    Before,
    Chain(usize),
    /// It joins long chains, or uses something that does.
    After,
}

/// `registers` counts vectors of 32-bit lanes. A chain counts if it has `long` instructions.
pub fn group_chains(function: &mut Function, divergence: &Divergence, registers: u32, long: usize) {
    for &block in &divergence.cfg.order {
        let mut insts = std::mem::take(&mut function[block].insts);
        for run in insts.split_mut(|&inst| !function[inst].op.is_pure()) {
            if run.len() >= 2 * long {
                reorder(function, divergence, run, registers, long);
            }
        }
        function[block].insts = insts;
    }
}

fn reorder(
    function: &Function,
    divergence: &Divergence,
    run: &mut [Value],
    registers: u32,
    long: usize,
) {
    let (chains, mut places) = find_chains(function, divergence, run, long);
    let needs: Vec<u32> = chains.iter().map(|chain| registers_of(function, chain)).collect();
    let counted = chains.iter().zip(&needs).filter(|(chain, _)| chain.len() >= long);
    if counted.map(|(_, needs)| needs).sum::<u32>() <= registers {
        return;
    }
    let (mut group, mut used, mut members) = (0, 0, 0);
    for (chain, needs) in chains.iter().zip(needs) {
        if chain.len() >= long {
            // One chain alone would wait for each result.
            if members >= 2 && used + needs > registers * CHAIN_FILL_PERCENT / 100 {
                (group, used, members) = (group + 1, 0, 0);
            }
            (used, members) = (used + needs, members + 1);
        }
        places.extend(chain.iter().map(|&inst| (inst, Place::Chain(group))));
    }
    run.sort_by_key(|inst| places[inst]);
}

/// The instructions of each chain in their order, and the places of all. No chain uses another.
fn find_chains(
    function: &Function,
    divergence: &Divergence,
    run: &[Value],
    long: usize,
) -> (Vec<Vec<Value>>, FxHashMap<Value, Place>) {
    let (mut chains, mut places) = (Vec::<Vec<Value>>::new(), FxHashMap::default());
    for &inst in run {
        let mut sources: Vec<Place> =
            function[inst].args.iter().filter_map(|arg| places.get(arg).copied()).collect();
        sources.sort();
        sources.dedup();
        let chain_of = |place: &Place| match *place {
            Place::Chain(chain) => Some(chain),
            _ => None,
        };
        let mut used: Vec<usize> = sources.iter().filter_map(chain_of).collect();
        used.sort_by_key(|&chain| chains[chain].len());
        let joined = used.iter().filter(|&&chain| chains[chain].len() >= long).count();
        let place = if joined > 1 || sources.contains(&Place::After) {
            Place::After
        } else if used.is_empty() && divergence.lanes(inst).has_base() {
            Place::Before
        } else {
            let longest = used.pop().unwrap_or_else(|| {
                chains.push(Vec::new());
                chains.len() - 1
            });
            for short in used {
                let moved = std::mem::take(&mut chains[short]);
                places.extend(moved.iter().map(|&inst| (inst, Place::Chain(longest))));
                chains[longest].extend(moved);
            }
            chains[longest].push(inst);
            Place::Chain(longest)
        };
        places.insert(inst, place);
    }
    let positions: FxHashMap<Value, usize> = run.iter().copied().zip(0..).collect();
    chains.iter_mut().for_each(|chain| chain.sort_by_key(|inst| positions[inst]));
    (chains, places)
}

/// The most registers that a chain's own values fill at once.
fn registers_of(function: &Function, chain: &[Value]) -> u32 {
    let width = |value: Value| function[value].ty.bits().div_ceil(32);
    let mut is_live: FxHashMap<Value, bool> = chain.iter().map(|&inst| (inst, false)).collect();
    let (mut live, mut most) = (0, 0);
    for &inst in chain.iter().rev() {
        if is_live[&inst] {
            live -= width(inst);
        }
        for &arg in &function[inst].args {
            if is_live.get_mut(&arg).is_some_and(|is_live| !std::mem::replace(is_live, true)) {
                live += width(arg);
            }
        }
        most = most.max(live);
    }
    most
}
