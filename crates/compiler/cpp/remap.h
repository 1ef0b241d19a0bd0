// What the passes that change types throughout a module have in common.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

// Replaces some types, and rebuilds every type that is made of them.
struct LeafRemapper : llvm::ValueMapTypeRemapper {
  llvm::DenseMap<llvm::Type *, llvm::Type *> Known;

  // Returns its argument for a type that stays, or that only has parts that change.
  virtual llvm::Type *replacement(llvm::Type *Old) = 0;

  llvm::Type *remapType(llvm::Type *Old) override {
    if (llvm::Type *New = Known.lookup(Old))
      return New;
    llvm::Type *New = replacement(Old);
    New = New == Old ? rebuild(Old) : New;
    return Known[Old] = New;
  }

  llvm::Type *rebuild(llvm::Type *Old) {
    using namespace llvm;
    SmallVector<Type *> Parts;
    for (Type *Part : Old->subtypes())
      Parts.push_back(remapType(Part));
    if (ArrayRef(Parts) == Old->subtypes())
      return Old;
    if (auto *Signature = dyn_cast<FunctionType>(Old))
      return FunctionType::get(Parts[0], ArrayRef(Parts).drop_front(), Signature->isVarArg());
    if (auto *Struct = dyn_cast<StructType>(Old))
      return StructType::get(Old->getContext(), Parts, Struct->isPacked());
    if (auto *Vector = dyn_cast<VectorType>(Old))
      return VectorType::get(Parts[0], Vector);
    return ArrayType::get(Parts[0], Old->getArrayNumElements());
  }
};

// Replaces a function whose instructions are remapped already, if its signature changes.
inline void retype(llvm::Function &Old, LeafRemapper &Types) {
  using namespace llvm;
  auto *Signature = cast<FunctionType>(Types.remapType(Old.getFunctionType()));
  if (Signature == Old.getFunctionType())
    return;
  Function *New = Function::Create(Signature, Old.getLinkage(), Old.getAddressSpace());
  Old.getParent()->getFunctionList().insert(Old.getIterator(), New);
  New->copyAttributesFrom(&Old);
  New->copyMetadata(&Old, 0);
  New->takeName(&Old);
  New->updateAfterNameChange();
  New->splice(New->begin(), &Old);
  for (auto [From, To] : zip(Old.args(), New->args())) {
    From.mutateType(To.getType());
    From.replaceAllUsesWith(&To);
    To.takeName(&From);
  }
  Old.replaceAllUsesWith(New);
  Old.eraseFromParent();
}
