//! Variables, addresses, loads, stores and copies.

use super::{Body, Handled, emit};
use crate::error::{Result, bail, ensure, error};
use crate::module::Module;
use crate::parse::{Id, Instruction};
use crate::symbols::checked_alignment;
use crate::types::{LONG, PRIVATE, Type};
use crate::value::{Value, quoted};
use rspirv::spirv::{Decoration, MemoryAccess, Op};

/// Which of the access chain instructions one is.
#[derive(Clone, Copy)]
pub struct Chain {
    in_bounds: bool,
    /// The first index steps over whole objects, as in LLVM.
    has_element: bool,
    /// The first operand is the type of the base's target.
    untyped: bool,
}

impl Chain {
    pub fn of(op: Op) -> Option<Self> {
        let (in_bounds, has_element, untyped) = match op {
            Op::AccessChain => (false, false, false),
            Op::InBoundsAccessChain => (true, false, false),
            Op::PtrAccessChain => (false, true, false),
            Op::InBoundsPtrAccessChain => (true, true, false),
            Op::UntypedAccessChainKHR => (false, false, true),
            Op::UntypedInBoundsAccessChainKHR => (true, false, true),
            Op::UntypedPtrAccessChainKHR => (false, true, true),
            Op::UntypedInBoundsPtrAccessChainKHR => (true, true, true),
            _ => return None,
        };
        Some(Self { in_bounds, has_element, untyped })
    }

    /// The ids of the base and the indices.
    pub fn operands<'i>(self, instruction: &'i Instruction) -> &'i [Id] {
        instruction.rest(self.untyped.into())
    }

    /// The flags and the operands of the `getelementptr`.
    pub fn address(
        self,
        module: &Module,
        instruction: &Instruction,
        operands: &[Value],
    ) -> Result<(&'static str, String)> {
        let (base, indices) = operands.split_first().ok_or_else(|| error!("it has no base"))?;
        ensure!(
            base.ty.space()? == module.ty(instruction.ty)?.space()?,
            "its base and its result differ in storage class"
        );
        let target = if self.untyped {
            module.data_type(instruction.word(0)?)?
        } else {
            module.pointee(&base.ty)?
        };
        module.charge_type(&target)?;
        let mut text = format!("{target}, {base}{}", if self.has_element { "" } else { ", i64 0" });
        let mut ty = &target;
        for (position, index) in indices.iter().enumerate() {
            ensure!(
                matches!(index.ty, Type::Int(_)),
                "an index must be an integer, not {}",
                index.ty
            );
            match ty {
                _ if position == 0 && self.has_element => {}
                // LLVM keeps their lanes as bits.
                Type::Vector(..) if *ty.scalar() == Type::Bool => {
                    bail!("Sorrel cannot point into a vector of booleans")
                }
                Type::Array(element, _) | Type::Vector(element, _) => ty = element,
                Type::Struct(_) => {
                    let member = index.integer()?;
                    ty = ty.part(member)?;
                    text += &format!(", i32 {member}");
                    continue;
                }
                _ => bail!("it has an index into {ty}, which has no parts"),
            }
            text += &format!(", {index}");
        }
        Ok((if self.in_bounds { "inbounds " } else { "" }, text))
    }
}

/// An instruction's memory operands.
#[derive(Default)]
pub(super) struct Access {
    pub volatile: bool,
    pub alignment: Option<u64>,
    /// Each attachment has a leading comma.
    metadata: String,
}

