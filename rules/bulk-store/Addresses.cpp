// Bulk stores have no order, so no two rows may share a byte. Two threads that stored to one place would race already,
// which leaves the rows of one thread.
#include "rules/analysis/CountedLoop.h"
#include "rules/analysis/Definitions.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Pattern.h"
#include "rules/bulk-store/Site.h"
#include "rules/edit/Expressions.h"
#include "rules/model/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>
#include <set>

namespace memlift::stores {
namespace {

/// Whether ranges of this size that begin at Value are apart in any two iterations, whatever the loop's step is. A
/// counter that is all the state of a loop cannot have a value twice, or the loop would never end.
bool movesWithCounter(Arithmetic &Values, const Node &Store, const Polynomial &Value, unsigned Size, const Node &Loop) {
  const KernelModel &Model = Values.model();
  const std::optional<CountedLoop> Counted = matchCountedLoop(Model, Loop);
  if (!Counted || Value.overflowed() || findNode(Model, repeated(Loop), [&](const Node &Step) {
        return Step.What == Node::Output ||
               (Step.What == Node::Write && &Step != &Store && llvm::any_of(Step.Targets, [&](const Object *Written) {
                  return Written != Counted->Storage &&
                         (Step.isMemoryAccess() || !Loop.repeats(birthOf(Model, *Written)));
                }));
      }))
    return false;
  const unsigned Counter = Values.headOf(*Counted->Storage, Loop);
  const std::optional<int64_t> Stride = Value.coefficientOf(Counter).constant();
  if (!Stride)
    return false;
  Polynomial Rest = Polynomial::symbol(Counter) * -*Stride;
  for (const auto &[Term, Coefficient] : Value.terms())
    if (llvm::any_of(Term, [&](unsigned Number) { return changesIn(Values, Number, Loop); }))
      Rest = Rest + Polynomial::product(Term) * Coefficient;
  const Facts Guards = Values.guardsOf(Store);
  return Values.isNonNegative(Rest, Guards) &&
         Values.isNonNegative(Polynomial(std::abs(*Stride) - int64_t(Size)) - Rest, Guards);
}

/// Whether one thread's ranges at Value are apart in any two iterations of the loop.
bool differs(Arithmetic &Values, const Node &Store, const Polynomial &Value, unsigned Size, const Node &Loop) {
  return !mayMeet(Values, {Store, Value, Size}, {Store, Value, Size}, &Loop) ||
         movesWithCounter(Values, Store, Value, Size, Loop);
}

/// The part of an address that changes in the unit, in bytes: Pitch * Line + Column.
struct Pitched {
  Polynomial::Monomial Pitch;
  Polynomial Line, Column;
};

std::optional<Pitched> splitByPitch(Arithmetic &Values, Polynomial Address, const Node &Unit) {
  const auto IsArgument = [&](unsigned Number) { return Values.symbol(Number).Argument != nullptr; };
  // A pointer that advances by the pitch.
  Address = inTrips(Values, Address, [&](const Arithmetic::Symbol &Each) {
    return Unit.contains(*Each.Loop) && !Each.Step->constant() && llvm::all_of(Each.Step->symbols(), IsArgument);
  });
  Pitched Parts;
  for (const auto &[Term, Coefficient] : Address.terms()) {
    Polynomial::Monomial Changing, Fixed;
    for (const unsigned Number : Term)
      (changesIn(Values, Number, Unit) ? Changing : Fixed).push_back(Number);
    if (Changing.empty())
      continue;
    if (!Fixed.empty() && !Parts.Pitch.empty() && Fixed != Parts.Pitch)
      return std::nullopt;
    Polynomial &Part = Fixed.empty() ? Parts.Column : Parts.Line;
    Part = Part + Polynomial::product(Changing) * Coefficient;
    Parts.Pitch = Fixed.empty() ? Parts.Pitch : Fixed;
  }
  return Parts.Pitch.empty() || Address.overflowed() ? std::nullopt : std::optional(Parts);
}

/// The text of a part of the store's address that has this value.
std::optional<std::string> findText(Arithmetic &Values, const SourceText &Source, const Node &Store, const Stmt *Within,
                                    const Polynomial &Wanted) {
  const auto *Part = dyn_cast_or_null<Expr>(Within);
  if (!Part || isa<UnaryExprOrTypeTraitExpr>(Part))
    return std::nullopt;
  if (Part->isPRValue() && Part->getType()->isIntegerType() && Source.range(*Part) &&
      Values.evaluate(*Part, *Store.In, Store) == Wanted)
    return textOf(Source, *Part);
  if (!isa<PseudoObjectExpr, AbstractConditionalOperator>(Part))
    for (const Stmt *Child : Part->children())
      if (std::optional<std::string> Text = findText(Values, Source, Store, Child, Wanted))
        return Text;
  return std::nullopt;
}

std::optional<std::string> spellPitch(Arithmetic &Values, const SourceText &Source, const Node &Store,
                                      const Polynomial::Monomial &Pitch) {
  SmallVector<std::string> Factors;
  for (const unsigned Number : Pitch) {
    const VarDecl *Parameter = Values.symbol(Number).Argument;
    const auto IsAssigned = [&](const Object &Local) {
      return Local.Decl == Parameter && (Local.Escaped || Values.model().writesOf(Local).size() > 1);
    };
    if (const auto Text = findText(Values, Source, Store, Store.Place, Polynomial::symbol(Number)))
      Factors.push_back(Pitch.size() > 1 ? "(" + *Text + ")" : *Text);
    else if (Parameter && !Store.In->Caller && hasUniqueName(*Parameter, *Store.In) &&
             llvm::none_of(Values.model().objects(), IsAssigned))
      Factors.push_back(Parameter->getNameAsString());
    else
      return std::nullopt;
  }
  return llvm::join(Factors, " * ");
}

/// Numbers that a row's length may stay within, each with its text.
SmallVector<std::pair<Polynomial, std::string>> widthsOf(Arithmetic &Values, const Site &Found, const Node &Unit) {
  SmallVector<std::pair<Polynomial, std::string>> Widths = {{1, "1"}};

  if (const Row &Moved = Found.Moved; Moved.Bound && Unit.contains(*Moved.BoundAt)) {
    const Polynomial Bound = Values.exact(Values.evaluate(*Moved.Bound, *Moved.BoundAt->In, *Moved.BoundAt),
                                          Moved.Bound->getType(), Values.guardsOf(*Moved.BoundAt));
    if (!changesIn(Values, Bound, Unit))
      Widths.push_back({Bound, Moved.Length});
  }
  // Last, since it may hold for this instantiation only.
  if (const std::optional<int64_t> Most = Found.Moved.MaxElements)
    Widths.push_back({*Most, std::to_string(*Most)});
  return Widths;
}

/// What holds of a thread that reads an element of the tile: its guards, and the bounds of its subscripts.
Facts factsOfReader(Arithmetic &Values, const Site &Found) {
  const Node &Load = *Found.Load;
  Facts Known = Values.guardsOf(*Found.Store);
  for (const auto *Part = dyn_cast<ArraySubscriptExpr>(Load.Place->IgnoreParenImpCasts()); Part;
       Part = dyn_cast<ArraySubscriptExpr>(Part->getBase()->IgnoreParenImpCasts())) {
    const Polynomial Index = Values.evaluate(*Part->getIdx(), *Load.In, Load);
    if (const Expr &Array = *Part->getBase()->IgnoreParenImpCasts(); Array.getType()->isConstantArrayType())
      llvm::append_range(Known, Facts{Index, Values.lengthOf(Array, *Load.In) - 1 - Index});
  }
  return Values.withDefinitions(std::move(Known));
}

/// Whether a second reader of the element cannot have a greater value. It is symmetric, so nor can it have a lesser.
bool isPinned(Arithmetic &Values, unsigned Number, const Polynomial &Element, const Facts &Known, Sameness &Same) {
  const auto Second = [&](unsigned Each) { return Same.holds(Each) ? Each : Each | 1U << 31; };
  Facts Both = Known;
  for (const Polynomial &Fact : Known)
    Both.push_back(Fact.renamed(Second));
  const Polynomial Distance = Element.renamed(Second) - Element;
  llvm::append_range(
      Both, Facts{Distance, Distance * -1, Polynomial::symbol(Second(Number)) - Polynomial::symbol(Number) - 1});
  return !Distance.overflowed() && Values.isContradictory(Both);
}

} // namespace

std::optional<std::string> testRowsApart(Arithmetic &Values, const SourceText &Source, const Site &Found,
                                         const Node &Unit) {
  const Node &Store = *Found.Store;
  SmallVector<const Node *> Doubtful;
  for (const Node *Loop = Store.enclosingLoop(); Loop && Unit.contains(*Loop); Loop = Loop->enclosingLoop())
    if (Loop != Found.Moved.Loop && !differs(Values, Store, Values.address(Store), Store.Size, *Loop))
      Doubtful.push_back(Loop);
  if (Doubtful.empty())
    return "";

  // If the pitch is at least what the columns span, equal addresses have equal lines and equal columns.
  const std::optional<Pitched> Parts = splitByPitch(Values, Values.address(Store), Unit);
  const std::optional<std::string> Pitch = Parts ? spellPitch(Values, Source, Store, Parts->Pitch) : std::nullopt;
  if (!Pitch)
    return std::nullopt;
  int64_t PitchUnit = 0; // In bytes.
  for (const int64_t Coefficient : llvm::make_second_range(Parts->Line.terms()))
    PitchUnit = std::gcd(PitchUnit, Coefficient);
  const bool InElements = PitchUnit == Store.Size;
  const Facts Guards = Values.guardsOf(Store);
  for (const auto &[Width, Text] : widthsOf(Values, Found, Unit)) {
    const auto Separates = [&](const Node *Loop) {
      return differs(Values, Store, Parts->Line, 1, *Loop) || differs(Values, Store, Parts->Column, 1, *Loop) ||
             (Width.constant() && differs(Values, Store, Parts->Line * Width + Parts->Column, 1, *Loop));
    };
    if (!Values.isNonNegative(Parts->Column, Guards) ||
        !Values.isNonNegative((Width - 1) * Store.Size - Parts->Column, Guards) || !llvm::all_of(Doubtful, Separates))
      continue;
    if (InElements && Width == Polynomial::product(Parts->Pitch))
      return "";
    return InElements
               ? llvm::formatv("memlift::rows_apart({0}, {1})", *Pitch, Text).str()
               : llvm::formatv("memlift::rows_apart({0}LL * ({1}), {2}LL * ({3}))", PitchUnit, *Pitch, Store.Size, Text)
                     .str();
  }
  return std::nullopt;
}

bool hasOneDestination(Arithmetic &Values, const Site &Found, const Node &Unit) {
  const Polynomial Element = Values.address(*Found.Load);
  const Facts Known = factsOfReader(Values, Found);
  // The symbols that are the same for any two threads and iterations that read one element.
  std::set<unsigned> Pinned;
  Sameness Same(Values, [&](unsigned Number, const Arithmetic::Symbol &Each) -> std::optional<bool> {
    if (Pinned.contains(Number) || Each.Register.starts_with("tid"))
      return Pinned.contains(Number);
    if (Each.Start || Each.Source || isUntracedLocal(Each))
      return Each.Origin && !changesIn(Values, Number, Unit) && isUniform(Values.model(), Each.Origin->span());
    return std::nullopt;
  });
  for (bool Grew = true; Grew;) {
    Grew = false;
    for (const unsigned Number : Element.symbols())
      if (!Same.holds(Number) && isPinned(Values, Number, Element, Known, Same)) {
        Grew = Pinned.insert(Number).second;
        Same.forget();
      }
  }
  return Same.holds(Values.address(*Found.Store));
}

} // namespace memlift::stores
