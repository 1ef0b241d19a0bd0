//! Functions, their attributes, blocks and loops.

use super::{Machine, Type, Value, borrowed_text, glue, walk};
use llvm_sys::LLVMCallConv;
use llvm_sys::core::{LLVMGetNextBasicBlock, LLVMGetNextInstruction};
use llvm_sys::prelude::{LLVMAttributeRef, LLVMBasicBlockRef};
use std::ffi::c_void;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(super) LLVMBasicBlockRef);

impl Block {
    pub fn function(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockParent(self.0)))
    }

    /// The current instruction may be erased on the way.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        walk(ffi!(LLVMGetFirstInstruction(self.0)), LLVMGetNextInstruction).map(Value)
    }

    /// Keeps the code generator from joining it to the block before, by taking its address.
    pub fn keep_apart(self) {
        ffi!(LLVMBlockAddress(self.function().0, self.0));
    }

    pub fn first(self) -> Value {
        Value(ffi!(LLVMGetFirstInstruction(self.0)))
    }

    pub fn terminator(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockTerminator(self.0)))
    }
}

pub struct Loop {
    /// The branch back to the header, which carries the loop's metadata.
    pub latch: Value,
    /// The index of the enclosing loop, which comes earlier in the list.
    pub parent: Option<usize>,
    pub trips: Option<u32>,
    /// The header comes first. The blocks of inner loops are included.
    pub blocks: Vec<Block>,
}

/// Where an attribute goes.
#[derive(Clone, Copy)]
pub enum AttributeOwner {
    Function,
    Return,
    Parameter(u32),
}

impl AttributeOwner {
    fn index(self) -> u32 {
        match self {
            AttributeOwner::Function => llvm_sys::LLVMAttributeFunctionIndex,
            AttributeOwner::Return => llvm_sys::LLVMAttributeReturnIndex,
            AttributeOwner::Parameter(index) => index + 1,
        }
    }
}

