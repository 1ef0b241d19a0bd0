//! Lays a program's constants and variables out in one buffer.

use super::error::VulkanError;
use crate::llvm::{DataLayout, Linkage, Module, Opcode, Value, space};
use crate::middle::calls::source_name;
use crate::middle::variables::is_imported;
use sorrel_protocol::shader::{Data, Relocation};
use sorrel_shader::Symbol;
use std::collections::HashMap;

const POINTER_BYTES: u64 = 8;

pub struct Layout {
    pub data: Data,
    sizes: DataLayout,
    places: HashMap<Value, Symbol>,
}

/// What a variable starts as, unless that is zeros.
fn contents(variable: Value) -> Option<Value> {
    variable.initializer().filter(|it| !is_imported(variable) && !it.is_zero() && !it.is_undef())
}

impl Layout {
    pub fn new(module: Module) -> Result<Self, VulkanError> {
        let mut this =
            Self { data: Data::default(), sizes: module.layout(), places: HashMap::new() };
        let mut variables: Vec<Value> =
            module.variables().filter(|it| it.ty().address_space() != space::LOCAL).collect();
        // Zeros at the end need not be stored.
        variables.sort_by_key(|&it| !is_imported(it) && contents(it).is_none());
        variables.iter().for_each(|&variable| this.place(variable));
        for variable in variables {
            let written = match (this.places[&variable], contents(variable)) {
                (Symbol::Through(slot), _) => this.write(slot, variable),
                (Symbol::At(offset), Some(value)) => this.write(offset, value),
                (Symbol::At(_), None) => Some(()),
            };
            written.ok_or_else(|| VulkanError::Initialiser(source_name(variable)))?;
        }
        Ok(this)
    }

    pub fn symbol(&self, variable: Value) -> Symbol {
        self.places[&variable]
    }

    fn place(&mut self, variable: Value) {
        let ty = variable.value_type();
        let (bytes, alignment) = match is_imported(variable) {
            true => (POINTER_BYTES, POINTER_BYTES),
            false => {
                (self.sizes.size(ty), variable.alignment().max(self.sizes.alignment(ty)).into())
            }
        };
        let offset = self.data.bytes.next_multiple_of(alignment);
        // A device without narrow accesses reads whole words.
        self.data.bytes = offset + bytes.max(1).next_multiple_of(4);
        self.data.alignment = self.data.alignment.max(alignment);
        let symbol = if is_imported(variable) { Symbol::Through } else { Symbol::At };
        self.places.insert(variable, symbol(offset));
        if variable.linkage() == Linkage::LLVMExternalLinkage && !is_imported(variable) {
            self.data.exports.insert(variable.name(), offset);
        }
    }

    fn write(&mut self, offset: u64, value: Value) -> Option<()> {
        let (ty, sizes) = (value.ty(), self.sizes);
        if value.is_zero() || value.is_undef() {
            return Some(());
        }
        if let Some(bytes) = value.as_bytes() {
            self.put(offset, &bytes);
        } else if ty.is_struct() {
            for index in 0..ty.fields().len() as u32 {
                self.write(offset + sizes.field_offset(ty, index), value.element(index)?)?;
            }
        } else if ty.is_array() || ty.is_vector() {
            let count = if ty.is_array() { ty.array_length() } else { ty.lanes().into() };
            for index in 0..count {
                self.write(
                    offset + index * sizes.size(ty.element()),
                    value.element(index as u32)?,
                )?;
            }
        } else if ty.is_int() && ty.bits() > 64 {
            let bytes: Vec<u8> = value.as_words()?.into_iter().flat_map(u64::to_le_bytes).collect();
            self.put(offset, &bytes[..sizes.store_size(ty) as usize]);
        } else {
            let (variable, mut bits) = self.address(value)?;
            let bytes = sizes.store_size(ty);
            if let Some(variable) = variable {
                let import = match self.places.get(&variable).filter(|_| bytes == POINTER_BYTES)? {
                    Symbol::Through(_) => Some(variable.name()),
                    Symbol::At(start) => {
                        bits = bits.wrapping_add(*start);
                        None
                    }
                };
                self.data.relocations.push(Relocation { offset, import });
            }
            self.put(offset, &bits.to_le_bytes()[..bytes as usize]);
        }
        Some(())
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) {
        let (initial, range) =
            (&mut self.data.initial, offset as usize..offset as usize + bytes.len());
        initial.resize(initial.len().max(range.end), 0);
        initial[range].copy_from_slice(bytes);
    }

    /// A constant as some bits, and perhaps a variable whose address is added to them.
    fn address(&self, value: Value) -> Option<(Option<Value>, u64)> {
        use Opcode::{LLVMAdd, LLVMAddrSpaceCast, LLVMGetElementPtr, LLVMIntToPtr, LLVMPtrToInt};
        let Some(opcode) = value.opcode() else {
            return match value {
                _ if value.is_variable() => Some((Some(value), 0)),
                _ if value.is_zero() => Some((None, 0)),
                _ => Some((None, value.as_bits()?)),
            };
        };
        let (variable, bits) = self.address(value.operand(0))?;
        let added = match opcode {
            LLVMAddrSpaceCast | LLVMIntToPtr | LLVMPtrToInt => 0,
            LLVMAdd => value.operand(1).as_u64()?,
            LLVMGetElementPtr => match value.steps(self.sizes) {
                (constant, scaled) if scaled.is_empty() => constant as u64,
                _ => return None,
            },
            _ => return None,
        };
        Some((variable, bits.wrapping_add(added)))
    }
}
