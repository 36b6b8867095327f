// In: one instantiation of a kernel.
// Out: a tree of its loops, branches, calls, barriers and accesses, with every call inlined and every pointer resolved.
// Rules read this tree, so none of them resolves a pointer or a call by itself.
#pragma once

#include "clang/AST/AST.h"
#include "llvm/ADT/SetVector.h"

#include <deque>
#include <memory>

namespace memlift {

using namespace clang;

/// Why something is left alone: a sentence that says what to change, and the place that causes it.
struct Reason {
  std::string Text;
  SourceLocation Where;
  std::string Detail; ///< Shown at Where. May be empty.
};

/// A value, or the reason why there is none.
template <class T> class OrReason {
public:
  OrReason(T Value) : Value(std::move(Value)) {}
  OrReason(Reason Why) : Why(std::move(Why)) {}
  explicit operator bool() const { return Value.has_value(); }
  T &operator*() { return *Value; }
  const T &operator*() const { return *Value; }
  T *operator->() { return &*Value; }
  const T *operator->() const { return &*Value; }
  const Reason &reason() const { return Why; }

private:
  std::optional<T> Value;
  Reason Why;
};

struct FunctionNames;

/// The kernel, or one inlined call. Frames form the call stack of a node.
struct Frame {
  const FunctionDecl *Function = nullptr;
  const Frame *Caller = nullptr;
  const Expr *Call = nullptr;
  mutable std::shared_ptr<FunctionNames> Names; ///< What Names.h has found out about Function so far.
  /// It only works out a value from its arguments, at length. Its node holds the calls that it makes, and no statement.
  bool IsSummary = false;
};

enum class Space { Local, Shared, Global, Constant, Unknown };

struct Object;
using Objects = llvm::SmallSetVector<Object *, 2>;

/// A variable, a temporary, the memory behind a kernel parameter, or all memory that the model cannot name.
struct Object {
  Space Where = Space::Local;
  const ValueDecl *Decl = nullptr; ///< For the memory behind a kernel parameter, that parameter.
  const Frame *Owner = nullptr;    ///< Locals only.
  bool Restrict = false;
  bool Dynamic = false; ///< All `extern __shared__` arrays are one object.
  bool Escaped = false; ///< Its address went where the model cannot follow.
  /// For the unknown memory behind `map_shared_rank`, the shared variable of which it is another block's instance.
  const Object *Mirrors = nullptr;
  Objects Contents; ///< What its bytes may point to, at any time.

  std::string name() const; ///< Quoted, for messages.
};

/// The nodes with indices in [Begin, End).
struct Span {
  unsigned Begin = 0, End = 0;
  bool contains(unsigned Index) const { return Begin <= Index && Index < End; }
};

struct Node {
  enum Kind {
    Sequence,
    Branch, ///< Children: condition, then, else. Also `?:`, `&&` and `||`.
    Loop,   ///< Children: init, condition, body, step. A `do` loop has its condition in the step.
    Switch, ///< Children: condition, body.
    Call,
    Jump,
    Read,
    Write,
    Barrier,  ///< Of the whole block.
    WarpSync, ///< A warp barrier, shuffle or vote.
    Fence,    ///< A fence, or a barrier wider or narrower than the block.
    Async,    ///< cp.async that the kernel already has, or a call into memlift.cuh.
    Output,   ///< Matters outside the kernel but writes no memory: printf, a trap, reading the clock.
    Opaque,   ///< May do anything.
  };

  Kind What = Sequence;
  const Stmt *Source = nullptr;
  const Stmt *Statement = nullptr; ///< Set if this is a whole statement: Source with its pragmas and attributes.
  const Frame *In = nullptr;
  const Node *Parent = nullptr;
  llvm::SmallVector<const Node *, 2> Children;
  unsigned Index = 0, End = 0; ///< Nodes are numbered in program order; the descendants have indices up to End.

  // Reads and writes.
  Objects Targets;
  const Expr *Place = nullptr; ///< The lvalue; null for an initialisation, and for accesses inside an intrinsic.
  const Expr *Value = nullptr; ///< What a write stores, if the source has an expression for it.
  const Frame *ValueIn = nullptr;
  Span Address, Operand; ///< The nodes that compute the address, and the stored value.
  unsigned Size = 0;     ///< In bytes; 0 if unknown.
  unsigned Align = 1;    ///< What the instruction demands of the address.
  bool Volatile = false, Atomic = false;
  bool Whole = false; ///< Overwrites all of its one target.

  /// Set on the read of a special register that differs between threads: 0 for x, or for a lane's or a warp's number.
  std::optional<uint8_t> ThreadAxis;

  const Node *Target = nullptr; ///< What a jump leaves or continues: a loop, switch or call, or the root.
  const Frame *Callee = nullptr;

  bool contains(const Node &Other) const { return Index <= Other.Index && Other.Index < End; }
  bool isAccess() const { return What == Read || What == Write; }
  bool isContinue() const { return What == Jump && isa<ContinueStmt>(Source); }
  bool touches(Space Where) const;
  bool touches(const Object &Memory) const { return Targets.contains(const_cast<Object *>(&Memory)); }
  bool onlyTouches(Space Where) const;
  /// An access to anything that another thread could see.
  bool isMemoryAccess() const { return isAccess() && !onlyTouches(Space::Local); }
  Span span() const { return {Index, End}; }

