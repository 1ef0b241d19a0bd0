//! The decorations of each id.

use crate::error::{Result, ensure};
use crate::parse::{self, Id, Instruction};
use rspirv::spirv::{Decoration, FunctionParameterAttribute, LinkageType};
use std::collections::{HashMap, HashSet};

/// Far more than one id has use for. It bounds what decoration groups can multiply.
const MAX_PER_ID: usize = 256;

#[derive(Default)]
pub struct Decorations<'a> {
    /// Each entry is a decoration's number and then its operands.
    by_id: HashMap<Id, Vec<&'a [u32]>>,
    /// The offsets that members are said to have, by their structure and index.
    pub offsets: HashMap<(Id, u32), u32>,
    pub has_volatile_members: bool,
    /// Every name that is imported or exported.
    pub linked_names: HashSet<String>,
}

impl<'a> Decorations<'a> {
    pub fn decorate(&mut self, instruction: &'a Instruction) -> Result<()> {
        let words = instruction.rest(1);
        // An id may carry any number of annotations, and none of them changes the code.
        if instruction.word(1)? == Decoration::UserSemantic as u32 {
            return Ok(());
        }
        if instruction.word(1)? == Decoration::LinkageAttributes as u32 {
            self.linked_names.insert(instruction.string(2)?);
        }
        self.add(instruction.word(0)?, &[words])
    }

    pub fn apply_group(&mut self, instruction: &Instruction) -> Result<()> {
        let group = self.by_id.get(&instruction.word(0)?).cloned().unwrap_or_default();
        instruction.rest(1).iter().try_for_each(|&target| self.add(target, &group))
    }

    /// `words` are the decoration's number and its operands. Only these two are more than hints.
    pub fn decorate_member(&mut self, structure: Id, index: u32, words: &[u32]) {
        match (words.first().copied().and_then(Decoration::from_u32), words.get(1)) {
            (Some(Decoration::Offset), Some(&offset)) => {
                _ = self.offsets.insert((structure, index), offset)
            }
            (Some(Decoration::Volatile), _) => self.has_volatile_members = true,
            _ => {}
        }
    }

    pub fn apply_group_to_members(&mut self, instruction: &Instruction) -> Result<()> {
        let group = self.by_id.get(&instruction.word(0)?).cloned().unwrap_or_default();
        for &[structure, index] in instruction.rest(1).as_chunks().0 {
            group.iter().for_each(|words| self.decorate_member(structure, index, words));
        }
        Ok(())
    }

    /// Whether a conversion's result is rounded or saturated in a way of its own.
    pub fn changes_conversion(&self, id: Id) -> bool {
        self.has(id, Decoration::FPRoundingMode) || self.has(id, Decoration::SaturatedConversion)
    }

    fn add(&mut self, target: Id, decorations: &[&'a [u32]]) -> Result<()> {
        let list = self.by_id.entry(target).or_default();
        list.extend(decorations);
        ensure!(list.len() <= MAX_PER_ID, "%{target} has more than {MAX_PER_ID} decorations");
        Ok(())
    }

    /// The operands of each such decoration on `id`.
    fn all(&self, id: Id, decoration: Decoration) -> impl Iterator<Item = &'a [u32]> {
        let list = self.by_id.get(&id).into_iter().flatten();
        list.filter_map(move |words| words.strip_prefix(&[decoration as u32]))
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.all(id, decoration).next().is_some()
    }

    /// The decoration's first operand.
    pub fn word(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.all(id, decoration).next()?.first().copied()
    }

    pub fn has_attribute(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        self.all(id, Decoration::FuncParamAttr).any(|words| words == [attribute as u32])
    }

    pub fn linkage(&self, id: Id) -> Result<Option<(String, LinkageType)>> {
        let Some(words) = self.all(id, Decoration::LinkageAttributes).next() else {
            return Ok(None);
        };
        let name = parse::string(words)?;
        let kind = words.last().and_then(|&word| LinkageType::from_u32(word));
        ensure!(kind.is_some(), "the symbol {name} has an unknown linkage type");
        Ok(kind.map(|kind| (name, kind)))
    }
}
