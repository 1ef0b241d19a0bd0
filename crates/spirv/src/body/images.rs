//! Images and samplers.

use super::calls::{Argument, signed, unsigned};
use super::{Body, Handled};
use crate::error::{Result, bail, ensure};
use crate::parse::Instruction;
use crate::types::{INT, Image, LONG, Type};
use crate::value::{Known, Value};
use rspirv::spirv::{ImageOperands, Op};
use std::rc::Rc;

/// SPIR-V numbers channel orders and channel types from zero, and OpenCL C from these.
const FIRST_CHANNEL_ORDER: u128 = 0x10b0;
const FIRST_CHANNEL_TYPE: u128 = 0x10d0;

fn shape(image: &Value) -> Result<Image> {
    match image.ty {
        Type::Image(shape) => Ok(shape),
        _ => bail!("it needs an image, and got {}", image.ty),
    }
}

/// The image and the sampler.
fn unpack(sampled: &Value) -> Result<Rc<[Value]>> {
    match (&sampled.ty, &sampled.known) {
        (Type::SampledImage, Known::Parts(parts)) => Ok(parts.clone()),
        _ => bail!("it needs the result of an OpSampledImage"),
    }
}

/// What ends the name of the built-in that reads or writes this texel.
fn texel_suffix(texel: &Type, operands: Option<u32>) -> Result<&'static str> {
    let extends_sign = operands.is_some_and(|mask| mask & ImageOperands::SIGN_EXTEND.bits() != 0);
    match texel.scalar() {
        Type::Float(32) => Ok("f"),
        Type::Float(16) => Ok("h"),
        Type::Int(32) => Ok(if extends_sign { "i" } else { "ui" }),
        _ => bail!("a texel cannot be {texel}"),
    }
}

impl Body<'_, '_> {
    pub(super) fn image(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        Ok(Some(match instruction.op {
            Op::ConstantSampler => {
                let (addressing, normalised, filter) =
                    (instruction.word(0)?, instruction.word(1)?, instruction.word(2)?);
                ensure!(
                    addressing <= 4 && normalised <= 1 && filter <= 1,
                    "one of its modes is unknown"
                );
                let bits = Value::int(normalised | addressing << 1 | 0x10 << filter);
                self.external("__translate_sampler_initializer", &Type::Sampler, &[&bits])
            }
            Op::SampledImage => {
                let [image, sampler] = self.operands(instruction)?;
                shape(&image)?;
                let known = Known::Parts([image, sampler.expect(&Type::Sampler)?].into());
                Value { known, ..Value::new(Type::SampledImage, "poison") }
            }
            Op::Image => unpack(&self.operand(instruction, 0)?)?[0].clone(),
            Op::ImageRead => {
                let image = self.operand(instruction, 0)?;
                self.read_texel(instruction, &[image], ty)?
            }
            Op::ImageSampleExplicitLod => {
                let handles = unpack(&self.operand(instruction, 0)?)?;
                self.read_texel(instruction, &handles, ty)?
            }
            Op::ImageWrite => {
                let [image, coordinate, texel] = self.operands(instruction)?;
                let suffix = texel_suffix(&texel.ty, instruction.optional(3))?;
                let texel = if suffix == "ui" { unsigned(&texel)? } else { signed(&texel)? };
                let mut arguments =
                    vec![signed(&image)?, self.coordinate(shape(&image)?, &coordinate)?];
                arguments.extend(self.detail(instruction, 3, shape(&image)?)?);
                arguments.push(texel);
                self.built_in(&format!("write_image{suffix}"), &Type::Void, &arguments)
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let image = self.operand(instruction, 0)?;
                let has_level = instruction.op == Op::ImageQuerySizeLod;
                let level = has_level.then(|| self.operand(instruction, 1)).transpose()?;
                self.image_size(&image, level.filter(|level| level.bits() != Some(0)), ty)?
            }
            Op::ImageQueryOrder | Op::ImageQueryFormat => {
                let image = self.operand(instruction, 0)?;
                let (name, first) = match instruction.op {
                    Op::ImageQueryOrder => ("get_image_channel_order", FIRST_CHANNEL_ORDER),
                    _ => ("get_image_channel_data_type", FIRST_CHANNEL_TYPE),
                };
                let number = self.built_in(name, &INT, &[signed(&image)?]);
                self.with_constant("sub", &number, first)?
            }
            Op::ImageQueryLevels => {
                let image = self.operand(instruction, 0)?;
                shape(&image)?;
                let levels = self.built_in("get_image_num_mip_levels", &INT, &[signed(&image)?]);
                self.resize(&levels, ty, false)?
            }
            // No image is multi-sampled.
            Op::ImageQuerySamples => Value::constant(ty, 1)?,
            _ => return Ok(None),
        }))
    }

