// Runs Clang's front end inside this process.

#include "constraints.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclGroup.h"
#include "clang/Basic/Stack.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/Lex/MacroArgs.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Scope.h"
#include "clang/Sema/Sema.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/VirtualFileSystem.h"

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

// Lets a kernel declare `__local` and `__constant` variables in a nested block, as older drivers did.
// Clang has no option for it, but it only tests one flag of the scope, which this sets in time.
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
        warn(dyn_cast<VarDecl>(Declared));
    }
  }

  void warn(VarDecl *Variable) {
    DiagnosticsEngine &Diagnostics = CI.getDiagnostics();
    if (!Variable || Variable->isInvalidDecl() || Diagnostics.getIgnoreAllWarnings())
      return;
    LangAS Space = Variable->getType().getAddressSpace();
    bool Shared = Space == LangAS::opencl_local || Space == LangAS::opencl_constant;
    if (!Shared || !Reported.insert(Variable).second)
      return;
    unsigned Warning = Diagnostics.getCustomDiagID(
        DiagnosticsEngine::Warning, "%0 should be declared in the kernel's outermost scope");
    Diagnostics.Report(Variable->getLocation(), Warning) << Variable;
  }
};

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

struct Translate : ASTFrontendAction {
  Host &H;
  llvm::LLVMContext &Context;
  CodeGenerator *Generator = nullptr;
  llvm::Module *Result = nullptr;
  Translate(Host &H, llvm::LLVMContext &Context) : H(H), Context(Context) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &CI, StringRef Name) override {
    Preprocessor &PP = CI.getPreprocessor();
    auto Owned = std::make_unique<Guard>(H, PP);
    PP.setTokenWatcher([Limits = Owned.get(), Nested = NestedVariables{CI},
                        Outputs = OutputConstraints{PP}](const Token &T) mutable {
      Limits->checkDepth(T.getLocation());
      Nested.see(T);
      Outputs.see(T);
    });
    PP.addPPCallbacks(std::move(Owned));
    std::unique_ptr<CodeGenerator> Consumer(CreateLLVMCodeGen(
        CI.getDiagnostics(), Name, CI.getVirtualFileSystemPtr(), CI.getHeaderSearchOpts(),
        CI.getPreprocessorOpts(), CI.getCodeGenOpts(), Context));
    Generator = Consumer.get();
    std::vector<std::unique_ptr<ASTConsumer>> Steps;
    Steps.push_back(std::make_unique<KeepDefinitions>());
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

[[gnu::noinline]] llvm::Module *translate(llvm::LLVMContext *Context, const char *const *Arguments,
                                          size_t Count, Host *H) {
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
  CI.createDiagnostics(new TextDiagnosticPrinter(Log, CI.getDiagnosticOpts()));
  CI.setVerboseOutputStream(llvm::nulls());
  Translate Action(*H, *Context);
  CI.ExecuteAction(Action);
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
  llvm::Module *Result = translate(Context, Arguments, Count, H);
  (void)Skipped;
  return Result;
}
