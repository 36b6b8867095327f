#include "rules/analysis/Program.h"

#include "rules/model/Names.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/ASTMatchers/ASTMatchFinder.h"
#include "llvm/ADT/StringSet.h"

namespace memlift {
namespace {

using namespace ast_matchers;

/// All declarations and instantiations of a function share a key.
const FunctionDecl *keyOf(const FunctionDecl &Function) {
  const FunctionDecl *Pattern = Function.getTemplateInstantiationPattern(false);
  return (Pattern ? Pattern : &Function)->getCanonicalDecl();
}

/// One walk over the user's code, instantiations included. It leaves out system headers, which are most of a unit.
struct Survey : ConstDynamicRecursiveASTVisitor {
  Survey(ASTContext &Context, ArrayRef<SourceLocation> Errors) : Context(Context), Errors(Errors) {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
  }

  bool TraverseDecl(const Decl *Declared) override {
    return !Declared || Context.getSourceManager().isInSystemHeader(Declared->getLocation()) ||
           ConstDynamicRecursiveASTVisitor::TraverseDecl(Declared);
  }
  bool VisitFunctionDecl(const FunctionDecl *Function) override {
    static const auto IsKernel = functionDecl(hasAttr(attr::CUDAGlobal));
    if (!match(IsKernel, *Function, Context).empty() &&
        (Function->doesThisDeclarationHaveABody() || Function->isInvalidDecl()))
      Kernels.insert(Function);
    if (!Function->isTemplateInstantiation() && (Function->getIdentifier() || Function->isOverloadedOperator()))
      Functions[Function->getNameAsString()].push_back(Function);
    return true;
  }
  bool VisitNamedDecl(const NamedDecl *Declared) override {
    Names.push_back(Declared->getLocation());
    if (const auto *Variable = dyn_cast<VarDecl>(Declared);
        Variable && Variable->isFileVarDecl() && Variable->getIdentifier())
      GlobalVariables.insert(Variable->getName());
    const bool HoldsError = isa<VarDecl, TypedefNameDecl, FieldDecl, EnumConstantDecl>(Declared) && errorIn(*Declared);
    if (Declared->getIdentifier() && !Declared->getParentFunctionOrMethod() &&
        (Declared->isInvalidDecl() || HoldsError))
      Unsound.insert(Declared->getName());
    return true;
  }
  bool VisitDeclRefExpr(const DeclRefExpr *Name) override { return use(*Name->getDecl(), Name->getLocation()); }
  bool VisitMemberExpr(const MemberExpr *Name) override { return use(*Name->getMemberDecl(), Name->getMemberLoc()); }
  bool VisitOverloadExpr(const OverloadExpr *Name) override {
    for (const NamedDecl *Candidate : Name->decls())
      use(*Candidate->getUnderlyingDecl(), Name->getNameLoc());
    Names.push_back(Name->getNameLoc());
    return true;
  }

  bool VisitCXXDependentScopeMemberExpr(const CXXDependentScopeMemberExpr *Name) override {
    UsesByName[Name->getMember().getAsString()].insert(Name->getMemberLoc());
    return true;
  }
  bool VisitDependentScopeDeclRefExpr(const DependentScopeDeclRefExpr *Name) override {
    UsesByName[Name->getDeclName().getAsString()].insert(Name->getLocation());
    return true;
  }

  bool use(const NamedDecl &Declared, SourceLocation Where) {
    Names.push_back(Where);
    if (const FunctionDecl *Function = Declared.getAsFunction())
      Uses[keyOf(*Function)].insert(Where);
    return true;
  }

  std::optional<SourceLocation> errorIn(const Decl &Declared) const {
    const SourceManager &Sources = Context.getSourceManager();
    const CharSourceRange Whole = Sources.getExpansionRange(Declared.getSourceRange());
    for (const SourceLocation Error : Errors)
      if (Error.isValid() && Whole.isValid() &&
          Sources.isPointWithin(Sources.getExpansionLoc(Error), Whole.getBegin(), Whole.getEnd()))
        return Error;
    return std::nullopt;
  }

  /// Clang drops a statement that uses an invalid declaration without a word, so only the text shows such a use.
  std::optional<SourceLocation> damageIn(const FunctionDecl &Function) const {
    if (const auto Error = errorIn(Function))
      return Error;
    if (Function.isInvalidDecl())
      return Function.getLocation();
    const SourceManager &Sources = Context.getSourceManager();
    if (Unsound.empty() || Sources.isInSystemHeader(Function.getLocation()))
      return std::nullopt;
    std::optional<SourceLocation> First;
    forEachIdentifier(Context, Function.getSourceRange(), [&](StringRef Name, SourceLocation Where) {
      if (!First && Unsound.contains(Name))
        First = Where;
    });
    return First;
  }

