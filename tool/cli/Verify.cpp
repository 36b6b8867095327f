#include "tool/cli/Commands.h"

#include "tool/project/Progress.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace memlift {

void verify(const Options &Given, const Selection &Files, Report &Done) {
  std::vector<BuiltUnit> Pairs = buildPairs(Given, Files, Done);
  std::vector<std::vector<Assessment>> Rows(Pairs.size());
  std::vector<std::string> Failures(Pairs.size());
  forEachWithProgress("checking", Pairs.size(), [&](size_t Index) {
    BuiltUnit &Pair = Pairs[Index];
    Failures[Index] =
        toString(assess(*Pair.Parsed, std::move(Pair.Built), Pair.Applied, Given.Checking).moveInto(Rows[Index]));
  });
  for (auto [Pair, Kernels, Failure] : zip_equal(Pairs, Rows, Failures)) {
    append_range(Done.Kernels, Kernels);
    if (!Failure.empty())
      Done.Trouble.error(Pair.Parsed->Build.File, Failure);
  }

  if (Done.Kernels.empty()) {
    if (!Given.Against.empty() && !Given.Checking.Kernel.empty() && Done.Trouble.Errors.empty())
      Done.Trouble.error("", "the file has no kernel named '" + Given.Checking.Kernel + "'");
    Done.raise(Ending::Unchecked);
    Done.Summary =
        !Done.Trouble.Errors.empty() ? "Nothing was checked."
        : Given.Against.empty()
            ? "Nothing was checked: there is nothing to rewrite. To check a rewrite of your own, use --against."
            : "Nothing was checked: there is no kernel, or only templates that nothing instantiates.";
    return;
  }
  std::vector<std::string> Counts;
  for (auto [Result, Consequence] : {std::pair(Verdict::Same, Ending::Fine),
                                     {Verdict::Wrong, Ending::Found},
                                     {Verdict::Unchecked, Ending::Unchecked}})
    if (size_t Count = count_if(Done.Kernels, [&](const Assessment &Row) { return Row.Check.Result == Result; })) {
      Counts.push_back(utostr(Count) + " " + verdictName(Result).str());
      Done.raise(Consequence);
    }
  Done.Summary = counted(Done.Kernels.size(), "kernel") + ": " + join(Counts, ", ") + ".";
}

} // namespace memlift
