//! Decides which tests of accesses must pass, and which to hoist into a kernel's [`Premises`].
//!
//! A launch that breaks a premise runs with every check in place. So a test is hoisted only if it
//! passes for a small launch with large buffers, which leaves out indices that come from data.

use super::alignment::low_zeros;
use super::memory::Access;
use super::origins::Bounds;
use super::ranges::Ranges;
use crate::llvm::Value;
use sorrel_protocol::check;
use sorrel_protocol::job::Specialisation;
use sorrel_protocol::metadata::{ArgumentKind, Kernel};
use sorrel_protocol::ranges::{Fit, Input, Known, Premises, Range};
use std::collections::{BTreeSet, HashMap};

// The trial launch is tiny and its buffers are large, so an access that leaves them even then most
// likely depends on data. The sizes decide only where a test runs, never whether a fault is found.
const TRIAL_LOCAL_SIZE: [u64; 3] = [8, 4, 1];
const TRIAL_GLOBAL_SIZE: [u64; 3] = [8, 8, 8];
const TRIAL_SCALAR: u64 = 8;
const TRIAL_BYTES: u64 = 1 << 24;

/// What needs no test in the code.
#[derive(Clone, Copy)]
pub struct Proved {
    pub fits: bool,
    pub is_aligned: bool,
}

/// `inputs` are the values that hold the bounds of the kernel's pointer arguments.
pub fn prove(
    function: Value,
    kernel: Option<&Kernel>,
    launch: Option<&Specialisation>,
    mut inputs: HashMap<Value, Input>,
    accesses: &[(Access, Bounds)],
) -> (Vec<Proved>, Premises) {
    for ((index, argument), parameter) in arguments(kernel).zip(function.parameters()) {
        if argument == ArgumentKind::Integer {
            inputs.insert(parameter, Input::Argument(index));
        }
    }
    let mut ranges = Ranges::new(function, &inputs);
    let mut fit = |(access, bounds): &(Access, Bounds)| {
        let (block, bytes) = (access.instruction.block(), access.bytes.as_u64()?);
        let [offset, limit] = [bounds.offset, access.limit(*bounds)].map(|it| ranges.at(it, block));
        Some(Fit { offset, limit, bytes })
    };
    let fits: Vec<Option<Fit>> = accesses.iter().map(&mut fit).collect();

    let known = known(kernel, launch);
    let hoists = kernel.is_some() && !launch.is_some_and(|it| it.keeps_checks);
    let certain = ranges.equations.solve(&known);
    let tried = hoists.then(|| ranges.equations.solve(&trial(known, kernel)));
    let (mut proved, mut hoisted, mut alignments) = (Vec::new(), Vec::new(), BTreeSet::new());
    for ((access, bounds), fit) in accesses.iter().zip(fits) {
        let is_certain = bounds.is_unknown() || fit.is_some_and(|fit| fit.holds(&certain));
        let is_likely = |fit: &Fit| {
            let passes = |it: &[Range]| it[fit.offset as usize] != Range::EMPTY && fit.holds(it);
            !is_certain && tried.as_deref().is_some_and(passes)
        };
        let likely = fit.filter(is_likely);
        hoisted.extend(likely);

        let (alignment, mut assumed) = (access.traits.alignment, Vec::new());
        let zeros = low_zeros(bounds.offset, |value| match inputs.get(&value) {
            Some(&Input::Offset(index)) if hoists => {
                assumed.push((index, alignment));
                true
            }
            _ => false,
        });
        let is_aligned = zeros >= alignment.trailing_zeros();
        alignments.extend(assumed.into_iter().filter(|_| is_aligned));
        proved.push(Proved {
            fits: is_certain || likely.is_some(),
            is_aligned: is_aligned || bounds.is_unknown(),
        });
    }
    (proved, Premises::new(&ranges.equations, hoisted, alignments.into_iter().collect()))
}

fn arguments(kernel: Option<&Kernel>) -> impl Iterator<Item = (u32, ArgumentKind)> {
    (0..).zip(kernel.into_iter().flat_map(|it| &it.arguments).map(|it| it.kind))
}

/// The arguments and bounds that a specialised kernel knows are constants in its code.
fn known(kernel: Option<&Kernel>, launch: Option<&Specialisation>) -> Known {
    let required = kernel.and_then(|it| it.required_local_size);
    Known {
        local_size: launch.and_then(|it| it.local_size).or(required),
        global_size: launch.and_then(|it| it.global_size),
        global_offset: launch.is_some_and(|it| it.zero_offset).then_some([0; 3]),
        sub_group_size: kernel.map(|it| it.sub_group_size.into()),
        ..Known::default()
    }
}

fn trial(known: Known, kernel: Option<&Kernel>) -> Known {
    let bounds = check::Bounds::whole(TRIAL_BYTES, true);
    Known {
        local_size: known.local_size.or(Some(TRIAL_LOCAL_SIZE)),
        global_size: known.global_size.or(known.local_size).or(Some(TRIAL_GLOBAL_SIZE)),
        global_offset: Some([0; 3]),
        scalars: arguments(kernel).map(|(index, _)| (index, TRIAL_SCALAR)).collect(),
        bounds: arguments(kernel).map(|(index, _)| (index, bounds)).collect(),
        ..known
    }
}
