// In: a kernel. Out: its loops and runs that store through a table of pointers, and what is known about each.
#pragma once

#include "rules/model/Annotation.h"
#include "rules/plan/Planning.h"

namespace memlift::multimem {

/// The way from an lvalue back to the pointer that it is an offset from.
struct Trail {
  struct Step {
    const DeclRefExpr *Name; ///< Of a local that keeps its initial value.
    const Expr *Load;        ///< Null if the local is no pointer.
  };
  SmallVector<Step, 2> Locals;
  const Expr *Load = nullptr; ///< `peers[p]`.
  const Node *Read = nullptr; ///< Its node.
  bool Packed = false;        ///< It passes a member that may be less aligned than its type.
};

/// Nothing unless the pointer is loaded from an array or a struct.
std::optional<Trail> trace(const KernelModel &Model, const Expr &Place, const Frame &In);

/// A statement that assigns, or calls `store` on a cuda::atomic or cuda::atomic_ref.
struct PeerStore {
  const Node *Statement = nullptr;
  const Node *Effect = nullptr; ///< The write, or the call.
  const Expr *Place = nullptr, *Value = nullptr;
  const CXXRecordDecl *Atomic = nullptr;
  Trail From;
  const Expr *Replica = nullptr; ///< The part of the site's own text that stands for the peer's pointer.
  const Annotation *Mapped = nullptr;

  bool isStrong() const { return Atomic || Effect->Volatile; }
  Reason because(StringRef Text) const { return {Text.str(), Statement->location(), "the store is here"}; }
};

struct Broadcast {
  const Node *Loop = nullptr;        ///< Null for an unrolled run.
  const Node *Guard = nullptr;       ///< The `if (p < world)` that is all the body of a loop of fixed length.
  SmallVector<const Node *> Written; ///< The loop, or the statements of the run.
  SmallVector<PeerStore, 1> Stores;

  const Node &first() const { return *Written.front(); }
  Span span() const { return {Written.front()->Index, Written.back()->End}; }
  /// What is done for one peer.
  const Node &body() const { return Guard ? *Guard->Children[1] : Loop ? Loop->body() : first(); }
  /// Whether the node is one of the stores, or inside one.
  bool stores(const Node &Step) const;
};

SmallVector<Broadcast, 1> findBroadcasts(Kernel &In, const SourceText &Source);

/// The variable, if it is a cuda::atomic_ref, or the temporary one, is made from this lvalue.
const Expr *referentOf(const Expr &Construction);

/// `<order, scope>` as memlift.cuh has them; empty for a weak store.
OrReason<std::string> spellSemantics(const PeerStore &Store, const ASTContext &Context);

// Coverage.cpp

/// For KernelModel::remembered, since the stores point to them.
struct Annotations {
  explicit Annotations(const KernelModel &Model) : Lines(readAnnotations(Model.kernel())) {}
  const OrReason<std::vector<Annotation>> Lines;
};

/// What the kernel's parameter or member holds; for an array, its address. Nothing if the kernel never reads it.
std::optional<Polynomial> valueOf(Arithmetic &Values, const Path &Named);
/// The annotation of the table that the pointer is read from, or null.
const Annotation *tableOf(Kernel &In, const Node &Read);
/// The K of a loop that runs while `p < K`, and so K times, if it is a constant that can be named before the loop.
const Expr *fixedLengthOf(Arithmetic &Values, const Node &Loop);
/// Why the site may not store to just the replicas that are mapped.
std::optional<Reason> checkCoverage(Arithmetic &Values, const Broadcast &Site);

// Fences.cpp

enum class Reach {
  None,
  ByArgument, ///< Only if another argument points into a replica.
  Possible,
};
/// Whether the access may be to a replica that the site stores to.
Reach reachOf(Kernel &In, const Broadcast &Site, const Node &Access);

/// The hand-overs between the multicast address and the ordinary ones.
struct Fences {
  const Node *Before = nullptr, *After = nullptr; ///< What calls for a fence on that side.
  const Node *Round = nullptr;                    ///< The statement that they enclose; null for the stores alone.
  const Node *PerStore = nullptr;                 ///< The access that keeps them in a loop with no other hand-over.
};
Fences placeFences(Kernel &In, const Broadcast &Site);

// Rewrite.cpp

/// The statements of the body that a store to all peers at once still needs.
SmallVector<const Node *> neededStatements(const KernelModel &Model, const Broadcast &Site);
OrReason<EditList> rewrite(Kernel &In, const SourceText &Source, const Broadcast &Site, const Fences &Needed);

} // namespace memlift::multimem
