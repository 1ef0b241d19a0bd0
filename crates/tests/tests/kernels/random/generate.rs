//! Expands the grammar into a kernel and its launches.

use super::grammar::{Grammar, Section, Topics};
use super::program::{Declaration, Function, Home, Kind, Launch, Node, Program};
use super::shape::Shape;
use super::words::Words;
use crate::abilities::SUB_GROUPS_OF;
use fastrand::Rng;

/// Like the devices' abilities, these are topics that are not left to chance. The first says that
/// another driver runs the kernel, and the second that all devices have some sub-group size in common.
pub const PEER: &str = "peer";
pub const COMMON_SUB_GROUPS: &str = "common_sub_groups";

/// The kinds of section in the grammar.
#[rustfmt::skip]
pub const KINDS: &[&str] = &[
    "topics", "options", "attribute", "helper attribute", "definition", "parameter", "passed",
    "variable", "uniform leaf", "leaf", "value", "varying value", "tile value", "own tile value",
    "plain condition", "condition", "varying condition", "index", "opening", "ending", "statement",
    "control", "exit", "call", "together", "phase", "own tile store", "atomic tile store",
];

/// The most statements in a kernel. The passes that make the fastest code give up on long ones.
const LENGTHS: [usize; 8] = [1, 2, 2, 3, 4, 6, 9, 14];
/// The loop counters go from `i0` and `k0` to `i2` and `k2`.
const MAX_NESTING: usize = 3;

/// What a work-item may do with `tile`, the memory that its group shares.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tile {
    Readable,
    OwnWord,
    Atomic,
}

/// What is allowed at one point of a function.
#[derive(Clone)]
struct Scope {
    /// The whole work-group gets here together.
    together: bool,
    /// Operands must be the same in the whole work-group.
    uniform: bool,
    tile: Tile,
    /// The statements that leave a block, and whether some work-items may take one without the rest.
    exits: Vec<(String, bool)>,
    nesting: usize,
    operand_depth: usize,
}

struct Generator<'a> {
    random: Rng,
    topics: Topics,
    sections: Vec<&'a Section>,
    /// Each kernel draws on only some of the templates, so that rare ones meet often.
    theme: u64,
    max_operand_depth: usize,
    statements_left: usize,
    labels: usize,
    /// For each helper so far, whether the whole work-group must call it together.
    helpers: Vec<bool>,
}

/// `platform` holds what all the devices can do, and [`PEER`] if it applies.
pub fn program(grammar: &Grammar, platform: &Topics, seed: u64) -> Program {
    let mut random = Rng::with_seed(seed.wrapping_mul(0x2545_f491_4f6c_dd1d));
    let mut topics = platform.clone();
    let sizes = platform.0.iter().filter_map(|it| it.strip_prefix(SUB_GROUPS_OF)?.parse().ok());
    let sizes: Vec<usize> = sizes.filter(|&size| size > 1).collect();
    let sub_group = sizes.get(usize::from(random.u16(..)) % sizes.len().max(1)).copied();
    topics.0.extend(sub_group.map(|_| COMMON_SUB_GROUPS.into()));
    let given = topics.0.len();
    for (name, chance, conditions) in grammar.topics() {
        if 100.0 * random.f64() < chance && topics.meet(conditions) && !topics.has(name) {
            topics.0.push(name.into());
        }
    }
    let mut generator = Generator {
        sections: grammar.sections(&topics),
        topics,
        theme: random.u64(..),
        max_operand_depth: [2, 2, 3, 3, 4][random.usize(..5)],
        random,
        statements_left: 0,
        labels: 0,
        helpers: Vec::new(),
    };
    let helpers = if generator.topics.has("helpers") { generator.random.usize(1..4) } else { 0 };
    let mut functions: Vec<_> = (0..helpers).map(|_| generator.helper()).collect();
    functions.push(generator.kernel());
    let (declarations, arguments): (Vec<_>, Vec<_>) = generator.declarations().into_iter().unzip();
    let launches = generator.launches(&arguments);
    Program {
        seed,
        options: generator.one_of_each("options"),
        warm: generator.random.usize(1..launches.len().max(2)),
        topics: Topics(generator.topics.0.split_off(given)),
        sub_group: sub_group.unwrap_or(1),
        declarations,
        functions,
        launches,
    }
}

impl Scope {
    fn new(together: bool, exit: &str) -> Self {
        let exits = vec![(exit.into(), !together)];
        Self { together, uniform: false, tile: Tile::Readable, exits, nesting: 0, operand_depth: 0 }
    }

    fn nested(&self, together: bool) -> Self {
        let mut exits = self.exits.clone();
        exits.retain(|exit| together || exit.1);
        Self { together, uniform: false, exits, nesting: self.nesting + 1, ..*self }
    }

    fn with_exit(mut self, exit: &str) -> Self {
        self.exits.retain(|other| other.0 != exit);
        self.exits.push((exit.into(), !self.together));
        self
    }
}

/// What a declaration has after `=>`, with its choices still open, and the words that it may repeat.
type Tail = (String, Words);

