//! Calls: of helpers, of the library's primitives, and of LLVM's intrinsics.

use super::error::{Result, Unsupported};
use super::{Importer, number, scalar_type, scalar_types};
use crate::llvm::Value;
use crate::middle::primitives::{self, Primitive};
use llvm_sys::LLVMFastMathNoNaNs;
use sorrel_ir::{self as ir, Binary, Cast, Compare, Form, Math, Op, Query, Type, Values};

/// Intrinsics that say something about the code and do nothing.
const HINTS: &[&str] = &[
    "assume",
    "lifetime",
    "dbg",
    "experimental.noalias",
    "invariant",
    "prefetch",
    "donothing",
    "sideeffect",
];

impl Importer<'_, '_> {
    pub(super) fn call(&mut self, call: Value) -> Result<Values> {
        let indirect = || {
            if call.assembly().is_some() {
                Unsupported::Assembly
            } else {
                Unsupported::IndirectCall
            }
        };
        let callee = call.callee().ok_or_else(indirect)?;
        if let Some(primitive) = Primitive::of(callee) {
            return self.primitive(call, primitive);
        }
        if callee.is_intrinsic() {
            return self.intrinsic(call, &callee.name());
        }
        if let Some(number) = primitives::generator_operation(callee) {
            return self.each_scalar(Op::Foreign(number), call, &call.arguments());
        }
        if callee.is_declaration() || call.called_type() != callee.value_type() {
            return Err(Unsupported::UnknownFunction(callee.name()));
        }
        let mut args = Values::new();
        for argument in call.arguments() {
            args.extend(self.scalars(argument)?);
        }
        let id = ir::FunctionId::from_u32(number(&mut self.shared.found, callee));
        let ours = self.b.emit(Op::Call(id), Type::VOID, &args);
        let results = (0..).zip(scalar_types(call.ty())?);
        Ok(results.map(|(index, ty)| self.b.emit(Op::Result(index), ty, &[ours])).collect())
    }

    fn primitive(&mut self, call: Value, primitive: Primitive) -> Result<Values> {
        let args: Values =
            call.arguments().into_iter().map(|it| self.scalar(it)).collect::<Result<_, _>>()?;
        let b = &mut self.b;
        let name = primitive.symbol();
        let ty = if call.ty().is_void() { Type::VOID } else { scalar_type(call.ty())? };
        let constant = |b: &ir::Builder, index: usize| {
            let known = args.get(index).map_or(Some(0), |&arg| b.constant(arg));
            known.map(|known| known as usize).ok_or(Unsupported::VariableArgument(name))
        };
        let query = |b: &mut ir::Builder, query| -> Result<ir::Value> {
            let dimension =
                Some(constant(b, 0)?).filter(|&it| it < 3).ok_or(Unsupported::FourthDimension)?;
            let answer = b.query(query, dimension);
            Ok(b.cast(Cast::Trunc, answer, ty))
        };
        let result = match primitive {
            Primitive::Barrier => {
                let next = b.function.add_block();
                b.terminate(ir::Terminator::Barrier(next.into()));
                b.block = next;
                return Ok(Values::new());
            }
            Primitive::SubGroupBarrier => {
                b.emit(Op::Meet, Type::VOID, &[]);
                return Ok(Values::new());
            }
            Primitive::MaxSubGroupSize => {
                b.int(ty, self.shared.kernel.metadata.sub_group_size.into())
            }
            Primitive::SubGroupLocalId => b.emit(Op::Lane, ty, &[]),
            Primitive::Ballot => b.emit(Op::Ballot, ty, &args),
            Primitive::ShuffleI32 | Primitive::ShuffleI64 => b.emit(Op::ReadLane, ty, &args),
            Primitive::FoldI32 | Primitive::FoldI64 | Primitive::FoldF32 | Primitive::FoldF64 => {
                use Binary::{
                    Add, And, FAdd, FMax, FMin, FMul, Mul, Or, SMax, SMin, UMax, UMin, Xor,
                };
                let ops: &[Binary] = match ty.is_float() {
                    true => &[FAdd, FMul, FMin, FMax],
                    false => &[Add, Mul, SMin, SMax, UMin, UMax, And, Or, Xor],
                };
                let form = [Form::Reduce, Form::Inclusive, Form::Exclusive][constant(b, 2)?];
                b.emit(Op::Fold(ops[constant(b, 1)?], form), ty, &args[..1])
            }
            Primitive::IsLocal | Primitive::IsPrivate => {
                let (start, bytes) = match primitive {
                    Primitive::IsLocal => {
                        (b.query(Query::LocalMemory, 0), b.query(Query::LocalBytes, 0))
                    }
                    _ => (b.emit(Op::Frames, Type::PTR, &[]), b.query(Query::PrivateBytes, 0)),
                };
                let (address, start) =
                    (b.reinterpret(args[0], Type::I64), b.reinterpret(start, Type::I64));
                let offset = b.binary(Binary::Sub, address, start);
                // A pointer may lie just past the last object. A margin follows either area.
                b.compare(Compare::ULe, offset, bytes)
            }
            Primitive::WorkDim => query(b, Query::WorkDim)?,
            Primitive::GlobalId => query(b, Query::GlobalId)?,
            Primitive::LocalId => query(b, Query::LocalId)?,
            Primitive::GroupId => query(b, Query::GroupId)?,
            Primitive::GlobalSize => query(b, Query::GlobalSize)?,
            Primitive::GlobalOffset => query(b, Query::GlobalOffset)?,
            Primitive::LocalSize => query(b, Query::LocalSize)?,
            Primitive::EnqueuedLocalSize => query(b, Query::EnqueuedLocalSize)?,
            Primitive::GroupCount => query(b, Query::GroupCount)?,
            Primitive::SubGroupId => query(b, Query::SubGroupId)?,
            Primitive::PrintfBuffer => query(b, Query::PrintfBuffer)?,
            Primitive::EstimateRecip => b.math(Math::EstimateRecip, &args),
            Primitive::EstimateRsqrt => b.math(Math::EstimateRsqrt, &args),
            // The common passes have removed these.
            Primitive::CollectiveMemory
            | Primitive::ImageField
            | Primitive::TextureFetch
            | Primitive::TextureFilter
            | Primitive::SpecialExp2
            | Primitive::SpecialSin
            | Primitive::SpecialCos => return Err(Unsupported::UnknownPrimitive(name)),
        };
        Ok([result][..].into())
    }

