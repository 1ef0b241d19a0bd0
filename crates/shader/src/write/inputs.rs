//! What a shader is given: built-in variables, specialisation constants and push constants.

use super::module::Id;
use super::{Declaration, Writer};
use sorrel_ir::Type;
use sorrel_protocol::shader::Shape;
use spirv::{BuiltIn, Decoration, Op, StorageClass};
use std::mem::offset_of;

const WORD: usize = size_of::<u32>();

impl Writer<'_> {
    pub(super) fn input(&mut self, built_in: BuiltIn, ty: Type) -> Id {
        let variable = self.declared(Declaration::Input(built_in), |this| {
            let ty = this.ty(ty);
            let variable = this.module.variable(StorageClass::Input, ty);
            this.module.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
            variable
        });
        self.emit(Op::Load, ty, &[variable])
    }

    /// The field of [`Shape`] with this position.
    pub(super) fn shape(&mut self, position: u32) -> Id {
        self.declared(Declaration::Shape(position), |this| {
            let ty = this.module.word_type();
            let constant = this.module.declare(Op::SpecConstant, ty, &[1]);
            this.module.decorate(constant, Decoration::SpecId, &[position]);
            constant
        })
    }

    pub(super) fn local_units(&mut self) -> Id {
        self.shape((offset_of!(Shape, local_units) / WORD) as u32)
    }

    pub(super) fn declare_group_size(&mut self) {
        let (items, one) =
            (self.shape((offset_of!(Shape, items) / WORD) as u32), self.module.word(1));
        let ty = self.ty(Type::I32.times(3));
        let size = self.module.declare(Op::SpecConstantComposite, ty, &[items, one, one]);
        self.module.decorate(size, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
    }

    /// The word at this offset of the record.
    pub(super) fn pushed_word(&mut self, offset: u32) -> Id {
        let (pushed, word) = (&self.lowered.record.pushed, self.module.word_type());
        let variable = self.declared(Declaration::PushConstants, |Writer { module, .. }| {
            let length = module.word(pushed.len() as u32);
            let array = module.new_type(Op::TypeArray, &[word, length]);
            module.decorate(array, Decoration::ArrayStride, &[WORD as u32]);
            let block = module.new_block(array, &[]);
            module.variable(StorageClass::PushConstant, block)
        });
        let index = pushed.binary_search(&offset).expect("each word that is still read is pushed");
        let path = [variable, self.module.word(0), self.module.word(index as u32)];
        let pointer = self.access_chain(StorageClass::PushConstant, Type::I32, &path);
        self.emit(Op::Load, Type::I32, &[pointer])
    }
}