impl Body<'_, '_> {
    pub(super) fn memory(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        if let Some(chain) = Chain::of(instruction.op) {
            let operands = self.all(chain.operands(instruction))?;
            let (flags, list) = chain.address(self.module, instruction, &operands)?;
            return Ok(Some(emit!(self, ty, "getelementptr {flags}{list}")));
        }
        Ok(Some(match instruction.op {
            Op::Variable | Op::UntypedVariableKHR => self.variable(instruction, ty)?,
            Op::Load => {
                let ty = self.module.data_type(instruction.ty)?;
                let (volatile, pointer, tail) = self.addressed(instruction, 1, &ty)?;
                emit!(self, &ty, "load {volatile}{ty}, {pointer}{tail}")
            }
            Op::Store => {
                let value = self.operand(instruction, 1)?;
                let (volatile, pointer, tail) = self.addressed(instruction, 2, &value.ty)?;
                self.statement(format_args!("store {volatile}{value}, {pointer}{tail}"))
            }
            Op::CopyMemory | Op::CopyMemorySized => self.copy(instruction)?,
            Op::SizeOf => {
                let pointer = self.operand(instruction, 0)?;
                Value::constant(ty, self.module.pointee(&pointer.ty)?.size().into())?
            }
            Op::PtrEqual | Op::PtrNotEqual => {
                let [a, b] = self.operands(instruction)?;
                a.ty.space()?;
                self.compare(
                    if instruction.op == Op::PtrEqual { "icmp eq" } else { "icmp ne" },
                    &a,
                    &b.expect(&a.ty)?,
                )
            }
            Op::PtrDiff => {
                let [a, b] = self.operands(instruction)?;
                a.ty.space()?;
                let size = self.module.pointee(&a.ty).map_or(1, |target| target.size().max(1));
                let b = self.cast("ptrtoint", &b.expect(&a.ty)?, &LONG);
                let a = self.cast("ptrtoint", &a, &LONG);
                let bytes = self.binary("sub", &a, &b);
                let elements = self.with_constant("sdiv", &bytes, size.into())?;
                self.resize(&elements, ty, true)?
            }
            Op::UntypedPrefetchKHR | Op::SubgroupBlockPrefetchINTEL => Value::new(Type::Void, ""),
            _ => return Ok(None),
        }))
    }

    /// Makes room in the function's frame. `name` need not be unique.
    pub(super) fn allocate(&mut self, name: &str, ty: &Type, alignment: u64) -> Value {
        self.temporaries += 1;
        let name = format!("%{}", quoted(&format!("{name}.local{}", self.temporaries)));
        self.in_prologue(|body| {
            body.statement(format_args!("{name} = alloca {ty}, align {alignment}"))
        });
        Value::new(Type::pointer(PRIVATE), &name)
    }

    fn variable(&mut self, instruction: &Instruction, pointer: &Type) -> Result<Value> {
        ensure!(
            pointer.space()? == PRIVATE,
            "a variable in a function must have the storage class Function"
        );
        let (ty, initial) = self.module.variable_contents(instruction, pointer)?;
        self.module.charge_type(&ty)?;
        let alignment =
            self.module.decorated_alignment(instruction.id)?.unwrap_or(1).max(ty.alignment());
        let name: String = self
            .module
            .names
            .get(&instruction.id)
            .map_or("", String::as_str)
            .chars()
            .take(64)
            .collect();
        let address = self.allocate(&name, &ty, alignment);
        if let Some(initial) = initial {
            let initial = self.value(initial)?.expect(&ty)?;
            self.statement(format_args!("store {initial}, {address}, align {alignment}"));
        }
        Ok(address)
    }

    /// For a load or store whose memory operands start at `index`: what goes before the value's
    /// type, the address, and what goes after it.
    fn addressed(
        &mut self,
        instruction: &Instruction,
        index: usize,
        ty: &Type,
    ) -> Result<(&'static str, Value, String)> {
        let id = instruction.word(0)?;
        let pointer = self.value(id)?;
        pointer.ty.space()?;
        let access = self.access(&mut instruction.rest(index))?;
        let volatile = access.volatile || self.is_volatile(id, &pointer.ty);
        let alignment = match access.alignment {
            Some(alignment) => alignment,
            None => self.module.decorated_alignment(id)?.unwrap_or(self.default_alignment(ty)),
        };
        Ok((
            if volatile { "volatile " } else { "" },
            pointer,
            format!(", align {alignment}{}", access.metadata),
        ))
    }

