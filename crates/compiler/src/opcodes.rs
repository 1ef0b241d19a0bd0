//! The operations that LLVM and our IR share, for translation in both directions.

use crate::llvm::{
    AtomicOperation as Rmw, FloatPredicate as Float, IntPredicate as Int, Opcode, Ordering,
};
use sorrel_ir::{Atomic, Binary, Cast, Compare, MemoryOrder, MemoryScope};

pub struct Pairs<L: 'static, I: 'static>(&'static [(L, I)]);

impl<L: Copy + PartialEq, I: Copy + PartialEq> Pairs<L, I> {
    pub fn ours(&self, llvm: L) -> Option<I> {
        self.0.iter().find(|pair| pair.0 == llvm).map(|pair| pair.1)
    }

    pub fn llvm(&self, ours: I) -> Option<L> {
        self.0.iter().find(|pair| pair.1 == ours).map(|pair| pair.0)
    }
}

/// The other binary operations are intrinsics, under the same names in both.
pub const BINARIES: Pairs<Opcode, Binary> = Pairs(&[
    (Opcode::LLVMAdd, Binary::Add),
    (Opcode::LLVMSub, Binary::Sub),
    (Opcode::LLVMMul, Binary::Mul),
    (Opcode::LLVMUDiv, Binary::UDiv),
    (Opcode::LLVMSDiv, Binary::SDiv),
    (Opcode::LLVMURem, Binary::URem),
    (Opcode::LLVMSRem, Binary::SRem),
    (Opcode::LLVMAnd, Binary::And),
    (Opcode::LLVMOr, Binary::Or),
    (Opcode::LLVMXor, Binary::Xor),
    (Opcode::LLVMShl, Binary::Shl),
    (Opcode::LLVMLShr, Binary::LShr),
    (Opcode::LLVMAShr, Binary::AShr),
    (Opcode::LLVMFAdd, Binary::FAdd),
    (Opcode::LLVMFSub, Binary::FSub),
    (Opcode::LLVMFMul, Binary::FMul),
    (Opcode::LLVMFDiv, Binary::FDiv),
    (Opcode::LLVMFRem, Binary::FRem),
]);

pub const CASTS: Pairs<Opcode, Cast> = Pairs(&[
    (Opcode::LLVMTrunc, Cast::Trunc),
    (Opcode::LLVMZExt, Cast::ZExt),
    (Opcode::LLVMSExt, Cast::SExt),
    (Opcode::LLVMFPTrunc, Cast::FpTrunc),
    (Opcode::LLVMFPExt, Cast::FpExt),
    (Opcode::LLVMFPToUI, Cast::FpToUi),
    (Opcode::LLVMFPToSI, Cast::FpToSi),
    (Opcode::LLVMUIToFP, Cast::UiToFp),
    (Opcode::LLVMSIToFP, Cast::SiToFp),
    (Opcode::LLVMPtrToInt, Cast::PtrToInt),
    (Opcode::LLVMIntToPtr, Cast::IntToPtr),
    (Opcode::LLVMBitCast, Cast::Bits),
]);

pub const INT_COMPARES: Pairs<Int, Compare> = Pairs(&[
    (Int::LLVMIntEQ, Compare::Eq),
    (Int::LLVMIntNE, Compare::Ne),
    (Int::LLVMIntULT, Compare::ULt),
    (Int::LLVMIntULE, Compare::ULe),
    (Int::LLVMIntUGT, Compare::UGt),
    (Int::LLVMIntUGE, Compare::UGe),
    (Int::LLVMIntSLT, Compare::SLt),
    (Int::LLVMIntSLE, Compare::SLe),
    (Int::LLVMIntSGT, Compare::SGt),
    (Int::LLVMIntSGE, Compare::SGe),
]);

pub const FLOAT_COMPARES: Pairs<Float, Compare> = Pairs(&[
    (Float::LLVMRealOEQ, Compare::FOEq),
    (Float::LLVMRealOGT, Compare::FOGt),
    (Float::LLVMRealOGE, Compare::FOGe),
    (Float::LLVMRealOLT, Compare::FOLt),
    (Float::LLVMRealOLE, Compare::FOLe),
    (Float::LLVMRealONE, Compare::FONe),
    (Float::LLVMRealORD, Compare::FOrd),
    (Float::LLVMRealUNO, Compare::FUno),
    (Float::LLVMRealUEQ, Compare::FUEq),
    (Float::LLVMRealUGT, Compare::FUGt),
    (Float::LLVMRealUGE, Compare::FUGe),
    (Float::LLVMRealULT, Compare::FULt),
    (Float::LLVMRealULE, Compare::FULe),
    (Float::LLVMRealUNE, Compare::FUNe),
]);

pub const ORDERS: Pairs<Ordering, MemoryOrder> = Pairs(&[
    (Ordering::LLVMAtomicOrderingMonotonic, MemoryOrder::Relaxed),
    (Ordering::LLVMAtomicOrderingUnordered, MemoryOrder::Relaxed),
    (Ordering::LLVMAtomicOrderingAcquire, MemoryOrder::Acquire),
    (Ordering::LLVMAtomicOrderingRelease, MemoryOrder::Release),
    (Ordering::LLVMAtomicOrderingAcquireRelease, MemoryOrder::AcquireRelease),
    (Ordering::LLVMAtomicOrderingSequentiallyConsistent, MemoryOrder::Sequential),
]);

/// The names of the scopes in `spir64` IR. With any other name an operation has the widest scope.
pub const SCOPES: [(&str, MemoryScope); 4] = [
    ("singlethread", MemoryScope::WorkItem),
    ("subgroup", MemoryScope::SubGroup),
    ("workgroup", MemoryScope::WorkGroup),
    ("device", MemoryScope::Device),
];

pub const ATOMICS: Pairs<Rmw, Atomic> = Pairs(&[
    (Rmw::LLVMAtomicRMWBinOpXchg, Atomic::Exchange),
    (Rmw::LLVMAtomicRMWBinOpAdd, Atomic::Add),
    (Rmw::LLVMAtomicRMWBinOpSub, Atomic::Sub),
    (Rmw::LLVMAtomicRMWBinOpAnd, Atomic::And),
    (Rmw::LLVMAtomicRMWBinOpOr, Atomic::Or),
    (Rmw::LLVMAtomicRMWBinOpXor, Atomic::Xor),
    (Rmw::LLVMAtomicRMWBinOpMin, Atomic::SMin),
    (Rmw::LLVMAtomicRMWBinOpMax, Atomic::SMax),
    (Rmw::LLVMAtomicRMWBinOpUMin, Atomic::UMin),
    (Rmw::LLVMAtomicRMWBinOpUMax, Atomic::UMax),
    (Rmw::LLVMAtomicRMWBinOpFAdd, Atomic::FAdd),
    (Rmw::LLVMAtomicRMWBinOpFSub, Atomic::FSub),
    (Rmw::LLVMAtomicRMWBinOpFMin, Atomic::FMin),
    (Rmw::LLVMAtomicRMWBinOpFMax, Atomic::FMax),
]);
