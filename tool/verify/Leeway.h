// In: a launch on which a rewrite by hand touches memory that its original does not.
// Out: whether the program has those bytes all the same, and then the launch with room for them.
#pragma once

#include "tool/verify/Attempt.h"

namespace memlift::checking {

class Leeway {
public:
  Leeway(CpuDevice &Cpu, const PairedKernel &Subject, llvm::ArrayRef<GivenLaunch> Given);

  /// Returns whether it has changed the launch or its terms, so that it is worth comparing again.
  bool admit(const Outcome &Stray, const PreparedLaunch &Prepared, Attempt &Made, Terms &How);
  /// If only the rewrite has dynamic shared memory, the host sizes it in a way that no inferred launch knows.
  bool hostSizesSharedMemory() const;
  /// Returns whether so many bytes of it fit the default limit, and then gives the launch as many or more.
  bool giveSharedMemory(unsigned Bytes, Attempt &Made) const;
  /// Whether there are launch lines, and this one has more of a staged table than any of them.
  bool outgrowsTable(const LaunchLine &Line) const;

  /// The staged tables that were made as long as the rewrite needs, with no launch line to go by.
  std::set<size_t> Guessed;

private:
  int64_t volume(const LaunchLine &Line) const;
  bool spansDomain(size_t Argument) const;
  int64_t idleLength(const LaunchLine &Line, size_t Argument) const;

  const cpu::Module &Original;
  uint64_t StaticShared; ///< Of the rewrite.
  const PairedKernel &Subject;
  llvm::ArrayRef<GivenLaunch> Given;
  /// The arguments of which the original touches what its data names and the rewrite all, such as a histogram's bins.
  std::set<size_t> Tables;
};

} // namespace memlift::checking
