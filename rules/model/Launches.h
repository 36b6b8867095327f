// In: a translation unit. Out: for each kernel, what its host code is known to launch it with.
// A part of a launch is given only if it is the same on every run, so a proof may rest on it.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <vector>

namespace clang {
class ASTContext;
class CallExpr;
class Expr;
class FunctionDecl;
} // namespace clang

namespace memlift {

/// Where the parts of a launch stand in a call.
struct LaunchCall {
  struct Part {
    const clang::Expr *Value = nullptr;
    llvm::SmallVector<llvm::StringRef, 3> Members; ///< Set if Value is a cudaLaunchConfig_t that holds the part.
  };
  const clang::Expr *Kernel = nullptr;
  Part Grid, Block, SharedBytes, Cluster;
  llvm::SmallVector<const clang::Expr *> Arguments; ///< Empty if they are passed as an array of pointers.
  bool Cooperative = false;
};

/// Knows `<<<`, and the runtime's functions that launch.
std::optional<LaunchCall> asLaunch(const clang::CallExpr &Call);

struct HostLaunch {
  std::optional<unsigned> Threads, Width; ///< Width is blockDim.x.
  std::optional<uint64_t> DynamicShared;
};

struct HostUses {
  std::vector<HostLaunch> Launches; ///< With one of which nothing is known, if the kernel's address goes elsewhere.
  bool Cooperative = false;         ///< Some launch may need all its blocks to be resident.
  bool MayPassShared = false;       ///< Some launch, in this build or another, may pass dynamic shared memory.
};

/// By the canonical declaration of each instantiation that the unit uses, or launches in text that an `#if` leaves out.
/// It does not see other units.
llvm::DenseMap<const clang::FunctionDecl *, HostUses> readHostUses(clang::ASTContext &Context);

} // namespace memlift
