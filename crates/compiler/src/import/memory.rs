//! Addresses, loads, stores, atomics and block copies.

use super::error::{Result, Unsupported};
use super::{Importer, members, scalar_type};
use crate::llvm::{AttributeOwner, Opcode, Ordering, Type, Value, space};
use crate::opcodes::{ATOMICS, ORDERS, SCOPES};
use sorrel_ir::{
    self as ir, Access, Atomic, Binary, Cast, Compare, Flow, MemoryOrder, MemoryScope, Op, Space,
    Values,
};

/// A block copy moves this many elements in each pass of its loop: the lanes of the widest vector.
const BATCH: u64 = 16;

fn access(pointer: Value, align: u32) -> Access {
    let space = match pointer.ty().address_space() {
        space::PRIVATE => Space::Private,
        space::GLOBAL => Space::Global,
        space::CONSTANT => Space::Constant,
        space::LOCAL => Space::Local,
        _ => Space::Generic,
    };
    Access::new(space, align.max(1))
}

/// No other work-item sees private memory, so `volatile` means nothing there.
fn marked(access: Access, volatile: bool) -> Access {
    Access { volatile: volatile && access.space != Space::Private, ..access }
}

/// The order and the scope of an atomic instruction or a fence.
fn ordering(value: Value) -> (MemoryOrder, MemoryScope) {
    let ours = |order| ORDERS.ours(order).expect("the instruction is atomic");
    let order = if value.is(Opcode::LLVMAtomicCmpXchg) {
        let (success, failure) = value.exchange_orderings();
        ours(success).join(ours(failure))
    } else {
        ours(value.ordering())
    };
    let named = SCOPES.into_iter().find(|(name, _)| value.has_scope(name));
    (order, named.map_or(MemoryScope::System, |(_, scope)| scope))
}

/// The pieces in which a scalar lies in memory, which are whole bytes of a usual size.
fn piece(ty: ir::Type) -> ir::Type {
    if ty.is_int() { ir::Type::int(8 << ty.bytes().trailing_zeros().min(3)) } else { ty }
}

/// Whether it is a vector whose elements share bytes. LLVM makes one to pick a bit out of memory.
fn is_packed(ty: Type) -> bool {
    ty.is_vector() && !ty.element().bits().is_multiple_of(8)
}

impl Importer<'_, '_> {
    /// The scalars of a type, each with its offset in memory.
    pub(super) fn placed_scalars(&self, ty: Type) -> Result<Vec<(u64, ir::Type)>> {
        let Some(members) = members(ty)? else { return Ok(vec![(0, scalar_type(ty)?)]) };
        if is_packed(ty) {
            return Err(Unsupported::TypeInMemory(ty));
        }
        let (layout, mut placed) = (self.shared.layout, Vec::new());
        for (index, member) in (0..).zip(members) {
            let start = layout.member_offset(ty, index);
            placed.extend(
                self.placed_scalars(member)?.into_iter().map(|(offset, ty)| (start + offset, ty)),
            );
        }
        Ok(placed)
    }

