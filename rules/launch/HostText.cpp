#include "rules/launch/HostText.h"

#include "rules/model/Names.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/Lex/Lexer.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

namespace memlift {
namespace {

using llvm::formatv;

/// All declarations and instantiations of a kernel share it. Null for anything else.
const FunctionDecl *kernelKey(const NamedDecl &Named) {
  const FunctionDecl *Function = Named.getUnderlyingDecl()->getAsFunction();
  if (!Function || !Function->hasAttr<CUDAGlobalAttr>())
    return nullptr;
  const FunctionTemplateDecl *Template = Function->getPrimaryTemplate();
  return (Template ? Template->getTemplatedDecl() : Function)->getCanonicalDecl();
}

const Expr &withoutAddress(const Expr &Source) {
  const Expr *Bare = Source.IgnoreParenCasts();
  const auto *Address = dyn_cast<UnaryOperator>(Bare);
  return Address && Address->getOpcode() == UO_AddrOf ? withoutAddress(*Address->getSubExpr()) : *Bare;
}

/// In a template, the callee may not be resolved yet.
std::string calleeName(const CallExpr &Call) {
  const Expr *Callee = Call.getCallee()->IgnoreParenImpCasts();
  if (const auto *Unresolved = dyn_cast<OverloadExpr>(Callee))
    return Unresolved->getName().getAsString();
  return isa<DeclRefExpr>(Callee) ? cast<DeclRefExpr>(Callee)->getDecl()->getNameAsString() : "";
}

struct Use {
  const Expr *Name;
  SourceLocation Where;
  const CallExpr *Call; ///< The one that launches it, or has it as an argument.
  const FunctionDecl *Owner;
};

/// One walk over the user's code, templates and their instantiations alike.
struct UseIndex : ConstDynamicRecursiveASTVisitor {
  explicit UseIndex(const KernelModel &Any) : Sources(Any.context().getSourceManager()), Source(Any.context()) {
    ShouldVisitTemplateInstantiations = true;
    TraverseAST(Any.context());
    for (const TextRange File : usersFiles(Sources)) {
      readWords(File);
      for (const auto &[Name, Body] : Source.definitionsIn(File.File))
        readWords(Body);
    }
  }

  bool TraverseDecl(const Decl *Declared) override {
    if (!Declared || Sources.isInSystemHeader(Declared->getLocation()))
      return true;
    const llvm::SaveAndRestore Within(Owner, isa<FunctionDecl>(Declared) ? cast<FunctionDecl>(Declared) : Owner);
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(Declared);
  }
  bool VisitNamedDecl(const NamedDecl *Declared) override {
    Known.insert(Sources.getSpellingLoc(Declared->getLocation()));
    if (const FunctionDecl *Key = kernelKey(*Declared))
      ByName[Key->getNameAsString()].insert(Key);
    return true;
  }
  bool VisitCallExpr(const CallExpr *Call) override {
    if (isa<CUDAKernelCallExpr>(Call))
      Holders[&withoutAddress(*Call->getCallee())] = Call;
    else
      for (const Expr *Argument : Call->arguments())
        Holders[&withoutAddress(*Argument)] = Call;
    return true;
  }
  bool VisitDeclRefExpr(const DeclRefExpr *Name) override { return use(*Name->getDecl(), *Name, Name->getLocation()); }
  bool VisitMemberExpr(const MemberExpr *Name) override {
    return use(*Name->getMemberDecl(), *Name, Name->getMemberLoc());
  }
  bool VisitOverloadExpr(const OverloadExpr *Name) override {
    return llvm::all_of(Name->decls(), [&](const NamedDecl *Each) { return use(*Each, *Name, Name->getNameLoc()); });
  }
  bool use(const NamedDecl &Named, const Expr &Name, SourceLocation Where) {
    Known.insert(Sources.getSpellingLoc(Where));
    Cooperates |= Named.getIdentifier() && Named.getName() == "cudaLaunchAttributeCooperative";
    if (const FunctionDecl *Key = kernelKey(Named))
      Uses[Key].push_back({&Name, Where, Holders.lookup(&Name), Owner});
    return true;
  }

