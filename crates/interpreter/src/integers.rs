//! Integer arithmetic on one lane. It shares no code with the constant folder, which it checks.

use crate::Cause;
use crate::element::{Element, ones, signed};
use sorrel_ir::{Binary, Compare, Flags, Math, Type};

pub fn binary(
    op: Binary,
    flags: Flags,
    ty: Type,
    a: Element,
    b: Element,
) -> Result<Element, Cause> {
    let (x, y, sx, sy) = (a.bits, b.bits, signed(ty, a.bits), signed(ty, b.bits));
    // Takes the wrapped result, and the exact ones where 128 bits can hold them.
    let promised = |wrapped: u128, exact: Option<u128>, exact_signed: Option<i128>| {
        let is_broken = (flags.no_unsigned_wrap && exact != Some(wrapped & ones(ty)))
            || (flags.no_signed_wrap && exact_signed != Some(signed(ty, wrapped)));
        (!is_broken).then_some(wrapped)
    };
    let bitwise = |bits: u128, decided: u128| Element {
        bits,
        undefined: (a.undefined | b.undefined) & !decided,
        poison: a.poison || b.poison,
    };
    if op.is_division() {
        let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
        if b.defined("a divisor")? == 0 || (is_signed && sy == -1 && x == 1 << (ty.bits() - 1)) {
            return Err(Cause::Division);
        }
    }
    let bits = match op {
        Binary::And => return Ok(bitwise(x & y, (!x & !a.undefined) | (!y & !b.undefined))),
        Binary::Or => return Ok(bitwise(x | y, (x & !a.undefined) | (y & !b.undefined))),
        Binary::Xor => return Ok(bitwise(x ^ y, 0)),
        Binary::Shl | Binary::LShr | Binary::AShr => return Ok(shift(op, flags, ty, a, b)),
        Binary::Add => promised(x.wrapping_add(y), x.checked_add(y), sx.checked_add(sy)),
        Binary::Sub => promised(x.wrapping_sub(y), x.checked_sub(y), sx.checked_sub(sy)),
        Binary::Mul => promised(x.wrapping_mul(y), x.checked_mul(y), sx.checked_mul(sy)),
        Binary::UDiv => Some(x / y),
        Binary::URem => Some(x % y),
        Binary::SDiv => Some((sx / sy) as u128),
        Binary::SRem => Some((sx % sy) as u128),
        Binary::SMin => Some(sx.min(sy) as u128),
        Binary::SMax => Some(sx.max(sy) as u128),
        Binary::UMin => Some(x.min(y)),
        Binary::UMax => Some(x.max(y)),
        _ => return Err(Cause::Unsupported),
    };
    Ok(Element::derived(ty, bits, &[a, b]))
}

fn shift(op: Binary, flags: Flags, ty: Type, a: Element, count: Element) -> Element {
    if !count.is_defined() || count.bits >= ty.bits().into() {
        return Element::POISON;
    }
    let count = count.bits;
    let mut result = a.moved(ty, |bits| match op {
        Binary::Shl => bits << count,
        Binary::LShr => bits >> count,
        _ => (signed(ty, bits) >> count) as u128,
    });
    result.poison |= op == Binary::Shl
        && ((flags.no_unsigned_wrap && result.bits >> count != a.bits)
            || (flags.no_signed_wrap && signed(ty, result.bits) >> count != signed(ty, a.bits)));
    result
}

pub fn compare(op: Compare, ty: Type, x: u128, y: u128) -> Result<bool, Cause> {
    let (sx, sy) = (signed(ty, x), signed(ty, y));
    Ok(match op {
        Compare::Eq => x == y,
        Compare::Ne => x != y,
        Compare::ULt => x < y,
        Compare::ULe => x <= y,
        Compare::UGt => x > y,
        Compare::UGe => x >= y,
        Compare::SLt => sx < sy,
        Compare::SLe => sx <= sy,
        Compare::SGt => sx > sy,
        Compare::SGe => sx >= sy,
        _ => return Err(Cause::Unsupported),
    })
}

pub fn math(op: Math, ty: Type, args: &[Element]) -> Result<u128, Cause> {
    let [x, y, z] = [0, 1, 2].map(|index| args.get(index).map_or(0, |arg| arg.bits));
    let (width, spare) = (ty.bits(), 128 - ty.bits());
    let highest = (ones(ty) >> 1) as i128;
    let saturated = |exact: i128| exact.clamp(-highest - 1, highest) as u128;
    let turn = (z % u128::from(width)) as u32;
    Ok(match op {
        Math::Abs => signed(ty, x).unsigned_abs(),
        Math::Ctlz => (x.leading_zeros() - spare).into(),
        Math::Cttz => x.trailing_zeros().min(width).into(),
        Math::Ctpop => x.count_ones().into(),
        Math::ByteSwap => x.swap_bytes() >> spare,
        Math::BitReverse => x.reverse_bits() >> spare,
        Math::FunnelLeft if turn == 0 => x,
        Math::FunnelLeft => x << turn | y >> (width - turn),
        Math::FunnelRight if turn == 0 => y,
        Math::FunnelRight => x << (width - turn) | y >> turn,
        Math::SAddSat => saturated(signed(ty, x).saturating_add(signed(ty, y))),
        Math::SSubSat => saturated(signed(ty, x).saturating_sub(signed(ty, y))),
        Math::UAddSat => x.saturating_add(y).min(ones(ty)),
        Math::USubSat => x.saturating_sub(y),
        _ => return Err(Cause::Unsupported),
    })
}
