// In: a unit's command, and texts that stand in for its files. Out: Clang's AST, which can be planned many times.
// Parsing takes seconds and planning milliseconds, so a run that plans many settings keeps its latest parses.
#pragma once

#include "tool/cache/Facts.h"
#include "tool/project/IncludeScan.h"
#include "tool/project/Unit.h"

#include <list>
#include <mutex>

namespace memlift {

struct Kernel;

/// A text that is given for this path is read before the source, though no file includes it yet.
constexpr llvm::StringLiteral ImpliedHeaderPath = "/memlift/implied/memlift.cuh";

/// For one thread at a time.
class Parse {
public:
  /// Takes Build, Tools, Arch, Reads and OnlyKernels from Start. Clang's own errors are no failure.
  static llvm::Expected<std::unique_ptr<Parse>> of(const Unit &Start, const FileTexts &Edited);
  ~Parse();

  /// Start, with all that it reads and its kernels.
  const Unit &unit() const;
  llvm::ArrayRef<Problem> errors() const;
  /// Clang reports nothing after a fatal error, so nothing in the AST can be trusted.
  bool isFatal() const;

  /// Whether the user's code may read differently for another architecture.
  bool testsArch() const;
  /// The start and the end of each part of the user's code that an `#if` leaves out.
  std::vector<std::pair<Location, Location>> skippedText() const;

  /// Adds the findings, and the files that they edit, to Into. Returns the kernels that an error has touched.
  /// Its predictions are for Launches, if that is given, and otherwise for expectedLaunches.
  std::vector<BrokenKernel> plan(const PlanOptions &Options, Unit &Into, const LaunchSource &Launches = nullptr);
  /// Only of a parse that is not fatal.
  const LaunchSource &expectedLaunches();
  /// Only of a parse that is not fatal. A kernel's model lasts as long as the call.
  void forEachKernel(llvm::function_ref<void(Kernel &)> Visit);
  /// If Name is not empty, only of the kernels with that plain or qualified name.
  void printModels(llvm::StringRef Name, llvm::raw_ostream &Out);
  /// Sets what the check needs: Catalogue, Uses and, for the Sources that Into has, Meant.
  void catalogue(Unit &Into);
  /// Only of a parse that is not fatal.
  Meanings meaningsIn(const FileTexts &Files);

  /// Whether the build's own compiler accepts the file. It is asked once.
  bool compiles();
  /// The kernel templates of which that compiler emits more instantiations than Clang has seen.
  std::vector<BrokenKernel> hiddenKernels();

private:
  class Frontend;
  explicit Parse(std::unique_ptr<Frontend> Clang);
  std::unique_ptr<Frontend> Clang;
};

/// What a run has learnt from reading files. Any thread may use it.
class ParseCache {
public:
  /// It keeps that many parses, besides those in use.
  explicit ParseCache(size_t Capacity) : Capacity(Capacity) {}

  /// Use has the parse to itself. If it crashes, the parse is not used again.
  llvm::Error with(const Unit &Start, const FileTexts &Edited, llvm::function_ref<llvm::Error(Parse &)> Use);

  /// As IncludeScan::filesOf.
  const std::set<std::string> &filesOf(const Command &Build);

private:
  struct Kept {
    std::tuple<Command, Target, std::set<std::string>, FileTexts> Key;
    std::unique_ptr<Parse> Parsed;
    cache::Inputs Read; ///< Each use rests on all of it.
  };

  size_t Capacity;
  std::mutex Lock;
  std::list<Kept> Idle; ///< The latest first.
  IncludeScan Scan;
  std::map<Command, std::set<std::string>> Scanned;
};

} // namespace memlift
