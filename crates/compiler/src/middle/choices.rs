//! Frees small private arrays from memory when each access is to one of a few fixed places.
//!
//! Unrolling a search or an insertion sort leaves `a[k] = x`, with `k` a phi of constants. That one
//! access would keep all of `a` in memory. As
//!
//! ```text
//! a[0] = k == 0 ? x : a[0];  a[1] = k == 1 ? x : a[1];
//! ```
//!
//! every address is fixed, and SROA turns the array into registers.

use super::tuning::{CHOICE_DEPTH, MAX_CHOICES, MAX_CHOICES_PER_ARRAY};
use crate::llvm::{Builder, DataLayout, IntPredicate, Opcode, Ordering, Value};
use std::collections::{BTreeSet, HashMap, HashSet};

/// SROA must follow.
pub fn fix_addresses(function: Value) {
    let arrays = function.entry().instructions().filter(|it| it.is(Opcode::LLVMAlloca));
    for array in arrays.collect::<Vec<_>>() {
        let layout = function.module().layout();
        let mut offsets = Offsets { array, layout, known: HashMap::new(), built: HashMap::new() };
        for (access, places) in offsets.choices().unwrap_or_default() {
            expand(access, array, offsets.build(address(access)), &places);
        }
    }
}

fn address(access: Value) -> Value {
    access.operand(access.operand_count() - 1)
}

fn alternatives(choice: Value) -> impl Iterator<Item = Value> {
    choice.operands().skip(choice.is(Opcode::LLVMSelect).into())
}

/// The byte offsets of pointers into one array.
struct Offsets {
    array: Value,
    layout: DataLayout,
    /// The answers of [`Self::all`]. A chain of switches has a vast number of paths to its values.
    known: HashMap<(Value, u32), Option<BTreeSet<i64>>>,
    built: HashMap<Value, Value>,
}

impl Offsets {
    /// The accesses that have several places, if expanding them leaves none that is not fixed.
    fn choices(&mut self) -> Option<Vec<(Value, BTreeSet<i64>)>> {
        let layout = self.layout;
        let bytes = layout.size(self.array.allocated_type()) as i64;
        let (mut seen, mut pointers, mut found) = (HashSet::new(), vec![self.array], Vec::new());
        while let Some(pointer) = pointers.pop() {
            for user in pointer.users() {
                let ty = match user.opcode()? {
                    Opcode::LLVMLoad => user.ty(),
                    Opcode::LLVMStore if user.operand(0) != pointer => user.operand(0).ty(),
                    Opcode::LLVMGetElementPtr | Opcode::LLVMPHI | Opcode::LLVMSelect => {
                        pointers.extend(seen.insert(user).then_some(user));
                        continue;
                    }
                    _ if user.callee()?.is_intrinsic()
                        && self.all(pointer, CHOICE_DEPTH)?.len() == 1 =>
                    {
                        continue;
                    }
                    _ => return None,
                };
                let places = self.all(pointer, CHOICE_DEPTH)?;
                let last = bytes - layout.store_size(ty) as i64;
                let is_plain =
                    !user.is_volatile() && user.ordering() == Ordering::LLVMAtomicOrderingNotAtomic;
                if !is_plain || !places.iter().all(|place| (0..=last).contains(place)) {
                    return None;
                }
                found.extend((places.len() > 1).then_some((user, places)));
            }
        }
        (found.iter().map(|it| it.1.len()).sum::<usize>() <= MAX_CHOICES_PER_ARRAY).then_some(found)
    }

    /// Every offset that a pointer may have, or every value of an index.
    fn all(&mut self, value: Value, depth: u32) -> Option<BTreeSet<i64>> {
        if let Some(known) = self.known.get(&(value, depth)) {
            return known.clone();
        }
        let all = self.search(value, depth);
        self.known.insert((value, depth), all.clone());
        all
    }

    fn search(&mut self, value: Value, depth: u32) -> Option<BTreeSet<i64>> {
        if value == self.array {
            return Some([0].into());
        } else if let Some(number) = value.as_i64() {
            return Some([number].into());
        }
        let mut all = BTreeSet::new();
        match value.opcode().filter(|_| value.is_instruction())? {
            Opcode::LLVMPHI | Opcode::LLVMSelect => {
                for alternative in alternatives(value) {
                    all.extend(self.all(alternative, depth.checked_sub(1)?)?);
                }
            }
            Opcode::LLVMSExt | Opcode::LLVMZExt if value.operand(0).ty().bits() == 1 => {
                all = [0, if value.is(Opcode::LLVMSExt) { -1 } else { 1 }].into();
            }
            Opcode::LLVMSExt | Opcode::LLVMZExt => {
                all = self.all(value.operand(0), depth).filter(|all| all.first() >= Some(&0))?;
            }
            Opcode::LLVMGetElementPtr => {
                let (constant, scaled) = value.steps(self.layout);
                all = self.all(value.operand(0), depth)?;
                let indices =
                    scaled.into_iter().map(|(it, size)| (self.all(it, depth), size as i64));
                for (indices, size) in indices.chain([(Some([constant].into()), 1)]) {
                    let indices = indices?;
                    let moved = |&offset: &i64| {
                        indices.iter().map(move |it| offset.wrapping_add(it.wrapping_mul(size)))
                    };
                    all = all.iter().flat_map(moved).collect();
                }
            }
            _ => return None,
        }
        (all.len() <= MAX_CHOICES).then_some(all)
    }

    /// The offset of a pointer for which [`Self::all`] has an answer, as a 32-bit integer.
    fn build(&mut self, pointer: Value) -> Value {
        let word = pointer.context().int(32);
        if pointer == self.array {
            return word.zero();
        } else if let Some(&known) = self.built.get(&pointer) {
            return known;
        }
        let builder = Builder::before(pointer);
        let offset = if pointer.is(Opcode::LLVMPHI) {
            let phi = builder.phi(word);
            for (incoming, block) in pointer.incoming() {
                phi.add_incoming(self.build(incoming), block);
            }
            phi
        } else if pointer.is(Opcode::LLVMSelect) {
            let [yes, no] = [1, 2].map(|side| self.build(pointer.operand(side)));
            builder.select(pointer.operand(0), yes, no)
        } else {
            let base = self.build(pointer.operand(0));
            builder.add_steps(base, pointer)
        };
        self.built.insert(pointer, offset);
        offset
    }
}

fn expand(access: Value, array: Value, offset: Value, places: &BTreeSet<i64>) {
    let (builder, context) = (Builder::before(access), access.context());
    let stored = access.is(Opcode::LLVMStore).then(|| access.operand(0));
    let ty = stored.unwrap_or(access).ty();
    let mut loaded = None;
    for &place in places {
        let pointer = builder.offset(array, context.i64(place as u64));
        let alignment = 1 << (place as u32 | array.alignment()).trailing_zeros();
        let is_here = builder.compare(IntPredicate::LLVMIntEQ, offset, context.i32(place as u32));
        let old = builder.load(ty, pointer, alignment);
        match stored {
            Some(new) => _ = builder.store(builder.select(is_here, new, old), pointer, alignment),
            None => loaded = Some(loaded.map_or(old, |other| builder.select(is_here, old, other))),
        }
    }
    match loaded {
        Some(value) => access.replace(value),
        None => access.erase(),
    }
}