  void readWords(TextRange Text) {
    for (const Word &Each : Source.wordsOf(Text)) {
      const SourceLocation Where = Source.location(Each.Range);
      if (Each.isName() && !Each.IsMember && ByName.contains(Each.Text) && !Known.contains(Where))
        LeftOut.try_emplace(Each.Text, Where);
      if (tok::isStringLiteral(Each.Kind) && Each.Text.contains("_Z"))
        Symbols.push_back(Each);
    }
  }

  const SourceManager &Sources;
  const SourceText Source;
  const FunctionDecl *Owner = nullptr;
  llvm::DenseMap<const Expr *, const CallExpr *> Holders;
  llvm::DenseSet<SourceLocation> Known; ///< Where the AST has a name.
  llvm::DenseMap<const FunctionDecl *, std::vector<Use>> Uses;
  llvm::StringMap<llvm::SmallPtrSet<const FunctionDecl *, 1>> ByName;
  llvm::StringMap<SourceLocation> LeftOut; ///< The first place where a kernel's name is in text that the AST lacks.
  std::vector<Word> Symbols;               ///< Strings that may be mangled names.
  bool Cooperates = false;                 ///< Some configuration may ask for a cooperative launch.
  std::map<const FunctionDecl *, OrReason<HostText>> Answers;
};

/// The items between an opening bracket, or the last comma that was passed, and the next Closer.
std::optional<SmallVector<TextRange>> takeList(ArrayRef<Word> &Words, tok::TokenKind Closer) {
  SmallVector<TextRange> Items;
  bool Begins = true;
  for (int Depth = 0; !Words.empty();) {
    const Word &Next = Words.consume_front();
    if (!Depth && Next.Kind == Closer)
      return Items;
    Depth += Next.opens() - Next.closes();
    if (!Depth && Next.Kind == tok::comma)
      Begins = true;
    else if (std::exchange(Begins, false))
      Items.push_back(Next.Range);
    else
      Items.back().End = Next.Range.End;
  }
  return std::nullopt;
}

bool take(ArrayRef<Word> &Words, tok::TokenKind Kind) { return !Words.empty() && Words.consume_front().Kind == Kind; }

size_t writtenArguments(const CallExpr &Call) {
  return llvm::count_if(Call.arguments(), [](const Expr *Each) { return !isa<CXXDefaultArgExpr>(Each); });
}

class Reader {
public:
  Reader(const Planning &Plan, const UseIndex &Index, const FunctionDecl &Key)
      : Plan(Plan), Source(Plan.Source), Sources(Index.Sources), Index(Index), Key(Key), Name(Key.getNameAsString()) {}

  OrReason<HostText> run() {
    for (const auto Step : {&Reader::linkage, &Reader::declarations, &Reader::launches, &Reader::otherUses})
      if (std::optional<Reason> Why = (this->*Step)())
        return *Why;
    return Result;
  }

private:
  Reason because(const llvm::Twine &Text, SourceLocation Where = {}) const {
    return {formatv("'{0}' keeps its launch, since {1}", Name, Text.str()), Where, "here"};
  }

  std::optional<Reason> linkage() {
    const FunctionDecl &Last = *Key.getMostRecentDecl();
    if (Last.isInExternCContext())
      return because("it is extern \"C\", and so may be looked up by name", Key.getLocation());
    if (const auto *Visible = Last.getAttr<VisibilityAttr>();
        (Visible && Visible->getVisibility() != VisibilityAttr::Hidden) || Last.hasAttr<DLLExportAttr>() ||
        Last.hasAttr<UsedAttr>() || Last.hasAttr<AsmLabelAttr>())
      return because("it is exported", Key.getLocation());
    const FunctionTemplateDecl *Template = Key.getDescribedFunctionTemplate();
    if (Template)
      for (const FunctionDecl *Each : Template->specializations())
        if (isTemplateExplicitInstantiationOrSpecialization(Each->getTemplateSpecializationKind()))
          return because("it has explicit instantiations or specialisations", Each->getLocation());
    if (Index.ByName.lookup(Name).size() > 1)
      return because("another kernel has the same name", Key.getLocation());
    return std::nullopt;
  }

