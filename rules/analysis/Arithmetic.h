// A thread's integers and addresses as polynomials, with what its guards say about them.
// Index arithmetic is taken not to overflow, except that an unsigned value may wrap below zero.
#pragma once

#include "rules/analysis/Definitions.h"
#include "rules/analysis/Polynomial.h"

#include <map>

namespace memlift {

/// Polynomials that are all non-negative.
using Facts = std::vector<Polynomial>;

class Arithmetic {
public:
  struct Operation {
    BinaryOperatorKind Opcode;
    Polynomial Left, Right;
  };

  struct Symbol {
    const Node *Loop = nullptr; ///< The innermost loop in which its value changes.
    std::optional<int64_t> Min;
    Facts Definition;
    std::optional<Polynomial> Step;                         ///< What each iteration of Loop adds to it.
    std::optional<Polynomial> Start;                        ///< A variable's value when Loop is entered.
    std::optional<std::pair<Polynomial, Polynomial>> Floor; ///< It is the first divided by the second, rounded down.
    const VarDecl *Argument = nullptr;                      ///< It is the value that this kernel parameter was given.
    const VarDecl *Address = nullptr;                       ///< It is this variable's address.
    std::string Register;                                   ///< It is this special register, such as "tid_x".
    std::optional<Operation> Operator;                      ///< It is the result of this.
    // It is the value of an expression that has no polynomial, with the arguments that evaluate was given.
    const Expr *Source = nullptr;
    const Frame *In = nullptr;
    const Node *At = nullptr;
    const Node *Origin = nullptr; ///< The first read that gave it, if nothing else describes it.
  };

  explicit Arithmetic(const KernelModel &Model, const Frame *Scope = nullptr) : Model(Model), Scope(Scope) {}
  /// The values as a called function can name them: its parameters take the place of the kernel's as arguments.
  Arithmetic &inside(const Frame &Called);
  const KernelModel &model() const { return Model; }
  const Symbol &symbol(unsigned Number) const { return Symbols[Number]; }

  /// The value of a prvalue, or the address of a glvalue, evaluated next to the node At.
  const Polynomial &evaluate(const Expr &Source, const Frame &In, const Node &At);
  /// The address of an access that has a Place.
  Polynomial address(const Node &Access) { return evaluate(*Access.Place, *Access.In, Access); }
  /// The value that a read of this type yields.
  Polynomial read(const Node &Read, QualType Type);
  /// What a read of a local, which has a Place, yields.
  Polynomial valueRead(const Node &Read) { return read(Read, Read.Place->getType()); }
  /// The number of iterations that the loop has finished.
  Polynomial counter(const Node &Loop);
  Polynomial quotient(const Polynomial &Dividend, const Polynomial &Divisor, bool RoundsDown);

  /// The symbol for what an integer variable holds when an iteration of a loop that changes it begins.
  unsigned headOf(const Object &Local, const Node &Loop);
  /// "tid_x" is threadIdx.x, and "ntid_x" is blockDim.x.
  Polynomial specialRegister(StringRef Name);

  /// What holds whenever the node runs.
  Facts guardsOf(const Node &Inner);
  /// Adds the definitions of all symbols that Known mentions.
  Facts withDefinitions(Facts Known) const;
  bool isNonNegative(const Polynomial &Value, ArrayRef<Polynomial> Known = {}) const;

private:
  using Key = std::tuple<const void *, const void *, int, Polynomial, Polynomial>;

  std::pair<unsigned, bool> intern(const Key &Name, const Node *Loop);
  Polynomial opaque(const Key &Name, const Node *Loop, QualType Type);
  Polynomial compute(const Expr &Source, const Frame &In, const Node &At);
  std::optional<Polynomial> cast(const CastExpr &Cast, const Frame &In, const Node &At);
  std::optional<Polynomial> binary(BinaryOperatorKind Opcode, Polynomial Left, Polynomial Right, QualType LeftType,
                                   QualType RightType);
  std::optional<Polynomial> call(const CallExpr &Call);
  Polynomial contentsAt(const Node &Read, QualType Type);
  bool isNameless(const Polynomial &Value) const;
  Polynomial valueOf(const Object &Local, Version Which, QualType Type);
  std::optional<Polynomial> written(const Node &Write);
  void describeInduction(unsigned Number, const Object &Local, const Node &Loop, QualType Type);
  void assume(const Expr &Condition, bool Holds, const Frame &In, const Node &At, Facts &Known);
  /// Bounds holds the facts that no symbol does.
  void addDefinitions(SmallVectorImpl<const Polynomial *> &Known, std::deque<Polynomial> &Bounds) const;
  bool isPlainlyNonNegative(const Polynomial &Value) const;
  std::optional<int64_t> sizeOf(QualType Type) const;

  const KernelModel &Model;
  const Frame *Scope;
  std::map<const Frame *, std::shared_ptr<Arithmetic>> ByScope;
  std::deque<Symbol> Symbols;
  std::map<Key, unsigned> Numbers;
  llvm::DenseMap<std::pair<const Expr *, const Frame *>, const Polynomial *> Values;
  std::deque<Polynomial> Computed; ///< What Values points to.
};

} // namespace memlift
