//! Arithmetic, logic and comparisons.

use super::calls::signed;
use super::{Body, Handled, emit};
use crate::error::{Result, ensure};
use crate::parse::{Id, Instruction};
use crate::types::Type;
use crate::value::Value;
use rspirv::spirv::{Decoration, FPFastMathMode, Op};

/// What an instruction's operands must be.
#[derive(Clone, Copy)]
enum Kind {
    Integer,
    Float,
    Bool,
}

impl Kind {
    fn check(self, ty: &Type) -> Result<()> {
        let (fits, name) = match self {
            Self::Integer => (ty.is_integer(), "integers"),
            Self::Float => (ty.is_float(), "floating-point numbers"),
            Self::Bool => (*ty.scalar() == Type::Bool, "booleans"),
        };
        ensure!(fits, "it needs {name}, and got {ty}");
        Ok(())
    }
}

/// The LLVM instruction that does just what `op` does to two operands of one type.
fn counterpart(op: Op) -> Option<(&'static str, Kind)> {
    use Kind::{Bool, Float, Integer};
    Some(match op {
        Op::IAdd => ("add", Integer),
        Op::ISub => ("sub", Integer),
        Op::IMul => ("mul", Integer),
        Op::UDiv => ("udiv", Integer),
        Op::SDiv => ("sdiv", Integer),
        Op::UMod => ("urem", Integer),
        Op::SRem => ("srem", Integer),
        Op::BitwiseAnd => ("and", Integer),
        Op::BitwiseOr => ("or", Integer),
        Op::BitwiseXor => ("xor", Integer),
        Op::FAdd => ("fadd", Float),
        Op::FSub => ("fsub", Float),
        Op::FMul => ("fmul", Float),
        Op::FDiv => ("fdiv", Float),
        Op::LogicalAnd => ("and", Bool),
        Op::LogicalOr => ("or", Bool),
        Op::LogicalEqual => ("icmp eq", Bool),
        Op::LogicalNotEqual => ("icmp ne", Bool),
        Op::IEqual => ("icmp eq", Integer),
        Op::INotEqual => ("icmp ne", Integer),
        Op::ULessThan => ("icmp ult", Integer),
        Op::ULessThanEqual => ("icmp ule", Integer),
        Op::UGreaterThan => ("icmp ugt", Integer),
        Op::UGreaterThanEqual => ("icmp uge", Integer),
        Op::SLessThan => ("icmp slt", Integer),
        Op::SLessThanEqual => ("icmp sle", Integer),
        Op::SGreaterThan => ("icmp sgt", Integer),
        Op::SGreaterThanEqual => ("icmp sge", Integer),
        Op::FOrdEqual => ("fcmp oeq", Float),
        Op::FOrdNotEqual | Op::LessOrGreater => ("fcmp one", Float),
        Op::FOrdLessThan => ("fcmp olt", Float),
        Op::FOrdLessThanEqual => ("fcmp ole", Float),
        Op::FOrdGreaterThan => ("fcmp ogt", Float),
        Op::FOrdGreaterThanEqual => ("fcmp oge", Float),
        Op::FUnordEqual => ("fcmp ueq", Float),
        Op::FUnordNotEqual => ("fcmp une", Float),
        Op::FUnordLessThan => ("fcmp ult", Float),
        Op::FUnordLessThanEqual => ("fcmp ule", Float),
        Op::FUnordGreaterThan => ("fcmp ugt", Float),
        Op::FUnordGreaterThanEqual => ("fcmp uge", Float),
        Op::Ordered => ("fcmp ord", Float),
        Op::Unordered => ("fcmp uno", Float),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        let (op, id) = (instruction.op, instruction.id);
        if let Some((name, kind)) = counterpart(op) {
            let (a, b) = self.pair(instruction, kind)?;
            return Ok(Some(match op {
                _ if name.contains("cmp") => self.compare(name, &a, &b),
                Op::IAdd | Op::ISub | Op::IMul => {
                    self.binary(&self.with_wrap_flags(name, id), &a, &b)
                }
                _ if ty.is_float() => self.binary(&self.with_fast_flags(name, id), &a, &b),
                _ => self.binary(name, &a, &b),
            }));
        }
        Ok(Some(match op {
            Op::SNegate => {
                let a = self.single(instruction, Kind::Integer)?;
                self.binary(&self.with_wrap_flags("sub", id), &Value::zero(&a.ty), &a)
            }
            Op::FNegate => {
                let a = self.single(instruction, Kind::Float)?;
                emit!(self, &a.ty, "fneg {a}")
            }
            Op::Not | Op::LogicalNot => {
                let a = self
                    .single(instruction, if op == Op::Not { Kind::Integer } else { Kind::Bool })?;
                self.with_constant("xor", &a, u128::MAX)?
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                self.shift(instruction)?
            }
            Op::SMod => {
                let (a, b) = self.pair(instruction, Kind::Integer)?;
                self.signed_modulo(&a, &b)
            }
            Op::FRem | Op::FMod => {
                let (a, b) = self.pair(instruction, Kind::Float)?;
                let rest = self.built_in("fmod", &a.ty, &[signed(&a)?, signed(&b)?]);
                if op == Op::FRem { rest } else { self.with_sign_of_divisor(&rest, &b) }
            }
            Op::VectorTimesScalar => {
                let (vector, scalar) =
                    (self.single(instruction, Kind::Float)?, self.operand(instruction, 1)?);
                let factor = self.splat(&scalar.expect(vector.ty.scalar())?, vector.ty.lanes());
                self.binary(&self.with_fast_flags("fmul", id), &vector, &factor)
            }
            Op::Dot => {
                let (a, b) = self.pair(instruction, Kind::Float)?;
                if a.ty.lanes() <= 4 {
                    self.built_in("dot", a.ty.scalar(), &[signed(&a)?, signed(&b)?])
                } else {
                    let products = self.binary("fmul", &a, &b);
                    self.reduce("fadd", &products)
                }
            }
            Op::FmaKHR => {
                let [a, b, c] = self.operands(instruction)?;
                self.built_in("fma", ty, &[signed(&a)?, signed(&b)?, signed(&c)?])
            }
            Op::Any | Op::All => {
                let a = self.single(instruction, Kind::Bool)?;
                self.reduce(if op == Op::Any { "or" } else { "and" }, &a)
            }
            Op::Select => {
                let [condition, yes, no] = self.operands(instruction)?;
                Kind::Bool.check(&condition.ty)?;
                self.select(&condition, &yes, &no.expect(&yes.ty)?)
            }
            Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::SignBitSet => {
                let a = self.single(instruction, Kind::Float)?;
                self.classify(op, &a)?
            }
            Op::ExpectKHR => self.operand(instruction, 0)?,
            Op::AssumeTrueKHR => {
                let condition = self.operand(instruction, 0)?.expect(&Type::Bool)?;
                self.statement(format_args!("call void @llvm.assume({condition})"))
            }
            // Nothing is reassociated across a `freeze`, and every later stage knows it.
            Op::ArithmeticFenceEXT => {
                let a = self.single(instruction, Kind::Float)?;
                emit!(self, &a.ty, "freeze {a}")
            }
            _ => return Ok(None),
        }))
    }

    fn single(&mut self, instruction: &Instruction, kind: Kind) -> Result<Value> {
        let value = self.operand(instruction, 0)?;
        kind.check(&value.ty)?;
        Ok(value)
    }

    fn pair(&mut self, instruction: &Instruction, kind: Kind) -> Result<(Value, Value)> {
        let first = self.single(instruction, kind)?;
        let second = self.operand(instruction, 1)?.expect(&first.ty)?;
        Ok((first, second))
    }

    pub(super) fn binary(&mut self, name: &str, a: &Value, b: &Value) -> Value {
        emit!(self, &a.ty, "{name} {a}, {}", b.text)
    }

    pub(super) fn with_constant(&mut self, name: &str, a: &Value, bits: u128) -> Result<Value> {
        Ok(self.binary(name, a, &Value::constant(&a.ty, bits)?))
    }

    pub(super) fn compare(&mut self, name: &str, a: &Value, b: &Value) -> Value {
        emit!(self, &a.ty.with_scalar(&Type::Bool), "{name} {a}, {}", b.text)
    }

    pub(super) fn select(&mut self, condition: &Value, yes: &Value, no: &Value) -> Value {
        emit!(self, &yes.ty, "select {condition}, {yes}, {no}")
    }

    /// Combines a vector's lanes from first to last.
    pub(super) fn reduce(&mut self, name: &str, vector: &Value) -> Value {
        let mut total = self.lane(vector, 0);
        for index in 1..vector.ty.lanes() {
            let lane = self.lane(vector, index);
            total = self.binary(name, &total, &lane);
        }
        total
    }

    fn with_wrap_flags(&self, name: &str, id: Id) -> String {
        let flag =
            |decoration, text| if self.module.decorations.has(id, decoration) { text } else { "" };
        format!(
            "{name}{}{}",
            flag(Decoration::NoUnsignedWrap, " nuw"),
            flag(Decoration::NoSignedWrap, " nsw")
        )
    }

    fn with_fast_flags(&self, name: &str, id: Id) -> String {
        let mode = FPFastMathMode::from_bits_retain(
            self.module.decorations.word(id, Decoration::FPFastMathMode).unwrap_or(0),
        );
        let flags = [
            (FPFastMathMode::FAST, " fast"),
            (FPFastMathMode::NOT_NAN, " nnan"),
            (FPFastMathMode::NOT_INF, " ninf"),
            (FPFastMathMode::NSZ, " nsz"),
            (FPFastMathMode::ALLOW_RECIP, " arcp"),
            (FPFastMathMode::ALLOW_CONTRACT, " contract"),
            (FPFastMathMode::ALLOW_REASSOC, " reassoc"),
        ];
        flags
            .iter()
            .filter(|(flag, _)| mode.contains(*flag))
            .fold(name.to_owned(), |text, (_, word)| text + word)
    }

    fn shift(&mut self, instruction: &Instruction) -> Result<Value> {
        let (base, count) =
            (self.single(instruction, Kind::Integer)?, self.operand(instruction, 1)?);
        let count = self.resize(&count, &base.ty, false)?;
        // Too large a count gives some value here, and poison in LLVM. It wraps, as in OpenCL C.
        let count =
            self.with_constant("and", &count, (base.ty.bits()?.next_power_of_two() - 1).into())?;
        let name = match instruction.op {
            Op::ShiftLeftLogical => self.with_wrap_flags("shl", instruction.id),
            Op::ShiftRightLogical => "lshr".to_owned(),
            _ => "ashr".to_owned(),
        };
        Ok(self.binary(&name, &base, &count))
    }

    /// The remainder that has the divisor's sign.
    fn signed_modulo(&mut self, a: &Value, b: &Value) -> Value {
        let zero = Value::zero(&a.ty);
        let rest = self.binary("srem", a, b);
        let signs = self.binary("xor", &rest, b);
        let differ = self.compare("icmp slt", &signs, &zero);
        let inexact = self.compare("icmp ne", &rest, &zero);
        let wrong = self.binary("and", &differ, &inexact);
        let moved = self.binary("add", &rest, b);
        self.select(&wrong, &moved, &rest)
    }

    fn with_sign_of_divisor(&mut self, rest: &Value, divisor: &Value) -> Value {
        let signed = self.intrinsic("copysign", &[rest, divisor]);
        let wrong = self.compare("fcmp one", rest, &signed);
        let moved = self.binary("fadd", rest, divisor);
        self.select(&wrong, &moved, &signed)
    }

    /// Works on the bits, so that flushing denormals to zero changes no answer.
    fn classify(&mut self, op: Op, number: &Value) -> Result<Value> {
        if op == Op::IsNan {
            return Ok(self.compare("fcmp uno", number, number));
        }
        let width = number.ty.bits()?;
        let integer = number.ty.with_scalar(&Type::Int(width));
        let bits = self.cast("bitcast", number, &integer);
        let smallest_normal: u128 = match width {
            16 => 1 << 10,
            32 => 1 << 23,
            _ => 1 << 52,
        };
        let sign = 1 << (width - 1);
        let infinity = sign - smallest_normal;
        let magnitude = self.with_constant("and", &bits, sign - 1)?;
        let (name, tested, bound) = match op {
            Op::SignBitSet => ("icmp slt", bits, 0),
            Op::IsInf => ("icmp eq", magnitude, infinity),
            Op::IsFinite => ("icmp ult", magnitude, infinity),
            _ => (
                "icmp ult",
                self.with_constant("sub", &magnitude, smallest_normal)?,
                infinity - smallest_normal,
            ),
        };
        Ok(self.compare(name, &tested, &Value::constant(&integer, bound)?))
    }
}
