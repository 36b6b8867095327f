// The first half of inference: finding one launch on which the original does real work.
#pragma once

#include "tool/verify/infer/Infer.h"
#include "tool/verify/infer/Prober.h"

#include <random>

namespace memlift::checking {

struct Sample {
  Trial Values;
  Probe Result;
};

class Search {
public:
  Search(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options);

  /// A launch that works, and runs one block or one cluster. Whatever else happens goes to Found.
  std::optional<Sample> findBase();
  /// The same for one block shape, without random trials.
  std::optional<Sample> climb(const Dim3 &Block);

  /// Runs a trial, and notes an instruction that the executor lacks.
  Probe probe(const Trial &Values, Prober::Reject Standard = Prober::Reject::Racy);
  /// Whether the original ran clean, filled a tile if it has one, and wrote a result.
  bool works(const Probe &Result) const;
  /// Draws new values for some of the numbers and index buffers.
  Trial shake(Trial Values, bool All);
  /// A size at which the block is likely to do one whole tile's work.
  int64_t span(const Dim3 &Block) const;

  const PairedKernel &Subject;
  Prober Runner;
  std::set<int64_t> Hints;
  std::set<cpu::SourceChain> AllFills;
  std::vector<Dim3> KnownBlocks, GuessedBlocks;
  Inference Found;

private:
  Trial uniform(const Dim3 &Block, int64_t Size) const;
  std::optional<Sample> attempt(const Trial &Values);
  std::optional<Sample> shorten(const Trial &Values);
  std::optional<Sample> searchBlocks(llvm::ArrayRef<Dim3> Blocks);
  std::optional<Sample> attemptLong(const Trial &Values);
  std::optional<Sample> sampleGrid(Trial Values);
  bool exhausted() const;

  std::mt19937 Random;
  Probe Latest;
  std::optional<Trial> TooLong;  ///< The last trial with the likeliest block that reached the step limit.
  std::optional<Trial> TooLarge; ///< The first that needed more than the largest buffer.
  uint64_t PassEnd = 0;          ///< The value of Prober::Spent at which the current pass gives way to the next.
};

} // namespace memlift::checking
