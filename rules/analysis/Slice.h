// In: a region of a kernel's text, and some of its statements or values.
// Out: the statements that have to run for them, with the names that they use.
#pragma once

#include "rules/model/Names.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {

using Statements = llvm::SetVector<const Node *>;

/// Text whose statements can be taken one by one: those in Whole and beside it. It, and all that holds it, stays.
struct Region {
  const Node *Whole = nullptr;
  /// The calls whose statements are taken apart like the host's own, by callee. Callers come first, and each call is a
  /// unit of its own.
  llvm::MapVector<const Frame *, const Node *> Split;

  const Frame &host() const { return *Whole->In; }
  /// Whether the node is in the host's text, or a split call's.
  bool owns(const Node &Step) const { return Step.In == &host() || Split.contains(Step.In); }
  /// The split call that the statement is, or null.
  const Node *callIn(const Node &Statement) const;
  /// Whether the statement holds other statements that can be taken one by one.
  bool isComposite(const Node &Statement) const;
  /// The smallest statement that holds the node and can be taken as a whole; else the nearest node that stays.
  const Node *unitOf(const Node &Step) const;
};

/// Whether the statement still means the same with only some of the statements in it.
bool canTakeApart(const Node &Statement);

/// The statement that declares this in a frame; null for a parameter, or a variable of a loop's or a branch's header.
const Node *declarationOf(const KernelModel &Model, const Decl &Declared, const Frame &In);

/// A set of statements, closed under what they need in order to run. As it is, it takes what it can from within Whole,
/// and the rest as given. A class that draws another line overrides the protected functions.
class Slice {
public:
  Slice(const KernelModel &Model, const Region &Text) : Model(Model), Text(Text) {}
  Slice(const Slice &) = delete;
  virtual ~Slice() = default;

  /// Adds the unit that holds the node.
  void add(const Node &Step);
  /// Adds what the nodes read, and what Source names, in the text of User.
  void need(Span Part, const Stmt *Source, const Node &User);
  void need(const Node &Part) { need(Part.span(), Part.Source, Part); }
  /// Adds the writes that the read can see. Those within Self come along with it.
  void needWrites(const Node &Read, Span Self = {});

  ArrayRef<const Node *> Ignored; ///< Statements that are never added.
  /// Expressions that will give way to others, and so need nothing.
  struct Hole {
    const Expr *Written;
    const Frame *In;
    Span Nodes;
  };
  SmallVector<Hole> Holes;

  Statements Members;                  ///< A branch or loop stands for its header; what it holds is listed separately.
  llvm::SetVector<const Node *> Nodes; ///< All that the members evaluate.
  llvm::SetVector<const NamedDecl *> Names;
  llvm::SetVector<const Object *> LiveOnEntry; ///< The locals whose values may come from outside.

protected:
  /// Adds what a new member evaluates itself.
  virtual void needParts(const Node &Statement);
  virtual void needStep(const Node &Step, Span Self);
  virtual void needName(const NamedDecl &Name, const Node *Declaration, const Node &User);

  const KernelModel &Model;
  const Region &Text;

private:
  void needNames(const Stmt *Source, SmallVector<const Stmt *> Skipped, const Node &User);
  bool isInside(const Node &Step) const;
};

} // namespace memlift
