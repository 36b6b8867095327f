// In: a translation unit. Out: for each kernel, what its host code is known to launch it with.
// A part of a launch is given only if it is the same on every run, so a proof may rest on it.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <functional>
#include <optional>
#include <vector>

namespace clang {
class ASTContext;
class CallExpr;
class Expr;
class FunctionDecl;
class NamedDecl;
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
  const clang::CallExpr *Call = nullptr; ///< If it is one of the runtime's functions.
};

/// Knows `<<<`, and the runtime's functions that launch.
std::optional<LaunchCall> asLaunch(const clang::CallExpr &Call);

/// Whether memlift.cuh declares it under this name.
bool isFromHeader(const clang::NamedDecl &Declared, llvm::StringRef Name);
/// The call of that function, under any conversions. Null for anything else.
const clang::CallExpr *asHeaderCall(const clang::Expr &Value, llvm::StringRef Name);

struct HostLaunch {
  std::optional<unsigned> Threads, Width; ///< Width is blockDim.x.
  std::optional<uint64_t> DynamicShared;
};

/// A launch that a kernel is likely to get, for predictions. No proof may rest on it.
struct ExpectedLaunch {
  struct Argument {
    std::optional<int64_t> Value;  ///< Of an integer.
    std::optional<uint64_t> Bytes; ///< Of the buffer that a pointer is to.
  };
  struct Shape {
    int64_t X = 1, Y = 1, Z = 1;
  };
  std::optional<Shape> Grid, Block;
  uint64_t DynamicShared = 0;
  std::vector<Argument> Arguments; ///< By parameter. There may be fewer.
};
/// Those of one instantiation of a kernel, from its launch lines and from host code.
using LaunchSource = std::function<std::vector<ExpectedLaunch>(const clang::FunctionDecl &)>;

struct HostUses {
  std::vector<HostLaunch> Launches; ///< With one of which nothing is known, if the kernel's address goes elsewhere.
  bool Cooperative = false;         ///< Some launch may need all its blocks to be resident.
  bool MayPassShared = false;       ///< Some launch, in this build or another, may pass dynamic shared memory.
};

/// By the canonical declaration of each instantiation that the unit uses, or launches in text that an `#if` leaves out.
/// It does not see other units.
llvm::DenseMap<const clang::FunctionDecl *, HostUses> readHostUses(clang::ASTContext &Context);

} // namespace memlift
