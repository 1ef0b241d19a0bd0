//! SPIR-V's types, their LLVM spelling and their layout on `spir64`.

use crate::error::{Result, bail, ensure, error};
use crate::module::Module;
use crate::parse::{Id, Instruction};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass};
use std::fmt;
use std::rc::Rc;

/// SPIR-V's own limit for structures. It bounds every recursion over a type.
const MAX_DEPTH: u32 = 255;
const MAX_BYTES: u64 = 1 << 48;

pub const PRIVATE: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const CONSTANT: u32 = 2;
pub const LOCAL: u32 = 3;
pub const GENERIC: u32 = 4;

pub const INT: Type = Type::Int(32);
pub const LONG: Type = Type::Int(64);
pub const FLOAT: Type = Type::Float(32);

/// Two types are equal when LLVM cannot tell them apart.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    Bool,
    Int(u32),
    Float(u32),
    Vector(Rc<Type>, u32),
    Array(Rc<Type>, u64),
    Struct(Rc<Struct>),
    /// The address space, and the type pointed at.
    Pointer(u32, Pointee),
    Image(Image),
    SampledImage,
    Sampler,
    Event,
    ReserveId,
    Queue,
    DeviceEvent,
    /// The access qualifier.
    Pipe(u32),
}

/// The id of a pointer type, whose target [`Module::pointee`] finds: it may be declared later.
#[derive(Clone, Copy, Debug)]
pub struct Pointee(pub Option<Id>);

impl PartialEq for Pointee {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Debug)]
pub struct Struct {
    pub id: Id,
    pub members: Vec<Type>,
    pub packed: bool,
    size: u64,
    alignment: u64,
    depth: u32,
}

impl PartialEq for Struct {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image {
    pub dim: Dim,
    pub depth: bool,
    pub arrayed: bool,
    /// 0, 1 and 2 for read-only, write-only and read-write.
    pub access: u32,
}

impl Image {
    /// OpenCL C's name, without its `_t`.
    pub fn stem(self) -> String {
        let dim = match self.dim {
            Dim::Dim1D => "1d",
            Dim::Dim2D => "2d",
            Dim::Dim3D => "3d",
            _ => "1d_buffer",
        };
        format!(
            "image{dim}{}{}",
            if self.arrayed { "_array" } else { "" },
            if self.depth { "_depth" } else { "" }
        )
    }

    /// How many of a coordinate's components are not the layer.
    pub fn dimensions(self) -> u32 {
        match self.dim {
            Dim::Dim2D => 2,
            Dim::Dim3D => 3,
            _ => 1,
        }
    }
}

impl Type {
    pub fn pointer(space: u32) -> Self {
        Self::Pointer(space, Pointee(None))
    }

    /// A vector of this scalar, or the scalar itself for one lane.
    pub fn times(&self, lanes: u32) -> Self {
        if lanes == 1 { self.clone() } else { Self::Vector(Rc::new(self.clone()), lanes) }
    }

    pub fn lanes(&self) -> u32 {
        if let Self::Vector(_, lanes) = self { *lanes } else { 1 }
    }

    pub fn scalar(&self) -> &Self {
        if let Self::Vector(element, _) = self { element } else { self }
    }

    /// As many lanes of another scalar.
    pub fn with_scalar(&self, scalar: &Self) -> Self {
        scalar.times(self.lanes())
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.scalar(), Self::Int(_))
    }

    pub fn is_float(&self) -> bool {
        matches!(self.scalar(), Self::Float(_))
    }

    /// The width of one lane.
    pub fn bits(&self) -> Result<u32> {
        match self.scalar() {
            Self::Bool => Ok(1),
            Self::Int(bits) | Self::Float(bits) => Ok(*bits),
            _ => bail!("it needs a number or a vector, and got {self}"),
        }
    }

    pub fn space(&self) -> Result<u32> {
        match self {
            Self::Pointer(space, _) => Ok(*space),
            _ => bail!("it needs a pointer, and got {self}"),
        }
    }

