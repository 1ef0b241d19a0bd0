//! The operations that the work-items of a sub-group do together.

use crate::element::{Element, ones};
use crate::{Cause, floats, pure};
use sorrel_ir::{Binary, Flags, Form, Inst, Op, Type};

/// A work-item that takes part: its lane, and its operands.
pub type Member = (u64, Vec<Element>);

/// Each member's result. The members are in the order of their lanes.
pub fn collective(inst: &Inst, members: &[Member]) -> Result<Vec<Element>, Cause> {
    let ty = inst.ty;
    let for_all = |result: Element| vec![result; members.len()];
    match inst.op {
        Op::Ballot => {
            let vote = |ballot: u128, (lane, args): &Member| {
                Ok(ballot | args[0].defined("a vote")? << lane)
            };
            Ok(for_all(Element::new(ty, members.iter().try_fold(0, vote)?)))
        }
        Op::ReadLane => {
            let read = |(_, args): &Member| {
                let is_named =
                    |(lane, _): &&Member| args[1].is_defined() && args[1].bits == (*lane).into();
                members.iter().find(is_named).map_or(Element::undefined(ty), |(_, args)| args[0])
            };
            Ok(members.iter().map(read).collect())
        }
        Op::Fold(op, form) => {
            let mut sums = vec![members[0].1[0]];
            for (_, args) in &members[1..] {
                sums.push(pure::binary(op, Flags::default(), ty, sums[sums.len() - 1], args[0])?);
            }
            Ok(match form {
                Form::Reduce => for_all(sums[sums.len() - 1]),
                Form::Inclusive => sums,
                Form::Exclusive => [&[identity(op, ty)], &sums[..sums.len() - 1]].concat(),
            })
        }
        _ => Ok(for_all(Element::default())),
    }
}

/// What an exclusive scan gives its first work-item.
fn identity(op: Binary, ty: Type) -> Element {
    let bits = match op {
        Binary::Mul => 1,
        Binary::And | Binary::UMin => ones(ty),
        Binary::SMin => ones(ty) >> 1,
        Binary::SMax => 1 << (ty.bits() - 1),
        Binary::FMul => floats::encode(ty, 1.0),
        Binary::FMin => floats::encode(ty, f64::INFINITY),
        Binary::FMax => floats::encode(ty, f64::NEG_INFINITY),
        _ => 0,
    };
    Element::new(ty, bits)
}
