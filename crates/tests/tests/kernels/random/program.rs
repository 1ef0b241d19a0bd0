//! A random kernel as a tree.

use super::grammar::Topics;
use super::shape::Shape;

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
    /// The statement that stores the hash of the kernel's variables.
    Ending,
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
    /// `static`, `__attribute__((noinline))` and so on.
    pub attributes: String,
    pub body: Vec<Node>,
}

/// Where a declaration is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    File,
    /// A parameter of the kernel, which it hands on to the helpers that use it.
    Parameter,
    /// A variable of the kernel that is handed on likewise. `more` is the helpers' parameter.
    Passed,
    /// A variable of which each function has its own.
    Function,
}

impl Home {
    /// The home of the declarations in a kind of section, if it holds any.
    pub fn of(kind: &str) -> Option<Self> {
        match kind {
            "definition" => Some(Self::File),
            "parameter" => Some(Self::Parameter),
            "passed" => Some(Self::Passed),
            "variable" => Some(Self::Function),
            _ => None,
        }
    }
}

/// Something that is written only if the code mentions one of its names.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub home: Home,
    pub names: Vec<String>,
    pub text: String,
    /// The lines after the one with `=>`. For a parameter, they go to the top of the file.
    pub more: String,
    /// A variable's value as a `uint`, if it can change. That goes into the function's result.
    pub read: String,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub shape: Shape,
    /// One for each declaration, of which only the parameters' are used.
    pub arguments: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub seed: u64,
    pub topics: Topics,
    /// The size that the kernel requires, if its results depend on it.
    pub sub_group: usize,
    pub options: String,
    /// Each comes after those that it uses.
    pub declarations: Vec<Declaration>,
    /// A helper calls only those before it. The kernel comes last.
    pub functions: Vec<Function>,
    pub launches: Vec<Launch>,
    /// How many of the launches the kernel gets to be specialised for in the background.
    pub warm: usize,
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

/// The identifiers and numbers in some code, apart from those that follow a dot.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let chains = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
    chains.filter_map(|chain| chain.split('.').next()).filter(|word| !word.is_empty())
}
