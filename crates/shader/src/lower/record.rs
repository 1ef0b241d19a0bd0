//! Chooses the words of the record that are pushed. The kernel loads any others from memory.

use super::launch::in_record;
use crate::translate::expand;
use sorrel_ir::{Access, Function, Op, Space, Type, Value};
use sorrel_protocol::shader::RecordHeader;
use std::collections::BTreeSet;
use std::mem::offset_of;

pub struct Record {
    /// The offsets of the pushed words, from low to high.
    pub pushed: Vec<u32>,
    pub is_in_memory: bool,
}

pub fn push_words(function: &mut Function, push_bytes: u32) -> Record {
    let own_address = [0, 4].map(|at| offset_of!(RecordHeader, record) as u32 + at);
    let room = push_bytes as usize / size_of::<u32>();
    let word = |value: Value| match function[value].op {
        Op::Argument(offset) => Some(offset),
        _ => None,
    };
    let mut pushed: BTreeSet<u32> = function.insts().filter_map(word).collect();
    if pushed.len() > room {
        let others = pushed.into_iter().filter(|offset| !own_address.contains(offset));
        pushed = own_address.into_iter().chain(others).take(room).collect();
        *function = expand(function, |b, step| match step.inst.op {
            Op::Argument(offset) if !pushed.contains(&offset) => {
                let place = in_record(b, offset);
                Some(b.load(Type::I32, Access::new(Space::Constant, 4), place))
            }
            _ => None,
        });
    }
    let is_in_memory = own_address.iter().any(|offset| pushed.contains(offset));
    Record { pushed: pushed.into_iter().collect(), is_in_memory }
}
