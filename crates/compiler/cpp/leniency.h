// Makes Clang take source that other drivers take, where it has no option for that.
//
// Each part watches the tokens on their way to the parser. What shows only as an error becomes a
// repair, and the source is then read again.
#pragma once

#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticParse.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Lookup.h"
#include "clang/Sema/Scope.h"
#include "clang/Sema/Sema.h"

namespace leniency {

using namespace clang;

// The tokens to treat specially. Each reading gives a token the same location.
using Repairs = llvm::DenseSet<SourceLocation>;

template <unsigned N>
DiagnosticBuilder warn(CompilerInstance &CI, SourceLocation Where, const char (&Text)[N]) {
  DiagnosticsEngine &Diagnostics = CI.getDiagnostics();
  return Diagnostics.Report(Where, Diagnostics.getCustomDiagID(DiagnosticsEngine::Warning, Text));
}

// Lets a kernel declare `__local` and `__constant` variables in a nested block. Clang only tests one
// flag of the scope, which this sets in time.
struct NestedVariables {
  CompilerInstance &CI;
  tok::TokenKind Previous = tok::unknown;
  Scope *Pending = nullptr;
  llvm::SmallPtrSet<Decl *, 4> Reported;

  // The parser looks one token ahead, so the current scope is that of the previous token.
  void see(const Token &Next) {
    tok::TokenKind Kind = std::exchange(Previous, Next.getKind());
    if (Kind == tok::kw___local || Kind == tok::kw___constant) {
      Scope *Current = CI.getSema().getCurScope();
      if (Current && Current->isCompoundStmtScope() && Current->getFnParent() != Current) {
        Current->AddFlags(Scope::FnScope);
        Pending = Current;
      }
    } else if (Kind == tok::semi && Pending && Pending == CI.getSema().getCurScope()) {
      for (Decl *Declared : std::exchange(Pending, nullptr)->decls())
        report(dyn_cast<VarDecl>(Declared));
    }
  }

  void report(VarDecl *Variable) {
    if (!Variable || Variable->isInvalidDecl() || CI.getDiagnostics().getIgnoreAllWarnings())
      return;
    LangAS Space = Variable->getType().getAddressSpace();
    bool Shared = Space == LangAS::opencl_local || Space == LangAS::opencl_constant;
    if (Shared && Reported.insert(Variable).second)
      warn(CI, Variable->getLocation(), "%0 should be declared in the kernel's outermost scope")
          << Variable;
  }
};

// Where a version has no lasting variables but `__constant` ones, reads `const` at program scope as
// `__constant`, and `static const` in a function as `const`.
struct LastingConstants {
  CompilerInstance &CI;
  const Repairs &Earlier;
  // These keywords of the declaration at hand. A `const` counts only if no `*` follows it.
  SourceLocation Const, Static;
  Token Previous{};
  int Brackets = 0;

  void see(Token &Next) {
    Token Last = std::exchange(Previous, Next);
    Brackets += Last.is(tok::l_square) - Last.is(tok::r_square);
    if (Last.isOneOf(tok::semi, tok::l_brace, tok::r_brace))
      Const = Static = {};
    else if (Last.is(tok::kw_static))
      Static = Last.getLocation();
    else if (Brackets == 0 && Last.isOneOf(tok::kw_const, tok::star))
      Const = Last.is(tok::star) ? SourceLocation() : Last.getLocation();

    if (!Next.isOneOf(tok::kw_const, tok::kw_static) || !Earlier.contains(Next.getLocation()))
      return;
    bool IsConst = Next.is(tok::kw_const);
    Next.setIdentifierInfo(CI.getPreprocessor().getIdentifierInfo(IsConst ? "__constant" : "auto"));
    Next.setKind(Next.getIdentifierInfo()->getTokenID());
    if (!CI.getDiagnostics().getIgnoreAllWarnings())
      warn(CI, Next.getLocation(), "a constant that outlives its function should be '__constant'");
  }

