//! Honours the alignment of program-scope variables, of which the driver gives only [`GIVEN`].
//!
//! A variable whose address the program can see becomes a row of copies. Each starts [`GIVEN`] bytes
//! further from a boundary than the one before, so one of them is aligned, and all code uses that one.

use super::error::CudaError;
use crate::llvm::{Builder, Module, Opcode, Value, space};
use crate::middle::calls::instructions_using;
use std::collections::HashSet;

/// Measured on an H200 with CUDA 13.0, where a variable that asked for 512 lay at an odd multiple.
const GIVEN: u64 = 256;
/// PTX spells out each byte of the copies, so more would take minutes to build.
const MOST_COPIED_BYTES: u64 = 16 << 20;

pub fn is_over_aligned(variable: Value) -> bool {
    variable.ty().address_space() != space::LOCAL && u64::from(variable.alignment()) > GIVEN
}

pub fn align(module: Module) -> Result<(), CudaError> {
    for variable in module.variables().filter(|&it| is_over_aligned(it)).collect::<Vec<_>>() {
        let alignment = u64::from(variable.alignment());
        variable.set_alignment(GIVEN as u32);
        if let Some(contents) = variable.initializer().filter(|_| shows_address(variable)) {
            use_aligned_copy(variable, contents, alignment)?;
        }
    }
    Ok(())
}

/// Whether another variable, or this one, starts with the address of `constant` in it.
fn is_in_initialiser(constant: Value) -> bool {
    let holds = |user: Value| user.is_variable() || user.is_constant() && is_in_initialiser(user);
    constant.users().into_iter().any(holds)
}

/// Whether the program may do more with the address than access memory through it.
fn shows_address(variable: Value) -> bool {
    let (is_held, layout) = (is_in_initialiser(variable), variable.module().layout());
    let (mut seen, mut pending) = (HashSet::new(), vec![variable]);
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter(|&it| seen.insert((pointer, it))) {
            match (user.opcode(), user.callee()) {
                (Some(Opcode::LLVMLoad), _) if !is_held || layout.size(user.ty()) < 8 => {}
                (Some(Opcode::LLVMLoad), _) if user.ty().is_pointer() => pending.push(user),
                (Some(Opcode::LLVMStore), _) if user.operand(0) != pointer => {}
                (Some(Opcode::LLVMICmp | Opcode::LLVMAtomicRMW), _) => {}
                (
                    None
                    | Some(
                        Opcode::LLVMGetElementPtr
                        | Opcode::LLVMAddrSpaceCast
                        | Opcode::LLVMPHI
                        | Opcode::LLVMSelect,
                    ),
                    _,
                ) => pending.push(user),
                (_, Some(callee)) if !is_held && callee.name().starts_with("llvm.mem") => {}
                (_, Some(callee)) if !callee.is_declaration() => {
                    let pairs = user.arguments().into_iter().zip(callee.parameters());
                    pending.extend(pairs.filter(|pair| pair.0 == pointer).map(|pair| pair.1));
                }
                _ => return true,
            }
        }
    }
    false
}

fn use_aligned_copy(variable: Value, contents: Value, alignment: u64) -> Result<(), CudaError> {
    let (module, context) = (variable.module(), variable.context());
    let (size, copies) = (module.layout().size(variable.value_type()), alignment / GIVEN);
    // Copies that hold only zeros may overlap.
    let is_blank = contents.is_zero() || contents.is_undef();
    let apart = if is_blank { 0 } else { size.saturating_sub(GIVEN).next_multiple_of(alignment) };
    let stride = GIVEN + apart;
    if is_in_initialiser(variable) || !is_blank && stride.saturating_mul(copies) > MOST_COPIED_BYTES
    {
        return Err(CudaError::Alignment { asked: alignment, given: GIVEN });
    }
    let zeros = |bytes| context.int(8).array(bytes).zero();
    let row = match is_blank {
        true => zeros(size + alignment - GIVEN),
        false => context.constant_struct(&[contents, zeros(stride - size)].repeat(copies as usize)),
    };
    let start = module.add_variable("copies", row.ty(), variable.ty().address_space());
    start.set_initializer(Some(row));
    start.set_alignment(GIVEN as u32);
    start.internalise();
    replace_in_each_function(variable, |builder| {
        let negated = builder.sub(context.i64(0), builder.coerce(start, context.int(64)));
        let shortfall = builder.and(negated, context.i64(alignment - 1));
        builder.offset(start, builder.mul(shortfall, context.i64(stride / GIVEN)))
    });
    variable.replace(start);
    Ok(())
}

/// Gives each function that uses `variable` the address that `find` works out at its start.
pub fn replace_in_each_function(variable: Value, find: impl Fn(&Builder) -> Value) {
    variable.expand_constant_users(None);
    let users = instructions_using(variable);
    for function in users.iter().map(|user| user.function()).collect::<HashSet<_>>() {
        let address = find(&Builder::before(function.entry().first()));
        for user in users.iter().filter(|user| user.function() == function) {
            let places = (0..user.operand_count()).filter(|&at| user.operand(at) == variable);
            places.for_each(|at| user.set_operand(at, address));
        }
    }
}
