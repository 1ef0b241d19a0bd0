//! Leaves integers of 1, 32 and 64 bits.
//!
//! Any other is first kept in the next power of two, with its spare bits zero. Those over 64 bits are
//! then cut in halves until they fit. Bytes and shorts remain only where they are loaded and stored.

use crate::translate::{Step, Types, translate};
use smallvec::smallvec;
use sorrel_ir::{Binary, Builder, Cast, Compare, Function, Op, Type, Value, Values};

pub fn legalise(function: &Function) -> Function {
    let mut function = translate(function, &|ty| smallvec![container(ty)], |b, step| {
        smallvec![promote(b, step).unwrap_or_else(|| step.copy_as(b, container(step.inst.ty)))]
    });
    let mut bits = function.values.values().map(|inst| inst.ty.bits()).max().unwrap_or(0);
    while bits > 64 {
        let halver = Halver { whole: Type::int(bits), half: Type::int(bits / 2) };
        function = translate(&function, &|ty| halver.types(ty), |b, step| halver.halve(b, step));
        bits /= 2;
    }
    function
}

fn container(ty: Type) -> Type {
    match ty.is_int() && ty != Type::BOOL {
        true => Type::int(ty.bits().next_power_of_two().max(32)).like(ty),
        false => ty,
    }
}

/// Fills the spare bits of a value of type `ty` with zeros, or with its sign.
fn fill(b: &mut Builder, value: Value, ty: Type, is_signed: bool) -> Value {
    let spare = i64::from(b.ty(value).bits() - ty.bits());
    if spare == 0 {
        return value;
    }
    if !is_signed && b.ty(value).bits() <= 64 {
        return b.with(Binary::And, value, ty.truncate(u64::MAX) as i64);
    }
    let raised = b.with(Binary::Shl, value, spare);
    b.with(if is_signed { Binary::AShr } else { Binary::LShr }, raised, spare)
}

fn promote(b: &mut Builder, step: &Step) -> Option<Value> {
    use Binary::{AShr, And, LShr, Or, SDiv, SMax, SMin, SRem, UDiv, UMax, UMin, URem, Xor};
    let ty = step.inst.ty;
    let extension = |is_signed| if is_signed { Cast::SExt } else { Cast::ZExt };
    // An operand as a number, which a truth value is not.
    let number = |b: &mut Builder, index: usize, is_signed: bool| match step.source_type(index) {
        Type::BOOL => b.cast(extension(is_signed), step.args[index][0], Type::I32),
        own if own.is_int() && is_signed => fill(b, step.args[index][0], own, true),
        _ => step.args[index][0],
    };
    let result = |b: &mut Builder, value: Value, extension: Cast| {
        let value = b.resize(extension, value, container(ty));
        fill(b, value, ty, false)
    };
    Some(match step.inst.op {
        Op::Binary(And | Or | Xor, _) => return None,
        Op::Binary(op, _) if ty.is_int() => {
            let is_signed = matches!(op, SDiv | SRem | SMin | SMax | AShr);
            let (x, y) = (number(b, 0, is_signed), number(b, 1, is_signed && op != AShr));
            let value = b.binary(op, x, y);
            let stays_clean = ty != Type::BOOL && matches!(op, UDiv | URem | UMin | UMax | LShr);
            if stays_clean { value } else { result(b, value, Cast::ZExt) }
        }
        Op::Compare(op) => {
            let (x, y) = (number(b, 0, op.is_signed()), number(b, 1, op.is_signed()));
            b.compare(op, x, y)
        }
        Op::Cast(Cast::ZExt) => b.cast(Cast::ZExt, step.args[0][0], container(ty)),
        Op::Cast(op @ (Cast::Trunc | Cast::SExt)) => {
            let value = number(b, 0, op == Cast::SExt);
            result(b, value, Cast::SExt)
        }
        Op::Cast(op @ (Cast::UiToFp | Cast::SiToFp)) => {
            let value = number(b, 0, op == Cast::SiToFp);
            b.cast(op, value, ty)
        }
        Op::Cast(op @ (Cast::FpToUi | Cast::FpToSi | Cast::PtrToInt)) => {
            let fits_word = op != Cast::PtrToInt && ty.bits() <= 32;
            let value = b.cast(op, step.args[0][0], if fits_word { Type::I32 } else { Type::I64 });
            result(b, value, Cast::ZExt)
        }
        Op::Cast(Cast::IntToPtr) => {
            let bits = b.resize(Cast::ZExt, step.args[0][0], Type::I64);
            b.cast(Cast::IntToPtr, bits, ty)
        }
        Op::Load(_) => {
            let loaded = step.copy(b);
            b.cast(Cast::ZExt, loaded, container(ty))
        }
        Op::Store(_) => {
            let value = b.cast(Cast::Trunc, step.args[1][0], step.source_type(1));
            b.emit(step.inst.op.clone(), ty, &[step.args[0][0], value])
        }
        _ => return None,
    })
}

/// Turns each value of the widest type into its low half and its high one.
struct Halver {
    whole: Type,
    half: Type,
}

type Pair = [Value; 2];

impl Halver {
    fn types(&self, ty: Type) -> Types {
        if ty == self.whole { smallvec![self.half; 2] } else { smallvec![ty] }
    }

