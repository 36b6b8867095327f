// A thread's integers and addresses as polynomials, with what its guards say about them.
// An integer has a width and a sign, and a value that may have wrapped is known only in its low bits. The one thing
// taken for granted is that the original's sizes fit their types: no index overflows just by counting up.
#pragma once

#include "rules/analysis/Constants.h"
#include "rules/analysis/Definitions.h"
#include "rules/analysis/Polynomial.h"

#include <map>

namespace memlift {

/// Polynomials that are all non-negative.
using Facts = std::vector<Polynomial>;

/// What is known of a named constant: that it has today's sign, is a positive multiple, or has today's value.
struct Premise {
  enum Kind { Sign, Multiple, Value } What = Value;
  int64_t Modulus = 1;
};
/// By the constant's number. One that is not listed may be anything.
using Premises = std::map<unsigned, Premise>;

class Arithmetic {
public:
  struct Operation {
    /// BO_Assign converts Left to an integer type that it may not fit. Right is 1 if that type is signed.
    BinaryOperatorKind Opcode;
    Polynomial Left, Right;
  };

  struct Symbol {
    const Node *Loop = nullptr; ///< The innermost loop in which its value changes.
    std::optional<int64_t> Min;
    Interval Bounds;               ///< They say whether a value can wrap, and take no part in other proofs.
    std::optional<unsigned> Named; ///< It is this named constant.
    std::optional<int64_t> Today;  ///< Its value in this build, if it is made of named constants.
    Facts Definition;
    std::optional<Polynomial> Step;       ///< What each iteration of Loop adds to it.
    std::optional<Polynomial> StepInBody; ///< The same, exactly, if it can wrap only on its way out of Loop.
    std::optional<Polynomial> Start;      ///< A variable's value when Loop is entered.
    std::optional<std::pair<Polynomial, Polynomial>> Floor; ///< It is the first divided by the second, rounded down.
    const Object *Variable = nullptr;                       ///< It is what this holds when an iteration of Loop begins.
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

  /// Named constants have the values of this build, so what this proves holds only there. Premises.h mends that.
  explicit Arithmetic(const KernelModel &Model, const Frame *Scope = nullptr) : Model(Model), Scope(Scope) {}
  /// The same values, in which named constants are symbols, and named types have no known size.
  Arithmetic forBuildsWith(const Premises &Known);
  Arithmetic &forAnyBuild();
  bool isForOtherBuilds() const { return ThisBuild; }
  Constants &constants();
  bool canName(unsigned Constant) const { return (*ThisBuild->Names)[Constant].CanName; }
  const llvm::SetVector<unsigned> &constantsMet() const { return Met; }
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
  /// The number of iterations that the loop has finished.
  Polynomial counter(const Node &Loop);
  Polynomial quotient(const Polynomial &Dividend, const Polynomial &Divisor, bool RoundsDown);
  /// The value of this type that a polynomial stands for. If that may have wrapped, it is a symbol of its own.
  Polynomial exact(const Polynomial &Value, QualType Type, ArrayRef<Polynomial> Known = {});
  Interval boundsOf(const Polynomial &Value) const;

  /// The value of a constant expression. In may be null outside functions.
  Polynomial constant(const Expr &Source, const Frame *In);
  /// The value of a constant that the code does not name, but a comment does.
  Polynomial constant(const NamedConstant &Named);
  /// What a value that is made of constants is in this build.
  std::optional<int64_t> today(const Polynomial &Value) const;
  /// Adds text for such a value, and the scope's own names in that, or says that there is none.
  bool spell(const Polynomial &Value, std::string &Text, SmallVectorImpl<const NamedDecl *> &Needs);
  /// In bytes. An array's bounds follow named constants, and its elements count with this build's size.
  Polynomial sizeOf(QualType Type, WrittenType Written);
  /// The elements of an lvalue that is an array.
  Polynomial lengthOf(const Expr &Array, const Frame &In);
  /// Whether the type, or its elements' type, has this build's size.
  bool keepsSize(QualType Type, WrittenType Written);
  /// Whether assigning it still only copies its bytes.
  bool keepsBytes(const Expr &Place, const Frame &In);
  const Frame &scope() const { return Scope ? *Scope : Model.frames().front(); }

  /// The symbol for what an integer variable holds when an iteration of a loop that changes it begins.
  unsigned headOf(const Object &Local, const Node &Loop);
  /// What a write of all of a local adds to it.
  Polynomial changeBy(const Node &Write);
  /// "tid_x" is threadIdx.x, and "ntid_x" is blockDim.x.
  Polynomial specialRegister(StringRef Name);