    /// Nothing at an access says which member it is to, so one volatile member counts for all memory
    /// that others can see.
    pub(super) fn is_volatile(&self, pointer: Id, ty: &Type) -> bool {
        let decorations = &self.module.decorations;
        self.volatile.contains(&pointer)
            || decorations.has(pointer, Decoration::Volatile)
            || decorations.has_volatile_members && *ty != Type::pointer(PRIVATE)
    }

    pub(super) fn pass_on_volatile(&mut self, instruction: &Instruction, ty: &Type) {
        let derives = matches!(ty, Type::Pointer(..)) && instruction.op != Op::Load;
        if derives && instruction.rest(0).iter().any(|&id| self.is_volatile(id, ty)) {
            self.volatile.insert(instruction.id);
        }
    }

    /// A member of a packed structure is not aligned for its type, and nothing at the access says so.
    fn default_alignment(&self, ty: &Type) -> u64 {
        if self.module.has_packed_structures { 1 } else { ty.alignment() }
    }

    /// Takes one set of memory operands off the front of `words`.
    pub(super) fn access(&self, words: &mut &[u32]) -> Result<Access> {
        let mask = MemoryAccess::from_bits_retain(words.split_off_first().copied().unwrap_or(0));
        let mut parameter = |flag| match mask.contains(flag) {
            true => words
                .split_off_first()
                .copied()
                .map(Some)
                .ok_or_else(|| error!("its memory operands are cut short")),
            false => Ok(None),
        };
        let alignment = parameter(MemoryAccess::ALIGNED)?.filter(|&alignment| alignment != 0);
        let mut access = Access {
            volatile: mask.contains(MemoryAccess::VOLATILE),
            alignment: alignment
                .map(|alignment| checked_alignment(alignment.into()))
                .transpose()?,
            ..Access::default()
        };
        parameter(MemoryAccess::MAKE_POINTER_AVAILABLE)?;
        parameter(MemoryAccess::MAKE_POINTER_VISIBLE)?;
        for (flag, name) in [
            (MemoryAccess::ALIAS_SCOPE_INTEL_MASK, "alias.scope"),
            (MemoryAccess::NO_ALIAS_INTEL_MASK, "noalias"),
        ] {
            if let Some(list) = parameter(flag)? {
                access.metadata += &format!(", !{name} {}", self.module.alias_node(list)?);
            }
        }
        Ok(access)
    }

    fn copy(&mut self, instruction: &Instruction) -> Result<Value> {
        let [target, source] = self.operands(instruction)?;
        let (size, mut words) = if instruction.op == Op::CopyMemorySized {
            let size = self.operand(instruction, 2)?;
            (self.resize(&size, &LONG, false)?, instruction.rest(3))
        } else {
            let ty =
                self.module.pointee(&target.ty).or_else(|_| self.module.pointee(&source.ty))?;
            (Value::constant(&LONG, ty.size().into())?, instruction.rest(2))
        };
        let write = self.access(&mut words)?;
        let read = if words.is_empty() { None } else { Some(self.access(&mut words)?) };
        let read = read.as_ref().unwrap_or(&write);
        let operand = |pointer: &Value, access: &Access| {
            format!("{} align {} {}", pointer.ty, access.alignment.unwrap_or(1), pointer.text)
        };
        let (to, from) = (target.ty.space()?, source.ty.space()?);
        let volatile = write.volatile
            || read.volatile
            || self.is_volatile(instruction.word(0)?, &target.ty)
            || self.is_volatile(instruction.word(1)?, &source.ty);
        let (target, source) = (operand(&target, &write), operand(&source, read));
        Ok(self.statement(format_args!(
            "call void @llvm.memcpy.p{to}.p{from}.i64({target}, {source}, {size}, i1 {volatile})"
        )))
    }
}
