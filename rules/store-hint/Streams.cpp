#include "rules/store-hint/Streams.h"

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Packing.h"
#include "rules/analysis/Pattern.h"
#include "rules/model/Intrinsics.h"
#include "rules/store-hint/Store.h"
#include "rules/tiles/CopyHints.h"

#include "clang/AST/ParentMap.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::hints {
namespace {

/// Whether a value can stand for the place, since all that its expression does with it is copy it.
bool isOnlyCopied(const Expr &Place, const ParentMap &Parents) {
  const Stmt *User = Parents.getParent(&Place);
  const auto *Cast = dyn_cast_or_null<ImplicitCastExpr>(User);
  if (isa_and_nonnull<ParenExpr>(User) || (Cast && Cast->getCastKind() == CK_NoOp))
    return isOnlyCopied(*cast<Expr>(User), Parents);
  if (const auto *Construction = dyn_cast_or_null<CXXConstructExpr>(User))
    return copiesBytes(Construction->getConstructor());
  if (const auto *Call = dyn_cast_or_null<CXXOperatorCallExpr>(User))
    return copiesBytes(Call->getDirectCallee()) && Call->getArg(1) == &Place;
  return Cast && Cast->getCastKind() == CK_LValueToRValue;
}

/// Whether memlift::streamed makes one hinted instruction of it.
bool takesHint(const KernelModel &Model, const Node &Load) {
  const ASTContext &Context = Model.context();
  const QualType Type = Load.Place->getType();
  return isa<ArraySubscriptExpr, UnaryOperator>(Load.Place->IgnoreParenImpCasts()) && !Type->isPointerType() &&
         Type.isTriviallyCopyableType(Context) &&
         (!Type->isRecordType() || Type.isTriviallyCopyConstructibleType(Context)) && !isPacked(*Load.Place) &&
         Load.Size <= WideBytes && Context.getTypeAlign(Type) == Context.getTypeSize(Type) &&
         Context.getTypeAlign(Type) == Context.getTypeAlign(Type.getCanonicalType());
}

/// Whether each thread of the grid is seen to read elements of its own. A hint would push a table out of the cache.
bool isStream(Arithmetic &Values, const Node &Load, const Node &Store) {
  const Polynomial Address = Values.address(Load);
  for (const unsigned Number : Address.symbols())
    if (const std::optional<Arithmetic::Operation> Quotient = Values.symbol(Number).Operator;
        Quotient && Quotient->Opcode == BO_Div) {
      const Polynomial Remainder = Quotient->Left - Polynomial::symbol(Number) * Quotient->Right;
      if (!coordinatesOf(Values, Address - Remainder * Load.Size))
        return false;
    }
  const unsigned Own = coordinatesOf(Values, Address);
  return !(Own & MadeOf::Data) && (Own & MadeOf::ThreadIndex) &&
         !(coordinatesOf(Values, Values.address(Store)) & MadeOf::BlockIndex & ~Own);
}

std::optional<Reason> checkLoad(const SourceText &Source, const Proposal &Answer, const Node &Load, const Node &Store,
                                const ParentMap &Parents) {
  Kernel &In = *Answer.In;
  const KernelModel &Model = In.Model;
  if (Load.In->Caller || !hasAddress(Load) || !Source.range(*Load.Place) || !isPure(Model, Load.Address))
    return Reason{"its load is volatile, has side effects, or is inside a macro or a called function"};
  if (Load.Targets.size() != 1 || !Load.onlyTouches(Space::Global))
    return Reason{"its load is not from one array in global memory"};
  if (!takesHint(Model, Load) || !isOnlyCopied(*Load.Place, Parents))
    return Reason{"its load is not of a whole element that one instruction can move"};
  if (!hasAddress(Store) || !isStream(In.Values, Load, Store))
    return Reason{"its load may be from a table, which other threads read too"};
  for (const Node *Outer = &Load; Outer; Outer = Outer->Parent)
    if (In.Taken.contains(Outer) || Answer.Edits->touches(*Source.range(*Load.Place)))
      return Reason{"another edit has taken its load"};
  // The compiler could have passed on what the kernel stores there, or has loaded from there at another place.
  if (!llvm::all_of(accessesOf(Model, *Load.Targets.front()), [&](const Node *Other) {
        return Other->What == Node::Read && hasAddress(*Other) &&
               (Other == &Load || In.Values.address(*Other) != In.Values.address(Load));
      }))
    return Reason{"the kernel writes " + Load.Targets.front()->name() + ", or may load the element twice"};
  if (checkOptimiser(In, Load))
    return Reason{"the compiler may merge its load with others, or keep a stored value in a register across it"};
  return std::nullopt;
}

/// By where their text begins.
using Streams = std::map<unsigned, const Node *>;

OrReason<Streams> findStreams(const SourceText &Source, const Proposal &Answer) {
  const KernelModel &Model = Answer.In->Model;
  const ParentMap Parents(Model.kernel().getBody());
  Streams Found;
  std::optional<Reason> FirstWhy;
  for (const Node *Store : Answer.Takes)
    for (const Node *Load : loadsFeeding(Model, *Store)) {
      if (!isGlobal(Model, *Load))
        continue;
      if (const std::optional<Reason> Why = checkLoad(Source, Answer, *Load, *Store, Parents))
        FirstWhy = FirstWhy.value_or(*Why);
      else
        Found[Source.range(*Load->Place)->Begin] = Load;
    }
  if (Found.empty())
    return FirstWhy.value_or(Reason{"its value is not loaded from global memory"});
  return Found;
}

/// For each answer, the loads that all can hint.
OrReason<SmallVector<Streams, 1>> findCommonStreams(const Program &Unit, const SourceText &Source,
                                                    ArrayRef<Proposal> Answers) {
  if (llvm::any_of(Answers, [](const Proposal &Each) { return !Each.Edits || Each.Host->Caller; }))
    return Reason{"the store is in a called function"};
  const Reason Differ = {"the instantiations do not all stream the same load"};
  if (Answers.size() != Unit.instancesOf(*Answers.front().Host->Function))
    return Differ;
  SmallVector<Streams, 1> All;
  for (const Proposal &Each : Answers) {
    OrReason<Streams> Found = findStreams(Source, Each);
    if (!Found)
      return Found.reason();
    All.push_back(std::move(*Found));
  }
  for (Streams &Own : All)
    std::erase_if(Own, [&](const auto &Load) {
      return llvm::any_of(All, [&](const Streams &Other) { return &Other != &Own && !Other.contains(Load.first); });
    });
  if (All.front().empty())
    return Differ;
  return All;
}

void addHint(const SourceText &Source, const Node &Load, StringRef Hint, Proposal &Answer) {
  const TextRange Place = *Source.range(*Load.Place);
  Snippet Call = llvm::formatv("{0}memlift::streamed{1}({2})", gapBefore(Source, Place),
                               Hint == "cs" ? "" : "<memlift::load_hint::l2_256>", Source.text(Place))
                     .str();
  Call.Sites = {{0, unsigned(Call.Text.size()), {.What = Transfer::Plain, .Effects = ReadsGlobal, .Noun = "load"}}};
  Answer.Edits->replace(Place, Call);
  Answer.Takes.push_back(&Load);
  Answer.RestsOn.Changed.push_back(&Load);
  Span &Window = Answer.RestsOn.Window;
  Window = {std::min(Window.Begin, Load.Index), std::max(Window.End, Load.End)};
}

} // namespace

void hintStreams(const Program &Unit, const SourceText &Source, Knobs &Site, MutableArrayRef<Proposal> Answers) {
  const OrReason<SmallVector<Streams, 1>> All = findCommonStreams(Unit, Source, Answers);
  const StringRef Hint = Site.setting(LoadsKnob).value_or("source");
  if (All)
    Site.offer(LoadsKnob, Hint);
  for (auto [Index, Answer] : llvm::enumerate(Answers)) {
    Answer.Knobs = Site.Offered;
    if (Hint == "source")
      continue;
    if (!All) {
      Answer.Summary += doesNotApply(LoadsKnob, Hint, All.reason());
      continue;
    }
    const Streams &Loads = (*All)[Index];
    for (const Node *Load : llvm::make_second_range(Loads))
      addHint(Source, *Load, Hint, Answer);
    Answer.Summary +=
        llvm::formatv(", with '{1}' on {0}",
                      Loads.size() == 1 ? "a streaming load" : std::to_string(Loads.size()) + " streaming loads", Hint);
  }
}

} // namespace memlift::hints
