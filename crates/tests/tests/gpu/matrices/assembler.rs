//! Assembles the SPIR-V of the matrix tests. Debian 12's `spirv-as` is too old for it, and a machine
//! with a GPU may have none. A literal is a string, or a whole number of 32 bits.

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv;
use std::collections::HashMap;

fn enumerant(name: &str) -> u32 {
    macro_rules! first_of {
        ($($kind:ident)*) => { None$(.or(name.parse::<spirv::$kind>().ok().map(|it| it as u32)))* };
    }
    let found = first_of!(
        StorageClass AddressingModel MemoryModel ExecutionMode BuiltIn Decoration Capability
    );
    found.or((name == "None").then_some(0)).unwrap_or_else(|| panic!("{name} is unknown"))
}

pub fn assemble(text: &str) -> Vec<u8> {
    let (mut ids, mut code) = (HashMap::new(), Vec::new());
    for line in text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with(';')) {
        let (result, rest) = line.split_once(" = ").map_or((None, line), |it| (Some(it.0), it.1));
        let mut operands: Vec<&str> = rest.split_whitespace().collect();
        let name = &operands.remove(0)["Op".len()..];
        let grammar = INSTRUCTION_TABLE.iter().find(|it| it.opname == name).expect(line);
        if let Some(result) = result {
            operands.insert((grammar.operands[0].kind == OperandKind::IdResultType).into(), result);
        }
        let mut words = Vec::new();
        for operand in operands {
            let next_id = ids.len() as u32 + 1;
            if operand.starts_with('%') {
                words.push(*ids.entry(operand).or_insert(next_id));
            } else if operand.starts_with('"') {
                let bytes = [operand.trim_matches('"').as_bytes(), &[0; 4]].concat();
                words.extend(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
            } else {
                // `Kernel` has the same number as an execution model and as a capability.
                words.push(operand.parse().unwrap_or_else(|_| enumerant(operand)));
            }
        }
        code.push((words.len() as u32 + 1) << 16 | grammar.opcode as u32);
        code.extend(words);
    }
    let header = [spirv::MAGIC_NUMBER, 0x0001_0300, 0, ids.len() as u32 + 1, 0];
    header.into_iter().chain(code).flat_map(u32::to_le_bytes).collect()
}
