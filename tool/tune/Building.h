// In: planned variants. Out: their code, and their verdicts on the CPU.
// The compiler's time dominates, so each call builds one variant of every kernel in the file.
#pragma once

#include "tool/fix/Launchable.h"
#include "tool/tune/Tuning.h"

#include <mutex>

namespace memlift::tuning {

class Builder {
public:
  explicit Builder(Campaign &Work) : Work(Work) {}

  /// Builds and checks each variant that has not been yet.
  void buildNew();
  /// Makes a variant of each of the unit's kernels from another file's build.
  void addReference(const std::string &Name, size_t UnitIndex, const Versions &Built);

private:
  /// A mirror holds one text at a time, so a unit gets another for each job that it has at once.
  struct Lane {
    Unit Parsed;
    std::optional<Workbench> Bench;
  };
  struct Member {
    Subject *Kernel;
    Variant *Chosen;
  };

  void buildBatch(size_t UnitIndex, llvm::ArrayRef<Member> Batch, Lane &Place);
  llvm::Error check(size_t UnitIndex, const Unit &Parsed, llvm::ArrayRef<Member> Batch, const Rewrite &Made,
                    llvm::ArrayRef<const Finding *> Applied);
  void fail(llvm::ArrayRef<Member> Batch, const std::string &Why);

  Campaign &Work;
  std::mutex Lock; ///< For Work and Idle.
  std::map<size_t, std::vector<std::unique_ptr<Lane>>> Idle;
};

} // namespace memlift::tuning