    pub(super) fn memory(&mut self, opcode: Opcode, value: Value) -> Result<Values> {
        if opcode == Opcode::LLVMGetElementPtr {
            return Ok([self.address(value)?][..].into());
        }
        if opcode == Opcode::LLVMAlloca {
            let count = value.operand(0).as_u64().ok_or(Unsupported::VariableLengthArray)?;
            let bytes = self.shared.layout.size(value.allocated_type()) * count;
            return Ok([self.b.emit(
                Op::Alloca { bytes, align: value.alignment() },
                ir::Type::PTR,
                &[],
            )][..]
                .into());
        }
        let source = value.operand(value.operand_count() - 1);
        let mut access = access(source, value.alignment());
        // Nothing writes what such a load reads, which is the case for an image's descriptor.
        if access.space == Space::Global && value.metadata("invariant.load").is_some() {
            access = Access { space: Space::Constant, descriptor: true, ..access };
        }
        let access = marked(access, value.is_volatile());
        let (pointer, mut loaded) = (self.scalar(source)?, Values::new());
        let stored =
            (opcode == Opcode::LLVMStore).then(|| self.scalars(value.operand(0))).transpose()?;
        if value.ordering() != Ordering::LLVMAtomicOrderingNotAtomic
            && access.space != Space::Private
        {
            let (order, scope) = ordering(value);
            let access = Access { volatile: false, order, scope, ..access };
            let result = match &stored {
                Some(stored) => self.b.emit(
                    Op::Atomic(Atomic::Store, access),
                    ir::Type::VOID,
                    &[pointer, stored[0]],
                ),
                None => self.b.emit(
                    Op::Atomic(Atomic::Load, access),
                    scalar_type(value.ty())?,
                    &[pointer],
                ),
            };
            return Ok([result][..].into());
        }
        let ty = if stored.is_some() { value.operand(0).ty() } else { value.ty() };
        let (placed, stored) = if is_packed(ty) {
            let bytes = (0..self.shared.layout.store_size(ty)).map(|at| (at, ir::Type::I8));
            (bytes.collect(), stored.map(|bits| self.regroup(&bits, ir::Type::I8)))
        } else {
            (self.placed_scalars(ty)?, stored)
        };
        for (index, (offset, ty)) in placed.into_iter().enumerate() {
            let (piece, b) = (piece(ty), &mut self.b);
            let mut pieces = stored
                .as_ref()
                .map(|stored| b.split_bits(stored[index], piece))
                .unwrap_or_default();
            for at in 0..ty.bytes() / piece.bytes() {
                let offset = offset + u64::from(at * piece.bytes());
                let place = b.offset(pointer, offset as i64);
                match stored {
                    Some(_) => b.store(access.at(offset), place, pieces[at as usize]),
                    None => pieces.push(b.load(piece, access.at(offset), place)),
                }
            }
            if stored.is_none() {
                loaded.push(b.join_bits(&pieces, ty));
            }
        }
        if is_packed(ty) && stored.is_none() {
            loaded = self.regroup(&loaded, scalar_type(ty.element())?);
            loaded.truncate(members(ty)?.map_or(1, |it| it.len()));
        }
        Ok(loaded)
    }

    fn address(&mut self, value: Value) -> Result<ir::Value> {
        let mut pointer = self.scalar(value.operand(0))?;
        let (constant, scaled) = value.steps(self.shared.layout);
        for (index, scale) in scaled {
            let scale = u32::try_from(scale).map_err(|_| Unsupported::HugeElement)?;
            let index = self.scalar(index)?;
            let index = self.b.resize(Cast::SExt, index, ir::Type::I64);
            pointer = self.b.index(pointer, index, scale);
        }
        Ok(self.b.offset(pointer, constant))
    }

    pub(super) fn atomic(&mut self, opcode: Opcode, value: Value) -> Result<Values> {
        let (order, scope) = ordering(value);
        if opcode == Opcode::LLVMFence {
            self.b.emit(Op::Fence(order, scope), ir::Type::VOID, &[]);
            return Ok(Values::new());
        }
        let op = match opcode {
            Opcode::LLVMAtomicCmpXchg => Atomic::CompareExchange,
            _ => ATOMICS.ours(value.atomic_operation()).ok_or(Unsupported::Instruction(value))?,
        };
        let access = Access { order, scope, ..access(value.operand(0), value.alignment()) };
        let args: Values =
            value.operands().map(|operand| self.scalar(operand)).collect::<Result<_, _>>()?;
        let ty = self.b.ty(args[1]);
        let old = match access.space {
            Space::Private => self.b.plain_atomic(op, access, ty, &args),
            _ => self.b.emit(Op::Atomic(op, access), ty, &args),
        };
        let succeeded =
            (op == Atomic::CompareExchange).then(|| self.b.compare(Compare::Eq, old, args[1]));
        Ok([old].into_iter().chain(succeeded).collect())
    }

