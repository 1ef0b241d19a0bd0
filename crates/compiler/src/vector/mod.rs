//! Runs a kernel's work-items in SIMD lanes: from LLVM to our own IR, through its passes, and back.

mod emit;
mod refusal;
mod request;
mod tuning;
mod wide_masks;

use crate::llvm::{AttributeOwner, Module, Value};
use crate::middle::Kernel;
use crate::{import, isa};
use llvm_sys::LLVMOpcode;
pub use refusal::Refusal;
pub use request::Request;
use sorrel_ir as ir;
use sorrel_protocol::abi::Launch;
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::job::Effort;
use sorrel_protocol::metadata::{self, ArgumentKind, CpuCode};
use sorrel_protocol::target::{Architecture, Lowering};
use std::mem::offset_of;
use tuning::{
    LONG_VECTOR_CODE, LONG_VECTOR_CODE_IN_BACKGROUND, MAX_AWAITED_BLOCKS, MAX_AWAITED_MERGES,
    MAX_HOISTING_SIZE, MAX_MERGED_REGISTERS, VECTOR_CODE_PER_BARRIER,
};

const LAUNCH: ir::LaunchLayout = ir::LaunchLayout {
    work_dim: offset_of!(Launch, work_dim),
    global_offset: offset_of!(Launch, global_offset),
    global_size: offset_of!(Launch, global_size),
    local_size: offset_of!(Launch, local_size),
    group_count: offset_of!(Launch, group_count),
    arguments: offset_of!(Launch, arguments),
    printf: offset_of!(Launch, printf),
    streaming: offset_of!(Launch, streaming),
    local_bytes: offset_of!(Launch, local_bytes),
};

const CLEAN_UP: &str = "mem2reg,early-cse,simplifycfg,instcombine<no-verify-fixpoint>";

/// Adds the kernel's entry to its module, or says why its work-items must run one at a time.
pub fn lower(kernel: &mut Kernel, request: &Request) -> Result<CpuCode, Refusal> {
    let target = isa::vector_target(request.target);
    let program = import::import(kernel)?;
    let own_vectors = own_vectors(&program.origin.sources, target.vector_bits);
    let long = match request.specialisation {
        Some(_) => LONG_VECTOR_CODE_IN_BACKGROUND,
        None => LONG_VECTOR_CODE,
    };
    // A kernel with a barrier is widened all the same, as it would need fibers otherwise.
    if own_vectors >= long && !kernel.function.has_attribute(AttributeOwner::Function, "convergent")
    {
        return Err(Refusal::VectorisedAlready);
    }
    let fibers_are_cheap = own_vectors >= VECTOR_CODE_PER_BARRIER
        && barriers_passed(&program.functions, program.kernel)
            .is_some_and(|barriers| barriers * VECTOR_CODE_PER_BARRIER <= own_vectors);
    let facts = facts(&kernel.metadata, request, program.generic_private);
    let place = |at: ir::Location| {
        (at.line > 0).then(|| (program.origin.files[at.file as usize].clone(), at.line))
    };
    let lowered = ir::lower_kernel(program.functions, program.kernel, target, facts, &LAUNCH)
        .map_err(|refusal| Refusal::Passes { reason: refusal.text, at: place(refusal.location) })?;
    let functions = || lowered.helpers.values().chain([&lowered.entry]);
    let is_awaited = request.specialisation.is_none() || request.effort == Effort::Low;
    if is_awaited && functions().any(|function| function.order().len() > MAX_AWAITED_BLOCKS) {
        return Err(Refusal::Postponed);
    }
    let may_postpone = is_awaited && !lowered.lock_step && request.is_specialisable();
    if may_postpone && fibers_are_cheap {
        return Err(Refusal::PostponedVectors);
    }
    let (module, symbol) = (kernel.function.module(), kernel.entry_symbol());
    let generated = generate(module, &lowered, &symbol, &program.origin, request);
    let merged = generated.iter().map(|&it| merged_registers(it, target.vector_bits)).max();
    let refusal = match merged.unwrap_or(0) {
        count if count > MAX_MERGED_REGISTERS => Some(Refusal::TooManyMerges),
        count if count > MAX_AWAITED_MERGES && may_postpone => Some(Refusal::PostponedMerges),
        _ => None,
    };
    if let Some(refusal) = refusal {
        generated.into_iter().for_each(discard);
        return Err(refusal);
    }
    if let Some(listing) = &request.ir_listing {
        listing.borrow_mut().extend(functions().map(ToString::to_string));
    }

    let whole = kernel.function.location();
    let remark = |remark: &ir::Remark| metadata::Remark {
        location: place(remark.location).or_else(|| whole.clone()),
        text: remark.text.clone(),
    };
    kernel.metadata.remarks.extend(lowered.remarks.iter().map(remark));
    let assumptions = &mut kernel.metadata.assumptions;
    if lowered.assumes_small {
        assumptions.extend([Assumption::SmallBuffers, Assumption::SmallIds]);
    }
    assumptions.extend(lowered.assumes_whole_rows.then_some(Assumption::WholeRows));
    let is_key = |argument: &metadata::Argument| lowered.key_arguments.contains(&argument.offset);
    let arguments = (0..).zip(&kernel.metadata.arguments);
    Ok(CpuCode {
        symbol,
        step: lowered.step,
        lanes: lowered.lanes,
        free_tiling: lowered.free_tiling,
        scratch_per_item: lowered.scratch_per_item,
        uses_fibers: false,
        stack_bytes: functions().map(stack_bound).sum(),
        lock_step: lowered.lock_step,
        specialisable: request.is_specialisable(),
        key_arguments: arguments
            .filter(|(_, argument)| is_key(argument))
            .map(|(index, _)| index)
            .collect(),
    })
}

