// In: the PTX that nvcc produced, a launch, and a schedule for threads and async copies.
// Out: the final bytes of every buffer and the lines that ran, or the first fault with its source lines.
// Nothing here compares two runs or knows about rewrites.
#pragma once

#include "tool/verify/Launch.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <optional>

namespace memlift::cpu {

struct SourceLine {
  std::string File;
  unsigned Line = 0;
  auto operator<=>(const SourceLine &) const = default;
};

/// Where an instruction came from: the innermost line first, then each call that it was inlined at.
using SourceChain = std::vector<SourceLine>;

struct Schedule {
  /// When an async copy reads its source and lands: as it is issued, or at the wait that completes it.
  enum class Landing { Early, Late } Copies = Landing::Late;
  enum class Order { Forward, Backward, Shuffled } Threads = Order::Forward;
  uint64_t Seed = 0;
  uint64_t StepLimit = 200'000'000; ///< Instructions, summed over all threads.
};

struct Fault {
  enum class Kind {
    Unmodelled, ///< Not the kernel's fault: an instruction or external call that the executor lacks.
    StepLimit,
    BadLaunch, ///< The driver would refuse it: block shape, shared memory, argument sizes.
    OutOfBounds,
    Misaligned,
    InFlight, ///< An access to the source or destination of a copy that has not been waited for.
    Race,
    Uninitialised,
    Deadlock,
    Protocol, ///< A misused barrier, mbarrier or fence.
    Trap,
  };
  Kind What = Kind::Trap;
  std::string Message; ///< One sentence: the cause, the memory by name, and the threads.
  SourceChain Where;
  SourceChain Other; ///< The earlier access, for faults that have two.
};

/// An instruction that ran at least once and wrote shared memory.
struct SharedWrite {
  SourceChain Where;
  bool Async = false; ///< An async copy that read at least one byte of its source.
};

struct Run {
  std::optional<Fault> Failure;
  std::vector<Bytes> Buffers;      ///< As Launch::Buffers, after the run. Pointer slots are as they were given.
  std::vector<Variable> Variables; ///< Every `__device__` variable that the kernel can reach, after the run.
  /// For each buffer, one flag a byte: whether any thread read or wrote it.
  std::vector<std::vector<bool>> Touched;
  std::vector<SharedWrite> SharedWrites;
  bool UsedAsync = false; ///< If not, Schedule::Copies made no difference.
  uint64_t Steps = 0;
};

/// A parsed PTX file. One module can run launches on several threads at once.
class Module {
public:
  /// Fails only on text that is not PTX. An unknown instruction is a fault when it is executed.
  static llvm::Expected<Module> parse(llvm::StringRef Ptx);
  Module(Module &&) noexcept;
  Module &operator=(Module &&) noexcept;
  ~Module();

  /// The mangled names of the kernels.
  std::vector<std::string> kernels() const;
  /// Every instruction of the kernel and its callees that can write shared memory, run or not.
  std::vector<SharedWrite> sharedWrites(llvm::StringRef Kernel) const;
  Run run(llvm::StringRef Kernel, const Launch &Given, const Schedule &Plan) const;

  struct Program;

private:
  explicit Module(std::unique_ptr<Program> Parsed);
  std::unique_ptr<Program> Code;
};

} // namespace memlift::cpu
