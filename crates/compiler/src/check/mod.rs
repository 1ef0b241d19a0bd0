//! Checked runs: puts a test before whatever can go wrong, and reports a failure in its place.
//!
//! ```text
//! out[i] = x;    becomes    if (4 * i < bytes(out) - 3) out[i] = x; else report(site, out, 4 * i);
//! ```
//!
//! The tests are plain IR, so the vectoriser widens them with the rest. They go in before LLVM has
//! had much chance to draw conclusions from a fault. Most never get into the code: [`proofs`] shows
//! that they pass, or hoists them to the start of the launch.

mod alignment;
mod barriers;
mod images;
mod memory;
mod origins;
mod proofs;
mod races;
mod ranges;
mod support;

use crate::error::Result;
use crate::llvm::{AttributeOwner, Builder, IntPredicate, Module, Opcode, Value, space};
use crate::middle::calls::CallGraph;
use crate::middle::{Instrumentation, Kernel, access};
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::check::{Action, Checks, Site, Table};
use sorrel_protocol::job::Specialisation;
use sorrel_protocol::metadata;
use std::collections::HashMap;
pub use support::REPORT;

pub struct Checker<'a> {
    module: Module,
    launch: Option<&'a Specialisation>,
    max_group_size: u64,
    looks_for_races: bool,
    /// Whether the program has a memory fence, which can give any atomic operation an order.
    has_fence: bool,
    table: Table,
    /// What each kernel reads and writes by itself. The checks would make it seem to do more.
    uses: Vec<metadata::Kernel>,
}

impl<'a> Checker<'a> {
    pub fn new(
        module: Module,
        checks: Checks,
        max_group_size: u64,
        launch: Option<&'a Specialisation>,
    ) -> Self {
        let looks_for_races = checks == Checks::Races;
        let table = Table { race_granule: looks_for_races.then_some(4), ..Table::default() };
        Self {
            module,
            launch,
            max_group_size,
            looks_for_races,
            has_fence: false,
            table,
            uses: Vec::new(),
        }
    }

    fn site(&mut self, instruction: Value, action: Action) -> Value {
        self.table.sites.push(Site { location: instruction.location(), action });
        instruction.context().i64(self.table.sites.len() as u64 - 1)
    }

    fn check_division(&mut self, division: Value) {
        use Opcode::{LLVMSDiv, LLVMSRem, LLVMUDiv, LLVMURem};
        if !matches!(division.opcode(), Some(LLVMSDiv | LLVMSRem | LLVMUDiv | LLVMURem)) {
            return;
        }
        let (builder, divisor) = (Builder::before(division), division.operand(1));
        let usable = builder.compare(IntPredicate::LLVMIntNE, divisor, divisor.ty().zero());
        let lanes = lanes(&builder, usable).into_iter();
        let usable = lanes.reduce(|all, lane| builder.and(all, lane)).unwrap_or(usable);
        if usable.as_u64() != Some(1) {
            let site = self.site(division, Action::Division);
            report_unless(usable, division, site, &[]);
        }
    }
}

