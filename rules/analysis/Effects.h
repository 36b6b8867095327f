// What a part of a kernel does that other code, or other threads, can notice.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// Whether code that the model cannot see could name the object or hold its address.
bool isReachableUnseen(const Object &Memory);

/// Whether the node may order this thread's accesses with another's: a barrier, fence, atomic or volatile access, or
/// anything unseen.
bool synchronises(const Node &Step);

/// Whether the nodes write nothing but the locals of the calls that they make, and have no other effect.
bool isPure(const KernelModel &Model, Span Part);

/// Whether the statement is one block barrier and nothing else, however it is spelled.
bool isBarrierStatement(const KernelModel &Model, const Node &Statement);

/// The call by which the user's code enters the toolkit on its way to the node, and whose frame has it. Null if the
/// node is in no call of the toolkit's.
std::pair<const CallExpr *, const Frame *> toolkitCallOf(const Node &Step);

/// Whether the access belongs to a call such as `atomicAdd(p, v);`, whose result nothing uses. Such a thread learns
/// nothing from it, and so cannot be waiting for another.
bool isReduction(const Node &Access);

/// The first node in Part that satisfies Test, or null.
const Node *findNode(const KernelModel &Model, Span Part, llvm::function_ref<bool(const Node &)> Test);

/// Whether a write in Part, other than Except, may change this variable in any frame.
bool isAssignedIn(const KernelModel &Model, Span Part, const Decl &Variable, const Node *Except = nullptr);

/// A noun phrase for a node that synchronises: "an atomic operation".
StringRef describeEffect(const Node &Step);

/// The name of the function that the expression calls; empty if it is no call, or the function has no plain name.
StringRef calleeNameOf(const Stmt *Source);

/// Whether Inner is Outer or was called from it.
bool isCalledFrom(const Frame *Inner, const Frame &Outer);

} // namespace memlift
