//! Every pass, as a function that the tests can apply to a [`Subject`].

use crate::pipeline::Subject;
use sorrel_interpreter::Region;
use sorrel_ir::analysis::{Divergence, Seeds};
use sorrel_ir::passes;

/// Few enough that a short loop is crowded.
const REGISTERS: u32 = 4;
const LONG_CHAIN: usize = 3;
const LANES_AHEAD: u32 = 4;
const UNROLL_BUDGET: usize = 200;

pub struct Pass {
    pub name: &'static str,
    /// Its files in `src/passes`.
    pub modules: &'static [&'static str],
    /// What runs before it in a file test.
    pub needs: &'static [&'static str],
    pub run: fn(&mut Subject),
}

const SIMPLE: &[&str] = &["simplify"];
const NORMAL: &[&str] = &["normalise"];
const REGIONS: &[&str] = &["lay_out_private", "cut_into_regions", "normalise"];

pub const PASSES: &[Pass] = &[
    Pass {
        name: "promote_vars",
        modules: &["ssa"],
        needs: &[],
        run: |it| it.each_function(passes::promote_vars),
    },
    Pass {
        name: "simplify",
        modules: &["simplify"],
        needs: &[],
        run: |it| it.each_function(passes::simplify),
    },
    Pass {
        name: "remove_dead_code",
        modules: &["simplify"],
        needs: &[],
        run: |it| it.each_function(passes::remove_dead_code),
    },
    Pass {
        name: "normalise",
        modules: &["normalise", "reducible"],
        needs: SIMPLE,
        run: |it| it.each_function(passes::normalise),
    },
    Pass {
        name: "widen_halves",
        modules: &["half"],
        needs: SIMPLE,
        run: |it| it.each_function(passes::widen_halves),
    },
    Pass {
        name: "hoist_queries",
        modules: &["ids"],
        needs: SIMPLE,
        run: |it| it.each_function(passes::hoist_queries),
    },
    Pass { name: "pass_queries_down", modules: &["ids"], needs: SIMPLE, run: pass_queries_down },
    Pass { name: "find_positions", modules: &["ids"], needs: SIMPLE, run: find_positions },
    Pass { name: "merge_groups", modules: &["ids"], needs: SIMPLE, run: merge_groups },
    Pass { name: "flatten_group", modules: &["ids"], needs: SIMPLE, run: flatten_group },
    Pass { name: "tally_additions", modules: &["tally"], needs: SIMPLE, run: tally_additions },
    Pass {
        name: "prefetch_ahead",
        modules: &["prefetch"],
        needs: &["normalise", "simplify"],
        run: |it| passes::prefetch_ahead(it.kernel()),
    },
    Pass {
        name: "keep_rows_abreast",
        modules: &["pace"],
        needs: &["prefetch_ahead"],
        run: keep_rows_abreast,
    },
    Pass {
        name: "compute_passes_ahead",
        modules: &["ahead"],
        needs: SIMPLE,
        run: |it| _ = passes::compute_passes_ahead(it.kernel(), LANES_AHEAD),
    },
    Pass { name: "lay_out_private", modules: &["private"], needs: SIMPLE, run: lay_out_private },
    Pass { name: "share_counters", modules: &["induction"], needs: NORMAL, run: share_counters },
    Pass { name: "place_cuts", modules: &["cuts"], needs: NORMAL, run: place_cuts },
    Pass {
        name: "cut_into_regions",
        modules: &["regions", "remat", "slots"],
        needs: &["lay_out_private"],
        run: cut_into_regions,
    },
    Pass {
        name: "split_crowded_loops",
        modules: &["fission"],
        needs: REGIONS,
        run: split_crowded_loops,
    },
    Pass { name: "group_chains", modules: &["chains"], needs: REGIONS, run: group_chains },
    Pass { name: "stop_at_guard", modules: &["guards"], needs: REGIONS, run: stop_at_guard },
    Pass { name: "require_guards", modules: &["guards"], needs: REGIONS, run: require_guards },
    Pass { name: "unclamp_loops", modules: &["unclamp"], needs: REGIONS, run: unclamp_loops },
    Pass { name: "unroll_row_walks", modules: &["unroll"], needs: REGIONS, run: unroll_row_walks },
];

