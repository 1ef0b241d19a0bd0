//! Reads of images through the texture units, and of the descriptors that name the textures.
//!
//! A descriptor lies in global memory, so a short kernel would wait for it as long as for its pixels.
//! The first images' descriptors are therefore copied into the argument block, which costs nothing
//! to read. A function that stays out of line still reads the original.

use crate::llvm::{Builder, Opcode, Value};
use crate::middle::Program;
use sorrel_protocol::abi::{GPU_ARGUMENT_BYTES, ImageDescriptor, gpu_symbol};
use sorrel_protocol::metadata::{ArgumentKind, Kernel};

/// Judgement: few kernels have more images, and each copy makes every launch larger.
const MOST_COPIES: usize = 8;

/// Calls the `tex` instruction of this form, and gives its four channels as a vector.
pub fn read(builder: &Builder, form: &str, call: Value) -> Value {
    let name = format!("llvm.nvvm.tex.unified.{form}");
    let channels = builder.intrinsic(&name, &[], &call.arguments());
    (0..4).fold(call.ty().poison(), |all, index| {
        let channel = builder.extract_value(channels, index);
        builder.insert_element(all, channel, builder.context().i32(index))
    })
}

/// This looks at the declaration alone, so all of a kernel's variants take the same block.
pub fn make_room_for_copies(kernel: &mut Kernel) {
    let images =
        (0..).zip(&kernel.arguments).filter(|it| matches!(it.1.kind, ArgumentKind::Image(..)));
    for (index, _) in images.take(MOST_COPIES) {
        let start = u64::from(kernel.argument_bytes).next_multiple_of(8);
        let end = start + u64::from(ImageDescriptor::HEAD_BYTES);
        if end <= GPU_ARGUMENT_BYTES {
            kernel.descriptor_copies.push((index, start as u32));
            kernel.argument_bytes = end as u32;
        }
    }
}

fn entries(program: &Program) -> impl Iterator<Item = (Value, &Kernel)> {
    let kernels = program.kernels.iter().map(|kernel| &kernel.metadata).enumerate();
    kernels.filter_map(|(index, it)| {
        Some((program.module.function(&gpu_symbol(index, &it.name))?, it))
    })
}

/// What a load's address is a constant step from, and that step.
fn base_and_step(load: Value) -> Option<(Value, u32)> {
    let address = Some(load).filter(|it| it.is(Opcode::LLVMLoad))?.operand(0);
    if !address.is(Opcode::LLVMGetElementPtr) {
        return Some((address, 0));
    }
    let (step, variable) = address.steps(load.function().module().layout());
    variable.is_empty().then_some((address.operand(0), step.try_into().ok()?))
}

/// The place in `block` that holds the same as a load reads, if that is from a copied descriptor.
fn place_of_copy(load: Value, block: Value, kernel: &Kernel) -> Option<u32> {
    let (descriptor, field) = base_and_step(load)?;
    if !descriptor.is(Opcode::LLVMIntToPtr) || field >= ImageDescriptor::HEAD_BYTES {
        return None;
    }
    let (_, slot) = base_and_step(descriptor.operand(0)).filter(|it| it.0 == block)?;
    let is_it = |copy: &&(u32, u32)| kernel.arguments[copy.0 as usize].offset == slot;
    Some(kernel.descriptor_copies.iter().find(is_it)?.1 + field)
}

/// Comes once each kernel is inlined into its entry.
pub fn read_copies(program: &Program) {
    for (entry, kernel) in entries(program).filter(|it| !it.1.descriptor_copies.is_empty()) {
        let block = entry.parameters()[1];
        for load in entry.instructions() {
            if let Some(place) = place_of_copy(load, block, kernel) {
                let builder = Builder::before(load);
                let address = builder.offset(block, builder.context().i64(place.into()));
                load.replace(builder.load(load.ty(), address, load.alignment()));
            }
        }
    }
}
