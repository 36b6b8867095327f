// Follows the shapes and arguments of the launches in host code through variables and callers.
// What it finds steers which launches are tried first; it proves nothing.
#include "rules/model/Launches.h"
#include "tool/verify/catalogue/Reader.h"

#include "clang/Basic/CharInfo.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"

using namespace clang;

namespace memlift::checking {
namespace {

constexpr unsigned MaxSteps = 24, MaxCallers = 4, MaxSitesOfCall = 16;
constexpr int64_t MaxThreads = 1024;

/// Members, from the outermost inwards. Subscripts and dereferences are left out.
using Path = SmallVector<StringRef, 3>;
using Bindings = llvm::DenseMap<const ParmVarDecl *, const Expr *>;

/// Takes members, subscripts, `*` and `&` off an expression, and puts the members in front of Members.
const Expr &peel(const Expr &Value, Path &Members) {
  const Expr &Inner = bare(Value);
  if (const auto *Member = dyn_cast<MemberExpr>(&Inner); Member && Member->getMemberDecl()->getIdentifier()) {
    Members.insert(Members.begin(), Member->getMemberDecl()->getName());
    return peel(*Member->getBase(), Members);
  }
  if (const auto *Subscript = dyn_cast<ArraySubscriptExpr>(&Inner); Subscript && !Members.empty())
    return peel(*Subscript->getBase(), Members);
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Inner);
      Unary && (Unary->getOpcode() == UO_AddrOf || Unary->getOpcode() == UO_Deref))
    return peel(*Unary->getSubExpr(), Members);
  return Inner;
}

void bindArguments(const CallExpr &Call, const FunctionDecl &Callee, Bindings &Into) {
  const unsigned Object = isa<CXXOperatorCallExpr>(Call) && isa<CXXMethodDecl>(Callee) ? 1 : 0;
  for (const auto &[Formal, Actual] : llvm::zip(Callee.parameters(), llvm::drop_begin(Call.arguments(), Object)))
    Into[Formal] = Actual;
}

/// The writes to each variable. A function is searched once, however many launches it has.
class WriteIndex {
public:
  struct Write {
    const Expr *Value; ///< Null if it is not known.
    Path Members;
  };

  /// The first two that reach these members, each with the members that are still to be taken of its value.
  SmallVector<Write, 2> find(const VarDecl &Variable, const FunctionDecl &Owner, const Path &Members) {
    search(Owner.getBody());
    SmallVector<Write, 2> Found;
    for (const auto &[Value, Written] : All[&Variable]) {
      // A launch's configuration is passed by address, and is not changed there.
      const bool IsLent = !Value && Written.size() < Members.size();
      if (!IsLent && ArrayRef(Members).take_front(Written.size()).equals(Written))
        Found.push_back({Value, Path(llvm::drop_begin(Members, Written.size()))});
      if (Found.size() == 2)
        break;
    }
    return Found;
  }

private:
  void search(const Stmt *Statement) {
    if (!Statement || (isa<CompoundStmt, CXXTryStmt>(Statement) && !Blocks.insert(Statement).second))
      return;
    const Expr *Assigned = assignedBy(*Statement), *Target = Assigned ? Assigned : updatedBy(*Statement);
    Path Written;
    if (const auto *Root = Target ? dyn_cast<DeclRefExpr>(&peel(*Target, Written)) : nullptr)
      All[Root->getDecl()].push_back(
          {Assigned ? cast<Expr>(llvm::to_vector(Statement->children()).back()) : nullptr, Written});
    for (const Stmt *Child : Statement->children())
      search(Child);
  }

  llvm::DenseSet<const Stmt *> Blocks; ///< Those that are searched. A lambda's body is also a part of its function's.
  llvm::DenseMap<const ValueDecl *, std::vector<Write>> All;
};

/// Finds the expression that gives a value, for one chain of callers.
class Tracer {
public:
  Tracer(const ASTContext &Context, WriteIndex &Index, Bindings Passed)
      : Context(Context), Index(Index), Passed(std::move(Passed)) {}

