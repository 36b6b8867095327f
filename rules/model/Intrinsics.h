// What functions without a body, and inline PTX, do.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

struct Intrinsic {
  std::optional<Node::Kind> Effect; ///< Besides what it does through its pointer arguments.
  enum Access { None, Reads, Writes, ByConstness, Updates, Maps } Pointers = None;
  bool Volatile = false;
  unsigned Align = 1; ///< What it demands of addresses in memory.
  std::optional<uint8_t> ThreadAxis;
  bool MakesPointers = false; ///< It may return or store a pointer to any memory, and not just those that it is given.
};

Intrinsic describeIntrinsic(const FunctionDecl &Function, const Expr &Call);
Intrinsic describeAssembly(const GCCAsmStmt &Assembly);

/// Whether the body tells more than describeIntrinsic does.
bool hasTransparentBody(const FunctionDecl &Function);

/// Whether a call to this copy or move constructor or assignment just copies the object's bytes.
bool copiesBytes(const FunctionDecl *Function);

/// Whether the function belongs to memlift.cuh.
bool isInDeviceHeader(const FunctionDecl &Function);

/// What a function of memlift.cuh does, as the inline namespace round it says. Its body cannot tell, since that is a
/// fallback on some targets. A function that says nothing, as in older copies, may start or wait for copies.
enum class HeaderEffect {
  Async,
  Computes, ///< Its result depends only on the values of its arguments.
  Stores,   ///< Assigning to its result stores to its argument.
};
HeaderEffect effectInHeader(const FunctionDecl &Function);

/// Whether the step is part of how the toolkit makes an asynchronous copy, or waits for one.
bool isInAsyncLibrary(const Node &Step);

} // namespace memlift
