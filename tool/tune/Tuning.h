// In: a survey that took every legal site. Out: each kernel's variants, checked and timed, and the best of them.
//   Search proposes recipes, Planning makes edits of them, Building compiles and checks those, Measuring has a GPU
//   time them, and Ranking weighs the times. Record is what a bundle carries, so that its results can be applied later.
#pragma once

#include "tool/fix/Assessment.h"
#include "tool/fix/Replanning.h"

#include <deque>

namespace memlift::tuning {

/// How to plan a variant, on top of the user's own options.
struct Recipe {
  bool Eager = true;
  std::set<Setting> Settings; ///< Each for one site.
  auto operator<=>(const Recipe &) const = default;
};

enum class Speed { Faster, Slower, Same, TooNoisy, TooSmall, NoLaunch, Failed, NotTimed };
llvm::StringRef speedName(Speed Value);

/// Against the original, over the launches that count.
struct Timing {
  Speed Verdict = Speed::NotTimed;
  double Speedup = 0, Noise = 0;
};

struct Variant {
  std::string Name;
  Recipe How;
  bool IsReference = false; ///< It comes from another file, and never wins.
  const Variant *Parent = nullptr;
  std::optional<Setting> Move; ///< What it has that its parent lacks, if that is one setting.

  std::vector<Finding> Findings;              ///< As Survey::Findings. All are fixable.
  std::map<size_t, std::vector<Finding>> Own; ///< As Unit::Findings, by unit.
  std::string Digest;                         ///< Of the edits.

  bool Built = false;
  bool Failed = false;   ///< It cannot be timed, or cannot win.
  bool Withheld = false; ///< It has failed only by being unchecked.
  Verdict Check = Verdict::Same;
  std::string Reason; ///< Why it failed, or is not `same`.
  std::optional<Footprint> Cost;
  size_t Losses = 0;
  std::vector<Prediction> Parts;   ///< For each instantiation, with ptxas's figures.
  std::optional<double> Predicted; ///< The speed-up that those give together.
  std::map<Instance, gpu::BundledVariant> Code;

  std::optional<Timing> Time;

  void withholdIfUnchecked() {
    if (Check == Verdict::Unchecked && !Failed && !IsReference)
      Failed = Withheld = true;
  }
  bool competes() const { return Time && !Failed && !IsReference; }
};

/// What is tuned as one: all instantiations of a kernel, and any kernel that shares an edit with it.
struct Subject {
  std::string Name;
  Location Where;
  std::set<Instance> Instances;
  std::set<std::string> Unordered; ///< As in KernelVerdict, over all of them.
  std::deque<Variant> Variants;
  std::set<Recipe> Tried;
  const Variant *Centre = nullptr; ///< Where the search stands.
  std::vector<size_t> Entries;     ///< Its kernels in the latest bundle, counted over all files.

  Speed Result = Speed::NotTimed;
  std::string Reason;
  const Variant *Best = nullptr; ///< The winner, if Result is Faster.
  bool Written = false;

  bool isOpen() const { return Result != Speed::NoLaunch && Result != Speed::Failed; }
  std::set<size_t> units() const { return unitsOf(Instances); }
};

/// One run of `tune` or `bundle --variants`.
struct Campaign {
  const Selection &Files;
  Survey Base;
  ParseOptions Parsing;
  CheckOptions Checking;
  bool KeepUnchecked = false;
  Problems &Trouble;
  std::function<void(const llvm::Twine &)> Progress; ///< Called from one thread at a time.
  std::deque<Subject> Subjects;
  std::map<size_t, Build> Originals; ///< By unit.
  std::string Device;                ///< What timed the variants, in words.
};

} // namespace memlift::tuning