impl Instrumentation for Checker<'_> {
    /// Checks what only the program's own code shows: its divisions, and its calls of built-ins.
    fn before_library(&mut self) {
        let module = self.module;
        // Only an address in global memory tells which object it belongs to.
        let is_anonymous =
            |it: &Value| it.ty().is_pointer() && it.ty().address_space() != space::GLOBAL;
        for function in module.definitions().filter(|it| it.parameters().iter().any(is_anonymous)) {
            for holder in function.calls().into_iter().chain([function]) {
                holder.remove_attribute(AttributeOwner::Function, "noinline");
            }
        }
        let instructions: Vec<Value> = module.definitions().flat_map(Value::instructions).collect();
        // Splitting a block costs as much as its tail is long, so every step works backwards.
        for &instruction in instructions.iter().rev() {
            self.check_division(instruction);
            self.check_image(instruction);
            if self.looks_for_races {
                races::announce_barrier(instruction);
            }
        }
    }

    fn before_inlining(&mut self) {
        barriers::reserve_slots(self.module, self.max_group_size);
        self.check_constant_offsets();
    }

    fn after_inlining(&mut self, graph: &CallGraph, kernels: &mut [Kernel]) {
        self.check_constant_offsets();
        let passes = "function(sroa,resolve-generic,sroa,early-cse,instsimplify,simplifycfg)";
        self.module.run_passes(passes, None);
        for kernel in kernels.iter_mut() {
            access::summarise(kernel, graph);
            self.uses.push(kernel.metadata.clone());
        }
        self.has_fence = self
            .module
            .definitions()
            .flat_map(Value::instructions)
            .any(|it| it.is(Opcode::LLVMFence));
        let mut by_function: HashMap<_, _> =
            kernels.iter_mut().map(|it| (it.function, &mut it.metadata)).collect();
        for &function in &graph.bottom_up {
            let kernel = by_function.remove(&function);
            let doubtful = barriers::doubtful(function, kernel.is_some());
            let premises = self.check_accesses(function, kernel.as_deref());
            if let Some(kernel) = kernel {
                kernel
                    .assumptions
                    .extend((!premises.is_empty()).then_some(Assumption::HoistedChecks));
                kernel.premises = premises;
            }
            doubtful.into_iter().for_each(|barrier| self.check_barrier(barrier));
        }
    }

    /// Makes the state each kernel's last argument.
    fn finish(&mut self, kernels: &mut [Kernel]) -> Result<Table> {
        for (kernel, uses) in kernels.iter_mut().zip(&self.uses) {
            kernel.metadata.arguments.clone_from(&uses.arguments);
            kernel.metadata.follows_pointers = uses.follows_pointers;
        }
        support::define(self.module, kernels)?;
        Ok(std::mem::take(&mut self.table))
    }
}

/// A scalar is its own only lane.
fn lanes(builder: &Builder, value: Value) -> Vec<Value> {
    if !value.ty().is_vector() {
        return vec![value];
    }
    let lane = |index| builder.extract_element(value, value.context().i32(index));
    (0..value.ty().lanes()).map(lane).collect()
}

/// Makes a report just before `next`, unless `passes` holds.
fn report_unless(passes: Value, next: Value, site: Value, details: &[Value]) {
    let (head, builder) = (next.block(), Builder::before(next));
    let (rest, cold) = (next.split_block(), next.function().append_block());
    head.terminator().erase();
    builder.move_to_end(head);
    let context = builder.context();
    let weights = [context.metadata_text("branch_weights"), context.i32(1 << 20), context.i32(1)];
    builder.branch(passes, rest, cold).set_metadata("prof", context.metadata_node(&weights));
    builder.move_to_end(cold);
    support::report(&builder, site, details);
    builder.jump(rest);
}

/// Runs `instruction` only if `passes` holds. Otherwise it makes a report, and the result is zero.
fn guard(passes: Value, instruction: Value, site: Value, details: &[Value]) {
    let Some(next) = instruction.next() else { return };
    let (head, rest) = (instruction.block(), next.split_block());
    report_unless(passes, instruction, site, details);
    let (taken, cold) = (instruction.block(), head.terminator().successors()[1]);
    cold.terminator().erase();
    Builder::at_end(cold).jump(rest);

    let merge = |old: Value, result: Value, instead: Value| {
        let merged = Builder::before(rest.first()).phi(result.ty());
        old.replace_uses(merged);
        merged.add_incoming(result, taken);
        merged.add_incoming(instead, cold);
    };
    if instruction.is(Opcode::LLVMAtomicCmpXchg) {
        // An exchange that is left out succeeds, or the loop around it would never end.
        let instead = [instruction.operand(1), instruction.context().int(1).constant(1)];
        for user in instruction.users().into_iter().filter(|it| it.is(Opcode::LLVMExtractValue)) {
            let index = user.indices()[0];
            let part = Builder::before(taken.terminator()).extract_value(instruction, index);
            merge(user, part, instead[index as usize]);
            user.erase();
        }
    } else if instruction.is_used() {
        merge(instruction, instruction, instruction.ty().zero());
    }
}
