//! Collects a histogram's atomic additions in memory of the thread's own.
//!
//! Cores that add to the same few counters spend their time passing cache lines around. If nothing
//! in the kernel can see the counters, each call of the entry may add up privately and then add its
//! totals once.

use super::callees_first;
use crate::analysis::{Address, Arithmetic, Cfg};
use crate::tuning::TALLY_BYTES;
use crate::{
    Access, Atomic, Binary, Builder, Cast, Compare, Flow, Function, FunctionId, Functions, Inst,
    MemoryOrder, Op, Query, Space, Type, Value,
};

/// Redirects the additions to [`Query::Tally`], and returns the offset of their buffer's argument.
/// No other argument may overlap that buffer.
pub fn tally_additions(functions: &mut Functions, id: FunctionId) -> Option<u32> {
    let kernel = &functions[id];
    let buffer_of = |inst: &Inst| {
        kernel[Address::new(kernel, inst.args[0], Arithmetic::Modular).root].op.clone()
    };
    let used: rustc_hash::FxHashSet<Value> =
        kernel.order().into_iter().flat_map(|block| kernel.operands(block)).collect();
    let is_tally = |value: Value| {
        let relaxed_add = matches!(
            kernel[value].op,
            Op::Atomic(
                Atomic::Add,
                Access { space: Space::Global, order: MemoryOrder::Relaxed, .. }
            )
        );
        relaxed_add && kernel[value].ty == Type::I32 && !used.contains(&value)
    };
    let additions: Vec<Value> = kernel.insts().filter(|&value| is_tally(value)).collect();
    let buffer = buffer_of(&kernel[*additions.first()?]);
    let Op::Argument(offset) = buffer else { return None };
    let harmless = |value: Value| match (&kernel[value].op, kernel[value].op.access()) {
        (op, _) if matches!(op, Op::Fence(..)) || op.publishes() => false,
        (&Op::Call(callee), _) => keeps_to_its_group(functions, callee),
        (_, None | Some(Access { space: Space::Private | Space::Local, .. })) => true,
        (Op::Atomic(..), _) => is_tally(value) && buffer_of(&kernel[value]) == buffer,
        _ => {
            matches!(buffer_of(&kernel[value]), other @ (Op::Argument(_) | Op::Symbol(_) | Op::Query(..)) if other != buffer)
        }
    };
    if !kernel.insts().all(harmless) {
        return None;
    }
    for addition in additions {
        redirect(&mut functions[id], addition, &buffer);
    }
    Some(offset)
}

/// Whether a helper neither sees nor orders the memory that work-groups can change.
fn keeps_to_its_group(functions: &Functions, helper: FunctionId) -> bool {
    let shares = |op: &Op| {
        matches!(op, Op::Fence(..))
            || op.access().is_some_and(|it| matches!(it.space, Space::Global | Space::Generic))
    };
    !callees_first(functions, helper).into_iter().any(|id| functions[id].any_op(shares))
}

fn redirect(kernel: &mut Function, addition: Value, buffer: &Op) {
    let home = Cfg::new(kernel).homes(kernel)[addition].expect("it was found in a block");
    let position = kernel[home].insts.iter().position(|&inst| inst == addition).unwrap_or(0);
    let rest = kernel[home].insts.split_off(position).split_off(1);
    let terminator = std::mem::take(&mut kernel[home].terminator);
    let Inst { op, ty, args, location } = kernel[addition].clone();
    let address = Address::new(kernel, args[0], Arithmetic::Modular);
    debug_assert_eq!(kernel[address.root].op, *buffer);
    let mut b = Builder::new(kernel);
    (b.block, b.location) = (home, location);
    let mut offset = b.i32(address.constant);
    for term in address.terms {
        let value = b.resize(term.extend, term.value, Type::I32);
        let scaled = b.with(Binary::Mul, value, term.scale);
        offset = b.add(offset, scaled);
    }
    // The totals are added word by word from the argument on, which itself need not be aligned.
    let outside = b.with(Binary::And, offset, !(TALLY_BYTES - 4));
    let near = b.compare_with(Compare::Eq, outside, 0);
    b.either(near, Some(true), |b, near| {
        if near {
            let (tally, offset) = (b.query(Query::Tally, 0), b.cast(Cast::SExt, offset, Type::I64));
            let counter = b.index(tally, offset, 1);
            b.emit(Op::Atomic(Atomic::Add, Access::new(Space::Local, 4)), ty, &[counter, args[1]]);
        } else {
            b.emit(op.clone(), ty, &args);
        }
        Vec::new()
    });
    let end = b.block;
    kernel[end].insts.extend(rest);
    kernel[end].terminator = terminator;
}

/// Sets up the tally at the start of the entry.
pub fn start_tally(b: &mut Builder, lanes: u32) -> Value {
    let (tally, nothing) = (b.alloca(TALLY_BYTES as u64, 64), b.int(Type::I32.times(lanes), 0));
    let (start, end) = (b.i64(0), b.i64(TALLY_BYTES));
    b.count(start, end, 4 * i64::from(lanes), |b, offset| {
        let place = b.index(tally, offset, 1);
        b.store(Access::new(Space::Local, 4), place, nothing);
    });
    tally
}

/// Adds the totals to the buffer, at the end of the entry.
pub fn finish_tally(b: &mut Builder, tally: Value, buffer: Value, lanes: u32) {
    let (access, step) = (Access::new(Space::Local, 4), 4 * i64::from(lanes));
    let (start, end) = (b.i64(0), b.i64(TALLY_BYTES));
    b.count(start, end, step, |b, first| {
        let place = b.index(tally, first, 1);
        let totals = b.load(Type::I32.times(lanes), access, place);
        let counted = b.compare_with(Compare::Ne, totals, 0);
        let (any, end) = (b.any(counted), b.with(Binary::Add, first, step));
        b.when(any, None, |b| {
            b.count(first, end, 4, |b, offset| {
                let (own, shared) = (b.index(tally, offset, 1), b.index(buffer, offset, 1));
                let total = b.load(Type::I32, access, own);
                let counted = b.compare_with(Compare::Ne, total, 0);
                let add = Op::Atomic(Atomic::Add, Access::new(Space::Global, 4));
                b.when(counted, None, |b| _ = b.emit(add, Type::I32, &[shared, total]));
            });
        });
    });
}
