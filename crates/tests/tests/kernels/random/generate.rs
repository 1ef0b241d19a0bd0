//! Expands the grammar into a kernel and a launch.

use super::grammar::*;
use super::program::{Function, Kind, Node, Program};
use fastrand::Rng;

type Table = &'static [&'static str];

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

struct Generator {
    random: Rng,
    /// Each kernel draws on only some of the templates, so that rare ones meet often.
    theme: u64,
    statements_left: usize,
    labels: usize,
    /// For each helper so far, whether the whole work-group must call it together.
    helpers: Vec<bool>,
}

pub fn program(seed: u64) -> Program {
    let mut random = Rng::with_seed(seed.wrapping_mul(0x2545_f491_4f6c_dd1d));
    let theme = random.u64(..);
    let mut generator = Generator { random, theme, statements_left: 0, labels: 0, helpers: vec![] };
    let mut functions = Vec::new();
    for _ in 0..generator.random.usize(0..4) {
        functions.push(generator.helper());
    }
    functions.push(generator.kernel());

    let random = &mut generator.random;
    let [global, local, offset] = launch(random);
    let on_gpu = std::env::var("SORREL_TEST_DEVICE").is_ok_and(|device| device == "gpu");
    let sub_group_size = if on_gpu { [32; 3] } else { [8, 16, 32] }[random.usize(..3)];
    let scalar = [random.u32(1..20), random.u32(1..global[0] as u32 + 2)][random.usize(..2)];
    Program { seed, functions, global, local, offset, sub_group_size, scalar }
}

