//! Checks the coordinates of image accesses, where one out of range has an undefined result: in a
//! write, in a read without a sampler, and with the addressing mode `CLK_ADDRESS_NONE`.

use super::{Checker, guard, lanes};
use crate::llvm::{Builder, FloatPredicate, IntPredicate, Opcode, Value};
use crate::middle::calls::source_name;
use crate::middle::primitives::Primitive;
use sorrel_protocol::abi::ImageDescriptor;
use sorrel_protocol::check::Action;
use std::mem::offset_of;

const NORMALISED: u64 = 1;
const ADDRESSING: u64 = 0xe;

/// The descriptor's field that bounds each coordinate. A sampler clamps the layer by itself.
fn limits(symbol: &str, has_sampler: bool) -> Vec<usize> {
    let mut fields = vec![offset_of!(ImageDescriptor, width)];
    fields.extend((!symbol.contains("image1d")).then_some(offset_of!(ImageDescriptor, height)));
    fields.extend(symbol.contains("image3d").then_some(offset_of!(ImageDescriptor, depth)));
    let is_layered = symbol.contains("_array") && !has_sampler;
    fields.extend(is_layered.then_some(offset_of!(ImageDescriptor, layers)));
    fields
}

impl Checker<'_> {
    pub(super) fn check_image(&mut self, call: Value) {
        let Some(callee) = call.callee().filter(|it| it.is_declaration()) else { return };
        let (name, symbol, arguments) = (source_name(callee), callee.name(), call.arguments());
        let (writes, has_sampler) =
            (name.starts_with("write_image"), symbol.contains("ocl_sampler"));
        let accesses_image =
            (writes || name.starts_with("read_image")) && symbol.contains("ocl_image");
        let Some(&position) =
            arguments.get(1 + usize::from(has_sampler)).filter(|_| accesses_image)
        else {
            return;
        };
        let (builder, context) = (Builder::before(call), call.context());
        let word = context.int(64);
        let image = builder.coerce(arguments[0], word);
        let sampler = if has_sampler { builder.coerce(arguments[1], word) } else { word.zero() };
        let has = |bits| {
            builder.compare(
                IntPredicate::LLVMIntNE,
                builder.and(sampler, word.constant(bits)),
                word.zero(),
            )
        };

        let field_at = |offset: usize| {
            let place = [image, context.i32(offset as u32), context.i32(4)];
            let value = builder.call_named(Primitive::ImageField.symbol(), word, &place);
            builder.resize(value, context.int(32), false)
        };
        // A sampler's level of detail is clamped, and its coordinates are normalised.
        let has_level = !has_sampler && arguments.len() == 3 + usize::from(writes);
        let level = has_level.then(|| arguments[2]);

        let (mut inside, mut details) = (context.int(1).constant(1), vec![image]);
        if let Some(level) = level {
            let levels = field_at(offset_of!(ImageDescriptor, levels));
            inside = builder.compare(IntPredicate::LLVMIntULT, level, levels);
        }
        for (field, mut coordinate) in
            limits(&symbol, has_sampler).into_iter().zip(lanes(&builder, position))
        {
            let mut size = field_at(field);
            if let Some(level) = level.filter(|_| field != offset_of!(ImageDescriptor, layers)) {
                let shift = builder.and(level, context.i32(31));
                let halved = builder.binary(Opcode::LLVMLShr, size, shift);
                size = builder.intrinsic("llvm.umax", &[size.ty()], &[halved, context.i32(1)]);
            }
            let ty = coordinate.ty();
            if ty.is_float() {
                let scale = builder.select(
                    has(NORMALISED),
                    builder.cast(Opcode::LLVMSIToFP, size, ty),
                    ty.real(1.0),
                );
                let scaled = builder.binary(Opcode::LLVMFMul, coordinate, scale);
                let whole = builder.freeze(builder.cast(Opcode::LLVMFPToSI, scaled, size.ty()));
                let is_negative =
                    builder.compare_floats(FloatPredicate::LLVMRealULT, scaled, ty.zero());
                coordinate = builder.sub(whole, builder.resize(is_negative, size.ty(), false));
            }
            inside =
                builder.and(inside, builder.compare(IntPredicate::LLVMIntULT, coordinate, size));
            details.push(builder.resize(coordinate, word, false));
        }
        // The level shares a word with the first coordinate.
        if let Some(level) = level {
            let high = builder.mul(builder.resize(level, word, false), word.constant(1 << 32));
            details[1] = builder.or(details[1], high);
        }
        let site = self.site(call, Action::Image { writes });
        guard(builder.or(has(ADDRESSING), inside), call, site, &details);
    }
}