  /// What holds whenever the node runs.
  Facts guardsOf(const Node &Inner);
  /// Adds the definitions of all symbols that Known mentions.
  Facts withDefinitions(Facts Known) const;
  bool isNonNegative(const Polynomial &Value, ArrayRef<Polynomial> Known = {}) const;
  /// Whether they cannot all hold. False also stands for unknown.
  bool isContradictory(ArrayRef<Polynomial> Known) const;

  /// Like the model's, for answers that rest on these values.
  template <class T> T &remembered() const { return Answers.get<T>(Model); }

private:
  using Key = std::tuple<const void *, const void *, int, Polynomial, Polynomial>;

  enum SymbolKind {
    OfExpression,
    OfObject,
    OfCounter,
    OfQuotient,
    OfFloor,
    OfPart,
    OfConstant,
    OfView,
    OfVersion,
    OfOperator = OfVersion + 3
  };

  // Arithmetic.cpp: expressions and variables.
  std::pair<unsigned, bool> intern(const Key &Name, const Node *Loop);
  Polynomial opaque(const Key &Name, const Node *Loop, QualType Type);
  Polynomial compute(const Expr &Source, const Frame &In, const Node &At);
  std::optional<Polynomial> cast(const CastExpr &Cast, const Frame &In, const Node &At);
  std::optional<Polynomial> binary(BinaryOperatorKind Opcode, const Expr &LeftSource, const Polynomial &Left,
                                   const Polynomial &Right, QualType Type, const Frame &In);
  std::optional<Polynomial> call(const CallExpr &Call);
  Polynomial contentsAt(const Node &Read, QualType Type);
  bool isNameless(const Polynomial &Value) const;
  Polynomial valueOf(const Object &Local, Version Which, QualType Type);
  std::optional<Polynomial> written(const Node &Write);
  std::optional<Polynomial> valueAfter(const Node &Write);
  void describeInduction(unsigned Number, const Object &Local, const Node &Loop, QualType Type);
  const Expr *upperBoundOf(const Object &Local, const Node &Loop) const;
  bool isWordSized(QualType Type) const;

  // Integers.cpp: operations on integers of a width and sign.
  Interval boundsOf(QualType Type) const;
  bool isSize(const Polynomial &Value, QualType Type) const;
  bool isOfRegisters(const Polynomial &Value) const;
  Polynomial literal(const llvm::APSInt &Value) const;
  Polynomial fit(const Polynomial &Value, QualType Type, bool IsSize = false) const;
  std::optional<Polynomial> operate(BinaryOperatorKind Opcode, const Polynomial &Left, const Polynomial &Right,
                                    QualType Type);

  // Guards.cpp: facts and proofs.
  void assume(const Expr &Condition, bool Holds, const Frame &In, const Node &At, Facts &Known);
  /// Bounds holds the facts that no symbol does.
  void addDefinitions(SmallVectorImpl<const Polynomial *> &Known, std::deque<Polynomial> &Bounds) const;
  bool solve(ArrayRef<const Polynomial *> Known) const;
  bool isPlainlyNonNegative(const Polynomial &Value) const;

  // AnyBuild.cpp: named constants and types.
  Polynomial constant(unsigned Number);
  Polynomial computeConstant(const Expr &Source, const Frame *In);
  Polynomial lengthOf(const ConstantArrayType &Array, WrittenType Written);
  bool isKept(unsigned Number);
  bool keepsKind(const Object &Local);
  bool keepsKind(QualType Type, WrittenType Written);
  bool keepsPlace(const MemberExpr &Member, const Frame &In);
  std::optional<Polynomial> shortCircuit(const Expr &Source, const Frame &In, const Node &At);
  bool foldsVariables(const Stmt &Source) const;
  Polynomial reinterpreted(const Polynomial &Address, const CastExpr &Cast, const Frame &In);

  const KernelModel &Model;
  const Frame *Scope;
  Arithmetic *ThisBuild = nullptr; ///< Set if named constants are symbols.
  Premises Given;
  llvm::SetVector<unsigned> Met;
  std::shared_ptr<Constants> Names;
  std::shared_ptr<Arithmetic> AnyBuild;
  std::map<const Frame *, std::shared_ptr<Arithmetic>> ByScope;
  std::deque<Symbol> Symbols;
  std::map<Key, unsigned> Numbers;
  llvm::DenseMap<std::pair<const Expr *, const Frame *>, const Polynomial *> Values;
  std::deque<Polynomial> Computed; ///< What Values points to.
  llvm::DenseMap<std::pair<const Expr *, const Frame *>, const Polynomial *> ConstantValues;
  llvm::DenseMap<const Node *, Facts> FactsInArm;
  llvm::DenseMap<const Node *, const Polynomial *> Written;
  unsigned Depth = 0;      ///< How many writes are being followed, each from the next.
  unsigned Describing = 0; ///< How many inductions are being worked out, and so are not known in full yet.
  mutable Memo Answers;
};

} // namespace memlift
