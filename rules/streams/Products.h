// In: a value or a statement. Out: the products and the sums in it that nvcc or ptxas may fuse.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// Of floating-point values, or of halves.
bool isProduct(const Stmt &Source, const ASTContext &Context);
/// Calls Visit for the sums of a statement or a condition, but not for those of the statements in it.
void forEachSum(const Stmt *Source, llvm::function_ref<void(const Expr &)> Visit);

/// The read that the expression itself makes, or null.
const Node *readBy(const KernelModel &Model, const Expr &Source, const Frame &In);

/// The products that a value may be, as it is or negated, also by way of locals and calls.
class Products {
public:
  /// With a Carrier, only those that an earlier trip of that loop has made.
  explicit Products(const KernelModel &Model, const Node *Carrier = nullptr) : Model(Model), Carrier(Carrier) {}

  void add(const Node &Write) { add(Write, !Carrier); }
  void add(const Expr &Value, const Frame &In) { add(Value, In, !Carrier); }

  llvm::SetVector<std::pair<const Expr *, const Frame *>> Found;

private:
  void add(const Node &Write, bool Counts);
  void add(const Expr &Value, const Frame &In, bool Counts);
  void addWritesSeenBy(const Node &Read, bool Counts);

  const KernelModel &Model;
  const Node *Carrier;
  llvm::DenseSet<const Node *> Seen[2];
};

} // namespace memlift
