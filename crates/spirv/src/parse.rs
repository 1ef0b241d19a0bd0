//! Splits a module into instructions, by `rspirv`'s grammar.
//!
//! Operands stay raw words. `rspirv`'s own operand parser refuses modules that real compilers
//! write: an `OpSpecConstantOp` with several indices, a vendor's decoration that is newer than its
//! tables, or a file name that is not UTF-8.

use crate::error::{Result, bail, ensure, error};
use rspirv::grammar::{self, INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

const HEADER_WORDS: usize = 5;

pub type Id = u32;

#[derive(Clone, Debug)]
pub struct Instruction<'a> {
    pub op: Op,
    pub name: &'static str,
    /// The result's type and id, or 0, which is never a valid id.
    pub ty: Id,
    pub id: Id,
    pub operands: Cow<'a, [u32]>,
    /// The index of the instruction's first word.
    pub offset: usize,
}

impl Instruction<'_> {
    pub fn word(&self, index: usize) -> Result<u32> {
        self.optional(index).ok_or_else(|| error!("it has too few operands"))
    }

    pub fn optional(&self, index: usize) -> Option<u32> {
        self.operands.get(index).copied()
    }

    /// The operands from `index` on.
    pub fn rest(&self, index: usize) -> &[u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    pub fn string(&self, index: usize) -> Result<String> {
        string(self.rest(index))
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Op{}", self.name)?;
        if self.id != 0 {
            write!(f, " %{}", self.id)?;
        }
        write!(f, " at word {}", self.offset)
    }
}

/// The literal string that starts `words`.
pub fn string(words: &[u32]) -> Result<String> {
    let all = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = all.take_while(|&byte| byte != 0).collect();
    ensure!(bytes.len() < words.len() * 4, "its string has no terminating zero");
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Checks the header, and returns the whole module as words.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let words: Vec<u32> = chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect();
    ensure!(
        words.len() >= HEADER_WORDS && rest.is_empty(),
        "the module is truncated: {} bytes are not a header and whole words",
        bytes.len()
    );
    ensure!(words[0] != MAGIC_NUMBER.swap_bytes(), "the module has the wrong byte order");
    ensure!(words[0] == MAGIC_NUMBER, "the module does not start with the magic number");
    let (major, minor) = (words[1] >> 16, (words[1] >> 8) & 0xff);
    ensure!(
        major == 1 && minor <= 6,
        "the module has version {major}.{minor}, and Sorrel takes 1.0 to 1.6"
    );
    Ok(words)
}

pub fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let table: HashMap<u32, _> =
        INSTRUCTION_TABLE.iter().map(|entry| (entry.opcode as u32, entry)).collect();
    let mut instructions: Vec<Instruction> = Vec::new();
    let mut offset = HEADER_WORDS;
    while let Some(&first) = words.get(offset) {
        let (opcode, count) = (first & 0xffff, (first >> 16) as usize);
        let Some(grammar) = table.get(&opcode) else {
            bail!("the instruction at word {offset} has the unknown opcode {opcode}");
        };
        let name = grammar.opname;
        ensure!(count > 0, "Op{name} at word {offset} has a word count of 0");
        let Some(operands) = words.get(offset + 1..offset + count) else {
            bail!("the module is truncated in the middle of Op{name} at word {offset}");
        };
        let instruction = decode(grammar, operands, offset)?;
        match (continued(instruction.op), instructions.last_mut()) {
            (Some(op), Some(last)) if last.op == op => {
                last.operands.to_mut().extend(instruction.rest(0))
            }
            _ => instructions.push(instruction),
        }
        offset += count;
    }
    Ok(instructions)
}

fn decode<'a>(
    grammar: &grammar::Instruction<'static>,
    mut words: &'a [u32],
    offset: usize,
) -> Result<Instruction<'a>> {
    let name = grammar.opname;
    let required = grammar
        .operands
        .iter()
        .filter(|operand| operand.quantifier == OperandQuantifier::One)
        .count();
    ensure!(
        words.len() >= required,
        "Op{name} at word {offset} has {} operands and needs {required}",
        words.len()
    );
    let mut take = |kind| {
        if !grammar.operands.iter().any(|operand| operand.kind == kind) {
            return Ok(0);
        }
        match words.split_off_first() {
            Some(&id) if id != 0 => Ok(id),
            _ => Err(error!("Op{name} at word {offset} uses the id 0")),
        }
    };
    let ty = take(OperandKind::IdResultType)?;
    let id = take(OperandKind::IdResult)?;
    Ok(Instruction { op: grammar.opcode, name, ty, id, operands: Cow::Borrowed(words), offset })
}

/// The instruction that `op` adds more operands to, where 65,535 words are too few.
fn continued(op: Op) -> Option<Op> {
    match op {
        Op::TypeStructContinuedINTEL => Some(Op::TypeStruct),
        Op::ConstantCompositeContinuedINTEL => Some(Op::ConstantComposite),
        Op::SpecConstantCompositeContinuedINTEL => Some(Op::SpecConstantComposite),
        Op::CompositeConstructContinuedINTEL => Some(Op::CompositeConstruct),
        _ => None,
    }
}
