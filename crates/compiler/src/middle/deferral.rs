//! Sets kernels aside, so that their code is made only if the application uses them.
//!
//! Most programs launch few of the kernels that they build. A deferred kernel is only described, and
//! gets the number of a *bundle*: the kernels that one later job compiles together.
//!
//! This runs when all the errors that a program can have are known, but for those of `printf` and of
//! inline assembly. They depend on what optimisation leaves, so a kernel with either is not deferred.

use super::calls::CallGraph;
use super::tuning::{
    BUNDLE_WEIGHT, BUNDLE_WEIGHT_PER_FUNCTION, DEFER_FROM, MAX_KERNEL_WEIGHT, WEIGHT_OF_ENTRY,
};
use super::{Kernel, access, unroll};
use crate::error::Result;
use crate::llvm::{Module, Value};
use sorrel_protocol::job::Deferral;
use sorrel_protocol::metadata;
use std::collections::HashMap;

/// Takes the deferred kernels out of `kernels` and the module. Returns each with the index that it had.
pub fn set_aside(
    module: Module,
    kernels: &mut Vec<Kernel>,
    deferral: Deferral,
) -> Result<Vec<(usize, metadata::Kernel)>> {
    // Kernels that enqueue others could not wait for the compiler.
    let enqueues = |it: &Kernel| it.metadata.mailbox_offset.is_some();
    if kernels.iter().any(|it| enqueues(it) || it.metadata.role != metadata::Role::Application) {
        return Ok(Vec::new());
    }
    let graph = &CallGraph::new(&kernels.iter().map(|it| it.function).collect::<Vec<_>>())?;
    let may_fail = graph.reaching(|function| {
        function.name() == "printf" || function.instructions().any(|it| it.assembly().is_some())
    });
    let (sizes, bytes) =
        (once_inlined(graph, unroll::size), once_inlined(graph, access::variable_bytes));
    let candidate = |kernel: &Kernel| {
        let weight = WEIGHT_OF_ENTRY + sizes[&kernel.function].min(MAX_KERNEL_WEIGHT);
        let has_images = kernel.metadata.has_images();
        (!may_fail.contains(&kernel.function)).then_some(Candidate { weight, has_images })
    };
    let candidates: Vec<_> = kernels.iter().map(candidate).collect();
    let bundles = match deferral {
        Deferral::Always => divide(&candidates, 0),
        Deferral::IfLarge => divide_if_large(&candidates, module.functions().count() as u64),
    };
    let mut deferred = Vec::new();
    for (index, (kernel, bundle)) in std::mem::take(kernels).into_iter().zip(bundles).enumerate() {
        if bundle.is_some() {
            let private_bytes = bytes[&kernel.function];
            kernel.function.erase();
            deferred.push((index, metadata::Kernel { bundle, private_bytes, ..kernel.metadata }));
        } else {
            kernels.push(kernel);
        }
    }
    if !deferred.is_empty() {
        module.run_passes("globaldce", None);
    }
    Ok(deferred)
}

/// What each function would `measure` with all its calls inlined.
fn once_inlined(graph: &CallGraph, measure: fn(Value) -> u64) -> HashMap<Value, u64> {
    let mut totals = HashMap::new();
    for &function in &graph.bottom_up {
        let called = graph.callees(function).iter().filter_map(|it| totals.get(it).copied());
        totals.insert(function, called.fold(measure(function), u64::saturating_add));
    }
    totals
}

/// A kernel that may be deferred.
#[derive(Clone, Copy)]
struct Candidate {
    /// A guess at what its code costs to make.
    weight: u64,
    has_images: bool,
}

/// As [`divide`], unless there is too little to gain. Each job reads the declarations of all
/// `functions`, so a program with many gets larger bundles.
fn divide_if_large(candidates: &[Option<Candidate>], functions: u64) -> Vec<Option<u32>> {
    let bundles = divide(candidates, BUNDLE_WEIGHT + BUNDLE_WEIGHT_PER_FUNCTION * functions);
    let total: u64 = candidates.iter().flatten().map(|it| it.weight).sum();
    // One bundle that is the whole program would only be made a little later.
    let has_parts = total >= DEFER_FROM && bundles.iter().any(|&bundle| bundle != Some(0));
    // Code for all formats is slow to make and to run, however short the kernel is.
    let has_images = candidates.iter().flatten().any(|it| it.has_images);
    if has_parts || has_images { bundles } else { vec![None; bundles.len()] }
}

/// Each kernel's bundle. Small kernels share one, up to a weight of `most`. A kernel with images is
/// alone, since it is compiled for their formats.
fn divide(candidates: &[Option<Candidate>], most: u64) -> Vec<Option<u32>> {
    let (mut count, mut shared, mut room) = (0, 0, 0);
    let mut new_bundle = || {
        count += 1;
        count - 1
    };
    let mut place = |Candidate { weight, has_images }| {
        if has_images || weight > most {
            return new_bundle();
        }
        if weight > room {
            (shared, room) = (new_bundle(), most);
        }
        room -= weight;
        shared
    };
    candidates.iter().map(|candidate| candidate.map(&mut place)).collect()
}

#[cfg(test)]
mod tests {
    use super::{Candidate, DEFER_FROM, divide, divide_if_large};

    fn plain(weight: u64) -> Option<Candidate> {
        Some(Candidate { weight, has_images: false })
    }

    fn imaging(weight: u64) -> Option<Candidate> {
        Some(Candidate { weight, has_images: true })
    }

    #[test]
    fn small_kernels_share_a_bundle_and_others_are_alone() {
        let candidates = [plain(4), plain(20), imaging(1), None, plain(6), plain(1)];
        assert_eq!(divide(&candidates, 10), [Some(0), Some(1), Some(2), None, Some(0), Some(3)]);
    }

    #[test]
    fn a_small_program_and_a_lone_kernel_are_built_at_once_unless_they_have_images() {
        assert_eq!(divide_if_large(&[plain(DEFER_FROM / 3); 2], 2), [None, None]);
        assert_eq!(divide_if_large(&[plain(DEFER_FROM)], 1), [None]);
        assert_eq!(divide_if_large(&[imaging(10)], 1), [Some(0)]);
        assert_eq!(divide_if_large(&[plain(DEFER_FROM); 2], 2), [Some(0), Some(1)]);
    }
}
