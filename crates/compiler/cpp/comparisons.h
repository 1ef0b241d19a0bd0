// LLVM's `simplifycfg`, kept from threading a long run of comparisons of one value.
//
//     if (x == 1) a();
//     if (x == 2) b();
//     if (x == 3) c();
//
// LLVM merges a comparison into each block that leads to it. The first line becomes a switch with
// three cases, the second one with two, and so on, so the code grows with the square of the run.
// It does that only to a block that holds nothing else, so such blocks get a marker for the time.
#pragma once

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

namespace sorrel {

using namespace llvm;

struct BoundedSimplifyCFG : PassInfoMixin<BoundedSimplifyCFG> {
  // Judgement: a shorter run makes under 40 cases, and threading may spare it some comparisons.
  static constexpr size_t LongRun = 9;

  // The value that a block's last instruction compares with constants, if there is one.
  static Value *compared(BasicBlock &Block) {
    using namespace PatternMatch;
    if (auto *Switch = dyn_cast<SwitchInst>(Block.getTerminator()))
      return Switch->getCondition();
    Value *Operand;
    CmpPredicate Predicate;
    auto Comparison = m_ICmp(Predicate, m_Value(Operand), m_ConstantInt());
    bool Matches = match(Block.getTerminator(), m_Br(Comparison, m_BasicBlock(), m_BasicBlock()));
    return Matches && ICmpInst::isEquality(Predicate) ? Operand : nullptr;
  }

  // Whether several ways lead to a block. In a chain of `else if` none do, and it becomes one switch.
  static bool isJoin(BasicBlock *Block) {
    for (BasicBlock *Start = Block; BasicBlock *Before = Block->getUniquePredecessor(); Block = Before)
      if (Before == Start || !Before->getUniqueSuccessor())
        return false;
    return !pred_empty(Block);
  }

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    DenseMap<Value *, SmallVector<BasicBlock *, 2>> Runs;
    for (BasicBlock &Block : F)
      if (Value *Operand = compared(Block); Operand && isJoin(&Block))
        Runs[Operand].push_back(&Block);
    Function *Marker = nullptr;
    for (auto &[Operand, Blocks] : Runs) {
      if (Blocks.size() < LongRun)
        continue;
      if (!Marker)
        Marker = Function::Create(FunctionType::get(Type::getVoidTy(F.getContext()), false),
                                  Function::ExternalLinkage, "", F.getParent());
      for (BasicBlock *Block : Blocks)
        IRBuilder<>(Block, Block->getFirstInsertionPt()).CreateCall(Marker);
    }
    PreservedAnalyses Preserved = SimplifyCFGPass().run(F, Analyses);
    if (!Marker)
      return Preserved;
    while (!Marker->use_empty())
      cast<Instruction>(Marker->user_back())->eraseFromParent();
    Marker->eraseFromParent();
    return PreservedAnalyses::none();
  }
};

} // namespace sorrel
