//! Writes the text form. Values and blocks are numbered afresh, in the order of their appearance.

use crate::{
    Access, Block, Edge, Function, Inst, MemoryOrder, MemoryScope, Op, Scalar, Terminator, Type,
    Value, passes,
};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter};

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.scalar {
            Scalar::Void => write!(out, "void")?,
            Scalar::Int(bits) => write!(out, "i{bits}")?,
            Scalar::Float(bits) => write!(out, "f{bits}")?,
            Scalar::Ptr => write!(out, "ptr")?,
        }
        if self.is_vector() { write!(out, "x{}", self.lanes) } else { Ok(()) }
    }
}

fn flag(on: bool, text: &str) -> &str {
    if on { text } else { "" }
}

fn list<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (volatile, streaming) =
            (flag(self.volatile, ".volatile"), flag(self.streaming, ".streaming"));
        let descriptor = flag(self.descriptor, ".descriptor");
        write!(out, "{}.{}{volatile}{streaming}{descriptor}", self.space.name(), self.align)?;
        if let Some((start, bytes)) = self.array {
            write!(out, ".array.{start}.{bytes}")?;
        }
        if self.order != MemoryOrder::Relaxed {
            write!(out, ".{}", self.order.name())?;
        }
        if self.scope != MemoryScope::System {
            write!(out, ".{}", self.scope.name())?;
        }
        Ok(())
    }
}

impl Display for Op {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Op::Binary(op, flags) => {
                let (signed, unsigned) =
                    (flag(flags.no_signed_wrap, ".nsw"), flag(flags.no_unsigned_wrap, ".nuw"));
                write!(out, "{}{signed}{unsigned}{}", op.name(), flag(flags.no_nan, ".nnan"))
            }
            Op::Compare(op) => write!(out, "{}", op.name()),
            Op::Cast(op) => write!(out, "{}", op.name()),
            Op::Math(op) => write!(out, "{}", op.name()),
            Op::Class(classes) => write!(out, "class.{classes}"),
            Op::PtrAdd { scale } => write!(out, "ptradd.{scale}"),
            Op::Load(access) => write!(out, "load.{access}"),
            Op::Store(access) => write!(out, "store.{access}"),
            Op::Atomic(op, access) => write!(out, "atomic.{}.{access}", op.name()),
            Op::Alloca { bytes, align } => write!(out, "alloca.{bytes}.{align}"),
            Op::Call(callee) => write!(out, "call.{}", callee.index()),
            Op::Result(index) => write!(out, "result.{index}"),
            Op::Get(var) => write!(out, "get.{}", var.index()),
            Op::Set(var) => write!(out, "set.{}", var.index()),
            Op::Query(query, dimension) => write!(out, "query.{}.{dimension}", query.name()),
            Op::Foreign(number) => write!(out, "foreign.{number}"),
            Op::Argument(offset) => write!(out, "argument.{offset}"),
            Op::Fold(op, form) => write!(out, "fold.{}.{}", op.name(), form.name()),
            Op::Fence(order, scope) => write!(out, "fence.{}.{}", order.name(), scope.name()),
            Op::Prefetch { writes } => write!(out, "prefetch{}", flag(*writes, ".write")),
            Op::Hold(_) => write!(out, "hold"),
            Op::Keep(passes::NEXT_REGION) => write!(out, "keep.next"),
            Op::Keep(slot) => write!(out, "keep.{slot}"),
            Op::Shuffle(picks) => write!(out, "shuffle.{}", list(picks, ".")),
            other => write!(out, "{}", format!("{other:?}").to_lowercase()),
        }
    }
}

struct Names<'a> {
    function: &'a Function,
    values: FxHashMap<Value, usize>,
    blocks: FxHashMap<Block, usize>,
}

impl Names<'_> {
    fn value(&self, value: Value) -> String {
        let Inst { op, ty, .. } = &self.function[value];
        let lane = |bits: u64| match ty.scalar {
            Scalar::Float(32) => format!("{:?}", f32::from_bits(bits as u32)),
            Scalar::Float(64) => format!("{:?}", f64::from_bits(bits)),
            Scalar::Int(1) => bits.to_string(),
            _ => ty.signed(bits).to_string(),
        };
        match op {
            Op::Const(bits) => format!("{}:{ty}", lane(*bits)),
            Op::Table(table) => {
                format!("[{}]:{ty}", list(table.iter().map(|&bits| lane(bits)), " "))
            }
            Op::Undef => format!("undef:{ty}"),
            Op::Symbol(number) => format!("@{number}:{ty}"),
            _ => self
                .values
                .get(&value)
                .map_or_else(|| format!("<{value} is missing>"), |name| format!("v{name}")),
        }
    }

    fn op(&self, op: &Op) -> String {
        match op {
            Op::Hold(header) if let Some(number) = self.blocks.get(header) => {
                format!("{op}.b{number}")
            }
            _ => op.to_string(),
        }
    }

    fn values(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.value(value)), ", ")
    }

    fn edge(&self, edge: &Edge) -> String {
        match edge.args.is_empty() {
            true => format!("b{}", self.blocks[&edge.block]),
            false => format!("b{}({})", self.blocks[&edge.block], self.values(&edge.args)),
        }
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Barrier(edge) => format!("barrier {}", self.edge(edge)),
            Terminator::Branch { condition, edges: [yes, no], expect } => {
                let hint = expect.map_or("", |usual| if usual { ".likely" } else { ".unlikely" });
                format!(
                    "branch{hint} {}, {}, {}",
                    self.value(*condition),
                    self.edge(yes),
                    self.edge(no)
                )
            }
            Terminator::Return(values) => format!("return {}", self.values(values)),
            Terminator::Unreachable => "unreachable".into(),
        }
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let order = self.order();
        let named =
            |value: &Value| self[*value].ty != Type::VOID || matches!(self[*value].op, Op::Call(_));
        let values =
            order.iter().flat_map(|&block| self[block].values()).filter(named).zip(0..).collect();
        let names =
            Names { function: self, values, blocks: order.iter().copied().zip(0..).collect() };
        let declare = |value: Value| format!("{}: {}", names.value(value), self[value].ty);
        let marks = [flag(self.cold, " cold"), flag(self.reports_fault, " reports_fault")].concat();
        writeln!(out, "function {}{marks} {{", self.name)?;
        for (number, &block) in order.iter().enumerate() {
            let data = &self[block];
            match data.params.is_empty() {
                true => writeln!(out, "b{number}:")?,
                false => writeln!(
                    out,
                    "b{number}({}):",
                    list(data.params.iter().map(|&param| declare(param)), ", ")
                )?,
            }
            for value in &data.insts {
                let result =
                    if named(value) { format!("{} = ", declare(*value)) } else { String::new() };
                let line = format!(
                    "  {result}{} {}",
                    names.op(&self[*value].op),
                    names.values(&self[*value].args)
                );
                writeln!(out, "{}", line.trim_end())?;
            }
            writeln!(out, "  {}", names.terminator(&data.terminator).trim_end())?;
        }
        writeln!(out, "}}")
    }
}
