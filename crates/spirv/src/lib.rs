//! Translates SPIR-V to LLVM IR.
