//! Removes the differences between the front ends, and the undefined behaviour that OpenCL defines.

use super::calls::{CallGraph, source_line, source_name, suffixed};
use super::{Kernel, alignment, rounding};
use crate::error::{Error, Result};
use crate::llvm::{AttributeOwner, Builder, IntPredicate, Module, Opcode, Type, Value, space};
use llvm_sys::LLVMCallConv;
use sorrel_protocol::abi::ALIGNMENT;
use sorrel_protocol::metadata::{self, ArgumentKind};

/// Gives each kernel a function that nothing calls, and makes every other function internal.
pub fn isolate_kernels(module: Module, described: Vec<metadata::Kernel>) -> Vec<Kernel> {
    module.definitions().for_each(Value::internalise);
    let isolate = |metadata: metadata::Kernel| {
        let original = module.function(&metadata.name)?;
        let original = if original.is_used() { original.duplicate() } else { original };
        let function = with_slot_parameters(original, &metadata);
        Some(Kernel { function, metadata, locals: Vec::new() })
    };
    described.into_iter().filter_map(isolate).collect()
}

fn with_slot_parameters(original: Value, metadata: &metadata::Kernel) -> Value {
    let (module, context) = (original.module(), original.context());
    let slot_type = |(index, parameter): (u32, Value)| match metadata.arguments[index as usize].kind
    {
        ArgumentKind::Image(..) | ArgumentKind::Sampler | ArgumentKind::Pipe(_) => context.int(64),
        _ if original.by_value_type(index).is_some() => context.pointer(space::CONSTANT),
        _ => parameter.ty(),
    };
    let types: Vec<Type> = (0..).zip(original.parameters()).map(slot_type).collect();
    let name = suffixed(&metadata.name, "kernel");
    let function = module.add_function(&name, context.void().function(&types));
    function.add_attribute(AttributeOwner::Function, "nounwind");
    if let Some(value) = original.property(rounding::MAY_FUSE) {
        function.set_property(rounding::MAY_FUSE, &value);
    }
    original.move_body_to(function);

    let builder = Builder::before(function.entry().first());
    for (index, (old, new)) in
        (0..).zip(original.parameters().into_iter().zip(function.parameters()))
    {
        let place = AttributeOwner::Parameter(index);
        if let Some(ty) = original.by_value_type(index) {
            let alignment = by_value_alignment(original, index, ty);
            function.add_attribute_value(place, "dereferenceable", module.layout().size(ty).max(1));
            function.add_attribute_value(place, "align", alignment.min(ALIGNMENT as u32).into());
            copy_on_entry(&builder, old, new, ty, alignment);
            continue;
        }
        if old.ty() == new.ty() && original.has_attribute(place, "noalias") {
            function.add_attribute(place, "noalias");
        }
        let new = match alignment::of_local_argument(original, index) {
            Some(bytes) => alignment::round_up(&builder, new, bytes),
            None => new,
        };
        old.replace_uses(builder.coerce(new, old.ty()));
    }
    original.erase();
    function
}

fn by_value_alignment(function: Value, index: u32, ty: Type) -> u32 {
    let stated = function.attribute_value(AttributeOwner::Parameter(index), "align");
    stated.map_or_else(|| function.module().layout().alignment(ty), |bytes| bytes as u32)
}

/// Makes the uses of `parameter` refer to a private copy of what `source` points to.
fn copy_on_entry(builder: &Builder, parameter: Value, source: Value, ty: Type, alignment: u32) {
    let copy = builder.alloca(ty, alignment);
    parameter.replace_uses(builder.coerce(copy, parameter.ty()));
    builder.copy(copy, source, builder.module().layout().size(ty), alignment.min(ALIGNMENT as u32));
}

/// `tail` promises that a call reads none of its caller's variables, but for those passed `byval`.
/// Once a struct's copy is an ordinary variable that is false, and LLVM would drop the stores to it.
/// SPIR has such marks, and removing recursion adds them.
pub fn forget_tail_calls(module: Module) {
    let instructions = module.definitions().flat_map(Value::instructions);
    instructions.filter(|it| it.is(Opcode::LLVMCall)).for_each(Value::clear_tail_call);
}

/// Leaves one calling convention, no `byval`, and no call whose types differ from its callee's.
pub fn simplify_calls(module: Module) -> Result<()> {
    for function in module.functions().filter(|function| !function.is_intrinsic()) {
        for call in function.calls() {
            if call.called_type() != function.value_type() {
                match_callee(call, function)?;
            }
        }
        function.set_convention(LLVMCallConv::LLVMCCallConv);
        if function.is_declaration() {
            continue;
        }
        function.add_attribute(AttributeOwner::Function, "nounwind");
        for (index, parameter) in (0..).zip(function.parameters()) {
            let Some(ty) = function.by_value_type(index) else { continue };
            let builder = Builder::before(function.entry().first());
            let alignment = by_value_alignment(function, index, ty);
            copy_on_entry(&builder, parameter, parameter, ty, alignment);
            for holder in function.calls().into_iter().chain([function]) {
                holder.remove_attribute(AttributeOwner::Parameter(index), "byval");
            }
        }
    }
    Ok(())
}