  std::optional<Reason> declarations() {
    Result.Declarations.assign(Key.getMostRecentDecl()->redecls_begin(), Key.getMostRecentDecl()->redecls_end());
    std::ranges::reverse(Result.Declarations);
    for (const FunctionDecl *Each : Result.Declarations) {
      const FunctionTypeLoc Type = Each->getFunctionTypeLoc();
      if (!Each->getLexicalDeclContext()->getRedeclContext()->isFileContext())
        return because("it is declared in a class or a function", Each->getLocation());
      if (!Type || !Each->getLocation().isFileID() || !Type.getRParenLoc().isFileID() ||
          Source.findDirective(Source.extent(Type.getParensRange())))
        return because("a macro or a directive writes its declaration", Each->getLocation());
      if (Each->isVariadic() || llvm::any_of(Each->parameters(), [](const ParmVarDecl *Parameter) {
            return Parameter->hasDefaultArg() || Parameter->isParameterPack();
          }))
        return because("no parameter can follow its default arguments or its pack", Each->getLocation());
      if (!Source.isUserCode(Each->getLocation()))
        return because("a system header declares it", Each->getLocation());
    }
    return std::nullopt;
  }

  std::optional<Reason> launches() {
    std::map<SourceLocation, WrittenLaunch> ByPlace;
    bool IsInstantiated = false, IsConfigured = false;
    constexpr StringRef Cooperative = "its launch may be cooperative, which needs all its blocks to be resident";
    for (const Use &Each : Index.Uses.lookup(&Key)) {
      const std::string Callee = Each.Call && !isa<CUDAKernelCallExpr>(Each.Call) ? calleeName(*Each.Call) : "";
      if (Callee == "cudaFuncSetAttribute" || Callee == "cudaFuncSetCacheConfig")
        continue;
      if (StringRef(Callee).starts_with("cudaOccupancy") || Callee == "cudaFuncGetAttributes")
        return because("the host asks what it takes of a multiprocessor", Each.Where);
      if (Callee == "cudaLaunchCooperativeKernel")
        return because(Cooperative, Each.Where);
      const bool IsLaunch =
          Each.Call && (isa<CUDAKernelCallExpr>(Each.Call) || (Callee == "cudaLaunchKernel" && isArgument(Each, 0)) ||
                        (Callee == "cudaLaunchKernelEx" && isArgument(Each, 1)));
      if (!IsLaunch)
        return because("it is used through a pointer", Each.Where);
      if (!Each.Owner || Each.Owner->hasAttr<CUDAGlobalAttr>() ||
          (Each.Owner->hasAttr<CUDADeviceAttr>() && !Each.Owner->getAttr<CUDADeviceAttr>()->isImplicit()))
        return because("device code may launch it", Each.Where);
      if (!namesInstantiation(*Each.Name))
        return because("a launch leaves its template arguments to be deduced; write them out", Each.Where);
      std::optional<WrittenLaunch> Written = spelled(Each, Callee);
      if (!Written)
        return because("macros put a launch together from pieces; write it in one", Each.Where);
      WrittenLaunch &Known = ByPlace.try_emplace(Sources.getSpellingLoc(Each.Where), *Written).first->second;
      if (Known.Arguments != Written->Arguments)
        return because("macros put a launch together from pieces; write it in one", Each.Where);
      // A template's own text is judged by its instantiations.
      if (!Each.Call->isInstantiationDependent())
        Known.BytesRepeat = Known.BytesRepeat.value_or(true) && bytesRepeat(*Each.Call);
      IsConfigured |= Written->What == WrittenLaunch::Configured;
      IsInstantiated |= isa<DeclRefExpr>(Each.Name);
    }
    if (!IsInstantiated)
      return because("no launch of it is in sight");
    if (IsConfigured && Index.Cooperates)
      return because(Cooperative);
    llvm::append_range(Result.Launches, llvm::make_second_range(ByPlace));
    return std::nullopt;
  }

  std::optional<Reason> otherUses() {
    if (const auto Found = Index.LeftOut.find(Name); Found != Index.LeftOut.end())
      return because("text that this build leaves out names it", Found->second);
    for (const Word &Each : Index.Symbols)
      if (Each.Text.contains(std::to_string(Name.size()) + Name))
        return because("it is looked up by name", Source.location(Each.Range));
    if (const auto &Named = Plan.Options.NamedElsewhere) {
      if (Named->contains(Name))
        return because(Named->at(Name) + " uses it too, where memlift cannot rewrite that");
      return std::nullopt;
    }
    const auto IsHere = [&](const WrittenLaunch &Each) { return Each.Kernel.File == Sources.getMainFileID(); };
    const auto IsDeclaredHere = [&](const FunctionDecl *Each) {
      return Sources.isWrittenInMainFile(Each->getLocation());
    };
    if (Key.isExternallyVisible() || !llvm::all_of(Result.Declarations, IsDeclaredHere) ||
        !llvm::all_of(Result.Launches, IsHere))
      return because("other files may launch it; run `memlift fix`, which looks at those");
    return std::nullopt;
  }

