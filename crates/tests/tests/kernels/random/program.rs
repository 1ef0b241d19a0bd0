//! A random kernel as a tree, and its text as a case file.

use super::grammar::{INPUT_WORDS, PARAMETERS, PRELUDE, VARIABLES};
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A `uint`.
    Value,
    Condition,
    /// An index into the input, of any integer type.
    Index,
    /// A statement that its blocks can stand in for.
    Statement,
    /// A statement whose barriers keep its blocks free of races.
    Phase,
}

/// In `text`, `$0` stands for the first operand and `@0` for the first block.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub text: String,
    pub operands: Vec<Node>,
    pub blocks: Vec<Vec<Node>>,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// `inline`, `__attribute__((noinline))` and so on.
    pub attributes: &'static str,
    pub body: Vec<Node>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub seed: u64,
    /// A helper calls only those before it. The kernel comes last.
    pub functions: Vec<Function>,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    pub sub_group_size: u32,
    pub scalar: u32,
}

impl Node {
    pub fn leaf(kind: Kind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), operands: Vec::new(), blocks: Vec::new() }
    }

    pub fn render(&self) -> String {
        let mut text = self.text.clone();
        for (index, operand) in self.operands.iter().enumerate() {
            text = text.replace(&format!("${index}"), &operand.render());
        }
        for (index, block) in self.blocks.iter().enumerate() {
            text = text.replace(&format!("@{index}"), &format!("{{\n{}}}", render_block(block)));
        }
        text
    }
}

pub fn render_block(block: &[Node]) -> String {
    block.iter().map(|statement| statement.render() + "\n").collect()
}

pub fn mentions(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}

/// Declares the variables that a body mentions.
fn with_variables(body: String, parameters: &str) -> String {
    let used =
        VARIABLES.iter().filter(|(name, _)| mentions(&body, name) && !mentions(parameters, name));
    used.map(|(_, declaration)| format!("{declaration}\n")).collect::<String>() + &body
}

fn indent(text: &str) -> String {
    let mut depth = 0;
    let lines = text.lines().map(|line| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    });
    lines.collect()
}

impl Program {
    pub fn to_case(&self) -> String {
        let items: usize = self.global.iter().product();
        let source = self.source();
        let list =
            |sizes: &[usize]| sizes.iter().map(|size| format!(" {size}")).collect::<String>();
        let outputs = [
            ("uint", "words", 9 * items),
            ("uchar", "bytes", 2 * items),
            ("ulong", "longs", items),
            ("uint", "quads", 4 * items),
            ("uint", "counters", 48),
        ];
        let mut text = format!("// The random kernel of seed {}.\n", self.seed);
        text += "//! options -cl-std=CL3.0 -w\n";
        writeln!(text, "//! buffer uint in[{INPUT_WORDS}] = random 1").unwrap();
        for (element, name, length) in outputs {
            writeln!(text, "//! buffer {element} {name}[{length}] = 7").unwrap();
        }
        let (global, local, offset) = (list(&self.global), list(&self.local), list(&self.offset));
        let arguments = format!("in, words, bytes, longs, quads, counters, int {}", self.scalar);
        writeln!(text, "//! run test({arguments})").unwrap();
        writeln!(text, "//!   global{global} local{local} offset{offset}").unwrap();
        for (_, name, _) in outputs {
            writeln!(text, "//! expect {name} = reference").unwrap();
        }
        writeln!(text, "#define ITEMS {items}").unwrap();
        text + PRELUDE + &indent(&source)
    }

    fn source(&self) -> String {
        let (kernel, helpers) = self.functions.split_last().unwrap();
        let mut body = render_block(&kernel.body);
        let mut source = String::new();
        for (index, helper) in helpers.iter().enumerate().rev() {
            if mentions(&body, &format!("helper{index}"))
                || mentions(&source, &format!("helper{index}"))
            {
                let own = "local uint *tile, uint v0, uint u0, private uint *p, Record r0";
                let body = with_variables(render_block(&helper.body) + "return h;\n", own);
                let head = format!("{} uint helper{index}", helper.attributes);
                source = format!("\n{head}({PARAMETERS}, {own}) {{\n{body}}}\n{source}");
            }
        }
        if mentions(&body, "tile") || source.contains("tile[") || source.contains("(tile") {
            let size: usize = self.local.iter().product();
            body = format!("local uint tile[{size}];\ntile[lid] = id;\nBARRIER;\n{body}");
        } else if !source.is_empty() {
            body = format!("local uint *tile = NULL;\n{body}");
        }
        let body = with_variables(body + "words[id] = h;\n", "");
        source += "\n";
        if source.contains("sub_group") || body.contains("sub_group") {
            let size = self.sub_group_size;
            writeln!(source, "__attribute__((intel_reqd_sub_group_size({size})))").unwrap();
        }
        source + &format!("kernel void test({PARAMETERS}) {{\n{body}}}\n")
    }
}