  SourceLocation repairFor(const Diagnostic &Error) const {
    if (Error.getID() == diag::err_static_function_scope && Const.isValid())
      return Static;
    return Error.getID() == diag::err_opencl_global_invalid_addr_space ? Const : SourceLocation();
  }
};

// Reads each `0` of `event_t copies[2] = {0, 0}` as `(event_t)0`. In C, Clang fails on such a list
// without a message, and then crashes on the initialiser that it left unfinished.
struct ZeroEvents {
  CompilerInstance &CI;
  tok::TokenKind Previous = tok::unknown;
  // Those of the declarator at hand.
  SmallVector<std::pair<IdentifierInfo *, SourceLocation>> Names{};
  // The variable whose list is being read, or has just been.
  VarDecl *Variable = nullptr;
  int Braces = 0, Parentheses = 0;

  void see(Token &Next) {
    tok::TokenKind Last = std::exchange(Previous, Next.getKind());
    if (Braces == 0) {
      // The parser looks one token ahead.
      if (Variable && Last != tok::r_brace)
        requireSound(std::exchange(Variable, nullptr));
      if (Last == tok::equal && Next.is(tok::l_brace) && !CI.getLangOpts().CPlusPlus)
        Braces = (Variable = declared()) != nullptr;
      if (Next.is(tok::identifier))
        Names.emplace_back(Next.getIdentifierInfo(), Next.getLocation());
      else if (Last == tok::equal || Next.isOneOf(tok::semi, tok::l_brace))
        Names.clear();
      return;
    }
    Braces += Next.is(tok::l_brace) - Next.is(tok::r_brace);
    Parentheses += Next.isOneOf(tok::l_paren, tok::l_square) - Next.isOneOf(tok::r_paren, tok::r_square);
    if (Parentheses == 0 && (Last == tok::l_brace || Last == tok::comma || Last == tok::equal) &&
        Next.is(tok::numeric_constant) && CI.getPreprocessor().getSpelling(Next) == "0")
      cast(Next);
  }

  VarDecl *declared() const {
    for (auto [Name, Where] : llvm::reverse(Names))
      for (NamedDecl *Found : CI.getSema().IdResolver.decls(Name))
        if (auto *It = dyn_cast<VarDecl>(Found); It && It->getLocation() == Where)
          return CI.getASTContext().getBaseElementType(It->getType())->isEventT() ? It : nullptr;
    return nullptr;
  }

  void cast(Token &Zero) {
    Sema &S = CI.getSema();
    SourceLocation Where = Zero.getLocation();
    TypeSourceInfo *Event = S.Context.getTrivialTypeSourceInfo(S.Context.OCLEventTy, Where);
    ExprResult Cast = S.BuildCStyleCastExpr(Where, Event, Where, S.ActOnIntegerConstant(Where, 0).get());
    Zero.setKind(tok::annot_primary_expr);
    Zero.setAnnotationValue(Cast.getAsOpaquePointer());
    Zero.setAnnotationEndLoc(Where);
  }

  // A zero that is spelt in any other way gets a message.
  void requireSound(VarDecl *Read) {
    DiagnosticsEngine &Diagnostics = CI.getDiagnostics();
    if (Read->getInit() && Read->getInit()->containsErrors() && !Diagnostics.hasErrorOccurred())
      Diagnostics.Report(Read->getLocation(),
                         Diagnostics.getCustomDiagID(DiagnosticsEngine::Error,
                                                     "a zero in the list of %0 must be a plain '0'"))
          << Read;
  }
};

// Clang declares a built-in function only where it finds nothing else of that name, so a program's
// own overload would hide them all. This puts them beside it for the length of each definition that
// names them. In between they are gone, and cannot clash with the program's next declaration.
// The overloads that Clang's table lacks are shown in the same way.
struct BuiltInOverloads {
  CompilerInstance &CI;
  const Repairs &Earlier;
  llvm::DenseMap<IdentifierInfo *, std::vector<NamedDecl *>> All{}, Shown{};
  // The uses of built-in names that the program gave to a function, and to a plain C one.
  Repairs Uses{}, PlainUses{};

