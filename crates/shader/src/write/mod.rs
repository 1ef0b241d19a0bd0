//! Spells a lowered function as SPIR-V.

mod arithmetic;
mod control;
mod inputs;
mod memory;
mod module;
mod synchronisation;

use crate::Error;
use crate::foreign::Foreign;
use crate::lower::Lowered;
use cranelift_entity::SecondaryMap;
use module::{Id, Module, push, text};
use rustc_hash::FxHashMap;
use sorrel_ir::{self as ir, Block, Function, Scalar, Space, Type, Value, Var};
use sorrel_protocol::shader::ENTRY;
use sorrel_protocol::target::VulkanTarget;
use spirv::{
    AddressingModel, BuiltIn, Capability, ExecutionMode, ExecutionModel, MemoryModel, Op,
    StorageClass,
};

pub fn write(lowered: &Lowered, target: &VulkanTarget) -> Result<Vec<u32>, Error> {
    let function = &lowered.function;
    check_features(function, target)?;
    let mut module = Module::default();
    let mut writer = Writer {
        glsl: module.id(),
        module,
        lowered,
        function,
        target,
        ids: SecondaryMap::new(),
        declared: FxHashMap::default(),
        policy: memory::Policy::new(function, target),
    };
    writer.body()?;
    Ok(writer.finish())
}

fn check_features(function: &Function, target: &VulkanTarget) -> Result<(), Error> {
    for inst in function.insts().map(|value| &function[value]) {
        let mut types = inst.args.iter().map(|&arg| function[arg].ty).chain([inst.ty]);
        if target.double.is_none() && types.clone().any(|ty| ty == Type::F64) {
            return Err(Error::NoDouble);
        }
        if let ir::Op::Atomic(_, access) = inst.op {
            let has_long =
                target.long_atomics && (access.space != Space::Local || target.aliased_local);
            if !has_long && types.any(|ty| ty == Type::I64) {
                return Err(Error::NoLongAtomics);
            }
        }
        if inst.op.uses_sub_group() && !target.sub_group_operations {
            return Err(Error::NoSubGroups);
        }
    }
    Ok(())
}

struct Writer<'a> {
    module: Module,
    lowered: &'a Lowered,
    function: &'a Function,
    target: &'a VulkanTarget,
    /// The instruction set `GLSL.std.450`.
    glsl: Id,
    ids: SecondaryMap<Value, Id>,
    declared: FxHashMap<Declaration, Id>,
    policy: memory::Policy,
}

/// What is declared when it is first needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Declaration {
    /// The variable of a block's parameter or of an [`ir::Op::Hold`].
    Slot(Value),
    Var(Var),
    /// The variable that says whether a work-item is on its way to this block.
    Flag(Block),
    Input(BuiltIn),
    Shape(u32),
    PushConstants,
    /// An array by its index, or else the frame.
    PrivateArray(Option<u32>),
    LocalArray(Type),
    /// The type through which global memory is accessed.
    Cell(Type, memory::Visibility),
}

