// In: a translation unit. Out: for each kernel, what its host code is known to launch it with.
// A part of a launch is given only if it is the same on every run, so a proof may rest on it.
#pragma once

#include "llvm/ADT/DenseMap.h"

#include <optional>
#include <vector>

namespace clang {
class ASTContext;
class FunctionDecl;
} // namespace clang

namespace memlift {

struct HostLaunch {
  std::optional<unsigned> Threads;
  std::optional<uint64_t> DynamicShared;
};

struct HostUses {
  std::vector<HostLaunch> Launches; ///< With one of which nothing is known, if the kernel's address goes elsewhere.
  bool Cooperative = false;         ///< Some launch may need all its blocks to be resident.
};

/// By the canonical declaration of each instantiation that the unit uses. It sees neither other units, nor text that
/// an `#if` leaves out.
llvm::DenseMap<const clang::FunctionDecl *, HostUses> readHostUses(clang::ASTContext &Context);

} // namespace memlift