fn attribute_kind(name: &str) -> u32 {
    ffi!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl Value {
    pub fn parameters(self) -> Vec<Value> {
        let count = ffi!(LLVMCountParams(self.0));
        (0..count).map(|index| Value(ffi!(LLVMGetParam(self.0, index)))).collect()
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        walk(ffi!(LLVMGetFirstBasicBlock(self.0)), LLVMGetNextBasicBlock).map(Block)
    }

    /// The blocks that can run, in reverse post-order.
    pub fn reachable_blocks(self) -> Vec<Block> {
        crate::graph::reverse_post_order(self.entry(), |block| block.terminator().successors())
    }

    pub fn entry(self) -> Block {
        Block(ffi!(LLVMGetFirstBasicBlock(self.0)))
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn append_block(self) -> Block {
        Block(ffi!(LLVMAppendBasicBlockInContext(self.context().0, self.0, super::UNNAMED)))
    }

    /// The direct calls of this function.
    pub fn calls(self) -> Vec<Value> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }

    pub fn is_intrinsic(self) -> bool {
        ffi!(LLVMGetIntrinsicID(self.0)) != 0
    }

    pub fn is_kernel(self) -> bool {
        ffi!(LLVMGetFunctionCallConv(self.0)) == LLVMCallConv::LLVMSPIRKERNELCallConv as u32
    }

    /// Sets the convention of a function and of its calls.
    pub fn set_convention(self, convention: LLVMCallConv) {
        ffi!(LLVMSetFunctionCallConv(self.0, convention as u32));
        for call in self.calls() {
            ffi!(LLVMSetInstructionCallConv(call.0, convention as u32));
        }
    }

    /// Adds a copy of this function to its module.
    pub fn duplicate(self) -> Value {
        Value(ffi!(glue::sorrel_clone_function(self.0)))
    }

    pub fn delete_body(self) {
        ffi!(glue::sorrel_delete_body(self.0));
    }

    /// Moves the blocks and the debug information. The caller replaces the parameters' uses.
    pub fn move_body_to(self, other: Value) {
        ffi!(glue::sorrel_move_body(self.0, other.0));
        self.move_debug_info_to(other);
    }

    /// Runs function passes, written as for `opt -passes=`.
    pub fn run_passes(self, pipeline: &str, machine: Option<&Machine>) {
        self.module().run(self.0, pipeline, machine);
    }

    /// The loops that have a single latch, outermost first.
    pub fn loops(self) -> Vec<Loop> {
        extern "C" fn report(
            state: *mut c_void,
            facts: glue::LoopFacts,
            blocks: *const LLVMBasicBlockRef,
            count: usize,
        ) {
            let found = Loop {
                latch: Value(facts.latch),
                parent: usize::try_from(facts.parent).ok(),
                trips: (facts.trips != 0).then_some(facts.trips),
                blocks: ffi!(std::slice::from_raw_parts(blocks.cast(), count)).to_vec(),
            };
            // SAFETY: `state` is the vector below, which nothing else touches during the call.
            unsafe { &mut *state.cast::<Vec<Loop>>() }.push(found);
        }
        let mut loops: Vec<Loop> = Vec::new();
        ffi!(glue::sorrel_find_loops(self.0, (&raw mut loops).cast(), report));
        loops
    }
}

/// Attributes, of a function or of a call.
impl Value {
    fn attribute(self, place: AttributeOwner, name: &str) -> Option<LLVMAttributeRef> {
        let (index, kind) = (place.index(), attribute_kind(name));
        let found = if self.is_function() {
            ffi!(LLVMGetEnumAttributeAtIndex(self.0, index, kind))
        } else {
            ffi!(LLVMGetCallSiteEnumAttribute(self.0, index, kind))
        };
        (!found.is_null()).then_some(found)
    }

    fn attach(self, place: AttributeOwner, attribute: LLVMAttributeRef) {
        if self.is_function() {
            ffi!(LLVMAddAttributeAtIndex(self.0, place.index(), attribute));
        } else {
            ffi!(LLVMAddCallSiteAttribute(self.0, place.index(), attribute));
        }
    }

    pub fn has_attribute(self, place: AttributeOwner, name: &str) -> bool {
        self.attribute(place, name).is_some()
    }

    /// The number of an attribute such as `align` or `memory`.
    pub fn attribute_value(self, place: AttributeOwner, name: &str) -> Option<u64> {
        self.attribute(place, name).map(|found| ffi!(LLVMGetEnumAttributeValue(found)))
    }

    /// The type of a parameter that is passed `byval`.
    pub fn by_value_type(self, parameter: u32) -> Option<Type> {
        let found = self.attribute(AttributeOwner::Parameter(parameter), "byval");
        found.map(|found| Type(ffi!(LLVMGetTypeAttributeValue(found))))
    }

    pub fn set_by_value_type(self, parameter: u32, ty: Type) {
        let kind = attribute_kind("byval");
        let attribute = ffi!(LLVMCreateTypeAttribute(self.context().0, kind, ty.0));
        self.attach(AttributeOwner::Parameter(parameter), attribute);
    }

    pub fn add_attribute(self, place: AttributeOwner, name: &str) {
        self.add_attribute_value(place, name, 0);
    }

    pub fn add_attribute_value(self, place: AttributeOwner, name: &str, value: u64) {
        let kind = attribute_kind(name);
        self.attach(place, ffi!(LLVMCreateEnumAttribute(self.context().0, kind, value)));
    }

    /// Promises that an integer result lies in `start..end`.
    pub fn set_return_range(self, bits: u32, start: u64, end: u64) {
        let (context, kind) = (self.context().0, attribute_kind("range"));
        let range = ffi!(LLVMCreateConstantRangeAttribute(context, kind, bits, &start, &end));
        self.attach(AttributeOwner::Return, range);
    }

    pub fn remove_attribute(self, place: AttributeOwner, name: &str) {
        if self.is_function() {
            ffi!(LLVMRemoveEnumAttributeAtIndex(self.0, place.index(), attribute_kind(name)));
        } else {
            ffi!(LLVMRemoveCallSiteEnumAttribute(self.0, place.index(), attribute_kind(name)));
        }
    }

    /// Removes the attributes and properties of a function or a call as a whole, but for `kept`.
    pub fn keep_only_attributes(self, kept: &[&str]) {
        let (index, is_function) = (AttributeOwner::Function.index(), self.is_function());
        let count = match is_function {
            true => ffi!(LLVMGetAttributeCountAtIndex(self.0, index)),
            false => ffi!(LLVMGetCallSiteAttributeCount(self.0, index)),
        };
        let mut all = vec![std::ptr::null_mut(); count as usize];
        match is_function {
            true => ffi!(LLVMGetAttributesAtIndex(self.0, index, all.as_mut_ptr())),
            false => ffi!(LLVMGetCallSiteAttributes(self.0, index, all.as_mut_ptr())),
        }
        for attribute in all {
            if ffi!(LLVMIsStringAttribute(attribute)) == 0 {
                let kind = ffi!(LLVMGetEnumAttributeKind(attribute));
                match is_function {
                    _ if kept.iter().any(|name| attribute_kind(name) == kind) => {}
                    true => ffi!(LLVMRemoveEnumAttributeAtIndex(self.0, index, kind)),
                    false => ffi!(LLVMRemoveCallSiteEnumAttribute(self.0, index, kind)),
                }
                continue;
            }
            let mut size = 0;
            let key = ffi!(LLVMGetStringAttributeKind(attribute, &mut size));
            match is_function {
                _ if kept.contains(&borrowed_text(key, size as usize).as_str()) => {}
                true => ffi!(LLVMRemoveStringAttributeAtIndex(self.0, index, key, size)),
                false => ffi!(LLVMRemoveCallSiteStringAttribute(self.0, index, key, size)),
            }
        }
    }

    /// Copies the attributes at one place of a function.
    pub fn copy_attributes(self, place: AttributeOwner, from: Value) {
        let count = ffi!(LLVMGetAttributeCountAtIndex(from.0, place.index()));
        let mut attributes = vec![std::ptr::null_mut(); count as usize];
        ffi!(LLVMGetAttributesAtIndex(from.0, place.index(), attributes.as_mut_ptr()));
        attributes.into_iter().for_each(|attribute| self.attach(place, attribute));
    }

    /// A function's `"key"="value"` attribute.
    pub fn property(self, key: &str) -> Option<String> {
        let (index, size) = (AttributeOwner::Function.index(), key.len() as u32);
        let found = ffi!(LLVMGetStringAttributeAtIndex(self.0, index, key.as_ptr().cast(), size));
        let mut length = 0;
        let value =
            (!found.is_null()).then(|| ffi!(LLVMGetStringAttributeValue(found, &mut length)));
        value.map(|value| borrowed_text(value, length as usize))
    }

    pub fn set_property(self, key: &str, value: &str) {
        self.set_property_at(AttributeOwner::Function, key, value);
    }

    pub fn set_property_at(self, place: AttributeOwner, key: &str, value: &str) {
        let attribute = ffi!(LLVMCreateStringAttribute(
            self.context().0,
            key.as_ptr().cast(),
            key.len() as u32,
            value.as_ptr().cast(),
            value.len() as u32,
        ));
        self.attach(place, attribute);
    }
}
