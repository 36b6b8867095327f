// A slot's type, which has to be written before the loop.
#include "rules/edit/Renaming.h"
#include "rules/model/Names.h"
#include "rules/model/WrittenType.h"
#include "rules/streams/BatchText.h"
#include "rules/streams/Expansion.h"

namespace memlift {
namespace {

bool namesInnerType(const Node &Loop, StringRef Words) {
  return llvm::any_of(declarationsIn(*Loop.In), [&](const NamedDecl *Each) {
    return isa<TypeDecl>(Each) && Each->getIdentifier() && Words.contains(Each->getName()) &&
           isDeclaredIn(*Each, *Loop.Source);
  });
}

/// The use's own words, with any value of the right type for each variable that the loop declares.
std::optional<std::string> spellOutside(const SourceText &Source, const Node &Loop, const StreamUse &Use) {
  const SourceManager &Sources = Loop.In->Function->getASTContext().getSourceManager();
  Renames StandIns;
  for (const Mention &Each : mentionsIn(Use.Text.Written)) {
    if (!Source.extent(Loop.Source->getSourceRange()).contains(Source.extent(Each.Decl->getLocation())))
      continue;
    const auto *Variable = dyn_cast<VarDecl>(Each.Decl);
    const std::optional<std::string> Type =
        Variable && Variable->getType()->isScalarType() ? spellExpandedType(*Variable, *Loop.In) : std::nullopt;
    if (!Type || !Use.Text.Range.contains(Source.extent(Sources.getSpellingLoc(Each.Where))))
      return std::nullopt;
    StandIns[Variable->getName()] = *Type == "int" ? "int()" : "static_cast<" + *Type + ">(0)";
  }
  return renamed(Source.text(Use.Text.Range), StandIns).Text;
}

} // namespace

std::optional<ElementType> spellElement(const SourceText &Source, const ThreadLoop &Loop, const LoopStream &Stream) {
  const Node &Whole = *Loop.Whole;
  const StreamUse &First = Stream.Uses.front();
  const WrittenType Written = writtenTypeOf(*First.Text.Written, *Whole.In, *Whole.In);
  if (const auto Own = spellType(Stream.Type, Written, *Whole.In); Own && !namesInnerType(Whole, *Own))
    return ElementType{*Own};
  if (const auto Access = spellOutside(Source, Whole, First); Access && !namesInnerType(Whole, *Access))
    return ElementType{"memlift::slot_type<decltype(" + *Access + ")>", true};
  return std::nullopt;
}

} // namespace memlift
