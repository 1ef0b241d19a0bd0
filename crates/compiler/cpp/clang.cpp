// Runs Clang's front end inside this process.

#include "constraints.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclGroup.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/Basic/Stack.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/Lex/MacroArgs.h"
#include "clang/Lex/Preprocessor.h"
#include "leniency.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/VirtualFileSystem.h"
#include "vectors.h"

using namespace clang;
namespace vfs = llvm::vfs;

// The twins of these are in src/llvm/clang.rs.
struct Bytes {
  const char *Data;
  size_t Size;
  StringRef text() const { return {Data, Size}; }
};

enum class Entry : uint32_t { Missing, File, Folder };

struct Host {
  void *State;
  // A file's bytes end in a zero that `Size` leaves out, and outlive the compilation.
  Entry (*Open)(void *State, Bytes Path, Bytes *Contents, uint64_t *Identity);
  void (*Log)(void *State, Bytes Text);
  void (*ClearLog)(void *State);
  // Logs the reason and ends the job, without returning.
  void (*Refuse)(void *State, Bytes Reason);
  uint64_t MaxTokens;
  uint64_t MaxStackBytes;
  bool ReadsClock;
};

namespace {

struct HostFile : vfs::File {
  vfs::Status Status;
  StringRef Contents;
  HostFile(vfs::Status Status, StringRef Contents) : Status(Status), Contents(Contents) {}
  llvm::ErrorOr<vfs::Status> status() override { return Status; }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const Twine &Name, int64_t, bool,
                                                               bool) override {
    return llvm::MemoryBuffer::getMemBuffer(Contents, Name.str());
  }
  std::error_code close() override { return {}; }
};

// Every file comes from the host, which so learns what the result depends on.
struct HostFiles : vfs::FileSystem {
  Host &H;
  HostFiles(Host &H) : H(H) {}

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &Path) override {
    std::string Name = Path.str();
    Bytes Contents{"", 0};
    uint64_t Identity = 0;
    Entry Kind = H.Open(H.State, {Name.data(), Name.size()}, &Contents, &Identity);
    if (Kind == Entry::Missing)
      return std::make_error_code(std::errc::no_such_file_or_directory);
    using llvm::sys::fs::file_type;
    vfs::Status Status(Name, {0, Identity}, {}, 0, 0, Contents.Size,
                       Kind == Entry::File ? file_type::regular_file : file_type::directory_file,
                       llvm::sys::fs::all_read);
    return std::make_unique<HostFile>(Status, Contents.text());
  }
  llvm::ErrorOr<vfs::Status> status(const Twine &Path) override {
    auto File = openFileForRead(Path);
    return File ? (*File)->status() : File.getError();
  }
  vfs::directory_iterator dir_begin(const Twine &, std::error_code &) override { return {}; }
  std::error_code setCurrentWorkingDirectory(const Twine &) override { return {}; }
  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override { return "/"; }
};

// Refuses source that grows without end or nests too deep, before it exhausts the machine.
struct Guard : PPCallbacks {
  Host &H;
  Preprocessor &PP;
  const char *StackTop = static_cast<const char *>(__builtin_frame_address(0));
  uint64_t Tokens = 0;
  Guard(Host &H, Preprocessor &PP) : H(H), PP(PP) {}

  void refuse(SourceLocation Where, const Twine &Why) {
    SourceManager &Sources = PP.getSourceManager();
    std::string Place = Sources.getExpansionLoc(Where).printToString(Sources);
    std::string Text = (Place + ": error: " + Why).str();
    H.Refuse(H.State, {Text.data(), Text.size()});
  }

  void count(SourceLocation Where, uint64_t More) {
    if ((Tokens += More) > H.MaxTokens)
      refuse(Where, "macros and includes expand to more than " + Twine(H.MaxTokens) + " tokens");
  }

  void checkDepth(SourceLocation Where) {
    if (StackTop - static_cast<const char *>(__builtin_frame_address(0)) > int64_t(H.MaxStackBytes))
      refuse(Where, "the source is nested too deeply");
  }

  void MacroExpands(const Token &Name, const MacroDefinition &Macro, SourceRange,
                    const MacroArgs *Arguments) override {
    const MacroInfo *Info = Macro.getMacroInfo();
    StringRef Spelling = Name.getIdentifierInfo()->getName();
    if (Info->isBuiltinMacro())
      H.ReadsClock |= Spelling == "__DATE__" || Spelling.starts_with("__TIME");
    checkDepth(Name.getLocation());
    // Nested calls copy their arguments at each level, before any is substituted.
    for (unsigned I = 0; Arguments && I < Info->getNumParams(); ++I)
      count(Name.getLocation(), MacroArgs::getArgLength(Arguments->getUnexpArgument(I)));
    count(Name.getLocation(), 1 + Info->getNumTokens() + argumentTokens(*Info, Arguments));
  }