    fn halve(&self, b: &mut Builder, step: &Step) -> Values {
        let (ty, pair) = (step.inst.ty, |index: usize| [step.args[index][0], step.args[index][1]]);
        let has_whole_operand = step.args.first().is_some_and(|values| values.len() == 2);
        if ty != self.whole {
            return smallvec![match step.inst.op {
                Op::Compare(op) if has_whole_operand => compare(b, op, pair(0), pair(1)),
                Op::Cast(Cast::Trunc) if has_whole_operand => b.cast(Cast::Trunc, pair(0)[0], ty),
                _ => step.copy(b),
            }];
        }
        let zero = b.int(self.half, 0);
        let halves = match step.inst.op {
            Op::Const(_) | Op::Undef => [step.copy_as(b, self.half), zero],
            Op::Select => select(b, step.args[0][0], pair(1), pair(2)),
            Op::Cast(Cast::ZExt) => [step.copy_as(b, self.half), zero],
            Op::Cast(Cast::SExt) => {
                let low = step.copy_as(b, self.half);
                [low, self.sign(b, low)]
            }
            Op::Binary(op, _) => self.binary(b, op, pair(0), pair(1)),
            ref other => unreachable!("`integers` expands `{other}` of wide integers"),
        };
        halves[..].into()
    }

    fn sign(&self, b: &mut Builder, half: Value) -> Value {
        b.with(Binary::AShr, half, i64::from(self.half.bits()) - 1)
    }

    fn binary(&self, b: &mut Builder, op: Binary, x: Pair, y: Pair) -> Pair {
        let order = match op {
            Binary::Shl | Binary::LShr | Binary::AShr => return self.shift(b, op, x, y[0]),
            Binary::Mul => {
                let terms =
                    [self.high_product(b, x[0], y[0]), b.mul(x[0], y[1]), b.mul(x[1], y[0])];
                let cross = b.add(terms[1], terms[2]);
                return [b.mul(x[0], y[0]), b.add(terms[0], cross)];
            }
            Binary::SMin => Compare::SLt,
            Binary::SMax => Compare::SGt,
            Binary::UMin => Compare::ULt,
            Binary::UMax => Compare::UGt,
            _ => {
                let [low, high] = [0, 1].map(|index| b.binary(op, x[index], y[index]));
                let carries = match op {
                    Binary::Add => b.compare(Compare::ULt, low, x[0]),
                    Binary::Sub => b.compare(Compare::ULt, x[0], y[0]),
                    _ => return [low, high],
                };
                let carry = b.cast(Cast::ZExt, carries, self.half);
                return [low, b.binary(op, high, carry)];
            }
        };
        let is_first = compare(b, order, x, y);
        select(b, is_first, x, y)
    }

    /// The high half of a product of halves, from the products of their own halves.
    fn high_product(&self, b: &mut Builder, x: Value, y: Value) -> Value {
        let quarter = Type::int(self.half.bits() / 2);
        let split = |b: &mut Builder, value| {
            let low = b.cast(Cast::Trunc, value, quarter);
            [b.cast(Cast::ZExt, low, self.half), b.with(Binary::LShr, value, quarter.bits().into())]
        };
        let (x, y) = (split(b, x), split(b, y));
        let step = |b: &mut Builder, x, y, carry| {
            let product = b.mul(x, y);
            b.add(product, carry)
        };
        let lowest = b.mul(x[0], y[0]);
        let [_, carry] = split(b, lowest);
        let first = step(b, x[1], y[0], carry);
        let [middle, first_carry] = split(b, first);
        let second = step(b, x[0], y[1], middle);
        let [_, second_carry] = split(b, second);
        let highest = step(b, x[1], y[1], first_carry);
        b.add(highest, second_carry)
    }

    fn shift(&self, b: &mut Builder, op: Binary, x: Pair, count: Value) -> Pair {
        let bits = i64::from(self.half.bits());
        let count = b.cast(Cast::Trunc, count, Type::I32);
        let (is_far, within) =
            (b.compare_with(Compare::UGe, count, bits), b.with(Binary::And, count, bits - 1));
        let rest = b.with(Binary::Xor, within, bits - 1);
        let [within, rest] = [within, rest].map(|it| b.cast(Cast::ZExt, it, self.half));
        // Bits leave the giving half for the other one.
        let (giver, taker, forth, back) = match op {
            Binary::Shl => (x[0], x[1], Binary::Shl, Binary::LShr),
            _ => (x[1], x[0], Binary::LShr, Binary::Shl),
        };
        let (moved, kept, once) =
            (b.binary(op, giver, within), b.binary(forth, taker, within), b.with(back, giver, 1));
        let given = b.binary(back, once, rest);
        let merged = b.binary(Binary::Or, kept, given);
        let filling = if op == Binary::AShr { self.sign(b, giver) } else { b.int(self.half, 0) };
        let [giver, taker] = select(b, is_far, [filling, moved], [moved, merged]);
        if op == Binary::Shl { [giver, taker] } else { [taker, giver] }
    }
}

fn select(b: &mut Builder, condition: Value, yes: Pair, no: Pair) -> Pair {
    [0, 1].map(|index| b.select(condition, yes[index], no[index]))
}

fn compare(b: &mut Builder, op: Compare, x: Pair, y: Pair) -> Value {
    let unsigned = match op {
        Compare::SLt => Compare::ULt,
        Compare::SLe => Compare::ULe,
        Compare::SGt => Compare::UGt,
        Compare::SGe => Compare::UGe,
        other => other,
    };
    let is_tie = b.compare(Compare::Eq, x[1], y[1]);
    let (by_low, by_high) = (b.compare(unsigned, x[0], y[0]), b.compare(op, x[1], y[1]));
    b.select(is_tie, by_low, by_high)
}
