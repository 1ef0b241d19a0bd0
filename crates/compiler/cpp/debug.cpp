// Turns the debug information that Clang writes for `spir64` into what gdb reads on x86-64.

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace {

// Drops the address space from a variable's location: gdb has no `DW_OP_xderef`.
DIExpression *flatten(DIExpression *Location) {
  ArrayRef<uint64_t> Words = Location->getElements();
  bool HasSpace = Words.size() >= 4 && Words[0] == dwarf::DW_OP_constu && Words[3] == dwarf::DW_OP_xderef;
  return HasSpace ? DIExpression::get(Location->getContext(), Words.drop_front(4)) : Location;
}

// Shows a debugger a variable at `Address`, which is known from `Where` on.
void declare(DIBuilder &Debug, DILocalScope *Scope, StringRef Name, DIType *Type, Value *Address,
             Instruction *Where) {
  IRBuilder<> Code(Where->getParent(), Where->getIterator());
  AllocaInst *Slot = Code.CreateAlloca(Address->getType());
  Code.CreateStore(Address, Slot);
  unsigned Line = Scope->getSubprogram()->getLine();
  DILocalVariable *Variable = Debug.createAutoVariable(Scope, Name, Scope->getFile(), Line, Type);
  Debug.insertDeclare(Slot, Variable, Debug.createExpression({dwarf::DW_OP_deref}),
                      DILocation::get(Where->getContext(), Line, 0, Scope), Where->getIterator());
}

} // namespace

extern "C" {

void sorrel_flatten_debug_info(Module *M) {
  for (DICompileUnit *Unit : M->debug_compile_units())
    for (DIGlobalVariableExpression *Global : Unit->getGlobalVariables())
      Global->replaceOperandWith(1, flatten(Global->getExpression()));
  for (Function &F : *M) {
    for (Instruction &I : instructions(F))
      for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
        Record.setExpression(flatten(Record.getExpression()));

    // A kernel is a stub that calls its body. The body alone should answer to the kernel's name.
    DISubprogram *Body = F.getSubprogram();
    if (!Body || !Body->getLinkageName().starts_with("__clang_ocl_kern_imp_"))
      continue;
    Body->replaceLinkageName(nullptr);
    for (User *Use : F.users())
      if (auto *Call = dyn_cast<CallInst>(Use))
        if (DISubprogram *Caller = Call->getFunction()->getSubprogram())
          if (Caller->getName() == Body->getName())
            stripDebugInfo(*Call->getFunction());
  }
}

// Makes a `__local` variable, which has a new address in each group, a variable of its function.
void sorrel_describe_local(GlobalVariable *Local, Instruction *Address) {
  DISubprogram *Owner = Address->getFunction()->getSubprogram();
  SmallVector<DIGlobalVariableExpression *> Descriptions;
  Local->getDebugInfo(Descriptions);
  for (DIGlobalVariableExpression *Description : Descriptions) {
    DIGlobalVariable *Global = Description->getVariable();
    auto *Scope = dyn_cast_or_null<DILocalScope>(Global->getScope());
    if (!Scope || Scope->getSubprogram() != Owner)
      continue;
    DIBuilder Debug(*Local->getParent());
    declare(Debug, Scope, Global->getName(), Global->getType(), Address, Address->getNextNode());
    SmallVector<Metadata *> Others;
    for (DIGlobalVariableExpression *Other : Owner->getUnit()->getGlobalVariables())
      if (Other->getVariable() != Global)
        Others.push_back(Other);
    Owner->getUnit()->replaceGlobalVariables(MDTuple::get(Local->getContext(), Others));
  }
}

// Gives `F`, which was made from `Source`, line tables under the same name.
void sorrel_describe_like(Function *F, Function *Source) {
  DISubprogram *Model = Source->getSubprogram();
  if (!Model)
    return;
  DIBuilder Debug(*F->getParent(), true, Model->getUnit());
  DISubprogram *Own = Debug.createFunction(
      Model->getFile(), Model->getName(), "", Model->getFile(), Model->getLine(),
      Debug.createSubroutineType(Debug.getOrCreateTypeArray({})), Model->getLine(), DINode::FlagZero,
      DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized);
  F->setSubprogram(Own);
  Debug.finalizeSubprogram(Own);
}

// Puts what `Code` builds next on a line, if its function has line tables.
void sorrel_set_line(IRBuilder<> *Code, const char *File, size_t Length, unsigned Line) {
  DISubprogram *Owner = Code->GetInsertBlock()->getParent()->getSubprogram();
  if (!Owner)
    return;
  LLVMContext &Context = Owner->getContext();
  DILocalScope *Scope = Owner;
  if (StringRef Name(File, Length); Line && Name != Owner->getFilename())
    Scope = DILexicalBlockFile::get(Context, Owner, DIFile::get(Context, Name, Owner->getDirectory()), 0);
  Code->SetCurrentDebugLocation(DILocation::get(Context, Line, 0, Scope));
}

// The twin of this is in src/llvm/debug.rs.
struct Field {
  const char *Name;
  uint64_t Offset;
};

// Shows what the parameter `Address` points to as a struct in which each field is a `ulong[3]`.
void sorrel_describe_triples(Argument *Address, const char *Name, const Field *Fields, size_t Count) {
  Function *F = Address->getParent();
  DISubprogram *Owner = F->getSubprogram();
  if (!Owner || Owner->getUnit()->getEmissionKind() != DICompileUnit::FullDebug)
    return;
  DIBuilder Debug(*F->getParent());
  DIType *Word = Debug.createBasicType("ulong", 64, dwarf::DW_ATE_unsigned);
  DINodeArray Three = Debug.getOrCreateArray({Debug.getOrCreateSubrange(0, 3)});
  DIType *Triple = Debug.createArrayType(192, 64, Word, Three);
  SmallVector<Metadata *> Members;
  uint64_t Bits = 0;
  for (const Field &Member : ArrayRef(Fields, Count)) {
    Members.push_back(Debug.createMemberType(nullptr, Member.Name, nullptr, 0, 192, 0,
                                             8 * Member.Offset, DINode::FlagZero, Triple));
    Bits = std::max(Bits, 8 * Member.Offset + 192);
  }
  DIType *Struct = Debug.createStructType(nullptr, Name, nullptr, 0, Bits, 0, DINode::FlagZero,
                                          nullptr, Debug.getOrCreateArray(Members));
  declare(Debug, Owner, Name, Struct, Address, &F->getEntryBlock().front());
}
}
