//! Reads the text form.

use crate::passes::NEXT_REGION;
use crate::{
    Access, Atomic, Binary, Block, Cast, Compare, Edge, Flags, Form, Function, FunctionId,
    Functions, Math, MemoryOrder, MemoryScope, Op, Query, Space, Terminator, Type, Value, Values,
    Var, VerifyError, verify,
};
use rustc_hash::FxHashMap;
use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("line {number} cannot be read: `{text}`")]
    Line { number: usize, text: String },
    #[error("the text ends within the function `{0}`")]
    Unfinished(String),
    #[error("the text holds {0} functions where one is expected")]
    Count(usize),
    #[error(transparent)]
    Invalid(#[from] VerifyError),
}

/// Reads and verifies functions, which are numbered in the order of the text.
pub fn parse_functions(text: &str) -> Result<Functions, ParseError> {
    let (mut functions, mut open) = (Functions::new(), None::<Parser>);
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.split(';').next().unwrap_or(line).trim();
        let unreadable = || ParseError::Line { number, text: line.into() };
        open = match open {
            _ if line.is_empty() => continue,
            None => Some(Parser::new(line).ok_or_else(unreadable)?),
            Some(Parser { function, .. }) if line == "}" => {
                verify(&function)?;
                functions.push(function);
                None
            }
            Some(mut parser) => Some(parser.line(line).map(|()| parser).ok_or_else(unreadable)?),
        };
    }
    open.map_or(Ok(functions), |parser| Err(ParseError::Unfinished(parser.function.name)))
}

impl FromStr for Function {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut functions: Vec<Self> =
            parse_functions(text)?.into_iter().map(|(_, it)| it).collect();
        let count = functions.len();
        functions.pop().filter(|_| count == 1).ok_or(ParseError::Count(count))
    }
}

struct Parser<'a> {
    function: Function,
    block: Block,
    blocks: FxHashMap<&'a str, Block>,
    values: FxHashMap<&'a str, Value>,
}

/// Splits at spaces, commas and parentheses, but not within a table's brackets.
fn words(text: &str) -> Vec<&str> {
    let mut in_table = false;
    let separates = move |character: char| {
        in_table = character == '[' || (in_table && character != ']');
        !in_table && " ,()".contains(character)
    };
    text.split(separates).filter(|word| !word.is_empty()).collect()
}

fn is_block_name(word: &str) -> bool {
    word.strip_prefix('b').is_some_and(|number| number.parse::<u32>().is_ok())
}

impl<'a> Parser<'a> {
    fn new(header: &str) -> Option<Self> {
        let ["function", name, ref marks @ .., "{"] = words(header)[..] else { return None };
        let mut function = Function::new(name);
        for &mark in marks {
            match mark {
                "cold" => function.cold = true,
                "reports_fault" => function.reports_fault = true,
                _ => return None,
            }
        }
        let block = function.entry;
        let blocks = FxHashMap::from_iter([("b0", block)]);
        Some(Self { function, block, blocks, values: FxHashMap::default() })
    }

    fn line(&mut self, line: &'a str) -> Option<()> {
        if let Some(label) = line.strip_suffix(':') {
            return self.label(&words(label));
        }
        let (result, rest) = match line.split_once(" = ") {
            Some((result, rest)) => (Some(result.split_once(": ")?), rest),
            None => (None, line),
        };
        let words = words(rest);
        let (name, operands) = words.split_first()?;
        let op = match name.split('.').collect::<Vec<_>>()[..] {
            ["hold", header] => Some(Op::Hold(self.block_named(header)?)),
            ref parts => parse_op(parts),
        };
        let Some(op) = op else {
            self.function[self.block].terminator = self.terminator(name, operands)?;
            return Some(());
        };
        let ty = result.map_or(Some(Type::VOID), |(_, ty)| parse_type(ty))?;
        let args = self.operands(operands)?;
        match op {
            Op::Get(var) => self.declare(var, ty),
            Op::Set(var) => self.declare(var, self.function[*args.first()?].ty),
            _ => {}
        }
        let value = self.function.append(self.block, op, ty, &args);
        self.values.extend(result.map(|(name, _)| (name, value)));
        Some(())
    }