impl<'a> Generator<'a> {
    fn helper(&mut self) -> Function {
        let together = self.topics.has("together") && self.random.u8(..3) == 0;
        let length = self.random.usize(1..5);
        let body = self.body(&Scope::new(together, "return h + v0;"), length);
        self.helpers.push(together);
        Function { attributes: self.one_of_each("helper attribute"), body }
    }

    fn kernel(&mut self) -> Function {
        let mut length = LENGTHS[self.random.usize(..LENGTHS.len())];
        let mut body = Vec::new();
        if self.topics.has("together") {
            body = self.body(&Scope::new(true, "return;"), length + 1);
            length = self.random.usize(..3);
        }
        // Past the last barrier, work-items may return when they like.
        let apart = Scope::new(false, "return;");
        if self.topics.has("guarded") {
            body.push(self.instance("opening", &apart));
        }
        body.extend(self.body(&apart, length));
        let ending = self.choose(&[(1, "ending")]).1;
        body.push(self.expand(Kind::Ending, ending, &apart));
        Function { attributes: self.one_of_each("attribute"), body }
    }

    fn body(&mut self, scope: &Scope, length: usize) -> Vec<Node> {
        self.statements_left = length;
        std::iter::from_fn(|| (self.statements_left > 0).then(|| self.statement(scope))).collect()
    }

    /// One of the alternatives for each name, in the grammar's order.
    fn declarations(&mut self) -> Vec<(Declaration, Tail)> {
        let mut all = Vec::new();
        for section in &self.sections {
            let Some(home) = Home::of(&section.kind) else { continue };
            let named = section.templates.iter().map(|template| {
                template.split_once(':').expect("a declaration starts with its names")
            });
            all.extend(named.map(|(names, text)| (home, names, text.trim_start())));
        }
        let lots: Vec<u64> = all.iter().map(|_| self.random.u64(..)).collect();
        let mut chosen = Vec::new();
        for (&(home, names, text), lot) in all.iter().zip(&lots) {
            if all.iter().zip(&lots).any(|(other, its)| other.1 == names && its > lot) {
                continue;
            }
            let (head, rest) = text.split_once("=>").unwrap_or((text, ""));
            let (tail, more) = rest.split_once('\n').unwrap_or((rest, ""));
            let mut words = Words::default();
            let mut fill = |text: &str| words.fill(text.trim(), &mut self.random);
            let (text, more) = (fill(head), fill(more));
            let read = if home == Home::Parameter { String::new() } else { fill(tail) };
            let names = names.split(' ').map(String::from).collect();
            let declaration = Declaration { home, names, text, more, read };
            chosen.push((declaration, (tail.trim().to_string(), words)));
        }
        chosen
    }

    /// Each launch keeps some of what the one before had, as specialised code would like.
    fn launches(&mut self, tails: &[Tail]) -> Vec<Launch> {
        let random = &mut self.random;
        let mut launches: Vec<Launch> = Vec::new();
        for _ in 0..[1, 1, 1, 1, 2, 2, 2, 3][random.usize(..8)] {
            let last = launches.last();
            let shape = match last {
                Some(last) if random.bool() => last.shape.clone(),
                _ => Shape::new(random, &self.topics, last.map(|last| &last.shape)),
            };
            let arguments = tails.iter().enumerate().map(|(index, (tail, words))| match last {
                Some(last) if random.bool() => last.arguments[index].clone(),
                _ => words.clone().fill(tail, random),
            });
            let arguments = arguments.collect();
            launches.push(Launch { shape, arguments });
        }
        launches
    }

