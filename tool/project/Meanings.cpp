#include "tool/project/Meanings.h"

#include "rules/model/SourceText.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

namespace memlift {
namespace {

/// A longer expression is covered by its parts.
constexpr size_t MaxText = 256;

class Reader : public ConstDynamicRecursiveASTVisitor {
public:
  Reader(ASTContext &Context, llvm::function_ref<bool(const std::string &)> InFile)
      : Context(Context), Source(Context), InFile(InFile) {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
  }

  bool TraverseDecl(const Decl *Declared) override {
    if (!Declared || Context.getSourceManager().isInSystemHeader(Declared->getLocation()))
      return true;
    const auto *Variable = dyn_cast<VarDecl>(Declared);
    const llvm::SaveAndRestore Testing(InTest, Variable && Variable->getType()->isBooleanType());
    const auto *Function = dyn_cast<FunctionDecl>(Declared);
    if (!Function || Current)
      return (Function && Function->isDependentContext()) || ConstDynamicRecursiveASTVisitor::TraverseDecl(Declared);
    const Location Begin = Source.locate(Function->getBeginLoc());
    if (Function->isDependentContext() || !Function->doesThisDeclarationHaveABody() || !InFile(Begin.File) ||
        !Function->hasAttr<CUDAGlobalAttr>() == !Function->hasAttr<CUDADeviceAttr>())
      return true;
    const llvm::SaveAndRestore Within(Current, &Found[Function->getQualifiedNameAsString()]);
    std::tie(Current->Begin, Current->End) = std::pair(Begin, Source.locate(Function->getEndLoc()));
    return TraverseStmt(Function->getBody());
  }

  bool VisitExpr(const Expr *Value) override {
    if (!Current || Value->isInstantiationDependent())
      return true;
    const auto *Cast = dyn_cast<CastExpr>(Value);
    const auto *Binary = dyn_cast<BinaryOperator>(Value);
    const auto *Call = dyn_cast<CallExpr>(Value);
    if (Cast && (Cast->path_size() || Cast->getCastKind() == CK_BitCast)) {
      // A conversion to a base may change an address, which one to another type does not.
      if (Cast->getSubExpr()->getType()->getPointeeCXXRecordDecl() && Cast->getType()->getPointeeCXXRecordDecl())
        add(*Cast->getSubExpr(), Cast->path_size() ? "is converted to a base" : "is reinterpreted");
    } else if (Binary && Binary->getOpcode() != BO_Assign && !Binary->isCommaOp() &&
               Binary->getLHS()->getType()->isArithmeticType() && Binary->getOperatorLoc().isFileID()) {
      const auto *Update = dyn_cast<CompoundAssignOperator>(Binary);
      const std::string Operator = Binary->getOpcodeStr().str();
      // A rewrite's own `bool wide = n % 4 == 0` is not what became of an index that ended in `% 4`.
      const std::string Role = InTest ? "bool " : "";
      add(*Value, "works in " + nameOf(Update ? Update->getComputationLHSType() : Binary->getLHS()->getType()),
          {Role + textOf(*Binary->getLHS()) + Operator, Role + Operator + textOf(*Binary->getRHS())});
    } else if (const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr) {
      // A new layout changes the types of pointers to rows, and a reference may take the place of a variable.
      std::string Numbers;
      for (const ParmVarDecl *Parameter : Callee->parameters())
        if (const QualType Type = Parameter->getType().getNonReferenceType(); Type->isArithmeticType())
          Numbers += (Numbers.empty() ? "" : ", ") + nameOf(Type);
      if (Callee->getIdentifier() && !isa<CXXMethodDecl>(Callee))
        add(*Value, "calls a function that takes " + (Numbers.empty() ? "no numbers" : Numbers));
    } else if (isa<DeclRefExpr, MemberExpr, ArraySubscriptExpr, UnaryExprOrTypeTraitExpr, TypeTraitExpr>(Value) &&
               Value->getType()->isArithmeticType()) {
      const std::optional<llvm::APSInt> Constant = Value->getIntegerConstantExpr(Context);
      add(*Value, "is " + nameOf(Value->getType()) + (Constant ? " " + llvm::toString(*Constant, 10) : ""));
    }
    return true;
  }