  std::optional<SourceLocation> damageIn(const KernelModel &Model) const {
    if (Errors.empty())
      return std::nullopt;
    llvm::DenseSet<const FunctionDecl *> Seen;
    for (const Frame &Each : Model.frames())
      if (const auto Where = Seen.insert(Each.Function).second ? damageIn(*Each.Function) : std::nullopt)
        return Where;
    for (const Node &Each : Model.nodes())
      if (const auto *Source = dyn_cast_or_null<Expr>(Each.Source); Source && Source->containsErrors())
        return Each.location();
    return std::nullopt;
  }

  ASTContext &Context;
  ArrayRef<SourceLocation> Errors;
  llvm::SetVector<const FunctionDecl *> Kernels;
  llvm::StringMap<SmallVector<const FunctionDecl *, 1>> Functions;
  std::map<const FunctionDecl *, std::set<SourceLocation>> Uses;
  llvm::StringMap<std::set<SourceLocation>> UsesByName; ///< In templates, of a member of whichever class.
  std::vector<SourceLocation> Names;
  llvm::StringSet<> Unsound, GlobalVariables;
};

/// What the function, or the template that it came from, declares or mentions.
llvm::StringSet<> namesIn(const Frame &In) {
  const FunctionDecl &Function = *In.Function;
  const Frame Pattern = {Function.getTemplateInstantiationPattern()};
  llvm::StringSet<> Used;
  const auto Add = [&](const NamedDecl &Named) {
    if (Named.getIdentifier())
      Used.insert(Named.getName());
  };
  for (const Frame *Form : {&In, &Pattern}) {
    if (!Form->Function || !Form->Function->hasBody())
      continue;
    for (const NamedDecl *Declared : declarationsIn(*Form))
      Add(*Declared);
    for (const Mention &Use : mentionsIn(*Form))
      Add(*Use.Decl);
  }
  if (Function.hasBody())
    Used.insert_range(hiddenNamesIn(In).keys());
  if (const auto *Method = dyn_cast<CXXMethodDecl>(&Function))
    for (const FieldDecl *Field : Method->getParent()->fields())
      Add(*Field);
  return Used;
}

/// Null if the unit has never spelled Name. A precompiled preamble gives up an identifier only when asked for it.
const IdentifierInfo *knownIdentifier(StringRef Name, const IdentifierTable &Names) {
  if (const auto Known = Names.find(Name); Known != Names.end())
    return Known->second;
  IdentifierInfoLookup *Preamble = Names.getExternalIdentifierLookup();
  return Preamble ? Preamble->get(Name) : nullptr;
}

} // namespace

Program::Program(ASTContext &Context, ArrayRef<SourceLocation> Errors, bool RestrictParameters,
                 const std::set<std::string> &Only, LaunchSource Given)
    : Context(Context), RestrictParameters(RestrictParameters), Launches(readHostUses(Context)),
      Given(std::move(Given)) {
  Survey Found(Context, Errors);
  Found.TraverseAST(Context);
  if (!Only.empty())
    Found.Kernels.remove_if([&](const FunctionDecl *Function) { return !Only.contains(Function->getNameAsString()); });
  for (const FunctionDecl *Function : Found.Kernels) {
    std::optional<SourceLocation> Damage = Errors.empty() ? std::nullopt : Found.damageIn(*Function);
    if (!Damage && !Function->isTemplated()) {
      auto Lowered = std::make_unique<Kernel>(*Function, RestrictParameters);
      Damage = Found.damageIn(Lowered->Model);
      if (!Damage)
        outline(std::move(Lowered));
    }
    if (Damage)
      Broken.emplace_back(Function, *Damage);
  }
  for (const FunctionDecl *Function : Found.Kernels) {
    const auto IsShared = [](const NamedDecl *Declared) { return Declared->hasAttr<CUDASharedAttr>(); };
    if (Function->isTemplated() && !instancesOf(*Function) && llvm::any_of(declarationsIn(*Function), IsShared) &&
        !llvm::is_contained(llvm::make_first_range(Broken), Function))
      Uninstantiated.push_back(Function);
  }
  // One that no instantiation has settled may mean any member of its name.
  const llvm::DenseSet<SourceLocation> Settled(llvm::from_range, Found.Names);
  for (const auto &[Name, Places] : Found.UsesByName)
    for (const FunctionDecl *Method : Found.Functions.lookup(Name))
      for (const SourceLocation Where : isa<CXXMethodDecl>(Method) ? Places : std::set<SourceLocation>())
        if (!Settled.contains(Where))
          Found.Uses[keyOf(*Method)].insert(Where);
  Uses = std::move(Found.Uses);
  Functions = std::move(Found.Functions);
  GlobalVariables = std::move(Found.GlobalVariables);
  Named = std::move(Found.Names);
}

const llvm::StringSet<> &Program::hiddenNames() {
  if (HiddenNames)
    return *HiddenNames;
  const SourceManager &Sources = Context.getSourceManager();
  llvm::DenseSet<SourceLocation> Seen(Named.size());
  for (const SourceLocation Where : Named)
    Seen.insert(Sources.getSpellingLoc(Where));
  llvm::StringSet<> &Hidden = HiddenNames.emplace();
  const FileID Main = Sources.getMainFileID();
  forEachIdentifier(Context, {Sources.getLocForStartOfFile(Main), Sources.getLocForEndOfFile(Main)},
                    [&](StringRef Name, SourceLocation Where) {
                      if (!Seen.contains(Where))
                        Hidden.insert(Name);
                    });
  return Hidden;
}

const std::set<SourceLocation> &Program::usesOf(const FunctionDecl &Function) { return Uses[keyOf(Function)]; }

SourceLocation Program::useIn(const Frame &Callee) {
  const auto *Call = dyn_cast<CallExpr>(Callee.Call);
  if (!Call)
    return {};
  const Expr *Name = Call->getCallee()->IgnoreParenImpCasts();
  return isa<DeclRefExpr>(Name) ? cast<DeclRefExpr>(Name)->getLocation() : Name->getExprLoc();
}

bool Program::isPrivate(const FunctionDecl &Function) {
  const SourceManager &Sources = Context.getSourceManager();
  // A call in an inactive branch is not in the AST.
  if (const auto *Outer = dyn_cast_or_null<FunctionDecl>(Function.getParentFunctionOrMethod()))
    return !hiddenNamesIn(*Outer).contains("endif");
  // An operator is called without its name.
  const bool Hidden = hiddenNames().contains(Function.getIdentifier() ? Function.getName() : "endif");
  const bool Linked = Context.getLangOpts().GPURelocatableDeviceCode && Function.isExternallyVisible() &&
                      !Function.isInlined() && Function.getTemplateSpecializationKind() != TSK_ImplicitInstantiation;
  return !Linked && !Hidden && Sources.isWrittenInMainFile(Sources.getExpansionLoc(Function.getLocation()));
}

bool Program::isFullySeen(const FunctionDecl &Function) {
  if (isSplit(Function))
    return false;
  if (Function.hasAttr<CUDAGlobalAttr>())
    return true;
  const auto Own = Instances.find(Function.getLocation());
  if (!Broken.empty() || !isPrivate(Function) || isa<CXXConstructorDecl>(Function) || Own == Instances.end() ||
      Own->second.Places != usesOf(Function) || !Visiting.insert(&Function).second)
    return false;
  const bool CallersSeen =
      llvm::all_of(Own->second.Callers, [&](const FunctionDecl *Caller) { return isFullySeen(*Caller); });
  Visiting.erase(&Function);
  return CallersSeen;
}

std::string Program::reserve(const llvm::Twine &Stem, SourceLocation Scope, const llvm::Twine &Owner,
                             llvm::function_ref<bool(StringRef)> IsUsed) {
  auto &[Last, ByOwner] = NameNumbers[{Scope, Stem.str()}];
  unsigned &Number = ByOwner[Owner.str()];
  Reservations.emplace_back([&Last, &Number, Before = std::pair(Last, Number)] { std::tie(Last, Number) = Before; });
  for (Number = Number ? Number : std::max(Last, 1U);; ++Number) {
    std::string Name = Number == 1 ? Stem.str() : (Stem + llvm::Twine(Number)).str();
    Last = std::max(Last, Number);
    if (IsUsed(Name))
      continue;
    const auto [Entry, IsNew] = NameOwners.try_emplace({Scope, Name}, Owner.str());
    if (IsNew)
      Reservations.emplace_back([this, Entry] { NameOwners.erase(Entry); });
    if (Entry->second == Owner.str())
      return Name;
  }
}

void Program::forgetNames(size_t Mark) {
  for (; Reservations.size() > Mark; Reservations.pop_back())
    Reservations.back()();
}

std::string Program::freshName(const llvm::Twine &Stem, const FunctionDecl &Function, const llvm::Twine &Owner) {
  const auto [Cached, New] = NamesInUse.try_emplace(&Function);
  llvm::StringSet<> &Used = Cached->second;
  if (New) {
    // A frame of the function is likely to have its names already.
    const SmallVector<const Frame *, 2> Frames = InTurn.lookup(Function.getLocation());
    const auto *Own = llvm::find_if(Frames, [&](const Frame *Call) { return Call->Function == &Function; });
    Used = Own == Frames.end() ? namesIn({&Function}) : namesIn(**Own);
  }
  return reserve(Stem, Function.getLocation(), Owner,
                 [&](StringRef Name) { return Used.contains(Name) || isMacro(Name); });
}

bool Program::isMacro(StringRef Name) const {
  const IdentifierInfo *Known = knownIdentifier(Name, Context.Idents);
  return Known && Known->hadMacroDefinition();
}

std::string Program::freshGlobalName(const llvm::Twine &Stem, const llvm::Twine &Owner) {
  return reserve(Stem, {}, Owner, [&](StringRef Name) { return knownIdentifier(Name, Context.Idents) != nullptr; });
}

} // namespace memlift
