// Runs LLVM's passes, with what they cannot learn about OpenCL from a `spir64` module.

#include "comparisons.h"
#include "llvm-c/Core.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Scalar/InferAddressSpaces.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"

using namespace llvm;

namespace {

constexpr unsigned Private = 0, Global = 1, Constant = 2, Local = 3, Generic = 4;

// The named address spaces are disjoint, except that one buffer may be both global and constant.
struct DisjointSpaces : AnalysisInfoMixin<DisjointSpaces> {
  static inline AnalysisKey Key;

  struct Result : AAResultBase {
    Result() {}

    static unsigned space(const MemoryLocation &Location) {
      unsigned Space = Location.Ptr->getType()->getPointerAddressSpace();
      return Space == Constant ? Global : Space;
    }

    AliasResult alias(const MemoryLocation &A, const MemoryLocation &B, AAQueryInfo &,
                      const Instruction *) {
      bool Named = space(A) < Generic && space(B) < Generic;
      // Private memory is left out, since address space 0 is also where a target puts the rest.
      bool Shared = space(A) != Private && space(B) != Private;
      bool Apart = Named && Shared && (space(A) == Local) != (space(B) == Local);
      return Apart ? AliasResult::NoAlias : AliasResult::MayAlias;
    }

    ModRefInfo getModRefInfoMask(const MemoryLocation &Location, AAQueryInfo &, bool) {
      bool IsConstant = Location.Ptr->getType()->getPointerAddressSpace() == Constant;
      return IsConstant ? ModRefInfo::NoModRef : ModRefInfo::ModRef;
    }

    bool invalidate(Function &, const PreservedAnalyses &, FunctionAnalysisManager::Invalidator &) {
      return false;
    }
  };

  Result run(Function &, FunctionAnalysisManager &) { return Result(); }
};

} // namespace

// Runs `Pipeline` on the function `Only`, or on all of `M` if that is null. `Machine` may be null.
// Returns null, or a message for LLVMDisposeMessage.
extern "C" char *sorrel_run_passes(Module *M, Function *Only, const char *Pipeline,
                                   TargetMachine *Machine) {
  PassBuilder Builder(Machine);
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, FunctionPassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name == "resolve-generic")
          Passes.addPass(InferAddressSpacesPass(Generic));
        else if (Name == "bounded-simplifycfg")
          Passes.addPass(sorrel::BoundedSimplifyCFG());
        else
          return false;
        return true;
      });
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, LoopPassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name != "unroll-marked")
          return false;
        Passes.addPass(LoopFullUnrollPass(/*OptLevel=*/2, /*OnlyWhenForced=*/true));
        return true;
      });

  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  // Kernels have no C library, and may give their own functions its names.
  TargetLibraryInfoImpl Library(M->getTargetTriple());
  Library.disableAllFunctions();
  Functions.registerPass([&] { return TargetLibraryAnalysis(Library); });
  Functions.registerPass([] { return DisjointSpaces(); });
  Functions.registerPass([&] {
    AAManager Aliases = Builder.buildDefaultAAPipeline();
    if (M->getTargetTriple().isSPIR())
      Aliases.registerFunctionAnalysis<DisjointSpaces>();
    return Aliases;
  });
  Builder.registerLoopAnalyses(Loops);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerModuleAnalyses(Modules);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);

  auto Run = [&](auto Passes, auto &Unit, auto &Analyses) -> char * {
    if (Error Failure = Builder.parsePassPipeline(Passes, Pipeline))
      return LLVMCreateMessage(toString(std::move(Failure)).c_str());
    Passes.run(Unit, Analyses);
    return nullptr;
  };
  return Only ? Run(FunctionPassManager(), *Only, Functions) : Run(ModulePassManager(), *M, Modules);
}
