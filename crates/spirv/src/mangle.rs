//! The names that Clang gives to OpenCL C's overloaded built-ins: the Itanium C++ scheme, in which
//! a type that occurred before is written as a back-reference.
//!
//! `fract(float4, generic float4 *)` is `_Z5fractDv4_fPU3AS4S_`.

use crate::error::{Result, bail};
use crate::types::{PRIVATE, Type};

/// A parameter's type, as OpenCL C sees it.
#[derive(Clone, Debug, PartialEq)]
pub enum CType {
    Scalar(&'static str),
    Vector(u32, &'static str),
    /// An enumeration or a handle.
    Named(String),
    Pointer(Box<CType>),
    Qualified {
        space: u32,
        constant: bool,
        inner: Box<CType>,
    },
}

impl CType {
    /// SPIR-V's integers have no sign, so the caller picks one.
    pub fn of(ty: &Type, signed: bool) -> Result<Self> {
        let code = match (ty.scalar(), signed) {
            (Type::Void, _) => "v",
            (Type::Int(8), true) => "c",
            (Type::Int(8), false) => "h",
            (Type::Int(16), true) => "s",
            (Type::Int(16), false) => "t",
            (Type::Int(32), true) => "i",
            (Type::Int(32), false) => "j",
            (Type::Int(64), true) => "l",
            (Type::Int(64), false) => "m",
            (Type::Float(16), _) => "Dh",
            (Type::Float(32), _) => "f",
            (Type::Float(64), _) => "d",
            (Type::Sampler, _) => return Ok(Self::Named("ocl_sampler".to_owned())),
            (Type::Event, _) => return Ok(Self::Named("ocl_event".to_owned())),
            (Type::ReserveId, _) => return Ok(Self::Named("ocl_reserveid".to_owned())),
            (Type::Queue, _) => return Ok(Self::Named("ocl_queue".to_owned())),
            (Type::DeviceEvent, _) => return Ok(Self::Named("ocl_clkevent".to_owned())),
            (Type::Image(image), _) => {
                let access = ["ro", "wo", "rw"][image.access as usize];
                return Ok(Self::Named(format!("ocl_{}_{access}", image.stem())));
            }
            _ => bail!("OpenCL has no such operation on {ty}"),
        };
        Ok(if ty.lanes() == 1 { Self::Scalar(code) } else { Self::Vector(ty.lanes(), code) })
    }

    pub fn pointer(self, space: u32, constant: bool) -> Self {
        Self::Pointer(Box::new(Self::Qualified { space, constant, inner: Box::new(self) }))
    }
}

pub fn mangle<'a>(name: &str, parameters: impl IntoIterator<Item = &'a CType>) -> String {
    let mut text = String::new();
    let mut seen = Vec::new();
    for parameter in parameters {
        write(parameter, &mut text, &mut seen);
    }
    format!("_Z{}{name}{}", name.len(), if text.is_empty() { "v" } else { &text })
}

fn write<'a>(ty: &'a CType, text: &mut String, seen: &mut Vec<&'a CType>) {
    // No built-in has enough parameters to need a second digit.
    match seen.iter().position(|earlier| *earlier == ty) {
        Some(0) => return *text += "S_",
        Some(index) => return *text += &format!("S{}_", index - 1),
        None => {}
    }
    match ty {
        CType::Scalar(code) => return *text += code,
        CType::Vector(lanes, code) => *text += &format!("Dv{lanes}_{code}"),
        CType::Named(name) => *text += &format!("{}{name}", name.len()),
        CType::Pointer(target) => {
            text.push('P');
            write(target, text, seen);
        }
        CType::Qualified { space, constant, inner } => {
            if *space != PRIVATE {
                *text += &format!("U3AS{space}");
            }
            if *constant {
                text.push('K');
            }
            write(inner, text, seen);
        }
    }
    seen.push(ty);
}

#[cfg(test)]
mod tests {
    use super::{CType, mangle};
    use crate::types::{FLOAT, GLOBAL, LOCAL, LONG, Type};

    #[test]
    fn repeated_types_become_back_references() {
        let float4 = CType::of(&FLOAT.times(4), true).unwrap();
        let size = CType::of(&LONG, false).unwrap();
        let parameters = [
            float4.clone().pointer(LOCAL, false),
            float4.pointer(GLOBAL, true),
            size.clone(),
            size,
            CType::of(&Type::Event, true).unwrap(),
        ];
        assert_eq!(
            mangle("async_work_group_strided_copy", &parameters),
            "_Z29async_work_group_strided_copyPU3AS3Dv4_fPU3AS1KS_mm9ocl_event"
        );
    }

    #[test]
    fn no_parameters_are_spelled_void() {
        assert_eq!(mangle("get_work_dim", []), "_Z12get_work_dimv");
    }
}