    /// How many parts a composite has.
    pub fn count(&self) -> Result<u64> {
        match self {
            Self::Vector(_, lanes) => Ok(u64::from(*lanes)),
            Self::Array(_, length) => Ok(*length),
            Self::Struct(definition) => Ok(definition.members.len() as u64),
            _ => bail!("it needs a composite, and got {self}"),
        }
    }

    pub fn part(&self, index: u64) -> Result<&Self> {
        ensure!(index < self.count()?, "the index {index} is past the end of {self}");
        Ok(match self {
            Self::Struct(definition) => &definition.members[index as usize],
            Self::Array(element, _) => element,
            _ => self.scalar(),
        })
    }

    /// The distance between the elements of an array of this type.
    pub fn size(&self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::Int(bits) | Self::Float(bits) => u64::from(bits.div_ceil(8).next_power_of_two()),
            Self::Vector(element, lanes) => element.size() * u64::from(lanes.next_power_of_two()),
            Self::Array(element, length) => element.size().saturating_mul(*length),
            Self::Struct(definition) => definition.size,
            _ => 8,
        }
    }

    pub fn alignment(&self) -> u64 {
        match self {
            Self::Array(element, _) => element.alignment(),
            Self::Struct(definition) => definition.alignment,
            Self::Int(_) => self.size().min(8),
            _ => self.size().max(1),
        }
    }

    pub fn depth(&self) -> u32 {
        match self {
            Self::Array(element, _) => element.depth() + 1,
            Self::Struct(definition) => definition.depth,
            _ => 0,
        }
    }

    /// How an overloaded LLVM intrinsic names this type.
    pub fn suffix(&self) -> String {
        match self {
            Self::Vector(element, lanes) => format!("v{lanes}{}", element.suffix()),
            Self::Float(bits) => format!("f{bits}"),
            Self::Pointer(space, _) => format!("p{space}"),
            Self::Int(bits) => format!("i{bits}"),
            _ => "i1".to_owned(),
        }
    }

    /// OpenCL C's name for a number or a vector.
    pub fn c_name(&self, signed: bool) -> Result<String> {
        let scalar = match self.scalar() {
            Self::Int(8) => "char",
            Self::Int(16) => "short",
            Self::Int(32) => "int",
            Self::Int(64) => "long",
            Self::Float(16) => "half",
            Self::Float(32) => "float",
            Self::Float(64) => "double",
            _ => bail!("OpenCL has no such operation on {self}"),
        };
        let sign = if self.is_integer() && !signed { "u" } else { "" };
        Ok(format!("{sign}{scalar}{}", self.lane_suffix()))
    }

    /// The number that ends a vector's name in OpenCL C.
    pub fn lane_suffix(&self) -> String {
        if self.lanes() == 1 { String::new() } else { self.lanes().to_string() }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Bool => f.write_str("i1"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(16) => f.write_str("half"),
            Self::Float(32) => f.write_str("float"),
            Self::Float(_) => f.write_str("double"),
            Self::Vector(element, lanes) => write!(f, "<{lanes} x {element}>"),
            Self::Array(element, length) => write!(f, "[{length} x {element}]"),
            Self::Struct(definition) => write!(f, "%struct.{}", definition.id),
            Self::Pointer(PRIVATE, _) => f.write_str("ptr"),
            Self::Pointer(space, _) => write!(f, "ptr addrspace({space})"),
            Self::Image(Image { dim, depth, arrayed, access }) => {
                let (dim, depth, arrayed) = (*dim as u32, u8::from(*depth), u8::from(*arrayed));
                write!(
                    f,
                    "target(\"spirv.Image\", void, {dim}, {depth}, {arrayed}, 0, 0, 0, {access})"
                )
            }
            Self::SampledImage => f.write_str("target(\"spirv.SampledImage\")"),
            Self::Sampler => f.write_str("target(\"spirv.Sampler\")"),
            Self::Event => f.write_str("target(\"spirv.Event\")"),
            Self::ReserveId => f.write_str("target(\"spirv.ReserveId\")"),
            Self::Queue => f.write_str("target(\"spirv.Queue\")"),
            Self::DeviceEvent => f.write_str("target(\"spirv.DeviceEvent\")"),
            Self::Pipe(access) => write!(f, "target(\"spirv.Pipe\", {access})"),
        }
    }
}