  static bool isArgument(const Use &Each, unsigned Place) {
    return Place < Each.Call->getNumArgs() && &withoutAddress(*Each.Call->getArg(Place)) == Each.Name;
  }

  /// Whether the name means the same function when no arguments follow it.
  bool namesInstantiation(const Expr &Written) const {
    const FunctionTemplateDecl *Template = Key.getMostRecentDecl()->getDescribedFunctionTemplate();
    if (!Template)
      return true;
    const size_t Given = isa<DeclRefExpr>(Written) ? cast<DeclRefExpr>(Written).getNumTemplateArgs()
                                                   : cast<OverloadExpr>(Written).getNumTemplateArgs();
    return Given >= Template->getTemplateParameters()->size() || (Given && !Key.getType()->isDependentType());
  }

  /// Nothing unless all of it is spelled in one stretch of a file.
  std::optional<TextRange> spelled(SourceRange Tokens) const {
    const SourceLocation First = Sources.getSpellingLoc(Tokens.getBegin()),
                         Last = Sources.getSpellingLoc(Tokens.getEnd());
    const auto [File, Begin] = Sources.getDecomposedLoc(First);
    if (!Sources.getFileEntryRefForID(File) || Sources.getFileID(Last) != File || Last < First ||
        !Source.isUserCode(First))
      return std::nullopt;
    const TextRange Whole = Source.extent({First, Last});
    return Source.findDirective(Whole) ? std::nullopt : std::optional(Whole);
  }

  std::optional<WrittenLaunch> spelled(const Use &Each, StringRef Callee) const {
    const std::optional<TextRange> Kernel = spelled(Each.Name->getSourceRange()), Own = spelled(Each.Where),
                                   Whole = spelled(Each.Call->getSourceRange());
    if (!Kernel || !Own || !Whole || !Kernel->contains(*Own) || !Whole->contains(*Kernel))
      return std::nullopt;
    // The commas among its template arguments part nothing.
    std::vector<Word> All = Source.wordsOf(Whole->front().upTo(*Kernel));
    All.push_back({tok::raw_identifier, Name, *Kernel});
    llvm::append_range(All, Source.wordsOf(Kernel->upTo(Whole->back())));
    ArrayRef<Word> Words = All;
    WrittenLaunch Found{.Kernel = *Kernel};
    if (const auto *Chevrons = dyn_cast<CUDAKernelCallExpr>(Each.Call)) {
      if (!take(Words, tok::raw_identifier) || !take(Words, tok::lesslessless))
        return std::nullopt;
      const auto Shape = takeList(Words, tok::greatergreatergreater);
      if (!Shape || Shape->size() != writtenArguments(*Chevrons->getConfig()) || Shape->size() < 2 ||
          !take(Words, tok::l_paren))
        return std::nullopt;
      const auto Arguments = takeList(Words, tok::r_paren);
      if (!Arguments || !Words.empty())
        return std::nullopt;
      Found.Block = (*Shape)[1];
      Found.Bytes = Shape->size() > 2 ? std::optional((*Shape)[2]) : std::nullopt;
      Found.Arguments = Arguments->empty() ? All.back().Range.front() : Arguments->front().through(Arguments->back());
      return Found;
    }
    Words = Words.drop_until([](const Word &Next) { return Next.Kind == tok::l_paren; });
    const auto Given = take(Words, tok::l_paren) ? takeList(Words, tok::r_paren) : std::nullopt;
    const bool IsConfigured = Callee == "cudaLaunchKernelEx";
    if (!Given || !Words.empty() || Given->size() < (IsConfigured ? 2 : 4) || !(*Given)[IsConfigured].contains(*Kernel))
      return std::nullopt;
    if (IsConfigured)
      return WrittenLaunch{WrittenLaunch::Configured, *Kernel, Given->front(), {}, (*Given)[1].through(Given->back())};
    if (Given->size() != writtenArguments(*Each.Call))
      return std::nullopt;
    return WrittenLaunch{WrittenLaunch::ArgumentArray, *Kernel, (*Given)[2],
                         Given->size() > 4 ? std::optional((*Given)[4]) : std::nullopt, (*Given)[3]};
  }

