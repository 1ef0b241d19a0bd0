//! The module's numbered metadata nodes, line tables among them.

use crate::value::{list, quoted};
use std::collections::HashMap;
use std::fmt::{self, Write};

/// Shows as a reference to the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(usize);

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "!{}", self.0)
    }
}

/// A place in the source.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub file: Node,
    pub line: u32,
    pub column: u32,
}

/// A function in the line tables.
#[derive(Clone, Copy)]
pub struct Subprogram {
    pub node: Node,
    pub start: Line,
}

#[derive(Default)]
pub struct Metadata {
    text: String,
    count: usize,
    shared: HashMap<String, Node>,
    unit: Option<Node>,
}

impl Metadata {
    /// A node that is the same as no other. `contents` is given the node itself.
    pub fn distinct(&mut self, contents: impl FnOnce(Node) -> String) -> Node {
        self.add(|node| format!("distinct {}", contents(node)))
    }

    pub fn node(&mut self, contents: String) -> Node {
        if let Some(&node) = self.shared.get(&contents) {
            return node;
        }
        let node = self.add(|_| contents.clone());
        self.shared.insert(contents, node);
        node
    }

    pub fn tuple<T: fmt::Display>(&mut self, items: impl IntoIterator<Item = T>) -> Node {
        self.node(format!("!{{{}}}", list(items)))
    }

    pub fn strings<T: AsRef<str>>(&mut self, items: impl IntoIterator<Item = T>) -> Node {
        self.tuple(items.into_iter().map(|item| format!("!{}", quoted(item.as_ref()))))
    }

    fn add(&mut self, contents: impl FnOnce(Node) -> String) -> Node {
        let node = Node(self.count);
        self.count += 1;
        let _ = writeln!(self.text, "{node} = {}", contents(node));
        node
    }

    pub fn file(&mut self, name: &str) -> Node {
        self.node(format!("!DIFile(filename: {}, directory: \"\")", quoted(name)))
    }

    pub fn subprogram(&mut self, name: &str, start: Line) -> Subprogram {
        let Line { file, line, .. } = start;
        let unit = self.unit.unwrap_or_else(|| {
            self.distinct(|_| format!("!DICompileUnit(language: DW_LANG_OpenCL, file: {file}, emissionKind: LineTablesOnly)"))
        });
        self.unit = Some(unit);
        let node = self.distinct(|_| {
            format!(
                "!DISubprogram(name: {}, scope: {file}, file: {file}, line: {line}, scopeLine: {line}, \
                 type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition, unit: {unit})",
                quoted(name)
            )
        });
        Subprogram { node, start }
    }

    pub fn location(&mut self, function: Subprogram, Line { file, line, column }: Line) -> Node {
        let mut scope = function.node;
        if file != function.start.file {
            scope = self.node(format!(
                "!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)"
            ));
        }
        let column = u16::try_from(column).unwrap_or(0);
        self.node(format!("!DILocation(line: {line}, column: {column}, scope: {scope})"))
    }

    pub fn finish(mut self) -> String {
        if let Some(unit) = self.unit {
            let version = self.tuple(["i32 2", "!\"Debug Info Version\"", "i32 3"]);
            let _ = writeln!(
                self.text,
                "!llvm.dbg.cu = !{{{unit}}}\n!llvm.module.flags = !{{{version}}}"
            );
        }
        self.text
    }
}