pub fn pass(name: &str) -> &'static Pass {
    PASSES
        .iter()
        .find(|pass| pass.name == name)
        .unwrap_or_else(|| panic!("no pass is called `{name}`"))
}

fn pass_queries_down(Subject { program, .. }: &mut Subject) {
    passes::pass_queries_down(&mut program.functions, program.regions[0].code);
}

fn find_positions(subject: &mut Subject) {
    let facts = subject.facts.clone();
    passes::find_positions(subject.kernel(), facts.uniform_groups, facts.local_size);
}

fn merge_groups(subject: &mut Subject) {
    if let Some(local_size) = subject.facts.local_size {
        passes::merge_groups(subject.kernel(), local_size);
    }
}

fn flatten_group(subject: &mut Subject) {
    if !subject.facts.whole_rows {
        let local_size = subject.facts.local_size;
        passes::flatten_group(subject.kernel(), local_size);
        subject.program.is_flat = true;
    }
}

fn tally_additions(Subject { program, facts }: &mut Subject) {
    if facts.small && facts.disjoint {
        program.tallied = passes::tally_additions(&mut program.functions, program.regions[0].code);
    }
}

fn lay_out_private(Subject { program, facts }: &mut Subject) {
    let (functions, kernel) = (&mut program.functions, program.regions[0].code);
    program.frame_bytes =
        passes::lay_out_private(functions, kernel, program.lanes, facts.generic_private).bytes;
}

fn share_counters(subject: &mut Subject) {
    let disjoint = subject.facts.disjoint;
    passes::share_counters(subject.kernel(), disjoint);
}

fn place_cuts(subject: &mut Subject) {
    let seeds = Seeds::group(subject.facts.disjoint);
    let group = Divergence::new(subject.kernel(), &seeds);
    passes::place_cuts(subject.kernel(), &group);
}

fn cut_into_regions(subject: &mut Subject) {
    let (kernel, Subject { program, facts }) = (subject.kernel().clone(), subject);
    let cut = passes::cut_into_regions(kernel, program.frame_bytes, facts.disjoint);
    let region = |function| Region { code: program.functions.push(function), fallback: None };
    program.regions = cut.regions.into_iter().map(region).collect();
    program.frame_bytes = cut.frame_bytes;
}

fn split_crowded_loops(subject: &mut Subject) {
    subject.each_region(|region, tile| _ = passes::split_crowded_loops(region, tile, REGISTERS));
}

fn keep_rows_abreast(subject: &mut Subject) {
    let (size, disjoint) = (subject.facts.local_size.unwrap_or([8, 4, 1]), subject.facts.disjoint);
    passes::keep_rows_abreast(subject.kernel(), size, disjoint);
}

fn group_chains(subject: &mut Subject) {
    subject.each_region(|region, tile| passes::group_chains(region, tile, REGISTERS, LONG_CHAIN));
}

fn stop_at_guard(subject: &mut Subject) {
    let small = subject.facts.small;
    subject.each_region(|region, tile| passes::stop_at_guard(region, tile, 0, small));
}

fn require_guards(subject: &mut Subject) {
    let program = &mut subject.program;
    for region in &mut program.regions {
        region.fallback = Some(program.functions.push(program.functions[region.code].clone()));
    }
    subject.each_region(|region, tile| _ = passes::require_guards(region, tile));
}

fn unclamp_loops(subject: &mut Subject) {
    subject.each_region(|region, tile| _ = passes::unclamp_loops(region, tile, UNROLL_BUDGET));
}

fn unroll_row_walks(subject: &mut Subject) {
    let (lanes, disjoint) = (subject.program.lanes, subject.facts.disjoint);
    subject.each_region(|region, tile| {
        passes::unroll_row_walks(region, tile, lanes, UNROLL_BUDGET, disjoint);
    });
}
