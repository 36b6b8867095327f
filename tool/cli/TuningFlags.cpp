// The flags of `tune` and `bundle --variants`.
#include "tool/cli/Flags.h"

#include "llvm/Support/Program.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr int MaxVariants = 256, MaxSeconds = 86400;

} // namespace

Error readTuning(const Flags &Given, TuneOptions &Result) {
  Result = {Given.Variants, size_t(Given.MostVariants), {}, Given.Results, {splitWords(Given.Launcher)}};
  if (Given.Variants)
    Result.Against.assign(Given.Against.begin(), Given.Against.end());
  if (Given.TimeLimit.getNumOccurrences())
    Result.Running.TimeLimit = Given.TimeLimit;
  if (Given.MostVariants < 2 || Given.MostVariants > MaxVariants)
    return createStringError("--max-variants takes a number from 2 to " + Twine(MaxVariants));
  if (Given.Bundle && !Given.Variants && Given.MostVariants.getNumOccurrences())
    return createStringError("--max-variants needs --variants");
  if (Given.TimeLimit.getNumOccurrences() && (Given.TimeLimit < 1 || Given.TimeLimit > MaxSeconds))
    return createStringError("--timeout takes 1 to " + Twine(MaxSeconds) + " seconds");
  if (Given.Results.getNumOccurrences() && Given.Results.empty())
    return createStringError("--results needs a file: the results.json that a bundle's run wrote");
  if (!Given.Launcher.getNumOccurrences())
    return Error::success();
  if (!Given.Results.empty())
    return createStringError(
        "--results applies times that were taken already, and --launcher takes new ones; leave one out");
  if (Result.Running.Launcher.empty() || Result.Running.Launcher.front().empty())
    return createStringError("--launcher needs a command, such as \"srun --gres=gpu:1\"");
  if (const std::string &Program = Result.Running.Launcher.front(); !sys::findProgramByName(Program))
    return createStringError("--launcher names '" + Program + "', which is not on PATH");
  return Error::success();
}

} // namespace memlift
