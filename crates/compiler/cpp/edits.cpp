// The edits to a module that LLVM's C API lacks.

#include "llvm-c/Core.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ValueMapper.h"
#include "remap.h"

using namespace llvm;

namespace {

// Until loops are rotated, LLVM bounds each by the exit tests of all that come before it. That takes
// over a minute for a thousand loops. So among more than these, it is asked only about plain cases.
constexpr size_t FewLoops = 32;

bool comparesWithConstant(BasicBlock *Block) {
  auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
  auto *Test = Branch && Branch->isConditional() ? dyn_cast<ICmpInst>(Branch->getCondition()) : nullptr;
  return Test && (isa<Constant>(Test->getOperand(0)) || isa<Constant>(Test->getOperand(1)));
}

// OpenCL's opaque types become 64-bit integers.
struct PlainTypes : LeafRemapper {
  Type *replacement(Type *Old) override {
    return isa<TargetExtType>(Old) ? Type::getInt64Ty(Old->getContext()) : Old;
  }

  bool changes(Value *V) { return remapType(V->getType()) != V->getType(); }

  bool changes(Instruction &I) {
    auto *Variable = dyn_cast<AllocaInst>(&I);
    if (Variable && remapType(Variable->getAllocatedType()) != Variable->getAllocatedType())
      return true;
    auto *Address = dyn_cast<GetElementPtrInst>(&I);
    if (Address && remapType(Address->getSourceElementType()) != Address->getSourceElementType())
      return true;
    return changes(static_cast<Value *>(&I)) ||
           any_of(I.operand_values(), [&](Value *Operand) { return changes(Operand); });
  }
};

} // namespace

extern "C" {

void sorrel_lower_opaque_types(Module *M) {
  PlainTypes Types;
  ValueToValueMapTy Map;
  ValueMapper Mapper(Map, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals, &Types);
  for (GlobalVariable &Variable : M->globals()) {
    Type *New = Types.remapType(Variable.getValueType());
    if (New == Variable.getValueType())
      continue;
    // Only an initialiser can change a variable's type, so a declaration gets one for the moment.
    bool IsDefined = Variable.hasInitializer();
    Variable.replaceInitializer(IsDefined ? Mapper.mapConstant(*Variable.getInitializer())
                                          : Constant::getNullValue(New));
    if (!IsDefined)
      Variable.setInitializer(nullptr);
  }
  for (Function &Old : make_early_inc_range(*M)) {
    SmallVector<Instruction *> Changed;
    for (BasicBlock &Block : Old)
      for (Instruction &I : Block)
        if (Types.changes(I))
          Changed.push_back(&I);
    for (Instruction *I : Changed)
      Mapper.remapInstruction(*I);
    retype(Old, Types);
  }
}

// Consumes `From`. Returns true on failure, which the context's diagnostic handler explains.
bool sorrel_link(Module *Into, Module *From, bool OnlyNeeded) {
  unsigned Flags = OnlyNeeded ? Linker::LinkOnlyNeeded : Linker::None;
  return Linker::linkModules(*Into, std::unique_ptr<Module>(From), Flags);
}

// Finishes reading a lazy module, but leaves undefined the functions that `Roots` do not reach.
// Returns null, or a message for LLVMDisposeMessage.
char *sorrel_read_kernels(Module *M, Function **Roots, size_t Count) {
  auto Complain = [](Error Failure) { return LLVMCreateMessage(toString(std::move(Failure)).c_str()); };
  for (Function *Root : ArrayRef(Roots, Count))
    if (Error Failure = Root->materialize())
      return Complain(std::move(Failure));
  for (bool Grew = true; std::exchange(Grew, false);)
    for (Function &F : *M) {
      if (!F.isMaterializable() || F.materialized_use_empty())
        continue;
      if (Error Failure = F.materialize())
        return Complain(std::move(Failure));
      Grew = true;
    }
  for (Function &F : *M)
    if (F.isMaterializable()) {
      F.deleteBody();
      F.setComdat(nullptr);
    }
  Error Failure = M->materializeAll();
  return Failure ? Complain(std::move(Failure)) : nullptr;
}

void sorrel_fix_rounding(Instruction *I) {
  I->setHasAllowReassoc(false);
  I->setHasAllowContract(false);
  I->setHasAllowReciprocal(false);
  I->setHasApproxFunc(false);
}

void sorrel_allow_nans(Instruction *I) { I->setHasNoNaNs(false); }

// Changes one of LLVM's boolean command-line options.
void sorrel_set_switch(const char *Name, bool Value) {
  *static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup(Name)) = Value;
}

// These two passes have no switch. The gate is given their names on the command line.
void sorrel_skip_straight_line_passes(LLVMContext *Context) {
  static struct : OptPassGate {
    bool isEnabled() const override { return true; }
    bool shouldRunPass(StringRef Name, StringRef) const override {
      return Name != "slsr" && Name != "nary-reassociate";
    }
  } Gate;
  Context->setOptPassGate(Gate);
}

bool sorrel_inline_call(CallBase *Call) {
  InlineFunctionInfo Info;
  return InlineFunction(*Call, Info, /*MergeAttributes=*/false).isSuccess();
}

Function *sorrel_clone_function(Function *Original) {
  ValueToValueMapTy Map;
  return CloneFunction(Original, Map);
}

void sorrel_delete_body(Function *F) { F->deleteBody(); }

void sorrel_make_preemptible(GlobalValue *Global) {
  Global->setVisibility(GlobalValue::DefaultVisibility);
  Global->setDSOLocal(false);
}

void sorrel_move_body(Function *From, Function *To) { To->splice(To->end(), From); }

BasicBlock *sorrel_split_block(Instruction *First) {
  return First->getParent()->splitBasicBlock(First);
}

// Turns the constant expressions that use `C` into instructions, in `Only` or everywhere.
void sorrel_expand_constant_users(Constant *C, Function *Only) {
  convertUsersOfConstantsToInstructions({C}, Only);
}

struct LoopFacts {
  Instruction *Latch;
  // The index of the enclosing loop, which comes earlier, or -1.
  int32_t Parent;
  // 0 if it is not a constant.
  uint32_t Trips;
};

// Reports each loop of `F` that has one latch, outermost first, with its blocks.
void sorrel_find_loops(Function *F, void *State,
                       void (*Report)(void *, LoopFacts, BasicBlock *const *, size_t)) {
  DominatorTree Dominators(*F);
  LoopInfo Loops(Dominators);
  if (Loops.empty())
    return;
  TargetLibraryInfoImpl NoLibrary(F->getParent()->getTargetTriple());
  TargetLibraryInfo Library(NoLibrary);
  AssumptionCache Assumptions(*F);
  ScalarEvolution Evolution(*F, Library, Assumptions, Dominators, Loops);
  DenseMap<Loop *, int32_t> Indices;
  auto All = Loops.getLoopsInPreorder();
  for (Loop *L : All) {
    BasicBlock *Latch = L->getLoopLatch();
    if (!Latch)
      continue;
    uint32_t Trips = 0;
    if (All.size() <= FewLoops || L->isLoopExiting(Latch) || comparesWithConstant(L->getHeader())) {
      Trips = Evolution.getSmallConstantTripCount(L, Latch);
      if (!Trips)
        Trips = Evolution.getSmallConstantTripCount(L, L->getHeader());
    }
    int32_t Parent = Indices.lookup_or(L->getParentLoop(), -1);
    Indices.try_emplace(L, int32_t(Indices.size()));
    Report(State, {Latch->getTerminator(), Parent, Trips}, L->getBlocks().data(), L->getNumBlocks());
  }
}
}