    fn intrinsic(&mut self, call: Value, symbol: &str) -> Result<Values> {
        let is_type = |word: &&str| {
            word.starts_with(['i', 'f', 'v', 'p']) && word[1..].starts_with(char::is_numeric)
        };
        let words: Vec<&str> =
            symbol.split('.').skip(1).take_while(|word| !is_type(word)).collect();
        let (name, operands) = (words.join("."), call.arguments());
        let op = match name.as_str() {
            name if HINTS.iter().any(|hint| name.starts_with(hint)) && call.ty().is_void() => {
                return Ok(Values::new());
            }
            "expect" | "expect.with.probability" => return self.scalars(operands[0]),
            "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => {
                return self.block_copy(call, &name).map(|()| Values::new());
            }
            "is.fpclass" => {
                let classes = operands[1].as_u64().unwrap_or(0) as u32;
                return self.each_scalar(Op::Class(classes), call, &operands[..1]);
            }
            "scmp" | "ucmp" => return self.three_way(call, name == "scmp"),
            name if name.ends_with(".with.overflow") => return self.checked(call, words[0]),
            name if name.starts_with("vector.reduce.") => return self.reduce(call, words[2]),
            "readcyclecounter" | "readsteadycounter" => {
                return Ok([self.b.emit(Op::Clock, Type::I64, &[])][..].into());
            }
            "trunc" => Op::Math(Math::Truncate),
            name => match (Math::parse(name), Binary::parse(name), Cast::parse(name)) {
                (Some(op @ (Math::Abs | Math::Ctlz | Math::Cttz)), ..) => {
                    return self.each_scalar(Op::Math(op), call, &operands[..1]);
                }
                (Some(op), ..) => Op::Math(op),
                (_, Some(op), _) => Op::Binary(
                    op,
                    ir::Flags {
                        no_nan: call.fast_math() & LLVMFastMathNoNaNs != 0,
                        ..Default::default()
                    },
                ),
                (.., Some(op)) => Op::Cast(op),
                _ => return Err(Unsupported::UnknownIntrinsic(symbol.into())),
            },
        };
        self.each_scalar(op, call, &operands)
    }

    fn pairs(&mut self, call: Value) -> Result<Vec<(ir::Value, ir::Value)>> {
        Ok(self.scalars(call.operand(0))?.into_iter().zip(self.scalars(call.operand(1))?).collect())
    }

    fn three_way(&mut self, call: Value, signed: bool) -> Result<Values> {
        let (ty, below) =
            (scalar_type(call.ty().scalar())?, if signed { Compare::SLt } else { Compare::ULt });
        let pairs = self.pairs(call)?;
        let order = |(x, y)| {
            let [less, more] = [(x, y), (y, x)].map(|(x, y)| {
                let holds = self.b.compare(below, x, y);
                self.b.cast(Cast::ZExt, holds, ty)
            });
            self.b.binary(Binary::Sub, more, less)
        };
        Ok(pairs.into_iter().map(order).collect())
    }

    /// `uadd.with.overflow` and its kin: all the results, then all the flags.
    fn checked(&mut self, call: Value, name: &str) -> Result<Values> {
        let op = Binary::parse(&name[1..]).ok_or(Unsupported::Instruction(call))?;
        let (mut results, mut flags) = (Values::new(), Values::new());
        for (x, y) in self.pairs(call)? {
            let b = &mut self.b;
            let result = b.binary(op, x, y);
            results.push(result);
            flags.push(match name {
                "uadd" => b.compare(Compare::ULt, result, x),
                "usub" => b.compare(Compare::ULt, x, y),
                _ => {
                    let extend = if name.starts_with('s') { Cast::SExt } else { Cast::ZExt };
                    let wide = Type::int(2 * b.ty(x).bits());
                    let [x, y, result] = [x, y, result].map(|value| b.cast(extend, value, wide));
                    let exact = b.binary(op, x, y);
                    b.compare(Compare::Ne, exact, result)
                }
            });
        }
        results.extend(flags);
        Ok(results)
    }

    fn reduce(&mut self, call: Value, name: &str) -> Result<Values> {
        let op = Binary::parse(name).ok_or(Unsupported::Instruction(call))?;
        let mut scalars = Values::new();
        for argument in call.arguments() {
            scalars.extend(self.scalars(argument)?);
        }
        Ok(scalars.into_iter().reduce(|x, y| self.b.binary(op, x, y)).into_iter().collect())
    }
}