/// SPIR 1.2 has pointers and 32-bit integers where the library has 64-bit handles.
fn match_callee(call: Value, callee: Value) -> Result<()> {
    let layout = callee.module().layout();
    let is_word = |ty: Type| ty.is_int() || ty.is_pointer();
    let is_bits = |ty: Type| ty.scalar().is_int() || ty.scalar().is_float();
    let fits = |from: Type, to: Type| {
        let same_size = || layout.store_size(from) == layout.store_size(to);
        from == to || is_word(from) && is_word(to) || is_bits(from) && is_bits(to) && same_size()
    };
    let (arguments, parameters) = (call.arguments(), callee.parameters());
    let pairs = arguments.iter().zip(&parameters);
    if arguments.len() != parameters.len()
        || !pairs.clone().all(|(argument, parameter)| fits(argument.ty(), parameter.ty()))
        || call.is_used() && !fits(callee.value_type().return_type(), call.ty())
    {
        return Err(Error::MismatchedCall { at: source_line(call), callee: source_name(callee) });
    }
    let builder = Builder::before(call);
    let arguments: Vec<_> =
        pairs.map(|(&value, target)| builder.coerce(value, target.ty())).collect();
    let result = builder.call(callee, &arguments);
    if call.is_used() {
        call.replace_uses(builder.coerce(result, call.ty()));
    }
    call.erase();
    Ok(())
}

/// In OpenCL, `x / 0` and `INT_MIN / -1` give some value. In LLVM they may delete the code around
/// them, and on x86 they trap. The guard depends on the divisor alone, so a uniform one stays so.
pub fn guard_divisions(module: Module) {
    for division in module.definitions().flat_map(Value::instructions) {
        let opcode = division.opcode();
        let signed = matches!(opcode, Some(Opcode::LLVMSDiv | Opcode::LLVMSRem));
        if !signed && !matches!(opcode, Some(Opcode::LLVMUDiv | Opcode::LLVMURem)) {
            continue;
        }
        let (dividend, divisor, ty) = (division.operand(0), division.operand(1), division.ty());
        if divisor.as_i64().is_some_and(|value| value > 0) {
            continue;
        }
        let (builder, one) = (Builder::before(division), ty.constant(1));
        // A component that was never set must be one value to the guard and to the division.
        let divisor = if ty.is_vector() { builder.freeze(divisor) } else { divisor };
        if !signed {
            division.set_operand(1, builder.intrinsic("llvm.umax", &[ty], &[divisor, one]));
            continue;
        }
        let risky = builder.compare(IntPredicate::LLVMIntULE, builder.add(divisor, one), one);
        let safe = builder.select(risky, one, divisor);
        if opcode == Some(Opcode::LLVMSRem) {
            division.set_operand(1, safe);
            continue;
        }
        let quotient = builder.binary(Opcode::LLVMSDiv, dividend, safe);
        division.replace(builder.select(risky, builder.sub(ty.zero(), dividend), quotient));
    }
}

/// Lets a private `volatile` variable that is set only once live in a register. Programs write these
/// to steer other compilers. One that is set again may be a delay loop's counter, and stays.
pub fn drop_idle_volatile(module: Module) {
    let entries = module.definitions().flat_map(|function| function.entry().instructions());
    for variable in entries.filter(|instruction| instruction.is(Opcode::LLVMAlloca)) {
        let users = variable.users();
        if users.iter().filter(|user| user.is(Opcode::LLVMStore)).count() != 1 {
            continue;
        }
        let is_access = |user: &Value| {
            user.is(Opcode::LLVMLoad) || user.is(Opcode::LLVMStore) && user.operand(0) != variable
        };
        users.into_iter().filter(is_access).for_each(Value::clear_volatile);
    }
}

/// Clang calls everything convergent. Only what reaches a barrier or a sub-group operation is.
pub fn mark_convergence(graph: &CallGraph) {
    let convergent = graph.reaching(|it| {
        super::primitives::is_convergent(it)
            || it.instructions().any(super::assembly::is_convergent)
    });
    for &function in &graph.bottom_up {
        for call in function.instructions().filter(|it| it.callee().is_some()) {
            call.remove_attribute(AttributeOwner::Function, "convergent");
        }
        if !convergent.contains(&function) {
            function.remove_attribute(AttributeOwner::Function, "convergent");
            continue;
        }
        function.add_attribute(AttributeOwner::Function, "convergent");
    }
}