  bool bytesRepeat(const CallExpr &Call) const {
    const ASTContext &Context = Key.getASTContext();
    const std::optional<LaunchCall> Parts = asLaunch(Call);
    if (!Parts || Parts->SharedBytes.Value->HasSideEffects(Context))
      return false;
    const SmallVector<Mention> Read = mentionsIn(Parts->SharedBytes.Value);
    SmallVector<const Expr *> Others(Call.arguments());
    if (const auto *Chevrons = dyn_cast<CUDAKernelCallExpr>(&Call))
      llvm::append_range(Others, Chevrons->getConfig()->arguments());
    return llvm::none_of(Others, [&](const Expr *Other) { return mayAssign(*Other, Read); });
  }

  /// Whether it does more with one of these variables than read its value, or calls what could.
  static bool mayAssign(const Stmt &Code, ArrayRef<Mention> Variables) {
    const auto Any = [&](llvm::function_ref<bool(const VarDecl &)> Test) {
      return llvm::any_of(Variables, [&](const Mention &Each) {
        const auto *Variable = dyn_cast<VarDecl>(Each.Decl);
        return Variable && !Variable->getType().isConstQualified() && Test(*Variable);
      });
    };
    if (const auto *Read = dyn_cast<ImplicitCastExpr>(&Code);
        Read && Read->getCastKind() == CK_LValueToRValue && isa<DeclRefExpr>(Read->getSubExpr()->IgnoreParens()))
      return false;
    if (const auto *Named = dyn_cast<DeclRefExpr>(&Code))
      return Any([&](const VarDecl &Each) { return &Each == Named->getDecl() && Each.getType()->isScalarType(); });
    if (isa<CallExpr>(Code) && Any([](const VarDecl &Each) { return !Each.hasLocalStorage(); }))
      return true;
    if (const auto *Binary = dyn_cast<BinaryOperator>(&Code); Binary && Binary->isAssignmentOp())
      return true;
    if (const auto *Unary = dyn_cast<UnaryOperator>(&Code); Unary && Unary->isIncrementDecrementOp())
      return true;
    return llvm::any_of(Code.children(), [&](const Stmt *Part) { return Part && mayAssign(*Part, Variables); });
  }

  const Planning &Plan;
  const SourceText &Source;
  const SourceManager &Sources;
  const UseIndex &Index;
  const FunctionDecl &Key;
  const std::string Name;
  HostText Result;
};

} // namespace

SmallVector<TextRange> usersFiles(const SourceManager &Sources) {
  SmallVector<TextRange> Files;
  llvm::DenseSet<const SrcMgr::ContentCache *> Seen;
  for (const unsigned Index : llvm::seq(1U, Sources.local_sloc_entry_size())) {
    const SrcMgr::SLocEntry &Entry = Sources.getLocalSLocEntry(Index);
    if (!Entry.isFile() || SrcMgr::isSystem(Entry.getFile().getFileCharacteristic()))
      continue;
    const SrcMgr::ContentCache &Text = Entry.getFile().getContentCache();
    const FileID File = Sources.getFileID(SourceLocation::getFromRawEncoding(Entry.getOffset()));
    if (Text.OrigEntry && Seen.insert(&Text).second && !Text.OrigEntry->getName().ends_with("memlift.cuh"))
      Files.push_back({File, 0, unsigned(Sources.getBufferData(File).size())});
  }
  return Files;
}

OrReason<const HostText *> findLaunches(const Planning &Plan, const KernelModel &Model) {
  UseIndex &Index = Plan.Unit.remembered<UseIndex>(Model);
  const FunctionDecl *Key = kernelKey(Model.kernel());
  auto Known = Index.Answers.find(Key);
  if (Known == Index.Answers.end())
    Known = Index.Answers.emplace(Key, Reader(Plan, Index, *Key).run()).first;
  if (!Known->second)
    return Known->second.reason();
  return &*Known->second;
}

} // namespace memlift
