//! A SPIR-V module under construction, with one function.

use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op, StorageClass};
use std::collections::BTreeSet;

pub type Id = u32;

/// The version that Vulkan 1.2 takes.
const VERSION: u32 = 0x0001_0500;

#[derive(Default)]
pub struct Module {
    last_id: Id,
    capabilities: BTreeSet<Capability>,
    extensions: BTreeSet<&'static str>,
    annotations: Vec<u32>,
    declarations: Vec<u32>,
    /// The types and constants that have been declared.
    known: FxHashMap<(Op, Vec<u32>), Id>,
    /// The variables outside the function.
    pub interface: Vec<Id>,
    locals: Vec<u32>,
    body: Vec<u32>,
}

pub fn push(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

/// A string as the words of an operand.
pub fn text(bytes: &[u8]) -> Vec<u32> {
    let mut padded = bytes.to_vec();
    padded.resize((bytes.len() + 1).next_multiple_of(4), 0);
    padded.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

impl Module {
    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub fn extend(&mut self, extension: &'static str) {
        self.extensions.insert(extension);
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        push(&mut self.annotations, Op::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    /// A type that is distinct from all others, as one with decorations must be.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        push(&mut self.declarations, op, &[&[id], operands].concat());
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.once(op, operands.to_vec(), |this| this.new_type(op, operands))
    }

    fn once(&mut self, op: Op, key: Vec<u32>, declare: impl FnOnce(&mut Self) -> Id) -> Id {
        let key = (op, key);
        self.known.get(&key).copied().unwrap_or_else(|| {
            let id = declare(self);
            self.known.insert(key, id);
            id
        })
    }

    pub fn word_type(&mut self) -> Id {
        self.ty(Op::TypeInt, &[32, 0])
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.ty(Op::TypePointer, &[class as u32, pointee])
    }

    /// A block of one member, which has these decorations.
    pub fn new_block(&mut self, member: Id, decorations: &[Decoration]) -> Id {
        let id = self.new_type(Op::TypeStruct, &[member]);
        self.decorate(id, Decoration::Block, &[]);
        push(&mut self.annotations, Op::MemberDecorate, &[id, 0, Decoration::Offset as u32, 0]);
        for &decoration in decorations {
            push(&mut self.annotations, Op::MemberDecorate, &[id, 0, decoration as u32]);
        }
        id
    }

    /// A constant or a variable that is distinct from all others.
    pub fn declare(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        push(&mut self.declarations, op, &[&[ty, id], operands].concat());
        id
    }

    pub fn constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        self.once(op, [&[ty], operands].concat(), |this| this.declare(op, ty, operands))
    }

    pub fn word(&mut self, value: u32) -> Id {
        let ty = self.word_type();
        self.constant(Op::Constant, ty, &[value])
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id) -> Id {
        let pointer = self.pointer_type(class, ty);
        if class == StorageClass::Function {
            let id = self.id();
            push(&mut self.locals, Op::Variable, &[pointer, id, class as u32]);
            return id;
        }
        let id = self.declare(Op::Variable, pointer, &[class as u32]);
        self.interface.push(id);
        id
    }

    /// Appends an instruction that has no result.
    pub fn effect(&mut self, op: Op, operands: &[u32]) {
        push(&mut self.body, op, operands);
    }

    pub fn emit(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.effect(op, &[&[ty, id], operands].concat());
        id
    }

    /// `preamble` is what stands between the extensions and the annotations.
    pub fn finish(mut self, function: Id, preamble: &[u32]) -> Vec<u32> {
        let void = self.ty(Op::TypeVoid, &[]);
        let (signature, label) = (self.ty(Op::TypeFunction, &[void]), self.id());
        let mut words = vec![spirv::MAGIC_NUMBER, VERSION, 0, self.last_id + 1, 0];
        self.capabilities.iter().for_each(|&it| push(&mut words, Op::Capability, &[it as u32]));
        self.extensions.iter().for_each(|it| push(&mut words, Op::Extension, &text(it.as_bytes())));
        words.extend([preamble, &self.annotations, &self.declarations].concat());
        push(&mut words, Op::Function, &[void, function, 0, signature]);
        push(&mut words, Op::Label, &[label]);
        words.extend([self.locals, self.body].concat());
        push(&mut words, Op::Return, &[]);
        push(&mut words, Op::FunctionEnd, &[]);
        words
    }
}
