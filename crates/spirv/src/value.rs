//! An LLVM operand, with what is known about it.

use crate::error::{Result, bail, ensure};
use crate::types::{INT, Type};
use std::fmt::{self, Write};
use std::rc::Rc;

/// Shows as its type and then its text, as most LLVM operands are written.
#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub text: Rc<str>,
    pub known: Known,
}

#[derive(Clone, Debug)]
pub enum Known {
    Nothing,
    /// A scalar constant's bits.
    Bits(u128),
    /// A constant composite's parts, or a sampled image's image and sampler.
    Parts(Rc<[Value]>),
}

impl Value {
    pub fn new(ty: Type, text: &str) -> Self {
        Self { ty, text: text.into(), known: Known::Nothing }
    }

    /// A scalar with these bits, or a vector with them in each lane.
    pub fn constant(ty: &Type, bits: u128) -> Result<Self> {
        let width = ty.bits()?;
        let bits = bits & (u128::MAX >> (128 - width));
        let text = match ty {
            Type::Vector(element, lanes) => {
                return Self::composite(ty, vec![Self::constant(element, bits)?; *lanes as usize]);
            }
            // Unlike a literal, a cast keeps the payload of a NaN.
            Type::Float(_) => format!("bitcast (i{width} {bits} to {ty})"),
            _ => bits.to_string(),
        };
        Ok(Self { ty: ty.clone(), text: text.into(), known: Known::Bits(bits) })
    }

    pub fn int(number: u32) -> Self {
        Self { ty: INT, text: number.to_string().into(), known: Known::Bits(number.into()) }
    }

    pub fn zero(ty: &Type) -> Self {
        Self::constant(ty, 0).unwrap_or_else(|_| Self::new(ty.clone(), "zeroinitializer"))
    }

    /// A constant made of constants.
    pub fn composite(ty: &Type, parts: Vec<Self>) -> Result<Self> {
        check_parts(ty, &parts)?;
        let (open, close) = match ty {
            Type::Vector(..) => ("<", ">"),
            Type::Array(..) => ("[", "]"),
            Type::Struct(definition) if definition.packed => ("<{", "}>"),
            _ => ("{", "}"),
        };
        let text = format!("{open}{}{close}", list(&parts));
        Ok(Self { ty: ty.clone(), text: text.into(), known: Known::Parts(parts.into()) })
    }

    pub fn bits(&self) -> Option<u128> {
        if let Known::Bits(bits) = self.known { Some(bits) } else { None }
    }

    /// Whether no part of a constant has a value.
    pub fn is_undefined(&self) -> bool {
        match &self.known {
            Known::Parts(parts) => parts.iter().all(Self::is_undefined),
            _ => &*self.text == "undef",
        }
    }

    /// Whether each part of a constant is zero or has no value.
    pub fn may_be_zero(&self) -> bool {
        match &self.known {
            Known::Nothing => matches!(&*self.text, "zeroinitializer" | "undef"),
            Known::Bits(bits) => *bits == 0,
            Known::Parts(parts) => parts.iter().all(Self::may_be_zero),
        }
    }

    /// The value of an operand that must be an integer constant.
    pub fn integer(&self) -> Result<u64> {
        match (&self.ty, self.bits().map(u64::try_from)) {
            (Type::Int(_), Some(Ok(number))) => Ok(number),
            _ => bail!("an operand that must be an integer constant is not one"),
        }
    }

    pub fn expect(self, ty: &Type) -> Result<Self> {
        ensure!(self.ty == *ty, "it has {} where it needs {ty}", self.ty);
        Ok(self)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

/// Checks that `parts` make up a `ty`.
pub fn check_parts(ty: &Type, parts: &[Value]) -> Result<()> {
    let count = ty.count()?;
    ensure!(
        count == parts.len() as u64,
        "it gives {} parts for {ty}, which has {count}",
        parts.len()
    );
    for (index, part) in (0..).zip(parts) {
        let expected = ty.part(index)?;
        ensure!(part.ty == *expected, "part {index} is {} and must be {expected}", part.ty);
    }
    Ok(())
}

/// Joins the items with commas.
pub fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut text = String::new();
    for (index, item) in items.into_iter().enumerate() {
        let _ = write!(text, "{}{item}", if index == 0 { "" } else { ", " });
    }
    text
}

/// An LLVM string, for a name or for metadata. No byte of `text` can end it early.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.bytes() {
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\') {
            quoted.push(char::from(byte));
        } else {
            let _ = write!(quoted, "\\{byte:02X}");
        }
    }
    quoted + "\""
}