    fn label(&mut self, words: &[&'a str]) -> Option<()> {
        self.block = self.block_named(words.first()?)?;
        for pair in words[1..].chunks(2) {
            let param = self.function.add_param(self.block, parse_type(pair.get(1)?)?);
            self.values.insert(pair[0].strip_suffix(':')?, param);
        }
        Some(())
    }

    /// A variable has the type of its first use.
    fn declare(&mut self, var: Var, ty: Type) {
        let vars = &mut self.function.vars;
        while !vars.is_valid(var) {
            vars.push(Type::VOID);
        }
        if vars[var] == Type::VOID {
            vars[var] = ty;
        }
    }

    fn terminator(&mut self, name: &str, words: &[&'a str]) -> Option<Terminator> {
        let parts: Vec<&[&str]> = words.chunk_by(|_, next| !is_block_name(next)).collect();
        Some(match (name, &parts[..]) {
            ("jump", [edge]) => Terminator::Jump(self.edge(edge)?),
            ("barrier", [edge]) => Terminator::Barrier(self.edge(edge)?),
            ("return", _) => {
                let values = self.operands(words)?;
                self.function.results = values.iter().map(|&it| self.function[it].ty).collect();
                Terminator::Return(values)
            }
            ("unreachable", []) => Terminator::Unreachable,
            ("branch" | "branch.likely" | "branch.unlikely", [[condition], yes, no]) => {
                Terminator::Branch {
                    condition: self.operand(condition)?,
                    edges: [self.edge(yes)?, self.edge(no)?],
                    expect: name.split_once('.').map(|(_, hint)| hint == "likely"),
                }
            }
            _ => return None,
        })
    }

    fn block_named(&mut self, name: &'a str) -> Option<Block> {
        is_block_name(name)
            .then(|| *self.blocks.entry(name).or_insert_with(|| self.function.add_block()))
    }

    fn edge(&mut self, words: &[&'a str]) -> Option<Edge> {
        Some(Edge { block: self.block_named(words[0])?, args: self.operands(&words[1..])? })
    }

    fn operands(&mut self, words: &[&str]) -> Option<Values> {
        words.iter().map(|word| self.operand(word)).collect()
    }

    fn operand(&mut self, word: &str) -> Option<Value> {
        let Some((text, ty)) = word.split_once(':') else {
            return self.values.get(word).copied();
        };
        let ty = parse_type(ty)?;
        let op = if text == "undef" {
            Op::Undef
        } else if let Some(number) = text.strip_prefix('@') {
            Op::Symbol(number.parse().ok()?)
        } else if let Some(table) = text.strip_prefix('[') {
            let lanes = table.strip_suffix(']')?.split(' ').map(|lane| parse_bits(lane, ty));
            Op::Table(lanes.collect::<Option<Box<_>>>().filter(|it| it.len() == ty.lanes.into())?)
        } else {
            Op::Const(parse_bits(text, ty)?)
        };
        Some(self.function.floating(op, ty))
    }
}

fn parse_bits(text: &str, ty: Type) -> Option<u64> {
    Some(match ty.element() {
        Type::F32 => text.parse::<f32>().ok()?.to_bits().into(),
        Type::F64 => text.parse::<f64>().ok()?.to_bits(),
        _ => ty.truncate(text.parse::<i64>().ok()? as u64),
    })
}

fn parse_type(text: &str) -> Option<Type> {
    let (scalar, lanes) = text.split_once('x').unwrap_or((text, "1"));
    let positive = |number: &str| number.parse::<u16>().ok().filter(|&it| it > 0).map(u32::from);
    let scalar = match (scalar, scalar.split_at_checked(1)?) {
        ("void", _) => Type::VOID,
        ("ptr", _) => Type::PTR,
        (_, ("i", bits)) => Type::int(positive(bits)?),
        (_, ("f", bits @ ("16" | "32" | "64"))) => Type::float(positive(bits)?),
        _ => return None,
    };
    Some(scalar.times(positive(lanes)?))
}

fn parse_access(words: &[&str]) -> Option<Access> {
    let [space, align, marks @ ..] = words else { return None };
    let (mut access, mut marks) =
        (Access::new(Space::parse(space)?, align.parse().ok()?), marks.iter());
    while let Some(&mark) = marks.next() {
        match (mark, MemoryOrder::parse(mark)) {
            ("volatile", _) => access.volatile = true,
            ("streaming", _) => access.streaming = true,
            ("descriptor", _) => access.descriptor = true,
            ("array", _) => {
                access.array = Some((marks.next()?.parse().ok()?, marks.next()?.parse().ok()?))
            }
            (_, Some(order)) => access.order = order,
            _ => access.scope = MemoryScope::parse(mark)?,
        }
    }
    Some(access)
}

fn parse_flags(words: &[&str]) -> Option<Flags> {
    let mut flags = Flags::default();
    for &word in words {
        match word {
            "nsw" => flags.no_signed_wrap = true,
            "nuw" => flags.no_unsigned_wrap = true,
            "nnan" => flags.no_nan = true,
            _ => return None,
        }
    }
    Some(flags)
}

fn parse_op(words: &[&str]) -> Option<Op> {
    Some(match *words {
        ["select"] => Op::Select,
        ["class", classes] => Op::Class(classes.parse().ok()?),
        ["foreign", number] => Op::Foreign(number.parse().ok()?),
        ["ptradd", scale] => Op::PtrAdd { scale: scale.parse().ok()? },
        ["load", ref access @ ..] => Op::Load(parse_access(access)?),
        ["store", ref access @ ..] => Op::Store(parse_access(access)?),
        ["atomic", op, ref access @ ..] => Op::Atomic(Atomic::parse(op)?, parse_access(access)?),
        ["fence", order, scope] => {
            Op::Fence(MemoryOrder::parse(order)?, MemoryScope::parse(scope)?)
        }
        ["prefetch"] => Op::Prefetch { writes: false },
        ["prefetch", "write"] => Op::Prefetch { writes: true },
        ["alloca", bytes, align] => {
            Op::Alloca { bytes: bytes.parse().ok()?, align: align.parse().ok()? }
        }
        ["call", callee] => Op::Call(FunctionId::from_u32(callee.parse::<u16>().ok()?.into())),
        ["result", index] => Op::Result(index.parse().ok()?),
        ["get", var] => Op::Get(Var::from_u32(var.parse::<u16>().ok()?.into())),
        ["set", var] => Op::Set(Var::from_u32(var.parse::<u16>().ok()?.into())),
        ["query", query, dimension] => Op::Query(Query::parse(query)?, dimension.parse().ok()?),
        ["argument", offset] => Op::Argument(offset.parse().ok()?),
        ["lane"] => Op::Lane,
        ["frames"] => Op::Frames,
        ["clock"] => Op::Clock,
        ["meet"] => Op::Meet,
        ["ballot"] => Op::Ballot,
        ["readlane"] => Op::ReadLane,
        ["fold", op, form] => Op::Fold(Binary::parse(op)?, Form::parse(form)?),
        ["keep", "next"] => Op::Keep(NEXT_REGION),
        ["keep", slot] => Op::Keep(slot.parse().ok()?),
        ["require"] => Op::Require,
        ["stop"] => Op::Stop,
        ["unanimous"] => Op::Unanimous,
        ["splat"] => Op::Splat,
        ["extract"] => Op::Extract,
        ["insert"] => Op::Insert,
        ["permute"] => Op::Permute,
        ["shuffle", ref picks @ ..] => {
            Op::Shuffle(picks.iter().map(|it| it.parse().ok()).collect::<Option<_>>()?)
        }
        _ => match Binary::parse(words.first()?) {
            Some(op) => Op::Binary(op, parse_flags(&words[1..])?),
            None => {
                let name = words.join(".");
                (Compare::parse(&name).map(Op::Compare))
                    .or(Cast::parse(&name).map(Op::Cast))
                    .or(Math::parse(&name).map(Op::Math))?
            }
        },
    })
}
