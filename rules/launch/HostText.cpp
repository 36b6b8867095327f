#include "rules/launch/HostText.h"

#include "rules/cost/Occupancy.h"
#include "rules/launch/HostValues.h"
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

bool runsOnDevice(const FunctionDecl &Function) {
  const auto *Device = Function.getAttr<CUDADeviceAttr>();
  return Function.hasAttr<CUDAGlobalAttr>() || (Device && !Device->isImplicit());
}

/// Whether a call of cudaFuncSetAttribute may leave less room than the stages take.
bool mayLowerLimit(const CallExpr &Call, const ASTContext &Context) {
  const auto *Which = Call.getNumArgs() == 3 ? dyn_cast<DeclRefExpr>(Call.getArg(1)->IgnoreParenImpCasts()) : nullptr;
  if (!Which || !isa<EnumConstantDecl>(Which->getDecl()))
    return true;
  const Expr &Value = *Call.getArg(2);
  Expr::EvalResult Limit;
  return Which->getDecl()->getName() == "cudaFuncAttributeMaxDynamicSharedMemorySize" &&
         (Value.isValueDependent() || !Value.EvaluateAsInt(Limit, Context) ||
          Limit.Val.getInt() < int64_t(portableSharedLimit(FirstAsyncArch)));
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
      for (const auto &[Name, Body] : Source.definitionsIn(File.File)) {
        readWords(Body);
        if (Source.text(Body).contains("<<<") || Source.text(Body).contains("cudaLaunch"))
          readPastes(Body);
      }
    }
  }

  bool TraverseDecl(const Decl *Declared) override {
    if (!Declared || Sources.isInSystemHeader(Declared->getLocation()))
      return true;
    const llvm::SaveAndRestore Within(Owner, isa<FunctionDecl>(Declared) ? cast<FunctionDecl>(Declared) : Owner);
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(Declared);
  }
  bool TraverseLambdaExpr(const LambdaExpr *Lambda) override {
    const llvm::SaveAndRestore<const FunctionDecl *> Within(
        Owner, Owner && runsOnDevice(*Owner) ? Owner : Lambda->getCallOperator());
    return ConstDynamicRecursiveASTVisitor::TraverseLambdaExpr(Lambda);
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
    Cooperates |=
        Named.getIdentifier() && llvm::is_contained({"cudaLaunchAttributeCooperative", "this_grid"}, Named.getName());
    if (const FunctionDecl *Key = kernelKey(Named))
      Uses[Key].push_back({&Name, Where, Holders.lookup(&Name), Owner});
    return true;
  }

  void readWords(TextRange Text) {
    for (const Word &Each : Source.wordsOf(Text)) {
      const SourceLocation Where = Source.location(Each.Range);
      if (Each.isName() && !Each.IsMember && ByName.contains(Each.Text) && !Known.contains(Where))
        LeftOut.try_emplace(Each.Text, Where);
      if (Each.isName() && setsGraphArguments(Each.Text))
        GraphUpdate = Where;
      if (tok::isStringLiteral(Each.Kind) && Each.Text.contains("_Z"))
        Symbols.push_back(Each);
    }
  }

  /// Another build may paste a kernel's name from the first or the last piece that a macro has.
  void readPastes(TextRange Body) {
    const std::vector<Word> Words = Source.wordsOf(Body);
    for (size_t At = 1; At + 1 < Words.size(); ++At)
      if (Words[At].Kind == tok::hashhash)
        for (const StringRef Name : ByName.keys())
          if (Name.starts_with(Words[At - 1].Text) || Name.ends_with(Words[At + 1].Text))
            LeftOut.try_emplace(Name, Source.location(Words[At].Range));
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
  SourceLocation GraphUpdate;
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
          Source.findDirective(Source.extent(Type.getParensRange())) || followsOtherText(*Each))
        return because("a macro or a directive writes its declaration", Each->getLocation());
      if (Each->isVariadic() || llvm::any_of(Each->parameters(), [](const ParmVarDecl *Parameter) {
            return Parameter->hasDefaultArg() || Parameter->isParameterPack();
          }))
        return because("no parameter can follow its default arguments or its pack", Each->getLocation());
      if (!Source.isUserCode(Each->getLocation()))
        return because("a system header declares it", Each->getLocation());
      if (Result.InHeader || Sources.isWrittenInMainFile(Each->getLocation()))
        continue;
      const FunctionTemplateDecl *Template = Each->getDescribedFunctionTemplate();
      const std::optional<TextRange> End = endOf(*Each);
      if (!End || Each->getQualifier() ||
          (Template && !Source.range(Template->getTemplateParameters()->getSourceRange())))
        return because("no overload can follow its declaration in a header", Each->getLocation());
      Result.InHeader = {Each, *End};
    }
    return std::nullopt;
  }

  std::optional<Reason> launches() {
    std::map<SourceLocation, WrittenLaunch> ByPlace;
    bool IsInstantiated = false, IsConfigured = false;
    constexpr StringRef Cooperative = "its launch may be cooperative, which needs all its blocks to be resident";
    for (const Use &Each : Index.Uses.lookup(&Key)) {
      const std::string Callee = Each.Call && !isa<CUDAKernelCallExpr>(Each.Call) ? calleeName(*Each.Call) : "";
      const bool Configures = Callee == "cudaFuncSetAttribute" || Callee == "cudaFuncSetCacheConfig";
      if (Result.InHeader && (Configures || Callee == "cudaLaunchKernel"))
        return because("a header declares it, and " + Callee + " takes it with no check of its parameters", Each.Where);
      if (Callee == "cudaFuncSetAttribute" && mayLowerLimit(*Each.Call, Key.getASTContext()))
        return because("the host sets its limit, which another thread's launch could find too low", Each.Where);
      if (Configures)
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
      if (!Each.Owner || runsOnDevice(*Each.Owner))
        return because("device code may launch it", Each.Where);
      if (!namesInstantiation(*Each.Name))
        return because("a launch leaves its template arguments to be deduced; write them out", Each.Where);
      std::optional<WrittenLaunch> Written = spelled(Each, Callee);
      if (!Written)
        return because("macros put a launch together from pieces; write it in one", Each.Where);
      if (hasOurNameAsParameter(Written->Kernel))
        return because("a macro that launches it has a parameter with a name from memlift.cuh; rename that",
                       Each.Where);
      if (Written->What != WrittenLaunch::Chevrons &&
          changesPointee(*Each.Call, Each.Call->getArg(Written->What == WrittenLaunch::Configured ? 0 : 3)))
        return because("an argument of a launch may change that launch's configuration or array", Each.Where);
      WrittenLaunch &Known = ByPlace.try_emplace(Sources.getSpellingLoc(Each.Where), *Written).first->second;
      if (Known.Arguments != Written->Arguments)
        return because("macros put a launch together from pieces; write it in one", Each.Where);
      // A template's own text is judged by its instantiations.
      if (!Each.Call->isInstantiationDependent())
        Known.BytesRepeat = Known.BytesRepeat.value_or(true) && bytesRepeat(*Each.Call, *Each.Owner);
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
    if (Index.GraphUpdate.isValid())
      return because("a captured launch of it may be given other arguments", Index.GraphUpdate);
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

  /// Of the macro whose definition has this text.
  bool hasOurNameAsParameter(TextRange Text) const {
    for (const auto &[Macro, Body] : Source.definitionsIn(Text.File))
      if (Body.contains(Text))
        return llvm::any_of(
            llvm::split(StringRef(Macro.end(), Source.text(Body).begin() - Macro.end()), ','), [](StringRef Parameter) {
              return llvm::is_contained({"memlift", "shared_bytes", "launch_arguments", "launch_config"},
                                        Parameter.trim("() \t\\\r\n"));
            });
    return false;
  }

  /// Whether words that only another build has, such as `extern "C"`, may be the start of the declaration.
  bool followsOtherText(const FunctionDecl &Declared) const {
    const TextRange Start = startOf(Source, Declared);
    const std::vector<Word> Before = Source.wordsOf({Start.File, 0, Start.Begin});
    return !Before.empty() && !llvm::is_contained({tok::semi, tok::l_brace, tok::r_brace}, Before.back().Kind) &&
           Source.text(Before.back().Range.upTo(Start)).contains("endif");
  }

  /// The semicolon or brace that ends it.
  std::optional<TextRange> endOf(const FunctionDecl &Declared) const {
    const TextRange Last = Source.extent(Declared.getEndLoc());
    if (Declared.doesThisDeclarationHaveABody())
      return Last;
    const std::optional<Token> Next = Lexer::findNextToken(Source.location(Last), Sources, Declared.getLangOpts());
    return Next && Next->is(tok::semi) ? std::optional(Source.extent(Next->getLocation())) : std::nullopt;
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

  const Planning &Plan;
  const SourceText &Source;
  const SourceManager &Sources;
  const UseIndex &Index;
  const FunctionDecl &Key;
  const std::string Name;
  HostText Result;
};

} // namespace

TextRange startOf(const SourceText &Source, const FunctionDecl &Kernel) {
  const FunctionTemplateDecl *Template = Kernel.getDescribedFunctionTemplate();
  TextRange Start = Source.extent(Template ? Template->getBeginLoc() : Kernel.getBeginLoc()).front();
  for (const Attr *Each : Kernel.attrs())
    if (!Each->isImplicit() && !Each->isInherited())
      Start.Begin = Start.End = std::min(Start.Begin, Source.extent(Each->getLocation()).Begin);
  return Start;
}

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