    /// `handles` are the image and perhaps a sampler.
    fn read_texel(
        &mut self,
        instruction: &Instruction,
        handles: &[Value],
        ty: &Type,
    ) -> Result<Value> {
        let shape = shape(&handles[0])?;
        let coordinate = self.operand(instruction, 1)?;
        let mut arguments = handles.iter().map(signed).collect::<Result<Vec<_>>>()?;
        arguments.push(self.coordinate(shape, &coordinate)?);
        let detail = self.detail(instruction, 2, shape)?;
        ensure!(
            detail.is_empty() || handles.len() == 1 || *coordinate.ty.scalar() == Type::Float(32),
            "a level of detail needs floating-point coordinates"
        );
        arguments.extend(detail);
        let name = format!("read_image{}", texel_suffix(ty, instruction.optional(2))?);
        let texel =
            self.built_in(&name, &ty.scalar().times(if shape.depth { 1 } else { 4 }), &arguments);
        self.fit(&texel, ty.lanes())
    }

    /// The level of detail or the two gradients, from the image operands whose mask is at `mask`.
    /// Compilers give the level 0 where the source has none.
    fn detail(
        &mut self,
        instruction: &Instruction,
        mask: usize,
        shape: Image,
    ) -> Result<Vec<Argument>> {
        let operands = ImageOperands::from_bits_truncate(instruction.optional(mask).unwrap_or(0));
        if operands.contains(ImageOperands::GRAD) {
            let steps: [Value; 2] = self.operands_from(instruction, mask + 1)?;
            let lanes = shape.dimensions().next_power_of_two();
            return steps.iter().map(|step| signed(&self.fit(step, lanes)?)).collect();
        }
        let has_level = operands.contains(ImageOperands::LOD);
        let level = has_level.then(|| self.operand(instruction, mask + 1)).transpose()?;
        level.iter().filter(|level| level.bits() != Some(0)).map(signed).collect()
    }

    /// OpenCL C's coordinates have 1, 2 or 4 components, and SPIR-V's may have any number that is enough.
    fn coordinate(&mut self, shape: Image, coordinate: &Value) -> Result<Argument> {
        let needed = shape.dimensions() + u32::from(shape.arrayed);
        ensure!(coordinate.ty.lanes() >= needed, "its coordinate needs {needed} components");
        signed(&self.fit(coordinate, needed.next_power_of_two())?)
    }

    /// Drops a vector's last lanes, or adds zeros.
    fn fit(&mut self, vector: &Value, count: u32) -> Result<Value> {
        vector.ty.bits()?;
        if vector.ty.lanes() == count {
            return Ok(vector.clone());
        }
        let mut lanes = self.lanes(vector);
        lanes.resize(count as usize, Value::zero(vector.ty.scalar()));
        Ok(self.vector(&lanes))
    }

    fn image_size(&mut self, image: &Value, level: Option<Value>, ty: &Type) -> Result<Value> {
        let shape = shape(image)?;
        let extents =
            ["get_image_width", "get_image_height", "get_image_depth"].map(|name| (name, INT));
        let layers = shape.arrayed.then_some(("get_image_array_size", LONG));
        let mut sizes = Vec::new();
        for (name, result) in extents.into_iter().take(shape.dimensions() as usize).chain(layers) {
            let mut size = self.built_in(name, &result, &[signed(image)?]);
            if let Some(level) = level.as_ref().filter(|_| result == INT) {
                let level = self.resize(level, &INT, false)?;
                let halved = self.assign(&INT, format_args!("lshr {size}, {}", level.text));
                size = self.intrinsic("umax", &[&halved, &Value::int(1)]);
            }
            sizes.push(self.resize(&size, ty.scalar(), false)?);
        }
        let sizes = self.vector(&sizes);
        self.fit(&sizes, ty.lanes())
    }
}
