// Rewrites or refuses the expressions on vectors that Clang gets wrong.
#pragma once

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclGroup.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/Diagnostic.h"

namespace sorrel {

using namespace clang;

struct MendVectors : ASTConsumer, DynamicRecursiveASTVisitor {
  ASTContext *Context = nullptr;
  bool HasMendedLogic = false;
  // The subscripts and swizzles that are assigned. An operator is visited before its operands.
  llvm::SmallPtrSet<Expr *, 8> Writes;

  MendVectors() { ShouldVisitTemplateInstantiations = true; }

  void Initialize(ASTContext &Given) override { Context = &Given; }

  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *Declared : Group)
      TraverseDecl(Declared);
    return true;
  }

  void HandleCXXStaticMemberVarInstantiation(VarDecl *Variable) override { TraverseDecl(Variable); }

  // A value that is known already may have come from such logic, or from an earlier variable's.
  bool TraverseVarDecl(VarDecl *Variable) override {
    DynamicRecursiveASTVisitor::TraverseVarDecl(Variable);
    if (EvaluatedStmt *Known = Variable->getEvaluatedStmt(); Known && HasMendedLogic)
      Known->WasEvaluated = false;
    return true;
  }

  static bool isOnVectors(Expr *Logic) {
    return !Logic->isInstantiationDependent() && Logic->getType()->isVectorType();
  }

  Expr *notZero(Expr *Operand, Expr *Logic) {
    HasMendedLogic = true;
    Expr *Zero = new (*Context) ImplicitValueInitExpr(Operand->getType());
    return BinaryOperator::Create(*Context, Operand, Zero, BO_NE, Logic->getType(), VK_PRValue,
                                  OK_Ordinary, Logic->getExprLoc(), FPOptionsOverride());
  }

  // Where Clang folds `a && b`, it gives 1 for true instead of -1. So that becomes `(a != 0) & (b != 0)`.
  bool VisitBinaryOperator(BinaryOperator *Operator) override {
    if (Operator->isAssignmentOp())
      noteWrite(Operator->getLHS());
    if (Operator->isLogicalOp() && isOnVectors(Operator)) {
      Operator->setLHS(notZero(Operator->getLHS(), Operator));
      Operator->setRHS(notZero(Operator->getRHS(), Operator));
      Operator->setOpcode(Operator->getOpcode() == BO_LAnd ? BO_And : BO_Or);
    }
    return true;
  }

  // Where it folds `!a`, the result is unsigned if `a` is. So that becomes `~(a != 0)`.
  bool VisitUnaryOperator(UnaryOperator *Operator) override {
    if (Operator->isIncrementDecrementOp())
      noteWrite(Operator->getSubExpr());
    if (Operator->getOpcode() == UO_LNot && isOnVectors(Operator)) {
      Operator->setSubExpr(notZero(Operator->getSubExpr(), Operator));
      Operator->setOpcode(UO_Not);
    }
    return true;
  }

  void noteWrite(Expr *Part) {
    while (Part) {
      Part = Part->IgnoreParens();
      auto *Swizzle = dyn_cast<ExtVectorElementExpr>(Part);
      auto *Subscript = dyn_cast<ArraySubscriptExpr>(Part);
      if (Swizzle || Subscript)
        Writes.insert(Part);
      Part = Swizzle ? Swizzle->getBase() : Subscript ? Subscript->getLHS() : nullptr;
    }
  }

  // Its components, or none if it is no swizzle that names a place.
  static SmallVector<uint32_t, 16> placesOf(Expr *Vector) {
    SmallVector<uint32_t, 16> Places;
    auto *Swizzle = dyn_cast<ExtVectorElementExpr>(Vector->IgnoreParens());
    if (Swizzle && Swizzle->isGLValue() && isOnVectors(Swizzle))
      Swizzle->getEncodedElementAccess(Places);
    return Places;
  }

  void refuse(Expr *Place, StringRef What) {
    DiagnosticsEngine &Diagnostics = Context->getDiagnostics();
    unsigned Kind = Diagnostics.getCustomDiagID(
        DiagnosticsEngine::Error, "%0 can only be read; assign the vector's components by their names");
    Diagnostics.Report(Place->getExprLoc(), Kind) << What;
  }

  // For `v.xyz.hi`, it crashes when it looks up the fourth of three places. A copy has a fourth.
  bool VisitExtVectorElementExpr(ExtVectorElementExpr *Half) override {
    Expr *Base = Half->getBase();
    StringRef Name = Half->getAccessor().getName();
    if ((Name != "hi" && Name != "odd") || placesOf(Base).size() != 3)
      return true;
    if (Writes.contains(Half))
      refuse(Half, "'.hi' or '.odd' of a swizzle with three components");
    Half->setBase(ImplicitCastExpr::Create(*Context, Base->getType().getUnqualifiedType(),
                                           CK_LValueToRValue, Base, nullptr, VK_PRValue,
                                           FPOptionsOverride()));
    return true;
  }

  // For `v.wy[1] = 0`, it stores behind `w`. In parentheses, it overlooks the swizzle.
  bool VisitArraySubscriptExpr(ArraySubscriptExpr *Subscript) override {
    auto Places = placesOf(Subscript->getLHS());
    if (!Places.empty())
      Subscript->setLHS(Subscript->getLHS()->IgnoreParens());
    // Only the components up to a constant index need lie in a row.
    if (Expr *Index = Subscript->getRHS(); !Places.empty() && !Index->isValueDependent())
      if (auto Known = Index->getIntegerConstantExpr(*Context))
        Places.truncate(Known->getLimitedValue(Places.size() - 1) + 1);
    auto HasGap = [](uint32_t First, uint32_t Second) { return Second != First + 1; };
    if (Writes.contains(Subscript) &&
        std::adjacent_find(Places.begin(), Places.end(), HasGap) != Places.end())
      refuse(Subscript, "a subscript of a swizzle whose components are not in a row");
    return true;
  }
};

} // namespace sorrel
