//! Checks that each access lies inside its object, is aligned, and writes only what may be written.

use super::origins::{Bounds, Origins, constant_root, only_root};
use super::proofs::{self, Proved};
use super::{Checker, guard, races};
use crate::llvm::{Builder, IntPredicate, Opcode, Ordering, Value};
use sorrel_protocol::check::{self, Action};
use sorrel_protocol::metadata::Kernel;
use sorrel_protocol::ranges::Premises;

#[derive(Clone, Copy)]
pub struct Access {
    pub instruction: Value,
    pub pointer: Value,
    /// An integer.
    pub bytes: Value,
    pub traits: check::Access,
}

/// A copy makes two accesses.
fn accesses(instruction: Value, has_fence: bool) -> Vec<Access> {
    let plain = |writes| check::Access { writes, alignment: 1, ..check::Access::default() };
    let (pointer, ty, writes) = match instruction.opcode() {
        Some(Opcode::LLVMLoad) => (0, instruction.ty(), false),
        Some(Opcode::LLVMStore) => (1, instruction.operand(0).ty(), true),
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
            (0, instruction.operand(1).ty(), true)
        }
        _ => {
            let name = instruction
                .callee()
                .filter(|it| it.is_intrinsic())
                .map(Value::name)
                .unwrap_or_default();
            let pointers = if name.starts_with("llvm.memset") {
                1
            } else {
                2 * u32::from(name.starts_with("llvm.mem"))
            };
            let (pointer, bytes) = (|index| instruction.operand(index), || instruction.operand(2));
            let access = |index| Access {
                instruction,
                pointer: pointer(index),
                bytes: bytes(),
                traits: plain(index == 0),
            };
            return (0..pointers).map(access).collect();
        }
    };
    let is_exchange = instruction.is(Opcode::LLVMAtomicCmpXchg);
    let ordering =
        if is_exchange { instruction.exchange_orderings().0 } else { instruction.ordering() };
    let atomic = ordering != Ordering::LLVMAtomicOrderingNotAtomic;
    let is_ordered = has_fence || ordering != Ordering::LLVMAtomicOrderingMonotonic;
    let rebuilds =
        |user: &Value| user.is(Opcode::LLVMInsertElement) || user.is(Opcode::LLVMShuffleVector);
    let traits = check::Access {
        writes,
        atomic,
        acquires: atomic && is_ordered && instruction.is_used(),
        rewrites: ty.is_vector() && !writes && instruction.users().iter().all(rebuilds),
        alignment: instruction.alignment(),
    };
    let bytes = instruction.context().i64(instruction.function().module().layout().store_size(ty));
    vec![Access { instruction, pointer: instruction.operand(pointer), bytes, traits }]
}

impl Access {
    pub fn limit(&self, bounds: Bounds) -> Value {
        if self.traits.writes { bounds.writable_bytes } else { bounds.bytes }
    }

    /// The highest offset at which the access fits, if that is a constant.
    fn last_offset(&self, bounds: Bounds) -> Option<i128> {
        Some(i128::from(self.limit(bounds).as_u64()?) - i128::from(self.bytes.as_u64()?))
    }
}

impl Checker<'_> {
    /// LLVM silently deletes an access that it can see to be outside a private variable.
    pub(super) fn check_constant_offsets(&mut self) {
        self.module.run_passes("function(mem2reg,instsimplify)", None);
        for function in self.module.definitions() {
            let mut variables = std::mem::take(&mut self.table.variables);
            let mut origins = Origins::new(function, None, None, &mut variables);
            let all: Vec<Access> =
                function.instructions().flat_map(|it| accesses(it, false)).collect();
            for access in all.into_iter().rev().filter(|it| constant_root(it.pointer).is_some()) {
                let bounds = origins.bounds(access.pointer);
                let known = bounds.offset.as_i64().zip(access.last_offset(bounds));
                if known.is_some_and(|(offset, last)| !(0..=last).contains(&offset.into())) {
                    let site = self.site(access.instruction, Action::Access(access.traits));
                    check(&access, bounds, site, false, true);
                }
            }
            self.table.variables = variables;
        }
    }

    pub(super) fn check_accesses(&mut self, function: Value, kernel: Option<&Kernel>) -> Premises {
        let all: Vec<Access> =
            function.instructions().flat_map(|it| accesses(it, self.has_fence)).collect();
        let (launch, variables) = (self.launch, &mut self.table.variables);
        let mut origins = Origins::new(function, kernel, launch, variables);
        let mut traced = Vec::new();
        for access in all {
            if !only_root(access.pointer).is_some_and(|root| origins.is_internal(root)) {
                traced.push((access, origins.bounds(access.pointer)));
            }
        }

        // The analysis needs the blocks as they are, so all is decided before any is split.
        let (proved, premises) = proofs::prove(function, kernel, launch, origins.inputs, &traced);
        for ((access, bounds), Proved { fits, is_aligned }) in traced.into_iter().zip(proved).rev()
        {
            let is_watched = self.looks_for_races && races::is_shared(&access);
            if fits && is_aligned && !is_watched {
                continue;
            }
            let site = self.site(access.instruction, Action::Access(access.traits));
            if !(fits && is_aligned) {
                check(&access, bounds, site, fits, is_aligned);
            }
            if is_watched {
                self.announce_access(&access, bounds, site);
            }
        }
        premises
    }
}

/// Tests what is not known already.
fn check(access: &Access, bounds: Bounds, site: Value, fits: bool, is_aligned: bool) {
    let (builder, word) = (Builder::before(access.instruction), site.ty());
    let is_zero = |value| builder.compare(IntPredicate::LLVMIntEQ, value, word.zero());
    let bytes = builder.resize(access.bytes, word, false);
    let mut passes = site.context().int(1).constant(1);
    if !fits {
        let beyond_first = builder.sub(bytes, word.constant(1));
        let end =
            builder.intrinsic("llvm.usub.sat", &[word], &[access.limit(bounds), beyond_first]);
        passes = builder
            .or(builder.compare(IntPredicate::LLVMIntULT, bounds.offset, end), is_zero(bytes));
    }
    if !is_aligned {
        let rest =
            builder.and(bounds.offset, word.constant(u64::from(access.traits.alignment) - 1));
        passes = builder.and(passes, is_zero(rest));
    }
    guard(passes, access.instruction, site, &[bounds.object, bounds.offset, bytes]);
}
