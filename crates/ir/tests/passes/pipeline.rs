//! Applies passes one at a time, and verifies and interprets the kernel after each.

use crate::table::pass;
use sorrel_interpreter::{Buffers, Fault, LAUNCH_LAYOUT, Launch, Program, run_lowered};
use sorrel_ir::analysis::{Divergence, Extent, Seeds, Tile};
use sorrel_ir::passes::callees_first;
use sorrel_ir::{Effort, Facts, Function, FunctionId, Functions, Target, lower_kernel, verify};
use std::panic::{AssertUnwindSafe, catch_unwind};

const SUB_GROUP_SIZE: u32 = 8;
pub const TARGETS: [Target; 4] = [Target::SSE42, Target::AVX2, Target::AVX512, Target::ARMV82];

/// The passes in the order in which `lower_kernel` runs them. One that is marked `?` is tried on a
/// copy, as it is a part of a later one, or is for some kernels or some of their code only.
const PIPELINE: &str = "promote_vars ?simplify widen_halves hoist_queries pass_queries_down \
    find_positions remove_dead_code ?merge_groups tally_additions flatten_group prefetch_ahead \
    ?keep_rows_abreast ?compute_passes_ahead lay_out_private normalise ?share_counters ?place_cuts cut_into_regions normalise \
    split_crowded_loops normalise group_chains \
    ?stop_at_guard require_guards normalise unclamp_loops normalise unroll_row_walks";

/// A kernel under test, with what the passes are told about its launch.
#[derive(Clone)]
pub struct Subject {
    pub program: Program,
    pub facts: Facts,
}

impl Subject {
    /// `told` lists facts by the names that file tests use. Each must hold for the launch.
    pub fn new(functions: Functions, launch: &Launch, told: &str) -> Self {
        let [width, height, depth] = launch.local_size;
        let is_whole = |size: u64| size.is_multiple_of(SUB_GROUP_SIZE.into());
        let mut facts = Facts {
            uniform_groups: launch.has_uniform_groups(),
            whole_rows: height * depth == 1 || (is_whole(width) && is_whole(launch.global_size[0])),
            sub_group_size: SUB_GROUP_SIZE,
            always_simd: true,
            ..Facts::default()
        };
        for fact in told.split_whitespace() {
            match fact {
                "small" => facts.small = true,
                "generic" => facts.generic_private = true,
                "thorough" => facts.effort = Effort::Thorough,
                "disjoint" if launch.is_disjoint() => facts.disjoint = true,
                "sizes" if facts.uniform_groups => {
                    facts.local_size = Some(launch.local_size);
                    facts.global_size = Some(launch.global_size);
                    facts.zero_offset = launch.global_offset == [0; 3];
                }
                _ => panic!("`{fact}` is no fact of this launch"),
            }
        }
        Self { program: Program::new(functions, SUB_GROUP_SIZE), facts }
    }

    pub fn kernel(&mut self) -> &mut Function {
        &mut self.program.functions[self.program.regions[0].code]
    }

    /// The regions, then the helpers that they call.
    fn reached(&self) -> Vec<FunctionId> {
        let Program { functions, regions, .. } = &self.program;
        let mut ids: Vec<FunctionId> = regions.iter().map(|region| region.code).collect();
        let mut helpers: Vec<_> = ids.iter().flat_map(|&id| callees_first(functions, id)).collect();
        helpers.retain(|id| !ids.contains(id));
        helpers.sort();
        helpers.dedup();
        ids.extend(helpers);
        ids
    }

    pub fn each_function(&mut self, pass: fn(&mut Function)) {
        self.reached().into_iter().for_each(|id| pass(&mut self.program.functions[id]));
    }

    /// The divergence of the work-items in one vector.
    pub fn divergence(&self, function: &Function) -> Divergence {
        let extent = Extent::Tile(Tile::single(SUB_GROUP_SIZE, 0));
        Divergence::new(
            function,
            &Seeds { extent, small: self.facts.small, params: &[], origin_zeros: [0; 2] },
        )
    }

    pub fn each_region(&mut self, pass: impl Fn(&mut Function, &Divergence)) {
        for region in self.program.regions.clone() {
            let divergence = self.divergence(&self.program.functions[region.code]);
            pass(&mut self.program.functions[region.code], &divergence);
        }
    }

    pub fn listing(&self) -> String {
        let Program { functions, frame_bytes, .. } = &self.program;
        let frame = (*frame_bytes > 0).then(|| format!("; the frame has {frame_bytes} bytes\n"));
        frame
            .into_iter()
            .chain(self.reached().into_iter().map(|id| functions[id].to_string()))
            .collect()
    }
}

/// A launch, and the results that it gave before any pass.
pub struct Reference<'a> {
    launch: &'a Launch,
    results: Buffers,
}

impl<'a> Reference<'a> {
    pub fn new(subject: &Subject, launch: &'a Launch) -> Result<Self, String> {
        let results =
            subject.program.run(launch).map_err(|fault| format!("the input is wrong: {fault}"))?;
        Ok(Self { launch, results })
    }

    fn compare(&self, results: Result<Buffers, Fault>) -> Result<(), String> {
        let results = results.map_err(|fault| fault.to_string())?;
        for (index, (now, before)) in results.iter().zip(&self.results).enumerate() {
            if let Some(at) = now.iter().zip(before).position(|(now, before)| now != before) {
                return Err(format!(
                    "byte {at} of buffer {index} is {}, not {}",
                    now[at], before[at]
                ));
            }
        }
        Ok(())
    }

    /// Runs one pass, and says whether it changed anything.
    pub fn apply(&self, name: &str, subject: &mut Subject) -> Result<bool, String> {
        let before = subject.listing();
        catch_unwind(AssertUnwindSafe(|| (pass(name).run)(subject)))
            .map_err(|_| format!("`{name}` panics on\n{before}"))?;
        let after = subject.listing();
        if after == before {
            return Ok(false);
        }
        let Program { functions, .. } = &subject.program;
        (subject.reached().into_iter().try_for_each(|id| verify(&functions[id])))
            .map_err(|fault| fault.to_string())
            .and_then(|()| self.compare(subject.program.run(self.launch)))
            .map_err(|fault| {
                format!("after `{name}`, {fault}\nbefore:\n{before}after:\n{after}")
            })?;
        Ok(true)
    }

    /// Runs all passes, and returns those that changed something.
    pub fn apply_all(&self, mut subject: Subject) -> Result<Vec<&'static str>, String> {
        let mut fired = Vec::new();
        for step in PIPELINE.split_whitespace() {
            let (name, changed) = match step.strip_prefix('?') {
                Some(name) => (name, self.apply(name, &mut subject.clone())?),
                None => (step, self.apply(step, &mut subject)?),
            };
            fired.extend(changed.then_some(name));
        }
        Ok(fired)
    }

    /// Runs the vector code that `lower_kernel` makes.
    pub fn lower(&self, mut subject: Subject, target: Target) -> Result<(), String> {
        (pass("promote_vars").run)(&mut subject);
        let (Program { functions, regions, .. }, bits) = (subject.program, target.vector_bits);
        let lower =
            || lower_kernel(functions, regions[0].code, target, subject.facts, &LAUNCH_LAYOUT);
        let lowered = catch_unwind(AssertUnwindSafe(lower))
            .map_err(|_| format!("lowering for {bits} bits panics"))?
            .map_err(|refusal| format!("lowering refuses it, as {}", refusal.text))?;
        self.compare(run_lowered(&lowered, self.launch))
            .map_err(|fault| format!("after lowering for {bits} bits, {fault}\n{}", lowered.entry))
    }
}
