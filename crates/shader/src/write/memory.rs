//! Loads and stores, and the variables and types that they go through.

use super::module::Id;
use super::{Declaration, Writer};
use sorrel_ir::{self as ir, Access, Function, MemoryOrder, Space, Type};
use sorrel_protocol::shader::LOCAL_UNIT;
use sorrel_protocol::target::VulkanTarget;
use spirv::{Capability, Decoration, MemoryAccess, Op, Scope, StorageClass};

/// What holds for all of a shader's accesses.
pub struct Policy {
    /// Local memory is accessed in other types than words, so an array of each lies over it.
    aliases_local: bool,
    /// The visibility of a plain access to global memory.
    plain: Visibility,
}

/// What the type of a global access tells the driver.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Visibility {
    /// Only this lets AMD's compiler load once for all lanes.
    ReadOnly,
    Plain,
    /// Without Vulkan's memory model, a fence orders only these.
    Coherent,
    Volatile,
}

impl Policy {
    pub fn new(function: &Function, target: &VulkanTarget) -> Self {
        let is_other_type = |value: ir::Value| {
            let inst = &function[value];
            let ty = inst.args.get(1).map_or(inst.ty, |&stored| function[stored].ty);
            inst.op.access().is_some_and(|access| access.space == Space::Local) && ty != Type::I32
        };
        let orders = |op: &ir::Op| {
            matches!(op, ir::Op::Fence(..))
                || op.access().is_some_and(|it| it.order != MemoryOrder::Relaxed)
        };
        let needs_coherence = !target.memory_model && function.any_op(orders);
        Self {
            aliases_local: function.insts().any(is_other_type),
            plain: if needs_coherence { Visibility::Coherent } else { Visibility::Plain },
        }
    }
}