fn address_space(class: u32) -> Result<u32> {
    match StorageClass::from_u32(class) {
        // Each function keeps its own private copy of the built-in variables, which are the inputs.
        Some(StorageClass::Function | StorageClass::Input) => Ok(PRIVATE),
        Some(
            StorageClass::CrossWorkgroup
            | StorageClass::DeviceOnlyALTERA
            | StorageClass::HostOnlyALTERA,
        ) => Ok(GLOBAL),
        Some(StorageClass::UniformConstant) => Ok(CONSTANT),
        Some(StorageClass::Workgroup) => Ok(LOCAL),
        Some(StorageClass::Generic) => Ok(GENERIC),
        Some(class) => bail!("OpenCL does not have the storage class {class:?}"),
        None => bail!("the storage class {class} is unknown"),
    }
}

fn image(instruction: &Instruction) -> Result<Image> {
    let dim = Dim::from_u32(instruction.word(1)?);
    let (depth, arrayed) = (instruction.word(2)? == 1, instruction.word(3)? == 1);
    let access = instruction.optional(7).unwrap_or(0);
    ensure!(instruction.word(4)? == 0, "Sorrel has no multi-sampled images");
    ensure!(access <= 2, "the access qualifier {access} is unknown");
    match (dim, depth, arrayed) {
        (Some(dim @ Dim::Dim2D), ..)
        | (Some(dim @ Dim::Dim1D), false, _)
        | (Some(dim @ (Dim::Dim3D | Dim::DimBuffer)), false, false) => {
            Ok(Image { dim, depth, arrayed, access })
        }
        _ => bail!("OpenCL does not have this kind of image"),
    }
}

