// Makes the terms of Ranges.h from the source's own expressions, for a place just before some statements.
#pragma once

#include "rules/analysis/Paths.h"
#include "rules/analysis/Ranges.h"

namespace memlift {

/// The number of a term, if there is one.
using Term = std::optional<unsigned>;

/// What holds all the bytes of an access, and has an address that terms can follow.
struct WholeElement {
  const Expr *Source = nullptr; ///< An lvalue, or a pointer to it. Null if there is none.
  const Frame *In = nullptr;
  const FieldDecl *Field = nullptr; ///< Its own member that holds those bytes.

  QualType type() const { return Source->isGLValue() ? Source->getType() : Source->getType()->getPointeeType(); }
};

class Bounding {
public:
  enum Reach { Block, AlongX, Thread }; ///< AlongX is for the threads that differ only in threadIdx.x.
  /// The terms cover what those threads do in Window, which begins with the statement First.
  Bounding(Arithmetic &Values, const Node &First, Span Window, Reach Over)
      : Values(Values), Model(Values.model()), First(First), Window(Window), Over(Over), Host(*First.In),
        Names(Values.inside(Host).constants()) {}

  WholeElement elementOf(const Node &Access) const;
  /// A pointer to the element of an access.
  Term pointerTo(const Node &Access);
  /// A pointer to exactly this lvalue, or this pointer, if it is single.
  Term pointerTo(const Expr &Place, const Frame &In, const Node &Near);
  /// Whether a loop in the window has a first trip, if that is single.
  Term entryOf(const Node &Round);
  /// The value of a symbol that a local or a named constant holds, if it is single.
  Term valueOf(const Arithmetic::Symbol &Wanted);

  /// Whether it has one value, which plain C++ can work out with no division that may fail.
  bool isSingle(Term Made) const;
  /// Whether the two add the same to a pointer each.
  bool haveOneOffset(unsigned One, unsigned Other) const;
  /// Adds the reads of memory that the term repeats. It holds only while they see the same.
  void addLoads(unsigned Made, llvm::SetVector<const Node *> &Into) const;
  Term make(RangeTerm::Kind What, StringRef Word, ArrayRef<Term> Operands = {}, StringRef Type = "");

  std::vector<RangeTerm> Terms;

private:
  /// A variable's one change in each trip of a loop.
  struct Update {
    const Node *Write = nullptr, *Old = nullptr;
    const Expr *Step = nullptr; ///< Null for 1.
    bool Adds = true;
  };
  struct Count {
    Term Values, Step;
  };

  // Bounding.cpp: terms and variables.
  /// For an operand that the source does not have in this place.
  Term operand(Term Inner);
  Term offset(Term Base, bool Adds, Term By);
  Term single(Term Made) const;
  SmallVector<unsigned> partsOf(unsigned Made) const;
  /// Whether the name can be used just before First. One that First's own text uses is hidden by no other there.
  bool isVisible(const NamedDecl &Declared, bool IsUsedInFirst) const;
  std::optional<std::string> spell(QualType Type, WrittenType Written) const;
  Term convert(Term Inner, QualType Type, WrittenType Written, StringRef Suffix = "");
  /// A pointer keeps the type that it had, since every cast on the way is a term.
  Term variable(const VarDecl &Variable, const Frame &In, Term Inner);
  Term variable(const Object &Local, Term Inner);
  bool isAssigned(const VarDecl &Variable, const Frame &In) const;
  /// Whether the threads have the value that Sample reads, under the variable's name, just before First.
  bool isAtHand(const Object &Local, Version Which, const Node &Sample) const;
  std::optional<Update> updateOf(const Object &Local, const Node &Round) const;
  Term stepOf(const Update &Change);
  Term startOf(const Object &Local, const Node &Round, const Update &Change);
  /// A variable that the loop's condition keeps within a bound, and that each trip takes towards it.
  std::optional<Count> counterOf(const Node &Round, const Object *Wanted);
  /// What a variable holds at the start of any trip. Those that are no counter have moved on by a step a trip at most.
  Term carried(const Object &Local, const Node &Round);
  Term written(const Object &Local, const Node &Write);
  /// Sample is a read of the variable that has this version, or one that is made from it.
  Term contents(const Object &Local, Version Which, const Node &Sample);
  static const Object *localOf(const Node &Read);
  Term read(const Node &Read);

  // BoundingValues.cpp: expressions.
  /// A local variable, or a member of one.
  Term load(const Expr &Place, const Frame &In);
  /// A read of memory that the loop First makes before anything else.
  Term loadOnEntry(const Node &Read);
  Term operate(BinaryOperatorKind Opcode, Term Left, Term Right, const Expr &Second);
  Term named(unsigned Constant);
  /// Of a constant that is not made of operands.
  Term constant(const Expr &Source, const Frame &In);
  Term specialRegister(const Expr &Source, const Frame &In);
  Term converted(const CastExpr &Cast, const Frame &In);
  Term result(const CallExpr &Call, const Frame &In);
  /// Of an integer or a pointer.
  Term value(const Expr &Source, const Frame &In);
  /// Of an lvalue, as a pointer to its type.
  Term address(const Expr &Place, const Frame &In);
  Term member(const MemberExpr &Member, const Frame &In);

  static constexpr unsigned MostDepth = 60;

  Arithmetic &Values;
  const KernelModel &Model;
  const Node &First;
  const Span Window;
  const Reach Over;
  const Frame &Host;
  Constants &Names;
  const Node *At = nullptr;
  const Node *Entering = nullptr; ///< The loop whose condition is being read as it is before the first trip.
  std::map<std::tuple<const Object *, const Node *, int>, Term> Known;
  std::map<unsigned, Steps> Loads; ///< By their term.
  unsigned Depth = 0;
};

} // namespace memlift