/// The instructions on types that fill a register, if they are a large share of the code. Sixteen
/// copies of long code on `uint16` are slow to build, and in the end outgrow the instruction cache.
fn own_vectors(functions: &[Value], register_bits: u32) -> usize {
    let types = || functions.iter().flat_map(|function| function.instructions()).map(Value::ty);
    let full = types()
        .filter(|ty| ty.is_vector() && ty.lanes() * ty.element().bits() >= register_bits.max(256));
    let lanes: Vec<u32> = full.map(|ty| ty.lanes()).collect();
    if lanes.iter().sum::<u32>() as usize > 3 * types().count() { lanes.len() } else { 0 }
}

/// The most barriers that a work-item passes, unless one is in a cycle or it also meets its sub-group.
fn barriers_passed(functions: &ir::Functions, kernel: ir::FunctionId) -> Option<usize> {
    if functions.values().any(|function| function.any_op(ir::Op::uses_sub_group)) {
        return None;
    }
    let (kernel, mut count) = (&functions[kernel], 0);
    let cfg = ir::analysis::Cfg::new(kernel);
    for &block in &cfg.order {
        if matches!(kernel[block].terminator, ir::Terminator::Barrier(_)) {
            let reaches = cfg.reaching(|it| it == block);
            if kernel[block].successors().any(|next| reaches[next]) {
                return None;
            }
            count += 1;
        }
    }
    Some(count)
}

fn facts(kernel: &metadata::Kernel, request: &Request, generic_private: bool) -> ir::Facts {
    let known = request.specialisation.cloned().unwrap_or_default();
    let write_only =
        kernel.arguments.iter().filter(|it| it.kind == ArgumentKind::Global && !it.reads);
    ir::Facts {
        small: !known.large,
        disjoint: known.disjoint_buffers,
        local_size: known
            .local_size
            .or(kernel.required_local_size.filter(|_| kernel.uniform_groups)),
        global_size: known.global_size,
        zero_offset: known.zero_offset,
        uniform_groups: kernel.uniform_groups,
        whole_rows: !known.large,
        sub_group_size: kernel.sub_group_size,
        write_only: write_only.map(|argument| argument.offset).collect(),
        generic_private,
        effort: match request.effort {
            Effort::Low => ir::Effort::Least,
            Effort::Full if request.specialisation.is_some() => ir::Effort::Thorough,
            Effort::Full => ir::Effort::Quick,
        },
        always_simd: request.target.lowering == Lowering::Simd,
        ..ir::Facts::default()
    }
}

fn generate(
    module: Module,
    lowered: &ir::Lowered,
    symbol: &str,
    origin: &import::Origin,
    request: &Request,
) -> Vec<Value> {
    let target = isa::vector_target(request.target);
    let functions = emit::emit(module, lowered, symbol, origin, request);
    for &function in &functions {
        isa::tune(function, request.target);
        if request.target.level.architecture() == Architecture::X86_64 {
            // LLVM does not align the stack for spills alone, and each would straddle two cache lines.
            function.add_attribute_value(AttributeOwner::Function, "alignstack", 64);
        }
        let passes = match request.effort {
            Effort::Low => "mem2reg,simplifycfg",
            Effort::Full if function.instructions().nth(MAX_HOISTING_SIZE).is_some() => CLEAN_UP,
            Effort::Full => &format!("{CLEAN_UP},loop-mssa(licm),simplifycfg"),
        };
        function.run_passes(passes, Some(request.machine));

        if lowered.lanes == 1 && request.effort == Effort::Full {
            // A work-item that runs alone may have loops of its own that fill a vector.
            let passes = "loop(indvars),loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg";
            function.run_passes(passes, Some(request.machine));
            // The loop over the work-items is long. Their own loops may be short, and would only
            // gain branches to mispredict.
            let is_straight = || origin.sources.iter().all(|it| it.loops().is_empty());
            if request.specialisation.is_some() && is_straight() {
                let passes = "loop-unroll<O2;runtime>,instcombine<no-verify-fixpoint>,simplifycfg";
                function.run_passes(passes, Some(request.machine));
            }
        }
        if !target.mask_registers {
            wide_masks::widen_masks(function);
        }
    }
    functions
}

/// The vector registers that all of a function's phis would fill.
fn merged_registers(function: Value, register_bits: u32) -> u32 {
    let phis = function.instructions().filter(|it| it.opcode() == Some(LLVMOpcode::LLVMPHI));
    let vectors = phis.map(Value::ty).filter(|ty| ty.is_vector());
    vectors.map(|ty| (ty.lanes() * 32).div_ceil(register_bits)).sum()
}

/// Frees a generated function's name, and leaves a declaration that nothing uses.
pub fn discard(function: Value) {
    function.delete_body();
    function.set_name("");
}

/// The stack that a function would take if every value had a spill slot of its own.
fn stack_bound(function: &ir::Function) -> u64 {
    let bytes = |inst: &ir::Inst| match inst.op {
        ir::Op::Alloca { bytes, align } => bytes + u64::from(align),
        _ => u64::from(inst.ty.bytes().max(4)) * u64::from(inst.ty.lanes),
    };
    4096 + function.insts().map(|inst| bytes(&function[inst])).sum::<u64>()
}