    fn sections(&self, kind: &str) -> Vec<&'a Section> {
        self.sections.iter().copied().filter(|section| section.kind == kind).collect()
    }

    /// A template from each section of a kind, on one line.
    fn one_of_each(&mut self, kind: &str) -> String {
        let mut parts = Vec::new();
        for section in self.sections(kind) {
            let template = self.random.choice(&section.templates).expect("no section is empty");
            parts.push(Words::default().fill(template, &mut self.random));
        }
        parts.join(" ")
    }

    /// Whether this kernel's theme includes a template. Three in five do.
    fn likes(&self, template: &str) -> bool {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Rng::with_seed(template.bytes().fold(self.theme, mix)).u8(..5) < 3
    }

    /// Picks a kind by its weight, and then a section of it. So a topic's few templates are as likely
    /// as all the common ones together.
    fn choose(&mut self, kinds: &[(usize, &'static str)]) -> (&'static str, &'a str) {
        let offered =
            kinds.iter().filter(|(_, kind)| self.sections.iter().any(|it| it.kind == *kind));
        let slots: Vec<_> =
            offered.flat_map(|&(weight, kind)| std::iter::repeat_n(kind, weight)).collect();
        let kind = self.random.choice(slots).expect("some kind has a section");
        let section = self.random.choice(self.sections(kind)).expect("it was offered");
        let mut liked: Vec<_> = section.templates.iter().filter(|it| self.likes(it)).collect();
        if liked.is_empty() {
            liked.extend(&section.templates);
        }
        (kind, self.random.choice(liked).expect("no section is empty"))
    }

    fn instance(&mut self, kind: &'static str, scope: &Scope) -> Node {
        let (_, template) = self.choose(&[(1, kind)]);
        self.expand(Kind::Statement, template, scope)
    }

    fn callable(&self, scope: &Scope) -> Vec<usize> {
        (0..self.helpers.len()).filter(|&index| scope.together || !self.helpers[index]).collect()
    }

    fn statement(&mut self, scope: &Scope) -> Node {
        self.statements_left = self.statements_left.saturating_sub(1);
        let when = |allowed: bool, weight: usize| usize::from(allowed) * weight;
        let (readable, may_nest) = (scope.tile == Tile::Readable, scope.nesting < MAX_NESTING);
        let (kind, template) = self.choose(&[
            (14, "statement"),
            (when(may_nest && self.statements_left > 0, 7), "control"),
            (when(!scope.exits.is_empty() && scope.nesting > 0, 3), "exit"),
            (when(readable && !self.callable(scope).is_empty(), 8), "call"),
            (when(scope.together, 10), "together"),
            (when(scope.together && readable && may_nest, 8), "phase"),
            (when(scope.tile == Tile::OwnWord, 25), "own tile store"),
            (when(scope.tile == Tile::Atomic, 25), "atomic tile store"),
        ]);
        let mut scope = scope.clone();
        if kind == "control" {
            scope.uniform = self.random.u8(..5) < if scope.together { 3 } else { 1 };
        } else if kind == "exit" {
            let exit = self.random.choice(scope.exits).expect("there is a way out");
            scope.uniform = !exit.1 || self.random.u8(..6) == 0;
            scope.exits = vec![exit];
        }
        self.expand(if kind == "phase" { Kind::Phase } else { Kind::Statement }, template, &scope)
    }

    fn operand(&mut self, kind: Kind, scope: &Scope) -> Node {
        let scope = Scope { operand_depth: scope.operand_depth + 1, ..scope.clone() };
        let varying = usize::from(!scope.uniform);
        let deeper = self.max_operand_depth.saturating_sub(scope.operand_depth);
        let tile = |state: Tile| usize::from(scope.tile == state) * varying * deeper.min(1);
        let (_, template) = match kind {
            Kind::Condition => self.choose(&[
                (2, "plain condition"),
                (deeper.min(1), "condition"),
                (4 * varying, "varying condition"),
            ]),
            Kind::Index => self.choose(&[(1, "index")]),
            _ => self.choose(&[
                (2, "uniform leaf"),
                (5 * varying, "leaf"),
                (3 * deeper, "value"),
                (3 * deeper * varying, "varying value"),
                (4 * tile(Tile::Readable), "tile value"),
                (4 * tile(Tile::OwnWord), "own tile value"),
            ]),
        };
        self.expand(kind, template, &scope)
    }

    fn block(&mut self, letter: char, scope: &Scope, together: bool, label: usize) -> Vec<Node> {
        let inner = scope.nested(together);
        let phase = |tile| Scope { tile, exits: Vec::new(), ..scope.nested(true) };
        let inner = match letter {
            'B' => inner,
            'L' => inner.with_exit("break;").with_exit("continue;"),
            'S' => inner.with_exit("break;"),
            'G' => inner.with_exit(&format!("goto end{label};")),
            'W' => phase(Tile::OwnWord),
            'A' => phase(Tile::Atomic),
            _ => panic!("the grammar has no `${letter}`"),
        };
        let length = [1, 1, 2, 3][self.random.usize(..4)].min(self.statements_left.max(1));
        (0..length).map(|_| self.statement(&inner)).collect()
    }

    fn expand(&mut self, kind: Kind, template: &str, scope: &Scope) -> Node {
        // A uniform loop may still let some work-items leave early, and then holds no barrier.
        let together = scope.together && scope.uniform && self.random.u8(..5) > 0;
        self.labels += 1;
        let label = self.labels;
        let template = Words::default().fill(template, &mut self.random);
        let mut pieces = template.split('$');
        let mut node = Node::leaf(kind, pieces.next().unwrap_or_default());
        for piece in pieces {
            let letter = piece.chars().next().expect("a letter follows `$`");
            let mut operand = |kind, scope| {
                assert!(node.operands.len() < 10, "`{template}` has too many operands");
                node.operands.push(self.operand(kind, scope));
                format!("${}", node.operands.len() - 1)
            };
            let text = match letter {
                'e' => operand(Kind::Value, scope),
                'c' => operand(Kind::Condition, scope),
                'i' => operand(Kind::Index, scope),
                'u' => operand(Kind::Value, &Scope { uniform: true, ..scope.clone() }),
                '0'..='9' => format!("${letter}"),
                'n' => format!("{}{}", if together { 'k' } else { 'i' }, scope.nesting),
                'l' => label.to_string(),
                'f' => {
                    let helper = self.random.choice(self.callable(scope));
                    format!("helper{}", helper.expect("there is a helper to call"))
                }
                'x' => scope.exits[0].0.clone(),
                _ => {
                    node.blocks.push(self.block(letter, scope, together, label));
                    format!("@{}", node.blocks.len() - 1)
                }
            };
            node.text += &(text + &piece[1..]);
        }
        node
    }
}
