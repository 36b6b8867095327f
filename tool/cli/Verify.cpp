#include "tool/cli/Commands.h"

#include "support/Progress.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace memlift {
namespace {

struct UnitRows {
  std::vector<Assessment> Compared;
  std::vector<LoneAssessment> Alone;
};

Error checkUnit(const BuiltUnit &Pair, const Options &Given, UnitRows &Rows) {
  const bool Against = !Given.Against.empty();
  if (Against || !Pair.Applied.empty())
    if (Error Failure = assess(*Pair.Parsed, Pair.Built, Pair.Applied, Given.Checking).moveInto(Rows.Compared))
      return Failure;
  if (Against)
    return Error::success();
  if (Error Failure = assessAlone(*Pair.Parsed, Pair.Built, Given.Checking).moveInto(Rows.Alone))
    return Failure;
  // A comparison passes over the launches on which the original fails, so a rewritten kernel runs alone as well.
  erase_if(Rows.Alone, [&](const LoneAssessment &Row) {
    return Row.Check.Result != LoneVerdict::Kind::Faulty &&
           any_of(Rows.Compared, [&](const Assessment &Other) { return Other.Check.Symbol == Row.Check.Symbol; });
  });
  return Error::success();
}

void summarise(Report &Done) {
  std::map<std::pair<std::string, std::string>, std::string> ByKernel;
  for (const Assessment &Row : Done.Kernels)
    ByKernel[{Row.Unit, Row.Check.Symbol}] = verdictName(Row.Check.Result);
  for (const LoneAssessment &Row : Done.Alone)
    if (std::string &Name = ByKernel[{Row.Unit, Row.Check.Symbol}]; Name != "wrong")
      Name = Row.Check.resultName();
  std::vector<std::string> Counts;
  for (auto [Name, Consequence] : {std::pair("same", Ending::Fine),
                                   {"clean", Ending::Fine},
                                   {"wrong", Ending::Found},
                                   {"faulty", Ending::Found},
                                   {"unchecked", Ending::Unchecked}})
    if (size_t Count = count(make_second_range(ByKernel), Name)) {
      Counts.push_back(utostr(Count) + " " + Name);
      Done.raise(Consequence);
    }
  Done.Summary = counted(ByKernel.size(), "kernel") + ": " + join(Counts, ", ") + ".";
}

} // namespace

void verify(const Options &Given, const Selection &Files, Report &Done) {
  const std::vector<BuiltUnit> Pairs = buildPairs(Given, Files, Done);
  std::vector<UnitRows> Rows(Pairs.size());
  std::vector<std::string> Failures(Pairs.size());
  forEachWithProgress("checking", Pairs.size(),
                      [&](size_t Index) { Failures[Index] = toString(checkUnit(Pairs[Index], Given, Rows[Index])); });
  for (auto [Pair, Kernels, Failure] : zip_equal(Pairs, Rows, Failures)) {
    append_range(Done.Kernels, Kernels.Compared);
    append_range(Done.Alone, Kernels.Alone);
    if (!Failure.empty())
      Done.Trouble.error(Pair.Parsed->Build.File, Failure);
  }
  if (!Done.Kernels.empty() || !Done.Alone.empty())
    return summarise(Done);

  if (!Given.Checking.Kernel.empty() && Done.Trouble.Errors.empty())
    Done.Trouble.error("", "the file has no kernel named '" + Given.Checking.Kernel + "'");
  Done.raise(Ending::Unchecked);
  Done.Summary = !Done.Trouble.Errors.empty()
                     ? "Nothing was checked."
                     : "Nothing was checked: there is no kernel, or only templates that nothing instantiates.";
}

} // namespace memlift
