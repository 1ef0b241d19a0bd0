// Renumbers SPIR's address spaces for NVPTX, in place.
//
// Global and local memory have the same numbers in both. Constant and generic pointers become
// NVPTX's generic ones, number 0, which private pointers are already. The code generator then
// infers the memory behind each access.

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ValueMapper.h"
#include "remap.h"

using namespace llvm;

namespace {

constexpr unsigned Global = 1, ConstantSpace = 2, Generic = 4;

struct FlatPointers : LeafRemapper, ValueMaterializer {
  ValueToValueMapTy Map;

  Type *replacement(Type *Old) override {
    auto *Pointer = dyn_cast<PointerType>(Old);
    unsigned Space = Pointer ? Pointer->getAddressSpace() : 0;
    return Space == ConstantSpace || Space == Generic ? PointerType::get(Old->getContext(), 0) : Old;
  }

  // LLVM has no cast from an address space to itself, and PTX none of a null in an initialiser.
  Value *materialize(Value *Old) override {
    auto *Cast = dyn_cast<ConstantExpr>(Old);
    if (!Cast || Cast->getOpcode() != Instruction::AddrSpaceCast)
      return nullptr;
    Constant *Source = map(Cast->getOperand(0));
    Type *To = remapType(Cast->getType());
    return Source->isNullValue() ? Constant::getNullValue(To) : ConstantExpr::getPointerCast(Source, To);
  }

  Constant *map(Constant *Old) { return MapValue(Old, Map, Flags, this, this); }

  void remap(Instruction &I) { RemapInstruction(&I, Map, Flags, this, this); }

  static inline const RemapFlags Flags = RF_NoModuleLevelChanges | RF_IgnoreMissingLocals;
};

} // namespace

extern "C" void sorrel_flatten_address_spaces(Module *M) {
  FlatPointers Types;
  SmallVector<std::pair<GlobalVariable *, GlobalVariable *>> Variables;
  for (GlobalVariable &Old : M->globals())
    Variables.push_back({&Old, &Old});
  for (auto &[Old, New] : Variables) {
    if (Old->getAddressSpace() != ConstantSpace)
      continue;
    New = new GlobalVariable(*M, Old->getValueType(), Old->isConstant(), Old->getLinkage(), nullptr,
                             "", nullptr, GlobalValue::NotThreadLocal, Global);
    New->copyAttributesFrom(Old);
    New->takeName(Old);
    Types.Map[Old] = ConstantExpr::getAddrSpaceCast(New, Types.remapType(Old->getType()));
  }
  for (auto [Old, New] : Variables)
    if (Old->hasInitializer())
      New->replaceInitializer(Types.map(Old->getInitializer()));

  for (Function &F : *M)
    for (Instruction &I : instructions(F))
      Types.remap(I);
  for (Function &F : make_early_inc_range(*M))
    retype(F, Types);

  for (Function &F : make_early_inc_range(*M)) {
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      if (isa<AddrSpaceCastInst>(I) && I.getType() == I.getOperand(0)->getType()) {
        I.replaceAllUsesWith(I.getOperand(0));
        I.eraseFromParent();
      }
    }
    if (std::optional<Function *> Renamed = Intrinsic::remangleIntrinsicFunction(&F)) {
      F.replaceAllUsesWith(*Renamed);
      F.eraseFromParent();
    }
  }
}
