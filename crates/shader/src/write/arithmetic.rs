//! The instructions that compute a value from their operands alone.

use super::Writer;
use super::module::Id;
use crate::foreign::Foreign;
use sorrel_ir::{self as ir, Binary, Cast, Compare, Inst, Math, Type};
use spirv::{BuiltIn, Decoration, GlslStd450Op as Glsl, Op};

const WORD_PAIR: Type = Type::I32.times(2);
const HALF: Type = Type::float(16);

impl Writer<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst, args: &[Id]) -> Option<Id> {
        let ty = inst.ty;
        Some(match inst.op {
            ir::Op::Binary(op, _) => self.binary(op, ty, args)?,
            ir::Op::Compare(op) => self.compare(op, args),
            ir::Op::Cast(op) => self.cast(op, self.function[inst.args[0]].ty, ty, args[0])?,
            ir::Op::Math(op) => self.math(op, ty, args)?,
            ir::Op::Select => self.emit(Op::Select, ty, args),
            ir::Op::PtrAdd { scale } => {
                let scale_id = self.constant(Type::I64, scale.into());
                let bytes = if scale == 1 {
                    args[1]
                } else {
                    self.emit(Op::IMul, ty, &[args[1], scale_id])
                };
                self.emit(Op::IAdd, ty, &[args[0], bytes])
            }
            ir::Op::Extract => {
                let lane = self.function.constant(inst.args[1])?;
                self.emit(Op::CompositeExtract, ty, &[args[0], lane as u32])
            }
            _ => return None,
        })
    }

    fn glsl(&mut self, op: Glsl, ty: Type, args: &[Id]) -> Id {
        self.emit(Op::ExtInst, ty, &[&[self.glsl, op as u32], args].concat())
    }

    /// Keeps the driver from fusing or reordering an operation. Sorrel has decided how each rounds.
    fn exactly(&mut self, id: Id) -> Id {
        self.module.decorate(id, Decoration::NoContraction, &[]);
        id
    }

    fn binary(&mut self, op: Binary, ty: Type, args: &[Id]) -> Option<Id> {
        let op = match op {
            Binary::And if ty == Type::BOOL => Op::LogicalAnd,
            Binary::Or if ty == Type::BOOL => Op::LogicalOr,
            Binary::Xor if ty == Type::BOOL => Op::LogicalNotEqual,
            Binary::And => Op::BitwiseAnd,
            Binary::Or => Op::BitwiseOr,
            Binary::Xor => Op::BitwiseXor,
            Binary::Add => Op::IAdd,
            Binary::Sub => Op::ISub,
            Binary::Mul => Op::IMul,
            Binary::UDiv => Op::UDiv,
            Binary::SDiv => Op::SDiv,
            Binary::URem => Op::UMod,
            Binary::Shl => Op::ShiftLeftLogical,
            Binary::LShr => Op::ShiftRightLogical,
            Binary::AShr => Op::ShiftRightArithmetic,
            Binary::FAdd => Op::FAdd,
            Binary::FSub => Op::FSub,
            Binary::FMul => Op::FMul,
            Binary::SMin => return Some(self.glsl(Glsl::SMin, ty, args)),
            Binary::SMax => return Some(self.glsl(Glsl::SMax, ty, args)),
            Binary::UMin => return Some(self.glsl(Glsl::UMin, ty, args)),
            Binary::UMax => return Some(self.glsl(Glsl::UMax, ty, args)),
            Binary::FMin => return Some(self.glsl(Glsl::NMin, ty, args)),
            Binary::FMax => return Some(self.glsl(Glsl::NMax, ty, args)),
            Binary::SRem | Binary::FDiv | Binary::FRem => return None,
        };
        let id = self.emit(op, ty, args);
        Some(if ty.is_float() { self.exactly(id) } else { id })
    }

    fn compare(&mut self, op: Compare, args: &[Id]) -> Id {
        let op = match op {
            Compare::Eq => Op::IEqual,
            Compare::Ne => Op::INotEqual,
            Compare::ULt => Op::ULessThan,
            Compare::ULe => Op::ULessThanEqual,
            Compare::UGt => Op::UGreaterThan,
            Compare::UGe => Op::UGreaterThanEqual,
            Compare::SLt => Op::SLessThan,
            Compare::SLe => Op::SLessThanEqual,
            Compare::SGt => Op::SGreaterThan,
            Compare::SGe => Op::SGreaterThanEqual,
            Compare::FOEq => Op::FOrdEqual,
            Compare::FOGt => Op::FOrdGreaterThan,
            Compare::FOGe => Op::FOrdGreaterThanEqual,
            Compare::FOLt => Op::FOrdLessThan,
            Compare::FOLe => Op::FOrdLessThanEqual,
            Compare::FONe => Op::FOrdNotEqual,
            Compare::FUEq => Op::FUnordEqual,
            Compare::FUGt => Op::FUnordGreaterThan,
            Compare::FUGe => Op::FUnordGreaterThanEqual,
            Compare::FULt => Op::FUnordLessThan,
            Compare::FULe => Op::FUnordLessThanEqual,
            Compare::FUNe => Op::FUnordNotEqual,
            Compare::FOrd | Compare::FUno => {
                let nans = [args[0], args[1]].map(|arg| self.emit(Op::IsNan, Type::BOOL, &[arg]));
                let either = self.emit(Op::LogicalOr, Type::BOOL, &nans);
                return if op == Compare::FUno {
                    either
                } else {
                    self.emit(Op::LogicalNot, Type::BOOL, &[either])
                };
            }
        };
        self.emit(op, Type::BOOL, args)
    }

    fn cast(&mut self, op: Cast, from: Type, to: Type, value: Id) -> Option<Id> {
        let op = match op {
            Cast::ZExt | Cast::SExt if from == Type::BOOL => {
                let yes = if op == Cast::ZExt { 1 } else { to.truncate(u64::MAX) };
                let [yes, no] = [yes, 0].map(|bits| self.constant(to, bits));
                return Some(self.emit(Op::Select, to, &[value, yes, no]));
            }
            Cast::Trunc if to == Type::BOOL => {
                let one = self.constant(from, 1);
                let bit = self.emit(Op::BitwiseAnd, from, &[value, one]);
                return Some(self.emit(Op::IEqual, to, &[bit, one]));
            }
            Cast::PtrToInt | Cast::IntToPtr => return Some(value),
            Cast::FpTrunc | Cast::FpExt => Op::FConvert,
            Cast::Trunc | Cast::ZExt => Op::UConvert,
            Cast::SExt => Op::SConvert,
            Cast::FpToUi => Op::ConvertFToU,
            Cast::FpToSi => Op::ConvertFToS,
            Cast::UiToFp => Op::ConvertUToF,
            Cast::SiToFp => Op::ConvertSToF,
            Cast::Bits => Op::Bitcast,
            Cast::FpToUiSat | Cast::FpToSiSat => return None,
        };
        // Mesa would take a conversion to an integer and back for a rounding, which keeps -0.
        let id = self.emit(op, to, &[value]);
        Some(if op != Op::Bitcast && (from.is_float() || to.is_float()) {
            self.exactly(id)
        } else {
            id
        })
    }

    fn math(&mut self, op: Math, ty: Type, args: &[Id]) -> Option<Id> {
        let op = match op {
            Math::FNeg => return Some(self.emit(Op::FNegate, ty, args)),
            Math::Ctpop => return Some(self.emit(Op::BitCount, ty, args)),
            Math::BitReverse => return Some(self.emit(Op::BitReverse, ty, args)),
            Math::FAbs => Glsl::FAbs,
            Math::Fma => Glsl::Fma,
            Math::Floor => Glsl::Floor,
            Math::Ceil => Glsl::Ceil,
            Math::Truncate => Glsl::Trunc,
            Math::RoundEven => Glsl::RoundEven,
            _ => return None,
        };
        let id = self.glsl(op, ty, args);
        Some(self.exactly(id))
    }

    fn half_to_word(&mut self, half: Id) -> Id {
        let halves = [half, self.constant(HALF, 0)];
        let pair = self.emit(Op::CompositeConstruct, HALF.times(2), &halves);
        self.emit(Op::Bitcast, Type::I32, &[pair])
    }

    fn word_to_half(&mut self, word: Id) -> Id {
        let pair = self.emit(Op::Bitcast, HALF.times(2), &[word]);
        self.emit(Op::CompositeExtract, HALF, &[pair, 0])
    }

    fn on_halves(&mut self, op: Binary, words: &[Id]) -> Option<Id> {
        let halves = [words[0], words[1]].map(|word| self.word_to_half(word));
        let result = self.binary(op, HALF, &halves)?;
        Some(self.half_to_word(result))
    }

    pub(super) fn foreign(&mut self, op: Foreign, inst: &Inst, args: &[Id]) -> Option<Id> {
        let ty = inst.ty;
        let constant =
            inst.args.first().and_then(|&arg| self.function.constant(arg)).map(|it| it as u32);
        Some(match op {
            Foreign::NativeDivide => self.emit(Op::FDiv, ty, args),
            Foreign::NativeSqrt => self.glsl(Glsl::Sqrt, ty, args),
            Foreign::NativeRsqrt => self.glsl(Glsl::InverseSqrt, ty, args),
            Foreign::NativeExp2 => self.glsl(Glsl::Exp2, ty, args),
            Foreign::NativeLog2 => self.glsl(Glsl::Log2, ty, args),
            Foreign::NativeSin => self.glsl(Glsl::Sin, ty, args),
            Foreign::NativeCos => self.glsl(Glsl::Cos, ty, args),
            Foreign::HighestBit => self.glsl(Glsl::FindUMsb, ty, args),
            Foreign::LowestBit => self.glsl(Glsl::FindILsb, ty, args),
            Foreign::ToHalf => {
                let half = self.cast(Cast::FpTrunc, Type::F32, HALF, args[0])?;
                self.half_to_word(half)
            }
            Foreign::FromHalf => {
                let half = self.word_to_half(args[0]);
                self.cast(Cast::FpExt, HALF, ty, half)?
            }
            Foreign::AddHalves => self.on_halves(Binary::FAdd, args)?,
            Foreign::SubtractHalves => self.on_halves(Binary::FSub, args)?,
            Foreign::MultiplyHalves => self.on_halves(Binary::FMul, args)?,
            Foreign::ExtractBits => self.emit(Op::BitFieldUExtract, ty, args),
            Foreign::Pack => {
                let pair = self.emit(Op::CompositeConstruct, WORD_PAIR, args);
                self.emit(Op::Bitcast, ty, &[pair])
            }
            Foreign::HighWord => {
                let pair = self.emit(Op::Bitcast, WORD_PAIR, args);
                self.emit(Op::CompositeExtract, ty, &[pair, 1])
            }
            Foreign::Vector => self.emit(Op::CompositeConstruct, ty, args),
            Foreign::Element => args[0],
            Foreign::LocalIndex => self.input(BuiltIn::LocalInvocationIndex, ty),
            Foreign::GroupIndex => {
                let ids = self.input(BuiltIn::WorkgroupId, ty.times(3));
                self.emit(Op::CompositeExtract, ty, &[ids, constant?])
            }
            Foreign::Shape => self.shape(constant?),
            Foreign::Divide | Foreign::Sqrt | Foreign::Rsqrt => return None,
        })
    }
}
