//! Turns what is known about the target and the launch into constants.

use super::calls::CallGraph;
use super::{Kernel, primitives, specialisation};
use crate::llvm::{Module, Opcode, Place, Value, space};
use sorrel_protocol::abi::ImageDescriptor;
use sorrel_protocol::job::{Job, Specialisation};
use sorrel_protocol::metadata::ArgumentKind;

pub fn fold_target_facts(module: Module, kernels: &[Kernel], job: &Job) {
    let (floats, hardware) = (job.target.floats, job.target.hardware);
    let sizes = kernels.iter().map(|kernel| u64::from(kernel.metadata.sub_group_size));
    let (smallest, largest) = (sizes.clone().min(), sizes.max());
    let facts = [
        ("__sorrel_has_fma_f16", Some(floats.half.fused_fma.into())),
        ("__sorrel_has_fma_f32", Some(floats.single.fused_fma.into())),
        ("__sorrel_has_fma_f64", Some(floats.double.fused_fma.into())),
        ("__sorrel_has_group_on_one_thread", Some(hardware.group_on_one_thread.into())),
        ("__sorrel_has_slow_ordered_atomics", Some(hardware.slow_ordered_atomics.into())),
        ("__sorrel_has_slow_division", Some(hardware.slow_division.into())),
        ("__sorrel_has_slow_int_to_float", Some(hardware.slow_int_to_float.into())),
        ("__sorrel_has_native_min_max", Some(hardware.native_min_max.into())),
        ("__sorrel_has_wide_multiply", Some(hardware.wide_multiply.into())),
        ("__sorrel_has_special_functions", Some(hardware.special_functions.into())),
        ("__sorrel_relaxed_math", Some(job.options.unsafe_math.into())),
        ("__sorrel_max_sub_group_size", smallest.filter(|_| smallest == largest)),
    ];
    for (symbol, value) in facts {
        let Some(value) = value else { continue };
        for call in primitives::calls(module, symbol) {
            call.replace(call.ty().constant(value));
        }
    }
    if !hardware.special_functions {
        // These calls are now unreachable, but an unoptimised build keeps them.
        let unused = module.functions().filter(|it| it.name().starts_with("__sorrel_special_"));
        for call in unused.flat_map(Value::calls).collect::<Vec<_>>() {
            call.replace(call.ty().undef());
        }
    }
    add_collective_memory(module, job.target.max_group_size / smallest.unwrap_or(1) + 2);
}

fn add_collective_memory(module: Module, words: u64) {
    let calls = primitives::calls(module, "__sorrel_collective_memory");
    if !calls.is_empty() {
        let ty = module.context().int(64).array(words);
        let memory = module.add_variable("collective.memory", ty, space::LOCAL);
        memory.set_initializer(Some(ty.undef()));
        memory.internalise();
        calls.into_iter().for_each(|call| call.replace(memory));
    }
}

/// Comes before inlining, which prunes the branches that constants decide.
pub fn specialise_arguments(kernels: &[Kernel], job: &Job) {
    let (Some(facts), [kernel]) = (specialisation(job), kernels) else { return };
    let parameters = kernel.function.parameters();
    for &(index, bits) in &facts.scalars {
        if let Some(parameter) = parameters.get(index as usize).filter(|it| it.ty().is_int()) {
            parameter.replace_uses(parameter.ty().constant(bits));
        }
    }
    // See `normalise::mark_convergence` for why a kernel with barriers cannot have `noalias`.
    if facts.disjoint_buffers && !kernel.function.has_attribute(Place::Function, "convergent") {
        for (index, argument) in (0..).zip(&kernel.metadata.arguments) {
            if matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant) {
                kernel.function.add_attribute(Place::Parameter(index), "noalias");
            }
        }
    }
}

/// Folds what is known of a kernel's launches, in the kernel and in the functions that it alone calls.
pub fn fold_launch_facts(graph: &CallGraph, kernels: &[Kernel], job: &Job) {
    for kernel in kernels {
        let mut facts = specialisation(job).cloned().unwrap_or_default();
        let required = kernel.metadata.required_local_size;
        facts.local_size = facts.local_size.or(required.filter(|_| kernel.metadata.uniform_groups));
        let alone = [kernel.function];
        let functions = if kernels.len() == 1 { &graph.bottom_up[..] } else { &alone };
        for (call, name) in functions.iter().flat_map(|&function| primitives::calls_in(function)) {
            match known(call, &name, kernel, &facts) {
                Known::Value(value) => call.replace(call.ty().constant(value)),
                Known::Below(1) => call.replace(call.ty().zero()),
                Known::Below(end) if end > 0 => call.set_return_range(call.ty().bits(), 0, end),
                Known::Below(_) | Known::Nothing => {}
            }
        }
    }
}

enum Known {
    Value(u64),
    Below(u64),
    Nothing,
}

fn known(call: Value, name: &str, kernel: &Kernel, facts: &Specialisation) -> Known {
    let arguments = call.arguments();
    let dimension = arguments.first().and_then(|it| it.as_u64());
    let along = |sizes: Option<[u64; 3]>| sizes?.get(dimension? as usize).copied();
    let (local, global) = (along(facts.local_size), along(facts.global_size));
    let enqueued = local.or(along(kernel.metadata.required_local_size));
    let groups = global.zip(enqueued).map(|(global, local)| global.div_ceil(local.max(1)));
    let known = match name {
        "max_sub_group_size" => Some(Known::Value(kernel.metadata.sub_group_size.into())),
        "local_size" => local.map(Known::Value),
        "enqueued_local_size" => enqueued.map(Known::Value),
        "global_size" => global.map(Known::Value),
        "group_count" => groups.map(Known::Value),
        "global_offset" => facts.zero_offset.then_some(Known::Value(0)),
        "local_id" => enqueued.map(Known::Below),
        "group_id" => groups.map(Known::Below),
        "global_id" => global.filter(|_| facts.zero_offset).map(Known::Below),
        "image_field" => image_format(&arguments, kernel, facts).map(Known::Value),
        _ => None,
    };
    known.unwrap_or(Known::Nothing)
}

fn image_format(arguments: &[Value], kernel: &Kernel, facts: &Specialisation) -> Option<u64> {
    if arguments[1].as_u64()? != std::mem::offset_of!(ImageDescriptor, format) as u64 {
        return None;
    }
    let index = kernel.function.parameters().iter().position(|&it| it == arguments[0])?;
    let known = facts.image_formats.iter().find(|(argument, _)| *argument as usize == index);
    known.map(|&(_, format)| format.into())
}

/// Answers `is_local` and `is_private` for pointers whose origin is plain to see.
pub fn fold_pointer_tests(function: Value) {
    for (call, name) in primitives::calls_in(function) {
        let wanted = match name.as_str() {
            "is_local" => space::LOCAL,
            "is_private" => space::PRIVATE,
            _ => continue,
        };
        let mut pointer = call.operand(0);
        while pointer.is(Opcode::LLVMGetElementPtr) {
            pointer = pointer.operand(0);
        }
        if pointer.is(Opcode::LLVMAddrSpaceCast) {
            let origin = pointer.operand(0).ty().address_space();
            call.replace(call.ty().constant((origin == wanted).into()));
        }
    }
}
