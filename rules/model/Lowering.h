// Builds a KernelModel. What pointers may point to is found by lowering the kernel again until nothing is added.
#pragma once

#include "rules/model/Model.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {

struct Intrinsic;

class Lowering {
public:
  Lowering(KernelModel &Model, bool RestrictParameters)
      : Model(Model), Context(Model.context()), RestrictParameters(RestrictParameters), Current(&Model.Frames.front()) {
  }
  void run();

private:
  /// Inlining can grow a tree exponentially.
  static constexpr unsigned MaxNodes = 400'000;

  /// An evaluated expression. Points is what a prvalue may point to, or what a glvalue may designate.
  struct Evaluated {
    Objects Points;
    Span Nodes;
    const Expr *Source = nullptr;
    const Frame *In = nullptr;
  };

  /// Makes a node the parent of all that is lowered during the scope's life.
  class Scope {
  public:
    Scope(Lowering &Builder, Node::Kind What, const Stmt *Source)
        : Builder(Builder), Outer(Builder.Open), Opened(Builder.leaf(What, Source)) {
      Builder.Open = &Opened;
    }
    ~Scope() {
      Opened.End = Builder.Model.Nodes.size();
      Builder.Open = Outer;
    }
    Node *operator->() { return &Opened; }

  private:
    Lowering &Builder;
    Node *Outer;
    Node &Opened;
  };

  // Lowering.cpp: objects, accesses and statements.
  Node &leaf(Node::Kind What, const Stmt *Source);
  Object *object(const void *Key, const Frame *Owner, const Object &Initial);
  Object *temporary(const void *Key) { return object(Key, Current, {.Owner = Current}); }
  Object *variable(const VarDecl &Variable, const Frame &Owner);
  Object *unknown() { return object(this, nullptr, {.Where = Space::Unknown}); }
  void escape(const Objects &Points);
  void escapeThroughLocalFunctions();
  void flow(const Objects &Targets, const Objects &Points);
  Objects contents(const Objects &Targets, QualType Type);
  Node &access(Node::Kind What, const Stmt *Source, const Evaluated &Place, QualType Type);
  Objects load(const Evaluated &Place);
  Objects loadObject(Object *Memory, const Expr &Source, QualType Type);
  void store(const Expr &Assignment, const Evaluated &Place, const Evaluated &Value);
  void initialise(Object *Memory, const Stmt *Source, const Evaluated &Value);
  void refuse(StringRef Text, SourceLocation Where);
  void lowerKernel();
  void statement(const Stmt *Written);
  void part(std::initializer_list<const Stmt *> Sources);
  void inlineStatement(const Stmt &Source);
  void declare(const VarDecl &Variable, const Stmt &Source);
  void loop(const Stmt &Source, const Stmt *Written);
  void jump(const Stmt &Source);

  // LowerExpressions.cpp
  Evaluated evaluate(const Expr &Source);
  Objects expression(const Expr &Source);
  Objects name(const DeclRefExpr &Reference);
  Objects cast(const CastExpr &Cast);
  Objects binary(const BinaryOperator &Operator);
  Objects unary(const UnaryOperator &Operator);
  Objects valueOf(const Expr &Place);
  Objects choice(const Expr &Source, const Expr &Condition, const Expr *Then, const Expr *Else,
                 Objects (Lowering::*Lower)(const Expr &) = &Lowering::expression);
  Objects operands(const Stmt &Source);

  // LowerCalls.cpp
  Objects call(const CallExpr &Call);
  Objects construct(const CXXConstructExpr &Construction);
  Objects invoke(const Expr &Call, const FunctionDecl *Callee, const Evaluated *This, ArrayRef<Evaluated> Arguments);
  Objects inlineCall(const Expr &Call, const FunctionDecl &Callee, const Evaluated *This,
                     ArrayRef<Evaluated> Arguments);
  Frame &frameOf(const Expr &Call, const FunctionDecl &Callee);
  void summariseCalls(llvm::SmallPtrSetImpl<const FunctionDecl *> &Seen);
  Objects intrinsic(const Stmt &Source, const Intrinsic &Effect, ArrayRef<Evaluated> Arguments);
  void assembly(const GCCAsmStmt &Assembly);
  Object *thisOf(const Frame &In) { return object(&In, &In, {.Owner = &In}); }
  Object *resultOf(const Frame &In) { return object(In.Function, &In, {.Owner = &In}); }

  KernelModel &Model;
  ASTContext &Context;
  const bool RestrictParameters;
  const Frame *Current;
  Node *Open = nullptr;
  /// The objects whose contents this pass has used, and whether one of them has gained something since.
  llvm::DenseSet<const Object *> Observed;
  bool Changed = false;
  bool CallsUnseen = false; ///< A lambda or a local class's method may run where it is not inlined.
  llvm::DenseMap<std::pair<const void *, const Frame *>, Object *> ObjectsByKey;
  llvm::DenseMap<std::pair<const Expr *, const Frame *>, Frame *> FramesByCall;
  llvm::SmallPtrSet<const FunctionDecl *, 16> Running; ///< The functions of Current and its callers.
  /// How often the kernel has met anything but its own locals so far: memory, other threads, a special register.
  unsigned Contacts = 0;
  llvm::SmallPtrSet<const FunctionDecl *, 4> Summarised; ///< Long functions that have been seen to make no contact.
  /// The calls in a function's text. Those of one constructor count as one, since no other build chooses among them.
  llvm::DenseMap<const FunctionDecl *, llvm::MapVector<const void *, std::pair<const Expr *, const FunctionDecl *>>>
      CallsIn;
};

} // namespace memlift
