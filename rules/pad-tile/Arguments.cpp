#include "rules/pad-tile/Arguments.h"

#include "rules/model/Names.h"
#include "rules/model/TemplateArguments.h"

#include <set>

namespace memlift::padding {
namespace {

/// A template parameter in one call.
using Binding = std::pair<const Frame *, const NamedDecl *>;

/// The class, or the class template, that has the function. Null if it is no method.
const Decl *ownerOf(const FunctionDecl &Function) {
  const auto *Class = dyn_cast<CXXRecordDecl>(Function.getParent());
  if (const auto *Instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(Class))
    return Instance->getSpecializedTemplate()->getTemplatedDecl()->getCanonicalDecl();
  return Class ? Class->getCanonicalDecl() : nullptr;
}

/// Whether all arguments give the class the same members, and it asserts nothing of them.
bool isUniform(const SourceText &Source, const ClassTemplateDecl &Template) {
  SmallVector<ClassTemplatePartialSpecializationDecl *> Partial;
  Template.getPartialSpecializations(Partial);
  const CXXRecordDecl &Class = *Template.getTemplatedDecl();
  return Partial.empty() && !Template.getMostRecentDecl()->getPreviousDecl() && !Class.getNumBases() &&
         llvm::none_of(Template.specializations(), [](const auto *Each) { return Each->isExplicitSpecialization(); }) &&
         llvm::none_of(Class.decls(), llvm::IsaPred<StaticAssertDecl>) && !mayBeRedefined(Source, Class);
}

/// Whether another argument would change nothing in the call but these mentions of its parameter.
bool servesOnly(Program &Unit, const SourceText &Source, Binding Of, const std::set<SourceLocation> &Mentions) {
  const auto [In, Parameter] = Of;
  const FunctionDecl &Written = writtenFormOf(In->Function);
  const auto IsRival = [&](const FunctionDecl *Other) {
    return Other->getLocation() != Written.getLocation() && ownerOf(*Other) == ownerOf(Written);
  };
  // Each instantiation has its own.
  const auto IsStatic = [](const NamedDecl *Each) {
    return isa<VarDecl>(Each) && cast<VarDecl>(Each)->isStaticLocal() && !cast<VarDecl>(Each)->isConstexpr();
  };
  const auto *Number = dyn_cast<NonTypeTemplateParmDecl>(Parameter);
  if (!Written.getIdentifier() || !Written.getLocation().isFileID() || !Source.isUserCode(Written.getLocation()) ||
      llvm::any_of(Unit.functionsNamed(Written.getName()), IsRival) || mayBeRedefined(Source, Written) ||
      llvm::any_of(declarationsIn(*In), IsStatic) ||
      (Number && (!Number->getType()->isIntegerType() || Number->getType()->isEnumeralType() ||
                  Unit.context().getIntWidth(Number->getType()) < 32)))
    return false;

  const FunctionTemplateDecl *Template = Written.getDescribedFunctionTemplate();
  const TextRange Text = Source.extent(Template ? Template->getSourceRange() : Written.getSourceRange()),
                  Body = Source.extent(Written.getBody()->getSourceRange());
  std::vector<Word> Words = Source.wordsOf(Text);
  if (!Text.contains(Source.extent(Parameter->getLocation()))) {
    // It is the class's, so any other member may hand it on.
    const auto *Class = dyn_cast<CXXRecordDecl>(Written.getParent());
    const ClassTemplateDecl *Outer = Class ? Class->getDescribedClassTemplate() : nullptr;
    if (!Outer || !isUniform(Source, *Outer) || llvm::any_of(Words, [&](const Word &Each) {
          return Each.isName() && Source.location(Each.Range) != Written.getLocation() &&
                 !Class->lookup(&Unit.context().Idents.get(Each.Text)).empty();
        }))
      return false;
    llvm::append_range(Words, Source.wordsOf(Source.extent(Outer->getTemplateParameters()->getSourceRange())));
  }
  return llvm::all_of(Words, [&](const Word &Each) {
    const SourceLocation Where = Source.location(Each.Range);
    if (Each.Text == Parameter->getName())
      return Where == Parameter->getLocation() || Mentions.contains(Where);
    // A macro may name it too.
    return !Each.isName() || !Body.contains(Each.Range) || Each.Text.starts_with("__") || !Unit.isMacro(Each.Text);
  });
}

} // namespace

Layout withOuterArguments(Program &Unit, const SourceText &Source, Layout Rows) {
  const auto Inner = Rows.Uses;
  for (std::set<Binding> Pinned;;) {
    const auto IsPinned = [&](const ParameterUse &Each) { return Pinned.contains({Each.In, Each.Parameter}); };
    std::map<Binding, std::set<SourceLocation>> Passed;
    Rows.Uses = Inner;
    for (RowUse &Use : llvm::drop_begin(Rows.Uses))
      while (Use.What == RowUse::Length && Use.Access && Use.In != Rows.Of.Host) {
        const std::optional<GivenArgument> Given = argumentBehind(*Use.Written, *Use.In);
        if (!Given || llvm::any_of(Given->Through, IsPinned))
          break;
        for (const ParameterUse &Each : Given->Through)
          Passed[{Each.In, Each.Parameter}].insert(Each.Where);
        std::tie(Use.Written, Use.In, Use.IsOperand) = std::tuple(Given->Value, Given->In, false);
      }
    const size_t Before = Pinned.size();
    for (const auto &[Of, Mentions] : Passed)
      if (!servesOnly(Unit, Source, Of, Mentions))
        Pinned.insert(Of);
    if (Pinned.size() == Before)
      return Rows;
  }
}

} // namespace memlift::padding