    /// `memcpy`, `memmove` or `memset`, as loads and stores that the vectoriser can see through.
    pub(super) fn block_copy(&mut self, call: Value, name: &str) -> Result<()> {
        let [target, source, length] = [0, 1, 2].map(|index| call.operand(index));
        let fills = !source.ty().is_pointer();
        let align = |index: u32| {
            call.attribute_value(AttributeOwner::Parameter(index), "align").unwrap_or(1) as u32
        };
        let common = align(0).min(if fills { u32::MAX } else { align(1) });
        let natural = [target, source]
            .into_iter()
            .find_map(|pointer| self.element_bytes(pointer))
            .unwrap_or(4);
        let unit = length
            .as_u64()
            .map_or(1, |length| 1 << (length | u64::from(natural | common)).trailing_zeros());
        let ty = ir::Type::int(8 * unit);
        let (to, from) = (self.scalar(target)?, self.scalar(source)?);
        let pattern = fills.then(|| self.b.join_bits(&vec![from; unit as usize], ty));
        let volatile = call.is_volatile_copy();
        let transfer = |b: &mut ir::Builder, first: ir::Value, count: u64| {
            let place = |b: &mut ir::Builder, base, index: u64| {
                let start = b.index(base, first, unit);
                b.offset(start, (index * u64::from(unit)) as i64)
            };
            let load = |index| {
                pattern.unwrap_or_else(|| {
                    let from = place(b, from, index);
                    b.load(ty, marked(access(source, unit), volatile), from)
                })
            };
            for (index, value) in (0..).zip((0..count).map(load).collect::<Vec<_>>()) {
                let to = place(b, to, index);
                b.store(marked(access(target, unit), volatile), to, value);
            }
        };

        let (zero, known) = (self.b.i64(0), length.as_u64().map(|length| length / u64::from(unit)));
        if let Some(count) = known.filter(|&count| count <= BATCH || name != "memmove") {
            let looped = if count > 2 * BATCH { count / BATCH * BATCH } else { 0 };
            if looped > 0 {
                let end = self.b.i64(looped as i64);
                self.b.count(zero, end, BATCH as i64, |b, first| transfer(b, first, BATCH));
            }
            for first in (looped..count).step_by(BATCH as usize) {
                let start = self.b.i64(first as i64);
                transfer(&mut self.b, start, BATCH.min(count - first));
            }
            return Ok(());
        }
        let length = self.scalar(length)?;
        let length = self.b.resize(Cast::ZExt, length, ir::Type::I64);
        let count = self.b.with(Binary::LShr, length, unit.trailing_zeros().into());
        let backwards = if name == "memmove" {
            self.b.compare(Compare::UGt, to, from)
        } else {
            self.b.bool(false)
        };
        let any = self.b.compare_with(Compare::Ne, count, 0);
        self.b.when(any, None, |b| {
            b.count(zero, count, 1, |b, index| {
                let last = b.with(Binary::Sub, count, 1);
                let mirrored = b.binary(Binary::Sub, last, index);
                let index = b.select(backwards, mirrored, index);
                transfer(b, index, 1);
            });
        });
        Ok(())
    }

    /// The size of the elements of the private array that `pointer` points into, if it is one.
    fn element_bytes(&self, mut pointer: Value) -> Option<u32> {
        while pointer.is(Opcode::LLVMGetElementPtr) {
            pointer = pointer.operand(0);
        }
        let mut ty = pointer.is(Opcode::LLVMAlloca).then(|| pointer.allocated_type())?;
        while ty.is_array() || ty.is_vector() {
            ty = ty.element();
        }
        Some(scalar_type(ty).ok()?.bytes()).filter(|bytes| matches!(bytes, 1 | 2 | 4 | 8))
    }
}
