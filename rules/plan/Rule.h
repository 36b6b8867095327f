// All that is known of a rule outside its folder. rules/Rules.def lists the functions that give these.
#pragma once

#include "rules/Finding.h"

#include "llvm/ADT/ArrayRef.h"

namespace memlift {

class Batching;
class Planning;
struct Kernel;
struct Occurrence;

/// An option of a rewrite that only timing can settle.
struct KnobKind {
  llvm::StringRef Name;
  std::vector<llvm::StringRef> Values;
  /// If not empty, a search does not turn it, but holds it at this value; with --eager, at its first.
  llvm::StringRef InSearch;
  llvm::StringRef Rule; ///< knobKinds fills it in.
};

struct Rule {
  llvm::StringRef Name;
  llvm::StringRef LeftAlone; ///< Starts the message of a site that it does not take: "copy left as it is".
  Phase When = Phase::Move;
  unsigned FirstArch = 0;
  llvm::StringRef Instruction; ///< What older architectures lack.
  std::vector<KnobKind> Knobs; ///< Those that change the most first.
  std::optional<SiteProof> InKernel;
  /// It has a finding for each store of a loaded value to shared memory, so others need not say why they have none.
  bool ExplainsEveryFill = false;
  /// The later rules that may want the accesses of its sites. It leaves them a site where they gain more.
  std::vector<llvm::StringRef> Rivals;
  /// Set if nearly every kernel has a site, so that a report only counts those with no gain. It is what it calls one.
  llvm::StringRef CountedAs;

  /// Calls Planning::add or Planning::refuse for each of its sites in one instantiation of a kernel.
  void (*Find)(Planning &, Kernel &) = nullptr;
  /// Is given one site, in all instantiations and callers, and hands its answers to Planning::settle.
  void (*Propose)(Planning &, llvm::ArrayRef<Occurrence>) = nullptr;
  /// If set, it claims what it can of the streams that another rule has left in a thread's loop.
  void (*Join)(Batching &) = nullptr;
};

} // namespace memlift