fn launch(random: &mut Rng) -> [Vec<usize>; 3] {
    const WIDTHS: [usize; 16] = [1, 2, 3, 4, 7, 8, 13, 16, 16, 17, 32, 33, 64, 64, 100, 128];
    loop {
        let dimensions = [1, 1, 2, 2, 3][random.usize(..5)];
        let mut local = vec![WIDTHS[random.usize(..WIDTHS.len())]];
        local.extend((1..dimensions).map(|_| [1, 2, 3, 4, 5, 8][random.usize(..6)]));
        let (ragged, shifted) = (random.u8(..5) == 0, random.u8(..3) == 0);
        let mut whole_groups = |size: &usize| {
            size * random.usize(1..4) + if ragged { random.usize(..*size) } else { 0 }
        };
        let global: Vec<_> = local.iter().map(&mut whole_groups).collect();
        let offset = local.iter().map(|_| if shifted { random.usize(..20) } else { 0 }).collect();
        if local.iter().product::<usize>() <= 256 && global.iter().product::<usize>() <= 768 {
            return [global, local, offset];
        }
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

impl Generator {
    fn helper(&mut self) -> Function {
        let together = self.random.u8(..3) == 0 && self.has("barriers");
        let mut body = self.body(&Scope::new(together, "return h + v0;"), 6);
        body.extend(self.results());
        self.helpers.push(together);
        let attributes = ["static", "static __attribute__((noinline))"][self.random.usize(..2)];
        Function { attributes, body }
    }

    fn kernel(&mut self) -> Function {
        let mut body = Vec::new();
        if self.has("barriers") {
            body = self.body(&Scope::new(true, "return;"), 18);
        }
        // Past the last barrier, work-items may return when they like.
        let length = if body.is_empty() { 20 } else { 6 };
        body.extend(self.body(&Scope::new(false, "return;"), length));
        body.extend(self.results());
        Function { attributes: "", body }
    }

    fn body(&mut self, scope: &Scope, length: usize) -> Vec<Node> {
        self.statements_left = self.random.usize(2..length * 2);
        std::iter::from_fn(|| (self.statements_left > 0).then(|| self.statement(scope))).collect()
    }

    /// Makes the variables' last values count.
    fn results(&mut self) -> Vec<Node> {
        let scope = Scope::new(false, "");
        let mut results = Vec::new();
        for read in READS {
            if read.starts_with('v') || self.random.u8(..3) > 0 {
                results.push(self.expand(
                    Kind::Statement,
                    &format!("h = h * 33 + {read};"),
                    &scope,
                ));
            }
        }
        results
    }

    /// Whether this kernel's theme includes a feature or template. Three in five do.
    fn has(&self, name: &str) -> bool {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Rng::with_seed(name.bytes().fold(self.theme, mix)).u8(..5) < 3
    }

    fn choose(&mut self, tables: &[(usize, Table)]) -> (Table, &'static str) {
        let slots: Vec<_> =
            tables.iter().flat_map(|&(weight, table)| std::iter::repeat_n(table, weight)).collect();
        let table = slots[self.random.usize(..slots.len())];
        let themed: Vec<_> = table.iter().copied().filter(|template| self.has(template)).collect();
        (table, self.random.choice(themed).unwrap_or(table[0]))
    }

    fn callable(&self, scope: &Scope) -> Vec<usize> {
        (0..self.helpers.len()).filter(|&index| scope.together || !self.helpers[index]).collect()
    }

    fn statement(&mut self, scope: &Scope) -> Node {
        self.statements_left = self.statements_left.saturating_sub(1);
        let when = |allowed: bool, weight: usize| usize::from(allowed) * weight;
        let readable = scope.tile == Tile::Readable;
        let (table, template) = self.choose(&[
            (10, ASSIGNMENTS),
            (4, STORES),
            (when(scope.nesting < 3 && self.statements_left > 0, 7), CONTROL),
            (when(!scope.exits.is_empty(), if scope.nesting > 0 { 3 } else { 1 }), EXITS),
            (when(readable && !self.callable(scope).is_empty(), 3), CALLS),
            (when(scope.together, 5), TOGETHER),
            (when(scope.together && readable && scope.nesting < 3, 4), PHASES),
            (when(scope.together && self.has("collectives"), 3), COLLECTIVES),
            (when(scope.tile == Tile::OwnWord, 20), OWN_TILE_STORES),
            (when(scope.tile == Tile::Atomic, 20), ATOMIC_TILE_STORES),
        ]);
        let mut scope = scope.clone();
        if table == CONTROL {
            scope.uniform = self.random.u8(..5) < if scope.together { 3 } else { 1 };
        } else if table == EXITS {
            let exit = self.random.choice(scope.exits).unwrap();
            scope.uniform = !exit.1 || self.random.u8(..6) == 0;
            scope.exits = vec![exit];
        }
        self.expand(if table == PHASES { Kind::Phase } else { Kind::Statement }, template, &scope)
    }

    fn operand(&mut self, kind: Kind, scope: &Scope) -> Node {
        let scope = Scope { operand_depth: scope.operand_depth + 1, ..scope.clone() };
        let varying = usize::from(!scope.uniform);
        let deeper = 4usize.saturating_sub(scope.operand_depth);
        let tile = usize::from(scope.tile == Tile::Readable && self.has("barriers"));
        let (_, template) = match kind {
            Kind::Condition if deeper == 0 => self.choose(&[(1, &CONDITIONS[..4])]),
            Kind::Condition => self.choose(&[(1, CONDITIONS), (varying, VARYING_CONDITIONS)]),
            Kind::Index => self.choose(&[(1, INDICES)]),
            _ => self.choose(&[
                (2, UNIFORM_LEAVES),
                (4 * varying, VARYING_LEAVES),
                (2 * varying, READS),
                (2 * deeper, VALUES),
                (deeper * varying, VARYING_VALUES),
                (deeper.min(2) * varying * tile, TILE_VALUES),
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
        (0..self.random.usize(1..4)).map(|_| self.statement(&inner)).collect()
    }

    fn word(&mut self, choices: &str) -> String {
        match choices.split_once("..") {
            Some((a, b)) => {
                self.random.i32(a.parse::<i32>().unwrap()..b.parse().unwrap()).to_string()
            }
            None => self.random.choice(choices.split(' ').collect::<Vec<_>>()).unwrap().into(),
        }
    }

    fn expand(&mut self, kind: Kind, template: &str, scope: &Scope) -> Node {
        // A uniform loop may still let some work-items leave early, and then holds no barrier.
        let together = scope.together && scope.uniform && self.random.u8(..5) > 0;
        self.labels += 1;
        let label = self.labels;
        let mut pieces = template.split('$');
        let mut node = Node::leaf(kind, pieces.next().unwrap());
        for piece in pieces {
            let letter = piece.chars().next().unwrap();
            let mut rest = &piece[1..];
            let mut operand = |kind, scope| {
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
                'f' => format!("helper{}", self.random.choice(self.callable(scope)).unwrap()),
                'x' => scope.exits[0].0.clone(),
                '(' => {
                    let choices;
                    (choices, rest) = rest.split_once(')').unwrap();
                    self.word(choices)
                }
                _ => {
                    node.blocks.push(self.block(letter, scope, together, label));
                    format!("@{}", node.blocks.len() - 1)
                }
            };
            node.text += &(text + rest);
        }
        node
    }
}
