#include "rules/analysis/Effects.h"
#include "rules/analysis/Premises.h"
#include "rules/builds/Grounds.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

constexpr StringRef Advice = "memlift's rewrite rests on this: undo it, make your change, and run memlift fix again";

/// What one kernel's text needs.
struct Assertion {
  const Kernel *In = nullptr;
  /// The conditions of each instantiation. One of these has to hold.
  llvm::MapVector<const Kernel *, SmallVector<std::string, 2>> Conditions;
  llvm::SetVector<SourceLocation> Declarations; ///< Of the kernel's own names in them.

  std::string spell() const;
};

std::string Assertion::spell() const {
  SmallVector<SmallVector<std::string, 2>> Sets;
  for (const auto &Own : llvm::make_second_range(Conditions))
    if (!llvm::is_contained(Sets, Own))
      Sets.push_back(Own);
  SmallVector<std::string> Choices;
  for (const auto &Own : Sets) {
    const auto IsImplied = [&](const auto &Other) {
      return Other.size() < Own.size() &&
             llvm::all_of(Other, [&](const std::string &Each) { return llvm::is_contained(Own, Each); });
    };
    if (llvm::none_of(Sets, IsImplied))
      Choices.push_back(llvm::join(Own, " && "));
  }
  llvm::sort(Choices);
  for (std::string &Each : Choices)
    if (Choices.size() > 1 && StringRef(Each).contains("&&"))
      Each = llvm::formatv("({0})", Each);
  return llvm::join(Choices, " || ");
}

/// At the top of the kernel, or after the last of the declarations that it needs.
std::optional<Reason> place(const SourceText &Source, const Assertion &Wanted, StringRef Text, const EditList &Others,
                            EditList &Edits) {
  const KernelModel &Model = Wanted.In->Model;
  const Node &Body = *Model.root().Children.back();
  SmallVector<const Node *> Needed;
  for (const Node &Statement : Model.nodes())
    if (const auto *Declared = Statement.In == Body.In ? dyn_cast_or_null<DeclStmt>(Statement.Statement) : nullptr)
      if (llvm::any_of(Wanted.Declarations, [&](SourceLocation Where) {
            return Source.extent(Declared->getSourceRange()).contains(Source.extent(Where));
          }))
        Needed.push_back(&Statement);
  const Node *Last = Needed.empty() ? nullptr : Needed.back();
  std::optional<TextRange> After = Last ? Source.statement(*Last) : Source.range(Body.Source->getBeginLoc());
  // A macro that the kernel defines between its statements has to come first too.
  const TextRange Whole = Source.extent(Body.Source->getSourceRange());
  for (const auto &[Macro, Definition] : Source.definitionsIn(Whole.File))
    if (After && After->End < Definition.End && Whole.contains(Definition) && Text.contains(Macro))
      After = llvm::none_of(
                  Body.Children,
                  [&](const Node *Each) { return Source.extent(Each->Source->getSourceRange()).contains(Definition); })
                  ? std::optional(Definition.back())
                  : std::nullopt;
  // An edit may change a value within that statement, as long as the statement stays.
  if (!After || Others.touches({After->File, After->End - 1, After->End}) ||
      llvm::any_of(Needed, [&](const Node *Each) {
        return !isa<CompoundStmt>(Each->Parent->Source) || !Each->Parent->contains(*Last);
      }))
    return Reason{llvm::formatv("the rewrite holds only if {0}, and the kernel has no place to assert that; declare "
                                "its constants at its top, outside any macro",
                                Text),
                  Last ? Last->location() : Model.kernel().getLocation(), "here"};
  const StringRef Indentation = Source.indentation(*(Last ? Last : Body.Children.front())->Source);
  const StringRef Behind = Source.buffer(After->File).drop_front(After->End).split('\n').first.rtrim();
  const bool EndsLine = Behind.empty() || (Behind.ltrim().starts_with("//") && !Behind.ends_with("\\"));
  const unsigned At = After->End + (EndsLine ? Behind.size() : 0);
  const std::string Line =
      llvm::formatv("\n{0}static_assert({1},\n{0}              \"{2}\");", Indentation, Text, Advice);
  // The host's pass reads a kernel too, and may have other constants.
  const bool IsGuarded = Source.testsArchitecture();
  Edits.insertAfter({After->File, At, At},
                    IsGuarded ? "\n#ifdef __CUDA_ARCH__" + Line + (EndsLine ? "\n#endif" : "\n#endif\n") : Line);
  return std::nullopt;
}

} // namespace

OrReason<std::vector<Edit>> assertConstants(const SourceText &Source, ArrayRef<Claim> All, const EditList &Edits) {
  llvm::MapVector<SourceLocation, Assertion> ByKernel;
  for (const auto &[In, Why, Kept] : All) {
    const auto Holds = [&](Arithmetic &Values) { return !Why->Holds || Why->Holds(Values); };
    if (!Why->Holds && Kept.empty())
      continue;
    const OrReason<SmallVector<Condition, 2>> Found = findConditions(In->Values, Holds, Kept, /*HasResults=*/false);
    if (!Found)
      return Found.reason();
    Assertion &Own = ByKernel[In->Model.kernel().getLocation()];
    Own.In = In;
    SmallVector<std::string, 2> &Texts = Own.Conditions[In];
    for (const Condition &Each : *Found) {
      if (!llvm::is_contained(Texts, Each.Text))
        Texts.push_back(Each.Text);
      for (const NamedDecl *Declared : Each.Needs)
        Own.Declarations.insert(Declared->getLocation());
    }
  }
  EditList Added(Source);
  for (const Assertion &Each : llvm::make_second_range(ByKernel))
    if (const std::string Text = Each.spell(); !Text.empty())
      if (std::optional<Reason> Why = place(Source, Each, Text, Edits, Added))
        return *Why;
  return Added.finish();
}

} // namespace memlift
