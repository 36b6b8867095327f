#include "bench/model/ByHand.h"

#include "bench/model/Replanning.h"
#include "rules/analysis/Profile.h"
#include "rules/analysis/Program.h"
#include "rules/cost/Workload.h"
#include "tool/project/Parse.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace memlift::recorded {
namespace {

using Launches = std::shared_ptr<const std::vector<Workload>>;

unsigned numberIn(StringRef Text) {
  unsigned Number = 0;
  to_integer(Text, Number);
  return Number;
}

/// Of a word such as `wide16:a,b`. A later word overrules an earlier one.
Error addStreams(StringRef Word, const KernelModel &Model, const Workload &Work, std::map<unsigned, Stream> &Into) {
  const auto [Head, Buffers] = Word.split(':');
  const StringRef Name = Head.take_while(isAlpha);
  const auto By = StringSwitch<std::optional<Stream::Way>>(Name)
                      .Case("ahead", Stream::Ahead)
                      .Case("ring", Stream::Ring)
                      .Case("kept", Stream::Kept)
                      .Case("wide", Stream::Wide)
                      .Case("warp", Stream::ByWarp)
                      .Case("common", Stream::Common)
                      .Case("again", Stream::Again)
                      .Default(std::nullopt);
  for (const StringRef Buffer : split(Buffers, ',')) {
    bool IsFound = false;
    for (const MemoryUse &Use : Work.Uses)
      if (const ValueDecl *Owner = Model.node(Use.Node).Targets.front()->Decl;
          By && Owner && Owner->getName() == Buffer && (By != Stream::Again || Use.Own.IsReread)) {
        Into[Use.Node] = {*By, Use.Node, numberIn(Head.drop_front(Name.size()))};
        IsFound = true;
      }
    if (!IsFound)
      return createStringError("'" + Word + "' names no way, or no access of the kernel");
  }
  return Error::success();
}

Expected<Change> changeOf(StringRef Text, const KernelModel &Model, const Workload &Work) {
  Change Made;
  std::map<unsigned, Stream> Streams;
  std::map<StringRef, StringRef> Settings;
  for (const StringRef Word : split(Text, ' '))
    if (Word.contains('='))
      Settings.insert(Word.split('='));
    else if (Error Failure = addStreams(Word, Model, Work, Streams))
      return Failure;
  const auto [Trips, Stages] = Settings["batch"].split('x');
  BatchedLoop Batch = {0, std::max(numberIn(Trips), 1U), std::max(numberIn(Stages), 1U),
                       std::max(numberIn(Settings["dealt"]), 1U)};
  for (const MemoryUse &Use : Work.Uses) {
    if (!Streams.contains(Use.Node))
      continue;
    Made.Streams.push_back(Streams[Use.Node]);
    Batch.Loop = Work.Bodies[Use.InBody].Node;
    if (!Trips.empty())
      Made.Batches.push_back(Batch);
  }
  Made.Tests = numberIn(Settings["tests"]);
  return Made;
}

Error describeKernel(Kernel &In, ArrayRef<Cells> Rows, MutableArrayRef<Recorded> Into) {
  const Launches Known = workloadsOf(In);
  const Launches Guessed = std::make_shared<const std::vector<Workload>>(guessedWorkloadsOf(In));
  for (auto [Number, Row] : enumerate(Rows)) {
    if (Row.at("kernel") != In.Model.kernel().getName())
      continue;
    const auto Timed = std::ranges::find(*Known, numberIn(Row.at("blocks")), &Workload::Blocks);
    if (Timed == Known->end())
      return createStringError("'" + Row.at("kernel") + "' has no launch line of " + Row.at("blocks") + " blocks");
    Expected<Change> Made = changeOf(Row.at("change"), In.Model, *Timed);
    if (!Made)
      return Made.takeError();
    Made->AddedShared = numberIn(Row.at("shared_bytes")) - numberIn(Row.at("plain_shared_bytes"));
    Into[Number].Phases = {{.Launches = std::make_shared<const std::vector<Workload>>(1, *Timed), .Made = *Made}};
    Into[Rows.size() + Number].Phases = {{.Launches = Guessed, .Made = *Made}};
  }
  return Error::success();
}

} // namespace

Expected<std::vector<Recorded>> describeByHand(StringRef Table, StringRef Source) {
  Expected<Unit> Start = unitOf(Source);
  std::unique_ptr<Parse> Parsed;
  if (Error Failure = Start ? parseCleanly(*Start, {}).moveInto(Parsed) : Start.takeError())
    return Failure;
  const std::vector<Cells> Rows = cellsOf(Table);
  std::vector<Recorded> All(2 * Rows.size());
  Error Failures = Error::success();
  Parsed->forEachKernel([&](Kernel &In) { Failures = joinErrors(std::move(Failures), describeKernel(In, Rows, All)); });
  if (Failures)
    return Failures;
  for (const auto [Row, Entry] : zip(Rows, All))
    if (Entry.Phases.empty())
      return createStringError("the source does not define '" + Row.at("kernel") + "'");
  return All;
}

} // namespace memlift::recorded