  void see(const Token &Next) {
    IdentifierInfo *Name = Next.is(tok::identifier) ? Next.getIdentifierInfo() : nullptr;
    if (!Name || Name->getBuiltinID() || isBetweenDefinitions())
      return;
    Sema &S = CI.getSema();
    if (S.IdResolver.decls(Name).empty()) {
      if (nameOfWideForms(Name))
        show(Name, {});
      return;
    }
    SmallVector<FunctionDecl *> Own;
    for (NamedDecl *Found : S.IdResolver.decls(Name))
      if (FunctionDecl *Function = Found->getAsFunction())
        if (!Function->isImplicit() && Found->getDeclContext()->getRedeclContext()->isTranslationUnit())
          Own.push_back(Function);
    if (Own.empty() || builtIns(Name).empty())
      return;
    if (Earlier.contains(Next.getLocation()))
      return hide(Shown[Name]);
    Uses.insert(Next.getLocation());
    if (!CI.getLangOpts().CPlusPlus && llvm::all_of(Own, isPlain))
      PlainUses.insert(Next.getLocation());
    if (Shown[Name].empty())
      show(Name, Own);
  }

  void show(IdentifierInfo *Name, ArrayRef<FunctionDecl *> Own) {
    Sema &S = CI.getSema();
    for (NamedDecl *BuiltIn : builtIns(Name)) {
      auto Replaces = [&](FunctionDecl *It) {
        return sameParameters(It, BuiltIn->getAsFunction()) || takesCalls(It, BuiltIn->getAsFunction());
      };
      if (llvm::none_of(Own, Replaces) && S.IdResolver.tryAddTopLevelDecl(BuiltIn, Name)) {
        S.TUScope->AddDecl(BuiltIn);
        Shown[Name].push_back(BuiltIn);
      }
    }
  }

  // As in C, a plain function gets the calls whose arguments convert to its parameters, however well
  // a built-in fits them. Left out are the calls that can hardly mean it: those that would lose a
  // fraction, those with no vector where it wants one, and those by which its body wraps a built-in.
  bool takesCalls(FunctionDecl *Own, FunctionDecl *BuiltIn) const {
    Sema &S = CI.getSema();
    FunctionDecl *Caller = S.getCurFunctionDecl();
    if (CI.getLangOpts().CPlusPlus || !isPlain(Own) || takesVector(Own) != takesVector(BuiltIn) ||
        (Caller && Caller->getDeclName() == Own->getDeclName()))
      return false;
    return llvm::equal(Own->parameters(), BuiltIn->parameters(), [&](ParmVarDecl *A, ParmVarDecl *B) {
      QualType To = A->getType(), From = B->getType();
      return !(From->hasFloatingRepresentation() && To->hasIntegerRepresentation()) &&
             S.CheckAssignmentConstraints(A->getLocation(), To, From) == AssignConvertType::Compatible;
    });
  }

  void endDefinition() {
    if (!Shown.empty() && isBetweenDefinitions()) {
      for (auto &Entry : Shown)
        hide(Entry.second);
      Shown.clear();
    }
  }

  // A call that fits several functions equally well means one of the program's. So does one that fits
  // none, if that function is plain: C converts more arguments than overloading does.
  SourceLocation repairFor(const Diagnostic &Error) const {
    SourceLocation Where = Error.getLocation();
    bool Several = Error.getID() == diag::err_ovl_ambiguous_call && Uses.contains(Where);
    bool None = Error.getID() == diag::err_ovl_no_viable_function_in_call && PlainUses.contains(Where);
    return Several || None ? Where : SourceLocation();
  }

  bool isBetweenDefinitions() const {
    return CI.getSema().CurContext->getRedeclContext()->isFileContext();
  }

  const std::vector<NamedDecl *> &builtIns(IdentifierInfo *Name) {
    auto [Entry, IsNew] = All.try_emplace(Name);
    if (!IsNew)
      return Entry->second;
    Entry->second = declare(Name);
    if (IdentifierInfo *Other = nameOfWideForms(Name))
      for (NamedDecl *Form : declare(Other))
        if (CI.getASTContext().getTypeSize(Form->getAsFunction()->getReturnType()) == 64) {
          Form->setDeclName(Name);
          Entry->second.push_back(Form);
        }
    return Entry->second;
  }

