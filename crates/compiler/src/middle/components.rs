//! Stores only those components of a vector that the source assigns.
//!
//! For `a[i].x = 1`, Clang loads the whole vector and stores it again. That would undo what another
//! work-item has just stored in `a[i].y`.

use crate::llvm::{Builder, Module, Opcode, Value, space};

pub fn narrow_stores(module: Module) {
    let stores =
        module.definitions().flat_map(Value::instructions).filter(|it| it.is(Opcode::LLVMStore));
    for store in stores.collect::<Vec<_>>() {
        if is_update(store) {
            narrow(store);
        }
    }
}

/// Whether a store to shared memory puts back the vector that was there, with some components changed.
fn is_update(store: Value) -> bool {
    let (changed, address) = (store.operand(0), store.operand(1));
    let is_change =
        |it: Value| it.is(Opcode::LLVMInsertElement) || it.is(Opcode::LLVMShuffleVector);
    if !is_change(changed) || address.ty().address_space() == space::PRIVATE {
        return false;
    }
    let (load, ty) = (changed.operand(0), changed.ty());
    load.is(Opcode::LLVMLoad)
        && (load.operand(0), load.ty()) == (address, ty)
        && (ty.element().is_float() || ty.element().is_int() && ty.element().bits() % 8 == 0)
        && std::iter::successors(load.next(), |it| it.next()).find(|&it| !is_change(it))
            == Some(store)
}

fn narrow(store: Value) {
    let (changed, address, b) = (store.operand(0), store.operand(1), Builder::before(store));
    let (ty, wide) = (changed.ty(), store.context().int(64));
    let bytes = ty.element().bits() / 8;
    let put = |value: Value, index: Value| {
        let offset = index.as_u64().map_or(bytes, |index| index as u32 * bytes);
        let alignment = 1 << (store.alignment() | offset).trailing_zeros();
        let part = b.store(value, b.index(ty.element(), address, &[index]), alignment);
        if store.is_volatile() {
            part.set_volatile();
        }
    };
    if changed.is(Opcode::LLVMInsertElement) {
        let (index, last) = (b.resize(changed.operand(2), wide, false), u64::from(ty.lanes()) - 1);
        match index.as_u64() {
            // It is the fourth component of a 3-vector.
            Some(index) if index > last => {}
            Some(_) => put(changed.operand(1), index),
            // An index past the end spoils only this vector, as it did before.
            None => {
                let index = b.intrinsic("llvm.umin", &[wide], &[index, wide.constant(last)]);
                put(changed.operand(1), index);
            }
        }
    } else {
        let picks =
            (0..).zip(changed.shuffle_mask()).filter_map(|(lane, pick)| Some((lane, pick?)));
        let new: Vec<_> = picks.filter(|(lane, pick)| lane != pick).collect();
        if new.len() == ty.lanes() as usize {
            return;
        }
        for (lane, pick) in new {
            let (source, place) = (changed.operand(pick / ty.lanes()), pick % ty.lanes());
            put(b.extract_element(source, wide.constant(place.into())), wide.constant(lane.into()));
        }
    }
    // The checker would take the load for a race.
    for old in [store, changed, changed.operand(0)] {
        if !old.is_used() {
            old.erase();
        }
    }
}
