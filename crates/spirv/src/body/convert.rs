//! Conversions between numbers, and between pointers.

use super::calls::{number, pointer};
use super::{Body, Handled, emit};
use crate::error::{Result, bail, ensure};
use crate::parse::Instruction;
use crate::types::{CONSTANT, FLOAT, GENERIC, GLOBAL, INT, LOCAL, LONG, PRIVATE, Type};
use crate::value::Value;
use rspirv::spirv::{Decoration, FPRoundingMode, Op};
use std::cmp::Ordering;

/// The suffix of a built-in that rounds in this `FPRoundingMode`.
pub fn rounding_suffix(mode: u32) -> Result<&'static str> {
    match ["_rte", "_rtz", "_rtp", "_rtn"].get(mode as usize) {
        Some(suffix) => Ok(suffix),
        None => bail!("the rounding mode {mode} is unknown"),
    }
}

impl Body<'_, '_> {
    pub(super) fn conversion(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        let convert = match instruction.op {
            Op::ConvertFToU
            | Op::ConvertFToS
            | Op::ConvertSToF
            | Op::ConvertUToF
            | Op::UConvert
            | Op::SConvert
            | Op::FConvert
            | Op::SatConvertSToU
            | Op::SatConvertUToS => Self::numeric,
            Op::Bitcast
            | Op::ConvertPtrToU
            | Op::ConvertUToPtr
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::PtrCastToCrossWorkgroupALTERA
            | Op::CrossWorkgroupCastToPtrALTERA => Self::reinterpret,
            Op::GenericCastToPtrExplicit | Op::GenericPtrMemSemantics => Self::query_space,
            Op::ConvertFToBF16INTEL | Op::ConvertBF16ToFINTEL => Self::brain_float,
            _ => return Ok(None),
        };
        let from = self.operand(instruction, 0)?;
        convert(self, instruction, &from, ty).map(Some)
    }

    /// Any instruction but a conversion rounds to the nearest.
    pub(super) fn check_rounding(&self, instruction: &Instruction) -> Result<()> {
        let mode = self.module.decorations.word(instruction.id, Decoration::FPRoundingMode);
        ensure!(
            mode.is_none_or(|mode| mode == FPRoundingMode::RTE as u32)
                || instruction.name.contains("Convert"),
            "Sorrel has the decoration FPRoundingMode for conversions alone"
        );
        Ok(())
    }

    pub(super) fn cast(&mut self, name: &str, value: &Value, ty: &Type) -> Value {
        if value.ty == *ty { value.clone() } else { emit!(self, ty, "{name} {value} to {ty}") }
    }

    /// Widens or narrows integers.
    pub(super) fn resize(&mut self, value: &Value, ty: &Type, signed: bool) -> Result<Value> {
        let from = &value.ty;
        ensure!(
            !from.is_float() && !ty.is_float() && from.lanes() == ty.lanes(),
            "it cannot turn {from} into {ty}"
        );
        let name = match from.bits()?.cmp(&ty.bits()?) {
            Ordering::Greater => "trunc",
            _ if signed => "sext",
            _ => "zext",
        };
        Ok(self.cast(name, value, ty))
    }

    pub(super) fn in_space(&mut self, value: &Value, space: u32) -> Result<Value> {
        value.ty.space()?;
        Ok(self.cast("addrspacecast", value, &Type::pointer(space)))
    }