impl Writer<'_> {
    fn declared(&mut self, what: Declaration, declare: impl FnOnce(&mut Self) -> Id) -> Id {
        self.declared.get(&what).copied().unwrap_or_else(|| {
            let id = declare(self);
            self.declared.insert(what, id);
            id
        })
    }

    fn ty(&mut self, ty: Type) -> Id {
        let module = &mut self.module;
        let (scalar, capability) = match (ty.scalar, ty.bits()) {
            (Scalar::Int(1), _) => (module.ty(Op::TypeBool, &[]), Capability::Shader),
            (Scalar::Float(_), bits) => (
                module.ty(Op::TypeFloat, &[bits]),
                match bits {
                    16 => Capability::Float16,
                    32 => Capability::Shader,
                    _ => Capability::Float64,
                },
            ),
            (_, bits) => (
                module.ty(Op::TypeInt, &[bits, 0]),
                match bits {
                    8 => Capability::Int8,
                    16 => Capability::Int16,
                    32 => Capability::Shader,
                    _ => Capability::Int64,
                },
            ),
        };
        module.require(capability);
        if ty.is_vector() { module.ty(Op::TypeVector, &[scalar, ty.lanes.into()]) } else { scalar }
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let (id, words) = (self.ty(ty), [bits as u32, (bits >> 32) as u32]);
        match (ty, bits) {
            (Type::BOOL, 0) => self.module.constant(Op::ConstantFalse, id, &[]),
            (Type::BOOL, _) => self.module.constant(Op::ConstantTrue, id, &[]),
            _ => self.module.constant(Op::Constant, id, &words[..ty.bits().div_ceil(32) as usize]),
        }
    }

    fn emit(&mut self, op: Op, ty: Type, operands: &[u32]) -> Id {
        let ty = self.ty(ty);
        self.module.emit(op, ty, operands)
    }

    fn variable(&mut self, what: Declaration, ty: Type) -> Id {
        self.declared(what, |this| {
            let ty = this.ty(ty);
            this.module.variable(StorageClass::Function, ty)
        })
    }

    fn read(&mut self, what: Declaration, ty: Type) -> Id {
        let variable = self.variable(what, ty);
        self.emit(Op::Load, ty, &[variable])
    }

    fn assign(&mut self, what: Declaration, ty: Type, value: Id) {
        let variable = self.variable(what, ty);
        self.module.effect(Op::Store, &[variable, value]);
    }

    fn operand(&mut self, value: Value) -> Id {
        let inst = &self.function[value];
        match inst.op {
            ir::Op::Const(bits) => self.constant(inst.ty, bits),
            // Drivers spread an undefined value further than LLVM's `freeze` allows.
            ir::Op::Undef => self.constant(inst.ty, 0),
            ir::Op::Hold(_) => self.read(Declaration::Slot(value), self.held_type(value)),
            _ => self.ids[value],
        }
    }

    /// The type in which a value is written, which for an element's address is that of its index.
    fn held_type(&self, value: Value) -> Type {
        let inst = &self.function[value];
        match (&inst.op, Foreign::of(&inst.op)) {
            (ir::Op::Hold(_), _) | (_, Some(Foreign::Element)) => self.held_type(inst.args[0]),
            _ => inst.ty,
        }
    }

    fn instruction(&mut self, value: Value) -> Result<(), Error> {
        let inst = &self.function[value];
        let args: Vec<Id> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        let id = match inst.op {
            ir::Op::Hold(_) => {
                self.assign(Declaration::Slot(value), self.held_type(value), args[0]);
                return Ok(());
            }
            ir::Op::Set(var) => {
                self.assign(Declaration::Var(var), self.function.vars[var], args[0]);
                return Ok(());
            }
            ir::Op::Get(var) => Some(self.read(Declaration::Var(var), inst.ty)),
            ir::Op::Load(access) => Some(self.load(access, inst.ty, args[0])),
            ir::Op::Store(access) => {
                self.store(access, self.function[inst.args[1]].ty, args[0], args[1]);
                return Ok(());
            }
            ir::Op::Atomic(op, access) => {
                let ty = inst.args.get(1).map_or(inst.ty, |&operand| self.function[operand].ty);
                self.atomic(op, access, ty, &args)
            }
            ir::Op::Fence(order, scope) => {
                self.fence(order, scope);
                return Ok(());
            }
            ir::Op::Clock => self.target.clock.then(|| self.read_clock()),
            ir::Op::Argument(offset) => Some(self.pushed_word(offset)),
            ref op if op.uses_sub_group() => self.sub_group_operation(inst, &args),
            ref op => match Foreign::of(op) {
                Some(op) => self.foreign(op, inst, &args),
                None => self.arithmetic(inst, &args),
            },
        };
        self.ids[value] = id.ok_or_else(|| Error::Operation(inst.op.to_string()))?;
        Ok(())
    }

    /// The device's clock serves the narrower scopes too.
    fn read_clock(&mut self) -> Id {
        self.module.require(Capability::ShaderClockKHR);
        self.module.extend("SPV_KHR_shader_clock");
        let scope = self.module.word(spirv::Scope::Device as u32);
        self.emit(Op::ReadClockKHR, Type::I64, &[scope])
    }

    fn finish(mut self) -> Vec<u32> {
        self.declare_group_size();
        let (entry, target) = (self.module.id(), self.target);
        let module = &mut self.module;
        [Capability::Shader, Capability::PhysicalStorageBufferAddresses]
            .into_iter()
            .for_each(|it| module.require(it));
        let model = if target.memory_model {
            module.require(Capability::VulkanMemoryModel);
            module.require(Capability::VulkanMemoryModelDeviceScope);
            MemoryModel::Vulkan
        } else {
            MemoryModel::GLSL450
        };
        let mut words = Vec::new();
        push(&mut words, Op::ExtInstImport, &[&[self.glsl], &text(b"GLSL.std.450")[..]].concat());
        push(
            &mut words,
            Op::MemoryModel,
            &[AddressingModel::PhysicalStorageBuffer64 as u32, model as u32],
        );
        let start = [ExecutionModel::GLCompute as u32, entry];
        push(
            &mut words,
            Op::EntryPoint,
            &[&start[..], &text(ENTRY.to_bytes()), &module.interface].concat(),
        );
        let mut ask = |mode: ExecutionMode, operands: &[u32]| {
            push(&mut words, Op::ExecutionMode, &[&[entry, mode as u32], operands].concat());
        };
        // The constant with the built-in `WorkgroupSize` overrides this.
        ask(ExecutionMode::LocalSize, &[1, 1, 1]);
        if target.maximal_reconvergence && self.function.any_op(ir::Op::uses_sub_group) {
            module.extend("SPV_KHR_maximal_reconvergence");
            ask(ExecutionMode::MaximallyReconvergesKHR, &[]);
        }
        for (bits, controls) in [(16, target.half), (32, Some(target.single)), (64, target.double)]
        {
            let controls = controls.unwrap_or_default();
            let modes = [
                (
                    controls.preserves_specials,
                    Capability::SignedZeroInfNanPreserve,
                    ExecutionMode::SignedZeroInfNanPreserve,
                ),
                (
                    controls.preserves_denormals,
                    Capability::DenormPreserve,
                    ExecutionMode::DenormPreserve,
                ),
                (
                    controls.rounds_to_nearest,
                    Capability::RoundingModeRTE,
                    ExecutionMode::RoundingModeRTE,
                ),
            ];
            for (_, capability, mode) in modes.into_iter().filter(|mode| mode.0) {
                module.require(capability);
                ask(mode, &[bits]);
            }
        }
        self.module.finish(entry, &words)
    }
}