impl Module<'_> {
    pub fn ty(&self, id: Id) -> Result<Type> {
        self.types
            .get(&id)
            .cloned()
            .ok_or_else(|| error!("%{id} is not a type that was declared before"))
    }

    /// A type that a variable, a member or a parameter can have.
    pub fn data_type(&self, id: Id) -> Result<Type> {
        let ty = self.ty(id)?;
        ensure!(
            !matches!(ty, Type::Void | Type::SampledImage),
            "%{id} is not a type that holds data"
        );
        Ok(ty)
    }

    pub fn pointee(&self, pointer: &Type) -> Result<Type> {
        pointer.space()?;
        let target = match pointer {
            Type::Pointer(_, Pointee(Some(id))) => self.pointees.get(id),
            _ => None,
        };
        self.data_type(
            *target.ok_or_else(|| error!("it needs a pointer whose target type is known"))?,
        )
    }

    pub fn declare_type(&mut self, instruction: &Instruction) -> Result<()> {
        let mut id = instruction.id;
        let ty = match instruction.op {
            Op::TypeVoid => Type::Void,
            Op::TypeBool => Type::Bool,
            Op::TypeInt => match instruction.word(0)? {
                bits @ 2..=128 => Type::Int(bits),
                bits => bail!("Sorrel has no integers of {bits} bits"),
            },
            Op::TypeFloat => match instruction.rest(0) {
                &[bits @ (16 | 32 | 64)] => Type::Float(bits),
                _ => bail!("Sorrel has IEEE 754 numbers of 16, 32 and 64 bits alone"),
            },
            Op::TypeVector => {
                let (element, lanes) = (self.ty(instruction.word(0)?)?, instruction.word(1)?);
                ensure!(
                    matches!(element, Type::Bool | Type::Int(_) | Type::Float(_)),
                    "a vector cannot hold {element}"
                );
                ensure!(
                    matches!(lanes, 2 | 3 | 4 | 8 | 16),
                    "a vector has 2, 3, 4, 8 or 16 components, not {lanes}"
                );
                element.times(lanes)
            }
            Op::TypeCooperativeMatrixKHR => self.declare_matrix(instruction)?,
            Op::TypeArray => Type::Array(
                Rc::new(self.data_type(instruction.word(0)?)?),
                self.integer(instruction.word(1)?)?,
            ),
            Op::TypeRuntimeArray => Type::Array(Rc::new(self.data_type(instruction.word(0)?)?), 0),
            Op::TypeStruct => self.structure(id, instruction.rest(0))?,
            Op::TypeOpaque => self.structure(id, &[])?,
            Op::TypePointer => {
                self.pointees.insert(id, instruction.word(1)?);
                Type::Pointer(address_space(instruction.word(0)?)?, Pointee(Some(id)))
            }
            Op::TypeForwardPointer => {
                id = instruction.word(0)?;
                Type::Pointer(address_space(instruction.word(1)?)?, Pointee(Some(id)))
            }
            Op::TypeUntypedPointerKHR => Type::pointer(address_space(instruction.word(0)?)?),
            Op::TypeImage => Type::Image(image(instruction)?),
            Op::TypeSampledImage => Type::SampledImage,
            Op::TypeSampler => Type::Sampler,
            Op::TypeEvent => Type::Event,
            Op::TypeReserveId => Type::ReserveId,
            Op::TypeQueue => Type::Queue,
            Op::TypeDeviceEvent => Type::DeviceEvent,
            Op::TypePipe => Type::Pipe(instruction.word(0)?.min(1)),
            // A function repeats its result and parameter types itself.
            Op::TypeFunction => return Ok(()),
            _ => bail!("Sorrel does not support this type"),
        };
        ensure!(ty.depth() <= MAX_DEPTH, "the type is nested more than {MAX_DEPTH} deep");
        ensure!(ty.size() <= MAX_BYTES, "the type is larger than {MAX_BYTES} bytes");
        if let Some(stride) = self.decorations.word(id, Decoration::ArrayStride) {
            let element = if let Type::Array(element, _) = &ty {
                element.size()
            } else {
                self.pointee(&ty)?.size()
            };
            ensure!(
                element == u64::from(stride),
                "its ArrayStride is {stride}, and OpenCL's is {element}"
            );
        }
        self.types.insert(id, ty);
        Ok(())
    }

    fn structure(&mut self, id: Id, members: &[Id]) -> Result<Type> {
        let members =
            members.iter().map(|&member| self.data_type(member)).collect::<Result<Vec<_>>>()?;
        let packed = self.decorations.has(id, Decoration::CPacked);
        self.has_packed_structures |= packed;
        let (mut size, mut alignment, mut depth) = (0u64, 1, 0);
        for (index, member) in (0..).zip(&members) {
            self.charge_type(member)?;
            let member_alignment = if packed { 1 } else { member.alignment() };
            let offset = size.next_multiple_of(member_alignment);
            if let Some(&stated) = self.decorations.offsets.get(&(id, index)) {
                ensure!(
                    offset == u64::from(stated),
                    "member {index} has the Offset {stated}, and OpenCL puts it at {offset}"
                );
            }
            size = (offset + member.size()).min(MAX_BYTES + 1);
            alignment = alignment.max(member_alignment);
            depth = depth.max(member.depth());
        }
        let (open, close) = if packed { ("<{", "}>") } else { ("{", "}") };
        self.text +=
            &format!("%struct.{id} = type {open} {} {close}\n", crate::value::list(&members));
        let size = size.next_multiple_of(alignment);
        Ok(Type::Struct(Rc::new(Struct { id, members, packed, size, alignment, depth: depth + 1 })))
    }
}
