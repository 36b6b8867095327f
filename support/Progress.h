// One line on standard error that says what a long run is doing. It shows only on a terminal, and only after a second.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <atomic>
#include <string>

namespace memlift {

/// A step of the run, for as long as it lives. The line shows the latest step, and is erased when the first one ends.
class Progress {
public:
  /// With a Total, the line counts up to it.
  explicit Progress(llvm::StringRef Doing, size_t Total = 0);
  ~Progress();

  /// Erases the line for good.
  static void hide();

  void advance() { ++Finished; }
  std::string describe() const;

private:
  std::string Doing;
  size_t Total;
  std::atomic<size_t> Finished = 0;
};

/// As forEachInParallel, as a step.
void forEachWithProgress(llvm::StringRef Doing, size_t Count, llvm::function_ref<void(size_t)> Work);

} // namespace memlift
