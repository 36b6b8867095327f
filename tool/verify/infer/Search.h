// The first half of inference: finding one launch on which the original does real work.
#pragma once

#include "tool/verify/infer/Prober.h"

#include <random>

namespace memlift::checking {

struct Sample {
  Trial Values;
  Probe Result;
};

class Search {
public:
  /// Pattern is as for Prober.
  Search(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options,
         const LaunchLine *Pattern = nullptr);

  /// A launch that works, and runs one block or one cluster. Whatever else happens goes to the members below.
  std::optional<Sample> findBase();
  /// The pattern in one block or cluster, or else as it is, if that works and is short enough to be run many times.
  std::optional<Sample> fitPattern();
  /// As findBase, for one block shape and without random trials.
  std::optional<Sample> climb(const Dim3 &Block);

  /// Runs a trial, and notes an instruction that the executor lacks.
  Probe probe(const Trial &Values, Prober::Reject Standard = Prober::Reject::Racy);
  /// Whether the original ran clean, filled a tile if it has one, and wrote a result.
  bool works(const Probe &Result) const;
  /// Draws new values for some of the numbers and index buffers.
  Trial shake(Trial Values, bool All);
  /// Every size and index range is Size.
  Trial uniform(const Dim3 &Block, int64_t Size) const;
  /// Multiplies each plain integer.
  Trial scaled(Trial Values, int64_t Factor) const;
  /// The values at which the kernel's comparisons of a number, or of a buffer's contents, change their answers.
  std::vector<Comparand> comparands(size_t Slot) const;
  /// A size at which the block is likely to do one whole tile's work.
  int64_t span(const Dim3 &Block) const;

  const PairedKernel &Subject;
  const InferenceOptions &Options;
  Prober Runner;
  std::vector<size_t> Counts; ///< The slots that are plain integers.
  std::vector<cpu::Point> Points;
  std::set<int64_t> Hints;
  std::set<cpu::SourceChain> AllFills;
  std::vector<Dim3> KnownBlocks, GuessedBlocks;

  std::optional<Sample> Obstacle; ///< As Inference::Obstacle.
  std::optional<LaunchLine> Idle; ///< The first launch that ran clean, whether or not it did anything.
  std::vector<Sample> Failures;   ///< Every trial that ended in a fault, under Prober::Audit.
  std::optional<Trial> TooLong;   ///< The last trial with the likeliest block that reached the step limit.

private:
  std::optional<Sample> findBaseInCluster();
  bool stuck() const { return Obstacle && Obstacle->Result.failed(cpu::Fault::Kind::Unmodelled); }
  std::optional<Sample> attempt(const Trial &Values);
  std::optional<Sample> shorten(const Trial &Values);
  std::optional<Sample> searchBlocks(llvm::ArrayRef<Dim3> Blocks);
  std::optional<Sample> searchLeniently(llvm::ArrayRef<Dim3> Likely, llvm::ArrayRef<Dim3> All);
  std::optional<Sample> attemptLong(const Trial &Values);
  std::optional<Sample> sampleGrid(Trial Values);
  bool exhausted() const;

  std::mt19937 Random;
  Probe Latest;
  std::optional<Dim3> Cluster;   ///< As Trial::Cluster.
  std::optional<Trial> TooLarge; ///< The first that needed more than the largest buffer.
  uint64_t PassEnd = 0;          ///< The value of Prober::Spent at which the current pass gives way to the next.
};

} // namespace memlift::checking
