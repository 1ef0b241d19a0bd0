//! Turns what is known about the target and the launch into constants.

use super::Kernel;
use super::calls::CallGraph;
use super::primitives::{self, Fact, Primitive};
use crate::llvm::{AttributeOwner, Module, Opcode, Value, space};
use sorrel_protocol::abi::ImageDescriptor;
use sorrel_protocol::job::Specialisation;
use sorrel_protocol::metadata::ArgumentKind;
use sorrel_protocol::target::Target;

pub fn fold_target_facts(
    module: Module,
    kernels: &[Kernel],
    target: &Target,
    relaxed_math: bool,
    unusual_images: bool,
    knows_formats: bool,
) {
    let (floats, hardware) = (target.floats, target.hardware);
    for (function, fact) in module.functions().filter_map(|it| Some((it, Fact::of(it)?))) {
        let holds = match fact {
            Fact::HasFmaF16 => floats.half.fused_fma,
            Fact::HasFmaF32 => floats.single.fused_fma,
            Fact::HasFmaF64 => floats.double.fused_fma,
            Fact::HasDenormalsF32 => floats.single.denormals,
            Fact::HasDenormalsF64 => floats.double.denormals,
            Fact::HasGroupOnOneThread => hardware.group_on_one_thread,
            Fact::HasSlowOrderedAtomics => hardware.slow_ordered_atomics,
            Fact::HasSlowDivision => hardware.slow_division,
            Fact::HasSlowIntToFloat => hardware.slow_int_to_float,
            Fact::HasNativeMinMax => hardware.native_min_max,
            Fact::HasWideMultiply => hardware.wide_multiply,
            Fact::HasSpecialFunctions => hardware.special_functions,
            Fact::HasTextureUnits => hardware.texture_units,
            Fact::RelaxedMath => relaxed_math,
            Fact::KnowsImageFormats => knows_formats,
            Fact::MeetsUnusualImages => unusual_images,
        };
        replace_calls(function.calls(), holds.into());
    }
    let sizes = kernels.iter().map(|kernel| u64::from(kernel.metadata.sub_group_size));
    let (smallest, largest) = (sizes.clone().min(), sizes.max());
    if let Some(size) = smallest.filter(|_| smallest == largest) {
        replace_calls(Primitive::MaxSubGroupSize.calls(module), size);
    }
    // These calls are now unreachable, but an unoptimised build keeps them.
    let remove = |unused: &[Primitive]| {
        let calls = unused.iter().flat_map(|it| it.calls(module));
        calls.for_each(|call| call.replace(call.ty().undef()));
    };
    if !hardware.special_functions {
        remove(&[Primitive::SpecialExp2, Primitive::SpecialSin, Primitive::SpecialCos]);
    }
    if !hardware.texture_units {
        remove(&[Primitive::TextureFetch, Primitive::TextureFilter]);
    }
    add_collective_memory(module, target.max_group_size / smallest.unwrap_or(1) + 2);
}

fn replace_calls(calls: Vec<Value>, value: u64) {
    calls.into_iter().for_each(|call| call.replace(call.ty().constant(value)));
}

fn add_collective_memory(module: Module, words: u64) {
    let calls = Primitive::CollectiveMemory.calls(module);
    if !calls.is_empty() {
        let ty = module.context().int(64).array(words);
        let memory = module.add_variable("collective.memory", ty, space::LOCAL);
        memory.set_initializer(Some(ty.undef()));
        memory.internalise();
        calls.into_iter().for_each(|call| call.replace(memory));
    }
}

/// Comes before inlining, which prunes the branches that constants decide.
pub fn specialise_arguments(kernels: &[Kernel], facts: &Specialisation) {
    let [kernel] = kernels else { return };
    let parameters = kernel.function.parameters();
    for &(index, bits) in &facts.scalars {
        if let Some(parameter) = parameters.get(index as usize).filter(|it| it.ty().is_int()) {
            parameter.replace_uses(parameter.ty().constant(bits));
        }
    }
    // `ordering` takes this back from a kernel whose work-items synchronise.
    if facts.disjoint_buffers {
        for (index, argument) in (0..).zip(&kernel.metadata.arguments) {
            if matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant) {
                kernel.function.add_attribute(AttributeOwner::Parameter(index), "noalias");
            }
        }
    }
}

/// Folds what is known of a kernel's launches, in the kernel and in the functions that it alone calls.
pub fn fold_launch_facts(graph: &CallGraph, kernels: &[Kernel], launch: &Specialisation) {
    for kernel in kernels {
        let mut facts = launch.clone();
        let required = kernel.metadata.required_local_size;
        facts.local_size = facts.local_size.or(required.filter(|_| kernel.metadata.uniform_groups));
        let alone = [kernel.function];
        let functions = if kernels.len() == 1 { &graph.bottom_up[..] } else { &alone };
        for (call, primitive) in
            functions.iter().flat_map(|&function| primitives::calls_in(function))
        {
            match known(call, primitive, kernel, &facts) {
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

fn known(call: Value, primitive: Primitive, kernel: &Kernel, facts: &Specialisation) -> Known {
    let arguments = call.arguments();
    let dimension = arguments.first().and_then(|it| it.as_u64());
    let along = |sizes: Option<[u64; 3]>| sizes?.get(dimension? as usize).copied();
    let (local, global) = (along(facts.local_size), along(facts.global_size));
    let enqueued = local.or(along(kernel.metadata.required_local_size));
    let groups = global.zip(enqueued).map(|(global, local)| global.div_ceil(local.max(1)));
    let known = match primitive {
        Primitive::MaxSubGroupSize => Some(Known::Value(kernel.metadata.sub_group_size.into())),
        Primitive::LocalSize => local.map(Known::Value),
        Primitive::EnqueuedLocalSize => enqueued.map(Known::Value),
        Primitive::GlobalSize => global.map(Known::Value),
        Primitive::GroupCount => groups.map(Known::Value),
        Primitive::GlobalOffset => facts.zero_offset.then_some(Known::Value(0)),
        Primitive::LocalId => enqueued.map(Known::Below),
        Primitive::GroupId => groups.map(Known::Below),
        Primitive::GlobalId => global.filter(|_| facts.zero_offset).map(Known::Below),
        Primitive::ImageField => image_format(&arguments, kernel, facts).map(Known::Value),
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
    for (call, primitive) in primitives::calls_in(function) {
        let wanted = match primitive {
            Primitive::IsLocal => space::LOCAL,
            Primitive::IsPrivate => space::PRIVATE,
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