  // New declarations of what Clang's table has under this name. No scope holds them.
  std::vector<NamedDecl *> declare(IdentifierInfo *Name) {
    LookupResult Found(CI.getSema(), Name, SourceLocation(), Sema::LookupOrdinaryName);
    CI.getSema().LookupBuiltin(Found);
    Found.suppressDiagnostics();
    return {Found.begin(), Found.end()};
  }

  // Only `atom_add` and its kin have 64-bit forms, but programs call `atomic_add` on a `long` too.
  // C would convert the pointer, and the call would change half of the number.
  IdentifierInfo *nameOfWideForms(IdentifierInfo *Name) const {
    static constexpr StringRef Operations[] = {"add", "sub", "inc", "dec",  "min",    "max",
                                               "and", "or",  "xor", "xchg", "cmpxchg"};
    StringRef Operation = Name->getName();
    if (CI.getLangOpts().CPlusPlus || !Operation.consume_front("atomic_") ||
        !llvm::is_contained(Operations, Operation))
      return nullptr;
    return CI.getPreprocessor().getIdentifierInfo(("atom_" + Operation).str());
  }

  void hide(std::vector<NamedDecl *> &BuiltIns) {
    for (NamedDecl *BuiltIn : std::exchange(BuiltIns, {})) {
      CI.getSema().TUScope->RemoveDecl(BuiltIn);
      CI.getSema().IdResolver.RemoveDecl(BuiltIn);
    }
  }

  static bool isPlain(FunctionDecl *Function) {
    auto *Mark = Function->getAttr<OverloadableAttr>();
    return !Mark || Mark->isInherited() || Mark->isImplicit();
  }

  static bool takesVector(FunctionDecl *Function) {
    auto IsVector = [](ParmVarDecl *It) { return It->getType()->isVectorType(); };
    return llvm::any_of(Function->parameters(), IsVector);
  }

  static bool sameParameters(FunctionDecl *First, FunctionDecl *Second) {
    auto Same = [&](ParmVarDecl *A, ParmVarDecl *B) {
      return First->getASTContext().hasSameUnqualifiedType(A->getType(), B->getType());
    };
    return std::equal(First->param_begin(), First->param_end(), Second->param_begin(),
                      Second->param_end(), Same);
  }
};

// A pragma for an extension whose macro is defined draws no warning, whatever Clang knows of it.
struct OfferedExtensions : PPCallbacks {
  Preprocessor &PP;
  OfferedExtensions(Preprocessor &PP) : PP(PP) {}

  void PragmaOpenCLExtension(SourceLocation Start, const IdentifierInfo *Name, SourceLocation End,
                             unsigned) override {
    if (!PP.isMacroDefined(Name))
      return;
    DiagnosticsEngine &Diagnostics = PP.getDiagnostics();
    Diagnostics.pushMappings(Start);
    for (diag::kind Warning : {diag::warn_pragma_unknown_extension, diag::warn_pragma_unsupported_extension})
      Diagnostics.setSeverity(Warning, diag::Severity::Ignored, Start);
    Diagnostics.popMappings(End);
  }
};

// All the parts, for one reading of the source.
struct Reading {
  CompilerInstance &CI;
  const Repairs &Earlier;
  // The repairs that this reading's errors call for.
  Repairs Wanted{};
  NestedVariables Nested{CI};
  LastingConstants Constants{CI, Earlier};
  BuiltInOverloads Overloads{CI, Earlier};
  ZeroEvents Events{CI};

  void see(Token &Next) {
    Constants.see(Next);
    Nested.see(Next);
    Overloads.see(Next);
    Events.see(Next);
  }

  void notice(const Diagnostic &Error) {
    for (SourceLocation Repair : {Constants.repairFor(Error), Overloads.repairFor(Error)})
      if (Repair.isValid() && !Earlier.contains(Repair))
        Wanted.insert(Repair);
    // This reading's log will be dropped, and it should find all the repairs.
    if (!Wanted.empty())
      CI.getDiagnostics().setErrorLimit(0);
  }
};

} // namespace leniency
