//! The operations whose result depends on their operands alone, on scalars and on vectors.

use crate::element::{Element, Register, scalar, signed, splat};
use crate::{Cause, floats, integers};
use smallvec::SmallVec;
use sorrel_ir::{Binary, Cast, Compare, Flags, Math, Op, Type};

/// `from` is the type of the last operand.
pub fn evaluate(op: &Op, ty: Type, from: Type, args: &[Register]) -> Result<Register, Cause> {
    let index_in = |vector: &Register, index: Element| {
        (index.is_defined() && index.bits < vector.len() as u128).then_some(index.bits as usize)
    };
    Ok(match (op, args) {
        (Op::Cast(Cast::Bits), [value]) if from.lanes != ty.lanes => regroup(value, from, ty),
        (Op::Splat, [value]) => splat(ty, value[0]),
        (Op::Extract, [vector, index]) => {
            scalar(index_in(vector, index[0]).map_or(Element::POISON, |lane| vector[lane]))
        }
        (Op::Insert, [vector, value, index]) => match index_in(vector, index[0]) {
            Some(lane) => {
                let mut vector = vector.clone();
                vector[lane] = value[0];
                vector
            }
            None => splat(ty, Element::POISON),
        },
        (Op::Shuffle(picks), [a, b]) => {
            let pick = |&pick: &u16| {
                *a.get(usize::from(pick)).unwrap_or_else(|| &b[usize::from(pick) - a.len()])
            };
            picks.iter().map(pick).collect()
        }
        (Op::Permute, [vector, indices]) => {
            let pick =
                |&index| index_in(vector, index).map_or(Element::POISON, |lane| vector[lane]);
            indices.iter().map(pick).collect()
        }
        _ => {
            let lane = |lane: usize| {
                // A scalar operand serves all lanes.
                let args: SmallVec<[Element; 3]> =
                    args.iter().map(|arg| arg[lane % arg.len()]).collect();
                lane_wise(op, ty, from, &args)
            };
            (0..ty.lanes.into()).map(lane).collect::<Result<_, _>>()?
        }
    })
}

pub fn binary(
    op: Binary,
    flags: Flags,
    ty: Type,
    a: Element,
    b: Element,
) -> Result<Element, Cause> {
    match ty.is_float() {
        true => Ok(Element::derived(ty, floats::binary(op, flags, ty, a.bits, b.bits)?, &[a, b])),
        false => integers::binary(op, flags, ty, a, b),
    }
}

fn lane_wise(op: &Op, ty: Type, from: Type, args: &[Element]) -> Result<Element, Cause> {
    let bits = match (op, args) {
        (&Op::Binary(op, flags), &[a, b]) => return binary(op, flags, ty, a, b),
        (&Op::Cast(op), &[value]) => return Ok(cast(op, from, ty, value)),
        (Op::Select, &[condition, yes, no]) => return Ok(select(condition, yes, no)),
        (Op::Math(Math::Freeze), &[value]) => return Ok(Element::new(ty, value.bits)),
        (&Op::Compare(op), &[a, b]) if from.is_float() => {
            floats::compare(op, from, a.bits, b.bits)?.into()
        }
        // One defined bit that differs decides this, as in a test for any lane of a mask.
        (&Op::Compare(op @ (Compare::Eq | Compare::Ne)), &[a, b])
            if (a.bits ^ b.bits) & !(a.undefined | b.undefined) != 0 =>
        {
            return Ok(Element {
                poison: a.poison || b.poison,
                ..Element::new(ty, op == Compare::Ne)
            });
        }
        (&Op::Compare(op), &[a, b]) => integers::compare(op, from, a.bits, b.bits)?.into(),
        (&Op::Math(op), _) if ty.is_float() => {
            floats::math(op, ty, [0, 1, 2].map(|index| args.get(index).map_or(0, |arg| arg.bits)))?
        }
        (&Op::Math(op), _) => integers::math(op, ty, args)?,
        (&Op::Class(classes), &[value]) => (floats::class(from, value.bits) & classes != 0).into(),
        (&Op::PtrAdd { scale }, &[pointer, index]) => {
            pointer.bits.wrapping_add_signed(signed(from, index.bits).wrapping_mul(scale.into()))
        }
        _ => return Err(Cause::Unsupported),
    };
    Ok(Element::derived(ty, Some(bits), args))
}

fn select(condition: Element, yes: Element, no: Element) -> Element {
    let mut chosen = if condition.bits != 0 { yes } else { no };
    if condition.undefined != 0 {
        chosen.undefined = yes.undefined | no.undefined | (yes.bits ^ no.bits);
        chosen.poison = yes.poison || no.poison;
    }
    Element { poison: chosen.poison || condition.poison, ..chosen }
}

fn cast(op: Cast, from: Type, to: Type, value: Element) -> Element {
    match op {
        Cast::Trunc | Cast::ZExt | Cast::Bits | Cast::PtrToInt | Cast::IntToPtr => {
            value.moved(to, |bits| bits)
        }
        Cast::SExt => value.moved(to, |bits| signed(from, bits) as u128),
        _ => Element::derived(to, floats::convert(op, from, to, value.bits), &[value]),
    }
}

/// The same bits in another number of lanes, lowest first.
fn regroup(value: &Register, from: Type, to: Type) -> Register {
    let lane = |lane: u32| {
        let mut result = Element::default();
        for bit in 0..to.bits() {
            let position = lane * to.bits() + bit;
            let source = value[(position / from.bits()) as usize];
            let moved = source.moved(to, |bits| (bits >> (position % from.bits()) & 1) << bit);
            result.bits |= moved.bits;
            result.undefined |= moved.undefined;
            result.poison |= moved.poison;
        }
        result
    };
    (0..to.lanes.into()).map(lane).collect()
}