  const Expr *trace(const Expr *Value, Path Members = {}, unsigned Steps = 0) {
    if (!Value || ++Steps > MaxSteps)
      return nullptr;
    const Expr &Inner = peel(*Value, Members);
    if (const auto *Reference = dyn_cast<DeclRefExpr>(&Inner))
      if (const auto *Variable = dyn_cast<VarDecl>(Reference->getDecl()))
        return traceVariable(*Variable, Members, Steps);
    if (const auto *Call = dyn_cast<CallExpr>(&Inner))
      if (const Expr *Result = soleResult(*Call))
        return trace(Result, Members, Steps);
    if (Members.empty())
      return &Inner;
    const Path Rest(llvm::drop_begin(Members));
    if (const auto *Made = dyn_cast<CXXConstructExpr>(&Inner)) {
      if (Made->getNumArgs() == 3 && llvm::is_contained({"x", "y", "z"}, Members.front()))
        return trace(Made->getArg(Members.front()[0] - 'x'), Rest, Steps);
      return Made->getNumArgs() == 1 ? trace(Made->getArg(0), Members, Steps) : nullptr;
    }
    const auto *List = dyn_cast<InitListExpr>(&Inner);
    if (const RecordDecl *Record = List ? List->getType()->getAsRecordDecl() : nullptr)
      for (const auto &[Field, Initialiser] : llvm::zip(Record->fields(), List->inits()))
        if (Field->getName() == Members.front())
          return trace(Initialiser, Rest, Steps);
    return nullptr;
  }

  std::optional<int64_t> integer(const Expr *Value, const Path &Members = {}) {
    const bool WasGuessed = Guessed;
    const Spelling Text =
        spellInteger(Context, Members.empty() ? Value : trace(Value, Members), [&](const Expr &Operand, auto Spell) {
          const Expr *Source = trace(&Operand);
          if (const CallExpr *Asks = Source ? asHeaderCall(*Source, "shared_bytes") : nullptr)
            if (Asked = kernelOf(Asks->getArg(0)); Asked && wantedBy(*Asked).TileBytes)
              return Spelling(std::to_string(wantedBy(*Asked).TileBytes));
          return Spell(Source == &Operand ? nullptr : Source);
        });
    Guessed = Text ? Guessed : WasGuessed;
    return Text ? evaluateInteger(*Text, {}) : std::nullopt;
  }

  std::optional<Dim3> shape(const Expr *Value, Path Members, int64_t Most) {
    Dim3 Shape;
    Members.emplace_back();
    for (const auto &[Axis, Extent] : {std::pair{"x", &Shape.X}, {"y", &Shape.Y}, {"z", &Shape.Z}}) {
      Members.back() = Axis;
      const int64_t Size = integer(Value, Members).value_or(0);
      if (Size < 1 || Size > Most)
        return std::nullopt;
      *Extent = Size;
      Most /= Size;
    }
    return Shape;
  }

  const FunctionDecl *kernelOf(const Expr *Value) {
    const auto *Named = dyn_cast_or_null<DeclRefExpr>(trace(Value));
    const auto *Function = Named ? dyn_cast<FunctionDecl>(Named->getDecl()) : nullptr;
    return Function ? Function->getCanonicalDecl() : nullptr;
  }

  const FunctionDecl *Asked = nullptr; ///< The kernel of the last `memlift::shared_bytes` in an integer.
  bool Guessed = false;                ///< Whether a value came from a caller or an assignment.

private:
  const Expr *traceVariable(const VarDecl &Variable, const Path &Members, unsigned Steps) {
    const auto *Owner = dyn_cast_or_null<FunctionDecl>(Variable.getParentFunctionOrMethod());
    const auto Writes = Owner ? Index.find(Variable, *Owner, Members) : SmallVector<WriteIndex::Write, 2>();
    const auto *Parameter = dyn_cast<ParmVarDecl>(&Variable);
    Guessed |= Parameter || !Writes.empty() || (!Owner && !Variable.getType().isConstQualified());
    if (!Writes.empty())
      return Writes.size() == 1 ? trace(Writes.front().Value, Writes.front().Members, Steps) : nullptr;
    return trace(Parameter ? Passed.lookup(Parameter) : Variable.getAnyInitializer(), Members, Steps);
  }

  /// What a function returns whose last statement is its only way out.
  const Expr *soleResult(const CallExpr &Call) {
    if (asHeaderCall(Call, "shared_bytes"))
      return nullptr;
    const FunctionDecl *Callee = Call.getDirectCallee() ? Call.getDirectCallee()->getDefinition() : nullptr;
    const auto *Body = Callee ? dyn_cast_or_null<CompoundStmt>(Callee->getBody()) : nullptr;
    const auto *Return = Body ? dyn_cast_or_null<ReturnStmt>(Body->body_back()) : nullptr;
    if (!Return || !llvm::all_of(llvm::drop_end(Body->body()), llvm::IsaPred<DeclStmt>))
      return nullptr;
    bindArguments(Call, *Callee, Passed);
    return Return->getRetValue();
  }

  const ASTContext &Context;
  WriteIndex &Index;
  Bindings Passed;
};