  const Node &condition() const { return *Children[What == Loop ? 1 : 0]; }
  const Node &init() const { return *Children[0]; }
  const Node &body() const { return *Children[What == Loop ? 2 : 1]; }
  const Node &step() const { return *Children[3]; }
  /// Whether Other is in the part of this loop that repeats.
  bool repeats(const Node &Other) const { return What == Loop && contains(Other) && Other.Index >= init().End; }
  /// The innermost loop that repeats this node.
  const Node *enclosingLoop() const;
  /// The innermost statement of Host's own text that holds this node.
  const Node *statementIn(const Frame &Host) const;
  /// Where to point a message: the innermost place in the user's own code.
  SourceLocation location() const;
};

class KernelModel;

/// The work that one kernel may take. It is counted in steps, so that every machine gives up on the same kernels.
constexpr uint64_t StepBudget = 500'000'000;

/// Runs Work and returns null, unless the steps spent on a kernel so far pass the budget. Then Work is unwound where it
/// stands, so that no analysis in it answers, and that kernel is returned. It must not be asked about again.
const KernelModel *withinBudget(llvm::function_ref<void()> Work);
Reason overBudget();

/// At most one value of each type, made when it is first asked for.
class Memo {
public:
  template <class T> T &get(const KernelModel &Model) {
    static char Key;
    if (const auto Known = Values.find(&Key); Known != Values.end())
      return *static_cast<T *>(Known->second.get());
    std::shared_ptr<T> Made;
    if constexpr (std::is_default_constructible_v<T>)
      Made = std::make_shared<T>();
    else
      Made = std::make_shared<T>(Model);
    Values[&Key] = Made;
    return *Made;
  }

private:
  llvm::SmallDenseMap<const void *, std::shared_ptr<void>, 8> Values;
};

class KernelModel {
public:
  /// Inlines every call whose body is visible. RestrictParameters takes every pointer parameter for `__restrict__`.
  KernelModel(const FunctionDecl &Kernel, bool RestrictParameters);
  KernelModel(const KernelModel &) = delete;

  const FunctionDecl &kernel() const { return *Frames.front().Function; }
  ASTContext &context() const { return kernel().getASTContext(); }
  const Node &node(unsigned Index) const { return *Nodes[Index]; }
  const Node &root() const { return node(0); }
  /// Each node that is looked at counts as a step.
  auto nodes(Span Part) const {
    spend(1);
    return llvm::map_range(llvm::make_range(Nodes.begin() + Part.Begin, Nodes.begin() + Part.End),
                           [this](const Node *Each) -> const Node & { return ++Spent, *Each; });
  }
  auto nodes(const Node &Tree) const { return nodes(Tree.span()); }
  auto nodes() const { return nodes(root()); }
  const std::deque<Frame> &frames() const { return Frames; }
  const std::deque<Object> &objects() const { return Storage; }

  /// The read of an lvalue.
  const Node *readOf(const Expr &Place, const Frame &In) const { return ByPlace.lookup({bare(Place), &In}); }
  /// The write of an assignment or increment.
  const Node *writeOf(const Expr &Assignment, const Frame &In) const { return ByAssignment.lookup({&Assignment, &In}); }
  /// The read behind a reference's name, `this`, or the result of an inlined call.
  const Node *hiddenReadOf(const Expr &Source, const Frame &In) const { return ByName.lookup({&Source, &In}); }
  /// The writes that may touch a local, in program order.
  ArrayRef<const Node *> writesOf(const Object &Local) const;
  /// The jumps that leave or continue a loop, a switch or a call, in program order.
  ArrayRef<const Node *> jumpsTo(const Node &Target) const;

  /// Whether a pointer that cannot be traced may be to other than global memory.
  bool hasStrayPointers() const { return StrayPointers; }

  /// Set if the tree does not show all that the kernel does, so that nothing in it may be rewritten.
  const std::optional<Reason> &unsupported() const { return Unsupported; }

  /// An analysis's answers about this kernel: the one T, which is made when first asked for and freed with the model.
  /// A T with no default constructor is made from the model, and may ask for other types meanwhile.
  template <class T> T &remembered() const { return Answers.get<T>(*this); }

  /// Counts work that does not go through `nodes`. A step is about as much as looking at one node.
  void spend(uint64_t Steps) const {
    Spent += Steps;
    if (Spent > StepBudget)
      giveUp();
  }

private:
  friend class Lowering;
  /// Without parentheses and casts that only add qualifiers.
  static const Expr *bare(const Expr &Place);
  void giveUp() const;

  llvm::SpecificBumpPtrAllocator<Node> NodeStorage;
  std::vector<Node *> Nodes;
  std::deque<Frame> Frames;
  std::deque<Object> Storage;
  llvm::DenseMap<std::pair<const Expr *, const Frame *>, const Node *> ByPlace, ByAssignment, ByName;
  llvm::DenseMap<const Object *, SmallVector<const Node *, 2>> Writes;
  llvm::DenseMap<const Node *, SmallVector<const Node *, 1>> Jumps;
  std::optional<Reason> Unsupported;
  bool StrayPointers = false;
  mutable uint64_t Spent = 0;
  mutable Memo Answers;
};

} // namespace memlift
