// Whether another build may declare the memory that a rewrite touches in another way.
#include "rules/builds/OtherText.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

bool has(const SourceText &Source, TextRange Text, StringRef Start) {
  return llvm::any_of(Source.wordsOf(Text), [&](const Word &Each) { return Each.Text.starts_with(Start); });
}

SmallVector<Conditional> conditionalsRound(const SourceText &Source, TextRange Text) {
  SmallVector<Conditional> All = Source.conditionalsIn({Text.File, 0, unsigned(Source.buffer(Text.File).size())});
  llvm::erase_if(All, [&](const Conditional &Group) {
    return llvm::none_of(Group, [&](TextRange Arm) { return Arm.contains(Text); });
  });
  return All;
}

/// Whether the innermost `#if` round the text only asks which compiler reads it.
bool isForAnotherCompiler(const SourceText &Source, TextRange Text) {
  const SmallVector<Conditional> Round = conditionalsRound(Source, Text);
  if (Round.empty())
    return false;
  const StringRef Head = Source.buffer(Text.File).take_front(Round.back().front().Begin).rsplit('#').second;
  return llvm::any_of(ArrayRef<StringRef>{"__CUDACC", "__NVCC", "__HIP", "_MSC_VER", "__GNUC__", "__clang__", "_WIN"},
                      [&](StringRef Name) { return Head.contains(Name); });
}

} // namespace

/// The definitions of the macros that a declaration uses.
SmallVector<TextRange> OtherTexts::macrosIn(const Decl &Declared) {
  const TextRange Own = Source.extent({Declared.getBeginLoc(), Declared.getLocation()});
  SmallVector<TextRange> All;
  for (const Word &Each : Source.wordsOf(Own))
    if (Each.isName() && Unit.isMacro(Each.Text))
      llvm::append_range(All, definitionsOf(Each.Text, Own.File));
  return All;
}

bool OtherTexts::mayLoseRestrict(const Object &Memory) {
  if (!Memory.Restrict || !Memory.Decl || has(Source, Source.extent(Memory.Decl->getSourceRange()), "__restrict"))
    return false;
  const TextRange Own = Source.extent(Memory.Decl->getSourceRange());
  return llvm::any_of(Source.wordsOf(Own), [&](const Word &Each) {
    const SmallVector<TextRange, 2> Bodies(Each.isName() ? definitionsOf(Each.Text, Own.File) : ArrayRef<TextRange>());
    const auto Gives = [&](TextRange Body) { return has(Source, Body, "__restrict"); };
    return llvm::any_of(Bodies, Gives) &&
           llvm::any_of(Bodies, [&](TextRange Body) { return !Gives(Body) && !isForAnotherCompiler(Source, Body); });
  });
}

bool OtherTexts::mayLeaveGlobalMemory(const Object &Memory) {
  const auto *Variable = dyn_cast_or_null<VarDecl>(Memory.Decl);
  if (Memory.Where != Space::Global || !Variable || !Variable->isFileVarDecl() ||
      !Source.isUserCode(Variable->getLocation()))
    return false;
  SmallVector<TextRange> Others = macrosIn(*Variable);
  const TextRange Name = Source.extent(Variable->getLocation());
  for (const Conditional &Group : conditionalsRound(Source, Name))
    for (const TextRange Arm : Group)
      if (!Arm.contains(Name) && has(Source, Arm, Variable->getName()))
        Others.push_back(Arm);
  return llvm::any_of(
      Others, [&](TextRange Each) { return has(Source, Each, "__constant__") || has(Source, Each, "__shared__"); });
}

std::optional<Reason> OtherTexts::checkDeclarations(const KernelModel &Model, const Grounds &Why) {
  llvm::SetVector<const Object *> Touched, Written;
  const Span Looked = Why.ReachesBack ? Span{0, Why.Window.End} : Why.Window;
  for (const Node &Step : Model.nodes(Looked))
    for (const Object *Memory : Step.Targets)
      if (Step.isAccess() && Memory->Where == Space::Global) {
        Touched.insert(Memory);
        if (Step.What == Node::Write)
          Written.insert(Memory);
      }
  // A padding changes nothing about global memory.
  for (const Object *Memory :
       Why.OnlyAddresses && !Why.Reshaped.empty() ? ArrayRef<const Object *>() : Touched.getArrayRef()) {
    const auto Refuse = [&](StringRef How) {
      return Reason{
          llvm::formatv("the rewrite has to hold in every build, and another one {0} {1}", How, Memory->name()),
          Memory->Decl->getLocation(), "it is declared here"};
    };
    if (mayLeaveGlobalMemory(*Memory))
      return Refuse("gives another kind of memory to");
    const auto MayMeet = [&](const Object *Other) {
      return Other != Memory && (Written.contains(Other) || Written.contains(Memory)) &&
             (!Other->Restrict || mayLoseRestrict(*Other));
    };
    if (!Why.OnlyAddresses && mayLoseRestrict(*Memory) && llvm::any_of(Touched, MayMeet))
      return Refuse("takes the __restrict__ from");
  }
  return std::nullopt;
}

} // namespace memlift
