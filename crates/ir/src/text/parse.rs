//! Reads the text form of a function before widening.

use crate::{
    Access, Atomic, Binary, Block, Cast, Compare, Edge, Flags, Form, Function, FunctionId, Math,
    MemoryOrder, MemoryScope, Op, Query, Space, Terminator, Type, Value, Values, passes, verify,
};
use rustc_hash::FxHashMap;
use std::str::FromStr;

impl FromStr for Function {
    type Err = String;

    /// Lines that start with `;` are comments. A value's line comes before its uses. Blocks are
    /// named `b0`, `b1` and so on, and any other word may name a value.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut lines =
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
        let name = lines.next().and_then(|line| line.strip_prefix("function ")?.strip_suffix(" {"));
        let function = Function::new(name.ok_or("the text does not start with `function NAME {`")?);
        let block = function.entry;
        let blocks = FxHashMap::from_iter([("b0", block)]);
        let mut parser = Parser { function, block, blocks, values: FxHashMap::default() };
        for line in lines.take_while(|&line| line != "}") {
            parser.line(line).ok_or_else(|| format!("cannot read `{line}`"))?;
        }
        verify(&parser.function)?;
        Ok(parser.function)
    }
}

struct Parser<'a> {
    function: Function,
    block: Block,
    blocks: FxHashMap<&'a str, Block>,
    values: FxHashMap<&'a str, Value>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', '(', ')']).filter(|word| !word.is_empty())
}

fn is_block_name(word: &str) -> bool {
    word.strip_prefix('b').is_some_and(|number| number.parse::<u32>().is_ok())
}

impl<'a> Parser<'a> {
    fn line(&mut self, line: &'a str) -> Option<()> {
        if let Some(label) = line.strip_suffix(':') {
            let words: Vec<&str> = words(label).collect();
            self.block = self.block_named(words[0]);
            for pair in words[1..].chunks(2) {
                let param = self.function.add_param(self.block, parse_type(pair.get(1)?)?);
                self.values.insert(pair[0].strip_suffix(':')?, param);
            }
            return Some(());
        }
        let (result, rest) = line
            .split_once(" = ")
            .map_or((None, line), |(result, rest)| (result.split_once(": "), rest));
        let (name, operands) = rest.split_once(' ').unwrap_or((rest, ""));
        let words: Vec<&str> = words(operands).collect();
        if let Some(op) = parse_op(&name.split('.').collect::<Vec<_>>()) {
            let ty = result.map_or(Some(Type::VOID), |(_, ty)| parse_type(ty))?;
            let args = self.operands(&words)?;
            let value = self.function.append(self.block, op, ty, &args);
            self.values.extend(result.map(|(name, _)| (name, value)));
            return Some(());
        }
        let mut edges = words.chunk_by(|_, next| !is_block_name(next));
        self.function[self.block].terminator = match name {
            "jump" => Terminator::Jump(self.edge(edges.next()?)?),
            "barrier" => Terminator::Barrier(self.edge(edges.next()?)?),
            "return" => {
                let values = self.operands(&words)?;
                self.function.results =
                    values.iter().map(|&value| self.function[value].ty).collect();
                Terminator::Return(values)
            }
            "unreachable" => Terminator::Unreachable,
            "branch" | "branch.likely" | "branch.unlikely" => {
                let condition = self.operand(edges.next()?[0])?;
                let edges = [self.edge(edges.next()?)?, self.edge(edges.next()?)?];
                let expect = name.split_once('.').map(|(_, hint)| hint == "likely");
                Terminator::Branch { condition, edges, expect }
            }
            _ => return None,
        };
        Some(())
    }

    fn block_named(&mut self, name: &'a str) -> Block {
        *self.blocks.entry(name).or_insert_with(|| self.function.add_block())
    }