/// A number, or a macro or constant that is in scope where the kernel is defined. Else it is empty.
std::string spellSide(const Expr &Side, const FunctionDecl &Kernel) {
  const ASTContext &Context = Kernel.getASTContext();
  const SourceManager &Sources = Context.getSourceManager();
  const auto Precedes = [&](SourceLocation Place) {
    return Sources.isBeforeInTranslationUnit(Place, Kernel.getBeginLoc());
  };
  const StringRef Text =
      Lexer::getSourceText(CharSourceRange::getTokenRange(Side.getSourceRange()), Sources, Context.getLangOpts());
  if (!Text.empty() && llvm::all_of(Text, isDigit))
    return Text.str();
  if (!isValidAsciiIdentifier(Text))
    return "";
  SourceLocation Use = Side.getBeginLoc();
  while (Use.isMacroID() && Sources.getImmediateExpansionRange(Use).getBegin().isMacroID())
    Use = Sources.getImmediateExpansionRange(Use).getBegin();
  if (Use.isMacroID())
    return Sources.isMacroBodyExpansion(Use) && Precedes(Sources.getImmediateSpellingLoc(Use)) ? Text.str() : "";
  const auto *Name = dyn_cast<DeclRefExpr>(&Side);
  const DeclContext *Home = Name ? Name->getDecl()->getDeclContext()->getRedeclContext() : nullptr;
  // A namespace between the two may have a constant of the same name.
  return Home && Home->Equals(Kernel.getDeclContext()->getRedeclContext()) && Precedes(Name->getDecl()->getLocation())
             ? Text.str()
             : "";
}

/// The factors of LaunchSite::Threads. That the local variables keep their values is for readHostUses to prove.
bool spellFactors(const Expr &Block, const FunctionDecl &Kernel, std::vector<std::string> &Factors,
                  unsigned Steps = 0) {
  const Expr &Inner = *Block.IgnoreImplicit()->IgnoreImpCasts();
  const auto Follow = [&](const Expr *Next) {
    return Next && Steps < MaxSteps &&
           (isa<CXXDefaultArgExpr>(Next) || spellFactors(*Next, Kernel, Factors, Steps + 1));
  };
  const auto *Name = dyn_cast<DeclRefExpr>(&Inner);
  if (const auto *Local = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr; Local && Local->isLocalVarDecl())
    return Inner.getBeginLoc().isFileID() && Follow(Local->getInit());
  if (const auto *Made = dyn_cast<CXXConstructExpr>(Inner.IgnoreCasts()))
    return llvm::all_of(Made->arguments(), Follow);
  const std::string Side = spellSide(Inner, Kernel);
  // A macro may stand for a sum.
  Factors.push_back(Inner.getBeginLoc().isMacroID() && !isa<IntegerLiteral, ParenExpr>(Inner) ? "(" + Side + ")"
                                                                                              : Side);
  return !Side.empty();
}

std::string spellThreads(const LaunchCall::Part &Block, const FunctionDecl &Kernel) {
  const FunctionDecl *Pattern = Kernel.getTemplateInstantiationPattern();
  const FunctionDecl *Defined = Pattern ? Pattern : Kernel.getDefinition();
  std::vector<std::string> Factors;
  if (!Defined || !Block.Members.empty() || !spellFactors(*Block.Value, *Defined, Factors))
    return "";
  return llvm::join(Factors, " * ");
}

class SiteReader {
public:
  SiteReader(const ASTContext &Context, const Calls &All) : Context(Context) {
    for (const auto &Each : All)
      if (const FunctionDecl *Callee = Each.first->getDirectCallee())
        Callers[Callee->getCanonicalDecl()].push_back(Each);
    for (const CallExpr *Call : llvm::make_first_range(All))
      if (Call->getNumArgs() == 3 && Call->getArg(1)->getType()->isEnumeralType() &&
          textOf(*Call->getArg(1)) == "cudaFuncAttributeMaxDynamicSharedMemorySize")
        Raised.insert(Tracer(Context, Index, Bindings()).kernelOf(Call->getArg(0)));
    for (const auto &[Call, Owner] : All)
      if (const std::optional<LaunchCall> Launch = asLaunch(*Call)) {
        SitesOfCall = 0;
        readFromCallers(*Launch, Owner, Bindings(), 0);
      }
  }