impl Writer<'_> {
    pub(super) fn load(&mut self, access: Access, ty: Type, address: Id) -> Id {
        let pointer = self.pointer(access, ty, address);
        let flags = self.access_flags(access, ty, MemoryAccess::MAKE_POINTER_VISIBLE);
        self.emit(Op::Load, ty, &[&[pointer], &flags[..]].concat())
    }

    pub(super) fn store(&mut self, access: Access, ty: Type, address: Id, value: Id) {
        // A store to constant memory is undefined, but must not make the module invalid.
        let space = if access.space == Space::Constant { Space::Global } else { access.space };
        let access = Access { space, ..access };
        let pointer = self.pointer(access, ty, address);
        let flags = self.access_flags(access, ty, MemoryAccess::MAKE_POINTER_AVAILABLE);
        self.module.effect(Op::Store, &[&[pointer, value], &flags[..]].concat());
    }

    /// `publication` is what makes a `volatile` access reach memory.
    fn access_flags(&mut self, access: Access, ty: Type, publication: MemoryAccess) -> Vec<u32> {
        let (mut flags, mut operands) = (MemoryAccess::NONE, Vec::new());
        let is_shared = matches!(access.space, Space::Global | Space::Local);
        if matches!(access.space, Space::Global | Space::Constant) {
            flags |= MemoryAccess::ALIGNED;
            operands.push(access.align.min(16).max(bytes(ty)));
        }
        flags.set(MemoryAccess::NON_PRIVATE_POINTER, is_shared && self.target.memory_model);
        flags.set(MemoryAccess::VOLATILE, is_shared && access.volatile);
        if is_shared && access.volatile && self.target.memory_model {
            flags |= publication;
            operands.push(self.scope_of(access.space));
        }
        [&[flags.bits()], &operands[..]].concat()
    }

    /// The work-items that can see a memory.
    pub(super) fn scope_of(&mut self, space: Space) -> Id {
        self.module
            .word(if space == Space::Local { Scope::Workgroup } else { Scope::Device } as u32)
    }

    pub(super) fn access_chain(&mut self, class: StorageClass, ty: Type, path: &[Id]) -> Id {
        let pointee = self.ty(ty);
        let pointer = self.module.pointer_type(class, pointee);
        self.module.emit(Op::AccessChain, pointer, path)
    }

    /// `address` is an element's index in local and private memory.
    pub(super) fn pointer(&mut self, access: Access, ty: Type, address: Id) -> Id {
        let first = self.module.word(0);
        match access.space {
            Space::Private => {
                let array = self.private_array(access);
                self.access_chain(StorageClass::Function, ty, &[array, address])
            }
            Space::Local => {
                let array = self.local_array(ty);
                let path: &[Id] = if self.policy.aliases_local {
                    &[array, first, address]
                } else {
                    &[array, address]
                };
                self.access_chain(StorageClass::Workgroup, ty, path)
            }
            Space::Global | Space::Constant | Space::Generic => {
                let visibility = match access.space {
                    Space::Constant => Visibility::ReadOnly,
                    _ if access.volatile && !self.target.memory_model => Visibility::Volatile,
                    _ => self.policy.plain,
                };
                let cell = self.cell(ty, visibility);
                let block = self.module.emit(Op::ConvertUToPtr, cell, &[address]);
                self.access_chain(StorageClass::PhysicalStorageBuffer, ty, &[block, first])
            }
        }
    }

    fn private_array(&mut self, access: Access) -> Id {
        let bytes =
            access.array.map_or(self.lowered.private.frame_bytes as u32, |(_, bytes)| bytes);
        let what = Declaration::PrivateArray(access.array.map(|(index, _)| index));
        self.declared(what, |Writer { module, .. }| {
            let operands = [module.word_type(), module.word(bytes.div_ceil(4).max(1))];
            let array = module.ty(Op::TypeArray, &operands);
            module.variable(StorageClass::Function, array)
        })
    }

    fn local_array(&mut self, ty: Type) -> Id {
        self.declared(Declaration::LocalArray(ty), |this| {
            let (element, units) = (this.ty(ty), this.local_units());
            let module = &mut this.module;
            let (word, per_unit) = (module.word_type(), module.word(LOCAL_UNIT / bytes(ty)));
            let length =
                module.declare(Op::SpecConstantOp, word, &[Op::IMul as u32, units, per_unit]);
            let array = module.new_type(Op::TypeArray, &[element, length]);
            if !this.policy.aliases_local {
                return module.variable(StorageClass::Workgroup, array);
            }
            module.extend("SPV_KHR_workgroup_memory_explicit_layout");
            module.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
            match bytes(ty) {
                1 => module.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR),
                2 => module.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR),
                _ => {}
            }
            module.decorate(array, Decoration::ArrayStride, &[bytes(ty)]);
            let block = module.new_block(array, &[]);
            let variable = module.variable(StorageClass::Workgroup, block);
            module.decorate(variable, Decoration::Aliased, &[]);
            variable
        })
    }

    /// A pointer to a block of one value. Only a block's member can say how it is visible.
    fn cell(&mut self, ty: Type, visibility: Visibility) -> Id {
        self.declared(Declaration::Cell(ty, visibility), |this| {
            match bytes(ty) {
                1 => this.module.require(Capability::StorageBuffer8BitAccess),
                2 => this.module.require(Capability::StorageBuffer16BitAccess),
                _ => {}
            }
            let member = this.ty(ty);
            let block = this.module.new_block(
                member,
                match visibility {
                    Visibility::ReadOnly => &[Decoration::NonWritable],
                    Visibility::Plain => &[],
                    Visibility::Coherent => &[Decoration::Coherent],
                    Visibility::Volatile => &[Decoration::Coherent, Decoration::Volatile],
                },
            );
            this.module.pointer_type(StorageClass::PhysicalStorageBuffer, block)
        })
    }
}

fn bytes(ty: Type) -> u32 {
    ty.bytes() * u32::from(ty.lanes)
}