  // The tokens that substitution will copy. Arguments are expanded once, so this adds no work.
  uint64_t argumentTokens(const MacroInfo &Info, const MacroArgs *Arguments);

  void FileChanged(SourceLocation Where, FileChangeReason Reason, SrcMgr::CharacteristicKind,
                   FileID) override {
    if (Reason == EnterFile)
      count(Where, 100);
  }
};

uint64_t Guard::argumentTokens(const MacroInfo &Info, const MacroArgs *Arguments) {
  if (!Arguments)
    return 0;
  uint64_t Total = 0;
  ArrayRef<Token> Body = Info.tokens();
  for (size_t I = 0; I < Body.size(); ++I) {
    IdentifierInfo *Word = Body[I].getIdentifierInfo();
    int Parameter = Word ? Info.getParameterNum(Word) : -1;
    if (Parameter < 0)
      continue;
    const Token *Written = Arguments->getUnexpArgument(Parameter);
    bool Verbatim = (I > 0 && Body[I - 1].isOneOf(tok::hash, tok::hashhash)) ||
                    (I + 1 < Body.size() && Body[I + 1].is(tok::hashhash));
    if (!Verbatim && Arguments->ArgNeedsPreexpansion(Written, PP))
      Written = const_cast<MacroArgs *>(Arguments)->getPreExpArgument(Parameter, PP).data();
    // Pasting can double a token's length, so a long one counts as several.
    for (; Written->isNot(tok::eof); ++Written)
      Total += 1 + (Written->isAnnotation() ? 0 : Written->getLength() / 8);
  }
  return Total;
}

// Clang drops an `inline` function that nothing calls or that is also `noinline`, since C99 promises
// a second definition elsewhere. An OpenCL program has none, and nothing need call a kernel.
struct KeepDefinitions : ASTConsumer {
  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *Declared : Group)
      if (auto *Function = dyn_cast<FunctionDecl>(Declared))
        if (Function->hasAttr<DeviceKernelAttr>() || Function->hasAttr<NoInlineAttr>())
          Function->setInlineSpecified(false);
    return true;
  }
};

// Rewrites the uses of queues and blocks on which Clang's code generator would crash.
struct MendEnqueues : ASTConsumer, DynamicRecursiveASTVisitor {
  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *Declared : Group)
      if (Declared->getLangOpts().getOpenCLCompatibleVersion() >= 200)
        TraverseDecl(Declared);
    return true;
  }

  // It looks for a block's literal through casts and variables, but not through parentheses.
  static Stmt *bare(Stmt *Part) {
    auto *Value = dyn_cast_or_null<Expr>(Part);
    bool IsBlock = Value && isa<ParenExpr>(Value) && !Value->getType().isNull() &&
                   Value->getType()->isBlockPointerType();
    return IsBlock ? Value->IgnoreParens() : Part;
  }

  bool VisitStmt(Stmt *Whole) override {
    for (Stmt *&Part : Whole->children())
      Part = bare(Part);
    return true;
  }

  bool VisitVarDecl(VarDecl *Variable) override {
    if (Variable->getType()->isBlockPointerType() && Variable->hasInit())
      *Variable->getInitAddress() = bare(Variable->getInit());
    return true;
  }

  // For `queue == 0`, it converts the zero as if a queue were a pointer.
  bool VisitCastExpr(CastExpr *Cast) override {
    if (Cast->getCastKind() == CK_NullToPointer && Cast->getType()->isQueueT())
      Cast->setCastKind(CK_ZeroToOCLOpaqueType);
    return true;
  }
};

struct EndDefinitions : ASTConsumer {
  leniency::Reading &Lenient;
  EndDefinitions(leniency::Reading &Lenient) : Lenient(Lenient) {}

  bool HandleTopLevelDecl(DeclGroupRef) override {
    Lenient.Overloads.endDefinition();
    return true;
  }
};

struct Printer : TextDiagnosticPrinter {
  leniency::Reading &Lenient;
  Printer(raw_ostream &Log, leniency::Reading &Lenient)
      : TextDiagnosticPrinter(Log, Lenient.CI.getDiagnosticOpts()), Lenient(Lenient) {}