  llvm::DenseMap<const FunctionDecl *, std::vector<LaunchSite>> Sites;

private:
  void readFromCallers(const LaunchCall &Launch, const FunctionDecl *Owner, const Bindings &Passed, unsigned Depth) {
    const auto Found = Owner && Depth < MaxCallers ? Callers.find(Owner->getCanonicalDecl()) : Callers.end();
    if (Found == Callers.end())
      return read(Launch, Passed);
    for (const auto &[Call, Caller] : Found->second) {
      if (SitesOfCall >= MaxSitesOfCall)
        return;
      Bindings More = Passed;
      bindArguments(*Call, *Owner, More);
      readFromCallers(Launch, Caller, More, Depth + 1);
    }
  }

  void read(const LaunchCall &Launch, const Bindings &Passed) {
    ++SitesOfCall;
    Tracer Values(Context, Index, Passed);
    LaunchSite Site;
    Site.Block = Values.shape(Launch.Block.Value, Launch.Block.Members, MaxThreads);
    Site.BlockIsDirect = Site.Block && !Values.Guessed;
    const FunctionDecl *Target = Values.kernelOf(Launch.Kernel);
    if (!Target)
      return;
    Site.Grid = Values.shape(Launch.Grid.Value, Launch.Grid.Members, INT32_MAX);
    Site.Cluster = Values.shape(Launch.Cluster.Value, Launch.Cluster.Members, MaxClusterBlocks);
    readBytes(Launch, *Target, Values, Site);
    for (const Expr *Argument : Launch.Arguments)
      Site.Arguments.push_back(Values.integer(Argument));
    Site.IsDirect = !Values.Guessed;
    Site.Threads = spellThreads(Launch.Block, *Target);
    if (std::vector<LaunchSite> &Known = Sites[Target->getCanonicalDecl()]; !llvm::is_contained(Known, Site))
      Known.push_back(std::move(Site));
  }

  std::string textOf(const Expr &Value, ArrayRef<StringRef> Members = {}) const {
    Path All(Members);
    std::string Text;
    llvm::raw_string_ostream Stream(Text);
    const Expr &Written = *Value.IgnoreUnlessSpelledInSource();
    bare(Members.empty() && !isa<MemberExpr>(Written) ? Written : peel(Written, All))
        .printPretty(Stream, nullptr, Context.getPrintingPolicy());
    for (const StringRef Member : All)
      Stream << "." << Member;
    return Text;
  }

  void readBytes(const LaunchCall &Launch, const FunctionDecl &Target, Tracer &Values, LaunchSite &Site) const {
    const Relaunch Wants = wantedBy(Target);
    LaunchCall::Part Own = Launch.SharedBytes;
    const CallExpr *Grown = Own.Members.empty() ? nullptr : asHeaderCall(*Launch.Call->getArg(0), "launch_config");
    if (const Expr *Source = Wants.Stages > 1 && Own.Members.empty() ? Values.trace(Own.Value) : nullptr) {
      Grown = asHeaderCall(*Source, "shared_bytes");
      Own.Value = Grown ? Grown->getArg(1) : Own.Value;
    }
    Site.SharedBytes = Values.integer(Own.Value, Own.Members);
    Site.SharedText = textOf(*Own.Value, Own.Members);
    if (const FunctionDecl *Asked = Grown ? Values.kernelOf(Grown->getArg(0)) : nullptr) {
      Values.Asked = Asked;
      if (const unsigned Bytes = wantedBy(*Asked).TileBytes)
        Site.SharedBytes = Bytes;
    }
    Site.AsksHeader = Values.Asked == &Target;
    Site.OptsIn = Site.AsksHeader || Raised.contains(&Target);
    if (Wants.Gained != Relaunch::Parameter::Stages)
      return;
    const CallExpr *Array = Launch.Call && Launch.Arguments.empty() && Own.Members.empty()
                                ? asHeaderCall(*Launch.Call->getArg(3), "launch_arguments")
                                : nullptr;
    if (!Array && Launch.Arguments.empty())
      return;
    const Expr &Told = *(Array ? Array->getArg(Array->getNumArgs() - 1) : Launch.Arguments.back());
    Site.StageBytes = Values.integer(Told.IgnoreUnlessSpelledInSource());
    Site.StageText = textOf(Told);
  }

  const ASTContext &Context;
  llvm::DenseSet<const FunctionDecl *> Raised; ///< The kernels whose limit on dynamic shared memory the unit sets.
  llvm::DenseMap<const FunctionDecl *, Calls> Callers;
  WriteIndex Index;
  unsigned SitesOfCall = 0;
};

} // namespace

llvm::DenseMap<const FunctionDecl *, std::vector<LaunchSite>> readLaunchSites(const ASTContext &Context,
                                                                              const Calls &All) {
  return SiteReader(Context, All).Sites;
}

} // namespace memlift::checking