    fn numeric(&mut self, instruction: &Instruction, from: &Value, ty: &Type) -> Result<Value> {
        let op = instruction.op;
        let from_float = matches!(op, Op::ConvertFToU | Op::ConvertFToS | Op::FConvert);
        let to_float = matches!(op, Op::ConvertSToF | Op::ConvertUToF | Op::FConvert);
        let is = |ty: &Type, float| if float { ty.is_float() } else { ty.is_integer() };
        ensure!(
            is(&from.ty, from_float) && is(ty, to_float) && from.ty.lanes() == ty.lanes(),
            "it cannot turn {} into {ty}",
            from.ty
        );
        let from_signed = matches!(op, Op::ConvertSToF | Op::SConvert | Op::SatConvertSToU);
        let to_signed = matches!(op, Op::ConvertFToS | Op::SConvert | Op::SatConvertUToS);

        let decorations = &self.module.decorations;
        let saturates = !to_float
            && (matches!(op, Op::SatConvertSToU | Op::SatConvertUToS)
                || decorations.has(instruction.id, Decoration::SaturatedConversion));
        let default = if to_float { "_rte" } else { "_rtz" };
        let rounding = decorations
            .word(instruction.id, Decoration::FPRoundingMode)
            .map(rounding_suffix)
            .transpose()?;
        let rounding = rounding.filter(|&suffix| suffix != default && (from_float || to_float));
        if saturates || rounding.is_some() {
            let name = format!(
                "convert_{}{}{}",
                ty.c_name(to_signed)?,
                if saturates { "_sat" } else { "" },
                rounding.unwrap_or("")
            );
            return Ok(self.built_in(&name, ty, &[number(from, from_signed)?]));
        }
        let name = match op {
            Op::ConvertFToU => "fptoui",
            Op::ConvertFToS => "fptosi",
            Op::ConvertUToF => "uitofp",
            Op::ConvertSToF => "sitofp",
            Op::FConvert if from.ty.bits()? > ty.bits()? => "fptrunc",
            Op::FConvert => "fpext",
            _ => return self.resize(from, ty, from_signed),
        };
        Ok(self.cast(name, from, ty))
    }

    fn reinterpret(&mut self, _: &Instruction, from: &Value, ty: &Type) -> Result<Value> {
        Ok(match (&from.ty, ty) {
            (Type::Pointer(..), Type::Pointer(..)) => self.cast("addrspacecast", from, ty),
            (Type::Pointer(..), Type::Int(_)) => self.cast("ptrtoint", from, ty),
            (Type::Int(_), Type::Pointer(..)) => self.cast("inttoptr", from, ty),
            (Type::Pointer(..), _) => {
                let address = self.cast("ptrtoint", from, &LONG);
                self.same_bits(&address, ty)?
            }
            (_, Type::Pointer(..)) => {
                let address = self.same_bits(from, &LONG)?;
                self.cast("inttoptr", &address, ty)
            }
            _ => self.same_bits(from, ty)?,
        })
    }

    fn same_bits(&mut self, from: &Value, ty: &Type) -> Result<Value> {
        if from.ty != *ty {
            let (old, new) = (from.ty.bits()? * from.ty.lanes(), ty.bits()? * ty.lanes());
            ensure!(old == new, "it cannot turn {old} bits into {new}");
        }
        Ok(self.cast("bitcast", from, ty))
    }

    fn query_space(&mut self, instruction: &Instruction, from: &Value, ty: &Type) -> Result<Value> {
        let from = self.in_space(from, GENERIC)?;
        if instruction.op == Op::GenericPtrMemSemantics {
            // The fence flags for local and global memory are SPIR-V's semantics, 8 bits lower.
            let flags = self.built_in("get_fence", &INT, &[pointer(&from, &Type::Void)?]);
            return self.with_constant("shl", &flags, 8);
        }
        let name = match ty.space()? {
            GLOBAL | CONSTANT => "__to_global",
            LOCAL => "__to_local",
            PRIVATE => "__to_private",
            _ => bail!("its result must point to a named address space"),
        };
        Ok(self.external(name, ty, &[&from]))
    }

    /// A `bfloat16` is the high half of a `float`, held in a 16-bit integer.
    fn brain_float(&mut self, instruction: &Instruction, from: &Value, ty: &Type) -> Result<Value> {
        let (words, floats) = (from.ty.with_scalar(&INT), from.ty.with_scalar(&FLOAT));
        if instruction.op == Op::ConvertBF16ToFINTEL {
            let bits = self.resize(from, &words, false)?;
            let bits = self.with_constant("shl", &bits, 16)?;
            return Ok(self.cast("bitcast", &bits, &floats));
        }
        let from = from.clone().expect(&floats)?;
        let bits = self.cast("bitcast", &from, &words);
        // Rounds to nearest, ties to even.
        let odd = self.with_constant("lshr", &bits, 16)?;
        let odd = self.with_constant("and", &odd, 1)?;
        let rounded = self.with_constant("add", &bits, 0x7fff)?;
        let rounded = self.binary("add", &rounded, &odd);
        let quiet = self.with_constant("or", &bits, 0x40_0000)?;
        let is_nan = self.compare("fcmp uno", &from, &from);
        let chosen = self.select(&is_nan, &quiet, &rounded);
        let high = self.with_constant("lshr", &chosen, 16)?;
        self.resize(&high, ty, false)
    }
}