  void HandleDiagnostic(DiagnosticsEngine::Level Level, const Diagnostic &Message) override {
    Lenient.notice(Message);
    if (Lenient.Wanted.empty())
      TextDiagnosticPrinter::HandleDiagnostic(Level, Message);
  }
};

struct Translate : ASTFrontendAction {
  Host &H;
  leniency::Reading &Lenient;
  llvm::LLVMContext &Context;
  CodeGenerator *Generator = nullptr;
  llvm::Module *Result = nullptr;
  Translate(Host &H, leniency::Reading &Lenient, llvm::LLVMContext &Context)
      : H(H), Lenient(Lenient), Context(Context) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &CI, StringRef Name) override {
    Preprocessor &PP = CI.getPreprocessor();
    auto Owned = std::make_unique<Guard>(H, PP);
    PP.setTokenWatcher([this, Limits = Owned.get(),
                        Outputs = OutputConstraints{PP}](const Token &T) mutable {
      Limits->checkDepth(T.getLocation());
      // This is the very token that the parser is about to get.
      Lenient.see(const_cast<Token &>(T));
      Outputs.see(T);
    });
    PP.addPPCallbacks(std::move(Owned));
    PP.addPPCallbacks(std::make_unique<leniency::OfferedExtensions>(PP));
    std::unique_ptr<CodeGenerator> Consumer(CreateLLVMCodeGen(
        CI.getDiagnostics(), Name, CI.getVirtualFileSystemPtr(), CI.getHeaderSearchOpts(),
        CI.getPreprocessorOpts(), CI.getCodeGenOpts(), Context));
    Generator = Consumer.get();
    std::vector<std::unique_ptr<ASTConsumer>> Steps;
    Steps.push_back(std::make_unique<KeepDefinitions>());
    Steps.push_back(std::make_unique<MendEnqueues>());
    Steps.push_back(std::make_unique<sorrel::MendVectors>());
    Steps.push_back(std::make_unique<EndDefinitions>(Lenient));
    Steps.push_back(std::move(Consumer));
    return std::make_unique<MultiplexConsumer>(std::move(Steps));
  }

  void EndSourceFileAction() override {
    if (Generator && !getCompilerInstance().getDiagnostics().hasErrorOccurred())
      Result = std::unique_ptr<llvm::Module>(Generator->ReleaseModule()).release();
  }
};

struct HostLog : llvm::raw_ostream {
  Host &H;
  HostLog(Host &H) : raw_ostream(/*unbuffered=*/true), H(H) {}
  void write_impl(const char *Data, size_t Size) override { H.Log(H.State, {Data, Size}); }
  uint64_t current_pos() const override { return 0; }
};

// Reads the source once, and adds to `Repairs` those that its errors call for.
[[gnu::noinline]] llvm::Module *translate(llvm::LLVMContext *Context, const char *const *Arguments,
                                          size_t Count, Host *H, leniency::Repairs &Repairs) {
  HostLog Log(*H);
  auto Invocation = std::make_shared<CompilerInvocation>();
  {
    DiagnosticOptions Options;
    DiagnosticsEngine Diagnostics(DiagnosticIDs::create(), Options,
                                  new TextDiagnosticPrinter(Log, Options));
    if (!CompilerInvocation::CreateFromArgs(*Invocation, {Arguments, Count}, Diagnostics))
      return nullptr;
  }
  CompilerInstance CI(Invocation);
  CI.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<HostFiles>(*H));
  leniency::Reading Lenient{CI, Repairs};
  CI.createDiagnostics(new Printer(Log, Lenient));
  CI.setVerboseOutputStream(llvm::nulls());
  Translate Action(*H, Lenient, *Context);
  CI.ExecuteAction(Action);
  Repairs.insert_range(Lenient.Wanted);
  return Action.Result;
}

} // namespace

// Takes the arguments of `clang -cc1`. Returns null if the source has errors.
extern "C" llvm::Module *sorrel_clang(llvm::LLVMContext *Context, const char *const *Arguments,
                                      size_t Count, Host *H) {
  // Clang moves to a new, small stack when its depth nears `DesiredStackSize`, but trusts a stack on
  // which it is already past that mark. Ours is far larger, so start past it.
  noteBottomOfStack(/*ForceSet=*/true);
  void *volatile Skipped = __builtin_alloca(DesiredStackSize + Count);
  for (leniency::Repairs Repairs;; H->ClearLog(H->State)) {
    size_t Known = Repairs.size();
    llvm::Module *Result = translate(Context, Arguments, Count, H, Repairs);
    (void)Skipped;
    if (Result || Repairs.size() == Known)
      return Result;
  }
}