  Meanings Found;

private:
  std::string nameOf(QualType Type) const {
    // An enumeration with no name is printed with its line.
    if (const EnumDecl *Enumeration = Type->getAsEnumDecl())
      Type = Enumeration->getIntegerType();
    return "'" + Type.getCanonicalType().getUnqualifiedType().getAsString(Context.getPrintingPolicy()) + "'";
  }

  std::string textOf(const Expr &Value) const {
    const std::optional<TextRange> Range = Source.range(Value);
    std::string Text = Range && Range->End - Range->Begin <= MaxText ? Source.text(*Range).str() : "";
    llvm::erase_if(Text, llvm::isSpace);
    return Text;
  }

  void add(const Expr &Value, const std::string &Meaning, std::set<std::string> Remnants = {}) {
    const std::string Text = textOf(Value);
    // All that a lambda captures by default is written as its one `&` or `=`.
    if (Text.empty() || Text == "&" || Text == "=")
      return;
    const auto [Entry, IsNew] = Current->ByText.try_emplace(Text);
    if (IsNew)
      Entry->second = {{}, std::move(Remnants), Source.locate(Value.getExprLoc())};
    Entry->second.Meanings.insert(Meaning);
  }

  ASTContext &Context;
  const SourceText Source;
  llvm::function_ref<bool(const std::string &)> InFile;
  FunctionMeanings *Current = nullptr;
  bool InTest = false; ///< In the initialiser of a bool.
};

using Texts = std::map<std::string, FunctionMeanings::Expression>;

/// Versions are the function's new text, and the copies of it that the rewrite has made.
std::optional<ChangedMeaning> firstChange(const Texts &Before, ArrayRef<const Texts *> Versions) {
  std::multimap<StringRef, const Texts::value_type *> Edited;
  for (const Texts::value_type &Old : Before)
    if (llvm::any_of(Versions, [&](const Texts *New) { return !New->contains(Old.first); }))
      for (const std::string &Remnant : Old.second.Remnants)
        Edited.emplace(Remnant, &Old);

  for (const Texts *Version : Versions) {
    for (const auto &[Text, New] : *Version) {
      SmallVector<const Texts::value_type *> Sources;
      if (const auto Same = Before.find(Text); Same != Before.end())
        Sources.push_back(&*Same);
      else
        for (const std::string &Remnant : New.Remnants)
          llvm::append_range(Sources, llvm::make_second_range(llvm::make_range(Edited.equal_range(Remnant))));
      for (const std::string &Meaning : Sources.empty() ? std::set<std::string>() : New.Meanings)
        if (llvm::none_of(Sources, [&](const auto *Old) { return Old->second.Meanings.contains(Meaning); }))
          return ChangedMeaning{"", Sources.front()->second.Where,
                                llvm::formatv("'{0}' {1}, but after the rewrite it {2}", Sources.front()->first,
                                              *Sources.front()->second.Meanings.begin(), Meaning)};
    }
  }
  return std::nullopt;
}

} // namespace

Meanings readMeanings(ASTContext &Context, llvm::function_ref<bool(const std::string &)> InFile) {
  Reader All(Context, InFile);
  All.TraverseAST(Context);
  return std::move(All.Found);
}

std::vector<ChangedMeaning> changesBetween(const Meanings &Before, const Meanings &After) {
  std::vector<ChangedMeaning> Changes;
  for (const auto &[Name, Old] : Before) {
    SmallVector<const Texts *> Versions;
    for (auto Each = After.lower_bound(Name); Each != After.end() && Each->first.starts_with(Name); ++Each)
      if (Each->first == Name ||
          (!Before.contains(Each->first) && !StringRef(Each->first).substr(Name.size() + 1).contains('_')))
        Versions.push_back(&Each->second.ByText);
    std::optional<ChangedMeaning> Change = firstChange(Old.ByText, Versions);
    if (Change)
      Changes.emplace_back(std::move(*Change)).Function = Name;
  }
  return Changes;
}

} // namespace memlift
