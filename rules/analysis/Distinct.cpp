#include "rules/analysis/Distinct.h"

#include "rules/analysis/Paths.h"
#include "rules/analysis/Pattern.h"
#include "rules/model/SourceText.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {
namespace {

constexpr unsigned MaxEntries = 16;

/// The arm, or the part of an inner loop, that runs the write once. Loop itself if each of its trips that reaches its
/// end does, and null if a jump can pass over it.
const Node *partThatRuns(const KernelModel &Model, const Node &Write, const Node &Loop) {
  const Node *Guard = guardOf(Model, Write);
  const auto EndsLoop = [&](const Node *Jump) {
    return Jump->Target->contains(Loop) && !(Jump->Target == &Loop && Jump->isContinue());
  };
  if (!Write.Whole || Guard->What == Node::Switch ||
      !llvm::all_of(jumpsOver(Model, Write, {Loop.init().End, Write.Index}), EndsLoop))
    return nullptr;
  return Guard == &Loop ? Guard : Guard->Children[positionIn(*Guard, Write.Index)];
}

struct OwnText : SourceText {
  explicit OwnText(const KernelModel &Model) : SourceText(Model.context()) {}
};

/// Whether every build has the entries in these places. A lone one may be a string, or a macro that stands for a list.
bool isWrittenOut(const KernelModel &Model, const InitListExpr &List) {
  const SourceText &Source = Model.remembered<OwnText>();
  const TextRange Text = Source.extent(List.getSourceRange());
  if (List.getNumInits() < 2 || !List.getLBraceLoc().isFileID() || Source.findDirective(Text) ||
      Source.text(Text).contains("..."))
    return false;
  unsigned End = 0;
  return llvm::all_of(List.inits(), [&](const Expr *Entry) {
    const std::optional<TextRange> Own = Source.range(*Entry);
    return Own && std::exchange(End, Own->End) <= Own->Begin;
  });
}

} // namespace

bool neverRepeats(Arithmetic &Values, unsigned Number, const Node &Loop) {
  const KernelModel &Model = Values.model();
  const Arithmetic::Symbol &Counter = Values.symbol(Number);
  if (!Counter.Variable || !Counter.Variable->Decl || !Counter.Step || isa<DoStmt>(Loop.Source) ||
      Counter.Step->knownBits() < Model.context().getTypeSize(Counter.Variable->Decl->getType()))
    return false;
  const auto MayEnd = [&](const Node &Step) {
    if (Step.What != Node::Read || !Loop.condition().contains(Step))
      return Step.What > Node::Write || (Step.Target && Step.Target->contains(Loop) && !Step.isContinue());
    return Step.isMemoryAccess() || Step.Volatile || llvm::any_of(Step.Targets, [&](const Object *Local) {
             return Local->Escaped ||
                    (Local != Counter.Variable && !Loop.condition().contains(birthOf(Model, *Local)) &&
                     !writesIn(Model, repeated(Loop), *Local).empty());
           });
  };
  return !findNode(Model, repeated(Loop), MayEnd);
}

std::optional<Progress> progressOf(Arithmetic &Values, const Polynomial &Address, const Node &Loop, unsigned Size) {
  const KernelModel &Model = Values.model();
  llvm::SmallSetVector<unsigned, 2> Carried;
  for (const unsigned Number : Address.symbols())
    if (Values.symbol(Number).Variable && Values.symbol(Number).Loop == &Loop)
      Carried.insert(Number);
  if (llvm::all_of(Carried, [&](unsigned Number) { return Values.symbol(Number).Step.has_value(); }))
    return std::nullopt;

  Progress Found;
  llvm::MapVector<const Node *, Polynomial> AddedBy;
  for (const unsigned Number : Carried) {
    const Polynomial Scale = Address.coefficientOf(Number);
    const Object &Variable = *Values.symbol(Number).Variable;
    if (changesIn(Values, Scale, Loop) || !Variable.Decl || !Variable.Decl->getType()->isScalarType())
      return std::nullopt;
    Found.Part = Found.Part + Scale * Polynomial::symbol(Number);
    for (const Node *Write : writesIn(Model, repeated(Loop), Variable)) {
      const Node *Part = partThatRuns(Model, *Write, Loop);
      if (!Part)
        return std::nullopt;
      AddedBy[Part] = AddedBy[Part] + Scale * Values.changeBy(*Write);
    }
  }
  // What runs only sometimes has to take nothing away.
  for (const auto &[Part, Added] : AddedBy)
    if (Part != &Loop && !Values.isNonNegative(Added, Values.guardsOf(*Part)))
      return std::nullopt;
  const Polynomial Always = AddedBy.lookup(&Loop);
  Found.Least = changesIn(Values, Always, Loop) ? Size : Always;
  const Facts Known = Values.guardsOf(Loop.body());
  return Always.isExact() && Values.isNonNegative(Found.Least) && Values.isNonNegative(Always - Found.Least, Known)
             ? std::optional(Found)
             : std::nullopt;
}

Cases entriesOf(Arithmetic &Values, unsigned Number) {
  const KernelModel &Model = Values.model();
  const Node *Read = Values.symbol(Number).Origin;
  const auto *Element =
      dyn_cast_or_null<ArraySubscriptExpr>(Read && Read->Place ? Read->Place->IgnoreParens() : nullptr);
  if (!Element || Read->isMemoryAccess() || Read->Volatile || Read->Targets.size() != 1 ||
      !Element->getType()->isIntegerType())
    return {};
  const Object &Table = *Read->Targets.front();
  const auto *Name = dyn_cast<DeclRefExpr>(Element->getBase()->IgnoreParenImpCasts());
  if (!Name || Name->getDecl() != Table.Decl || Table.Escaped || Model.writesOf(Table).size() != 1)
    return {};
  const Node &Birth = birthOf(Model, Table);
  const auto *List = dyn_cast_or_null<InitListExpr>(Birth.Value ? Birth.Value->IgnoreImplicit() : nullptr);
  if (!List || List->getNumInits() > MaxEntries || !isWrittenOut(Model, *List) ||
      (Values.isForOtherBuilds() && isChangeable(writtenTypeOf(*Element, *Read->In, Values.scope()), Model.context())))
    return {};

  const Polynomial Value = Polynomial::symbol(Number), Index = Values.evaluate(*Element->getIdx(), *Read->In, *Read);
  Cases All;
  for (const auto [Place, Entry] : llvm::enumerate(List->inits())) {
    const Polynomial Off = Index - int64_t(Place), Apart = Value - Values.evaluate(*Entry, *Birth.ValueIn, Birth);
    All.push_back(Values.withDefinitions({Off, Off * -1, Apart, Apart * -1}));
  }
  // An array that has a bound of its own may go on, with zeros.
  if (!cast<VarDecl>(Table.Decl)->getTypeSourceInfo()->getType()->isIncompleteArrayType())
    All.push_back(Values.withDefinitions(
        {Index - int64_t(List->getNumInits()), Values.lengthOf(*Name, *Read->In) - 1 - Index, Value, Value * -1}));
  return All;
}

} // namespace memlift