    fn edge(&mut self, words: &[&'a str]) -> Option<Edge> {
        Some(Edge { block: self.block_named(words[0]), args: self.operands(&words[1..])? })
    }

    fn operands(&mut self, words: &[&str]) -> Option<Values> {
        words.iter().map(|word| self.operand(word)).collect()
    }

    fn operand(&mut self, word: &str) -> Option<Value> {
        let Some((number, ty)) = word.split_once(':') else {
            return self.values.get(word).copied();
        };
        let ty = parse_type(ty)?;
        let op = match ty {
            _ if number == "undef" => Op::Undef,
            Type::F32 => Op::Const(number.parse::<f32>().ok()?.to_bits().into()),
            Type::F64 => Op::Const(number.parse::<f64>().ok()?.to_bits()),
            _ => Op::Const(ty.truncate(number.parse::<i64>().ok()? as u64)),
        };
        Some(self.function.floating(op, ty))
    }
}

fn parse_type(text: &str) -> Option<Type> {
    match text.split_at_checked(1)? {
        ("i", bits) => bits.parse().ok().map(Type::int),
        ("f", bits) => bits.parse().ok().map(Type::float),
        _ if text == "void" => Some(Type::VOID),
        _ => (text == "ptr").then_some(Type::PTR),
    }
}

fn parse_access(words: &[&str]) -> Option<Access> {
    let access = Access::new(Space::parse(words.first()?)?, words.get(1)?.parse().ok()?);
    Some(Access {
        volatile: words.contains(&"volatile"),
        order: words.iter().find_map(|word| MemoryOrder::parse(word)).unwrap_or(access.order),
        scope: words.iter().find_map(|word| MemoryScope::parse(word)).unwrap_or(access.scope),
        ..access
    })
}

fn parse_op(words: &[&str]) -> Option<Op> {
    Some(match *words {
        ["select"] => Op::Select,
        ["ptradd", scale] => Op::PtrAdd { scale: scale.parse().ok()? },
        ["load", ref access @ ..] => Op::Load(parse_access(access)?),
        ["store", ref access @ ..] => Op::Store(parse_access(access)?),
        ["atomic", op, ref access @ ..] => Op::Atomic(Atomic::parse(op)?, parse_access(access)?),
        ["fence", order, scope] => {
            Op::Fence(MemoryOrder::parse(order)?, MemoryScope::parse(scope)?)
        }
        ["alloca", bytes, align] => {
            Op::Alloca { bytes: bytes.parse().ok()?, align: align.parse().ok()? }
        }
        ["query", query, dimension] => Op::Query(Query::parse(query)?, dimension.parse().ok()?),
        ["argument", offset] => Op::Argument(offset.parse().ok()?),
        ["call", callee] => Op::Call(FunctionId::from_u32(callee.parse().ok()?)),
        ["result", index] => Op::Result(index.parse().ok()?),
        ["class", classes] => Op::Class(classes.parse().ok()?),
        ["prefetch", ref purpose @ ..] => Op::Prefetch { writes: purpose == ["write"] },
        ["lane"] => Op::Lane,
        ["frames"] => Op::Frames,
        ["meet"] => Op::Meet,
        ["ballot"] => Op::Ballot,
        ["readlane"] => Op::ReadLane,
        ["fold", op, form] => Op::Fold(Binary::parse(op)?, Form::parse(form)?),
        ["keep", "next"] => Op::Keep(passes::NEXT_REGION),
        ["keep", slot] => Op::Keep(slot.parse().ok()?),
        [name @ ("fptoui" | "fptosi" | "sadd" | "uadd" | "ssub" | "usub"), "sat"] => {
            let name = format!("{name}.sat");
            Cast::parse(&name).map(Op::Cast).or(Math::parse(&name).map(Op::Math))?
        }
        [name, ref flags @ ..] => {
            let has = |flag: &str| flags.contains(&flag);
            let flags = Flags {
                no_signed_wrap: has("nsw"),
                no_unsigned_wrap: has("nuw"),
                no_nan: has("nnan"),
            };
            (Binary::parse(name).map(|op| Op::Binary(op, flags)))
                .or(Compare::parse(name).map(Op::Compare))
                .or(Cast::parse(name).map(Op::Cast))
                .or(Math::parse(name).map(Op::Math))?
        }
        [] => return None,
    })
}
