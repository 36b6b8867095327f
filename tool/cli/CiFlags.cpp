// The flags that narrow a run, or what it reports.
#include "tool/cli/Flags.h"

using namespace llvm;

namespace memlift {
namespace {

Expected<ci::Shard> readShard(StringRef Text) {
  auto [Index, Count] = Text.split('/');
  ci::Shard Result;
  if (Index.getAsInteger(10, Result.Index) || Count.getAsInteger(10, Result.Count) || !Result.Index ||
      Result.Index > Result.Count)
    return createStringError("--shard takes I/N with I from 1 to N, such as 1/4, and not '" + Text + "'");
  return Result;
}

} // namespace

Error readCi(const Flags &Given, CiOptions &Result) {
  // An unset variable in a CI script must not quietly turn a flag off.
  for (const cl::opt<std::string> *Each : {&Given.ChangedSince, &Given.Baseline, &Given.WriteBaseline})
    if (Each->getNumOccurrences() && Each->empty())
      return createStringError("--" + Each->ArgStr + " has an empty " + Each->ValueStr +
                               "; give one, or leave the flag out");
  if (!Given.Baseline.empty() && !Given.WriteBaseline.empty())
    return createStringError("--baseline reads a baseline, and --write-baseline updates one; leave one out");
  Result.ChangedSince = Given.ChangedSince;
  Result.WriteBaseline = !Given.WriteBaseline.empty();
  Result.Baseline = Result.WriteBaseline ? Given.WriteBaseline : Given.Baseline;
  return Given.Shard.getNumOccurrences() ? readShard(Given.Shard).moveInto(Result.Share) : Error::success();
}

} // namespace memlift
