#include "tool/tune/Building.h"

#include "rules/cost/Forecast.h"
#include "support/Paths.h"
#include "support/Process.h"
#include "tool/tune/Planning.h"
#include "tool/verify/Pairing.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::tuning {
namespace {

void weigh(Variant &Chosen, const Assessment &Row, bool KeepUnchecked) {
  if (!Chosen.Cost)
    Chosen.Cost = Row.After;
  Chosen.Losses += Row.Losses.size();
  for (const Payoff &Each : Row.Payoffs) {
    Chosen.Parts.push_back(Each.Built);
    Chosen.Predicted = combine(Chosen.Parts).Speedup;
  }
  if (auto Broken = find_if(Row.Losses, std::mem_fn(&Loss::breaksLaunch));
      Broken != Row.Losses.end() && Chosen.Check != Verdict::Wrong) {
    Chosen.Failed = true;
    Chosen.Withheld = false;
    Chosen.Reason = "a launch could fail, as " + Broken->describe();
    return;
  }
  if (Row.Check.Result == Verdict::Same || Chosen.Check == Verdict::Wrong)
    return;
  Chosen.Check = Row.Check.Result;
  Chosen.Reason = Row.Check.Reason;
  Chosen.Failed |= Chosen.Check == Verdict::Wrong;
  Chosen.Withheld &= Chosen.Check != Verdict::Wrong;
  if (!KeepUnchecked)
    Chosen.withholdIfUnchecked();
}

void warnOfOrder(const Subject &Kernel, Problems &Trouble) {
  Problem Warning{
      Kernel.Where,
      "'" + Kernel.Name +
          "' is unlikely to be tuned: its result depends on the order of its threads, "
          "as when an atomic counter hands out places, and a GPU times only what it can compare; a launch line with "
          "`zeros` for its inputs may give the same bytes in any order"};
  if (!is_contained(Trouble.Warnings, Warning))
    Trouble.Warnings.push_back(std::move(Warning));
}

} // namespace

void Builder::buildNew() {
  // By turn first, so that jobs that run at once are for different units where there are enough.
  std::map<std::pair<size_t, size_t>, std::vector<Member>> Batches;
  for (Subject &Kernel : Work.Subjects) {
    size_t Turn = 0;
    for (Variant &Each : Kernel.Variants) {
      if (std::exchange(Each.Built, true))
        continue;
      for (size_t Index : Kernel.units())
        Batches[{Turn, Index}].push_back({&Kernel, &Each});
      ++Turn;
    }
  }

  auto Jobs = to_vector(make_pointer_range(Batches));
  size_t Finished = 0;
  forEachInParallel(Jobs.size(), [&](size_t Job) {
    size_t Index = Jobs[Job]->first.second;
    std::unique_lock Held(Lock);
    if (Idle[Index].empty())
      Idle[Index].push_back(std::make_unique<Lane>(Lane{Work.Base.Units[Index]}));
    std::unique_ptr<Lane> Place = std::move(Idle[Index].back());
    Idle[Index].pop_back();
    Held.unlock();
    buildBatch(Index, Jobs[Job]->second, *Place);
    Held.lock();
    Work.Progress(
        formatv("built and checked {0} of {1}: {2}", ++Finished, Jobs.size(), shownPath(Place->Parsed.Build.File)));
    Idle[Index].push_back(std::move(Place));
  });
}

void Builder::buildBatch(size_t UnitIndex, ArrayRef<Member> Batch, Lane &Place) {
  if (!Place.Bench)
    if (Error Failure = Workbench::open(Place.Parsed, Work.Base.Sources, {.OtherTargets = false}).moveInto(Place.Bench))
      return fail(Batch, toString(std::move(Failure)));

  Survey Mixed{.Units = {Place.Parsed}};
  Mixed.Units.front().Findings.clear();
  for (const Member &Each : Batch)
    addFindings(*Each.Chosen, UnitIndex, Mixed);
  Place.Parsed.Findings = Mixed.Units.front().Findings;
  Problems Repeated; // The command reports them, once.
  HeaderPlan Header = planHeader(Work.Files, Mixed, Repeated);
  if (!Repeated.Errors.empty())
    return fail(Batch, shownPath(Repeated.Errors.front().Where.File) + ": " + Repeated.Errors.front().Message);

  auto Applied = to_vector_of<const Finding *>(make_pointer_range(Mixed.Findings));
  Rewrite Made;
  std::string Failure = toString(
      buildRewrite(Place.Parsed, *Place.Bench, Applied, {Work.Files, Work.Base.Sources, Header}).moveInto(Made));
  if (Failure.empty()) {
    if (Error Unchecked = check(UnitIndex, Place.Parsed, Batch, Made, Applied))
      fail(Batch, toString(std::move(Unchecked)));
  } else if (Batch.size() == 1) {
    fail(Batch, "it does not compile: " + Failure);
  } else {
    buildBatch(UnitIndex, Batch.take_front(Batch.size() / 2), Place);
    buildBatch(UnitIndex, Batch.drop_front(Batch.size() / 2), Place);
  }
}

Error Builder::check(size_t UnitIndex, const Unit &Parsed, ArrayRef<Member> Batch, const Rewrite &Made,
                     ArrayRef<const Finding *> Applied) {
  CheckOptions OnCpu = Work.Checking;
  OnCpu.Device = DeviceChoice::Cpu;
  OnCpu.Infer = std::max(OnCpu.Infer, Inferring::IfLinesFallShort); // The winner gets the rest before it is written.
  Expected<std::vector<Assessment>> Rows = assess(Parsed, Made.Built, Applied, OnCpu);
  if (!Rows)
    return Rows.takeError();
  Made.describeIn(*Rows, Parsed);
  const BuildPair &Main = Made.Built.Both.Builds.front();
  checking::Pairing Pairs(*Parsed.Catalogue, Main);
  auto Code = std::make_shared<Build>(Main.Rewritten);
  auto Sources = std::make_shared<FileTexts>();
  for (const auto &[File, Text] : Made.Text.Files)
    Sources->emplace(shownPath(File), Text);

  std::lock_guard Held(Lock);
  Work.Originals.try_emplace(UnitIndex, Main.Original);
  for (const auto &[Kernel, Chosen] : Batch) {
    for (const Assessment &Row : *Rows)
      if (Kernel->Instances.contains({UnitIndex, Row.Check.Symbol})) {
        weigh(*Chosen, Row, Work.KeepUnchecked);
        Kernel->Unordered.insert(Row.Check.Unordered.begin(), Row.Check.Unordered.end());
      }
    for (const checking::PairedKernel &Each : Pairs.Kernels)
      if (Instance Key{UnitIndex, Each.Source->Symbol}; Kernel->Instances.contains(Key) && Each.Problem.empty()) {
        Chosen->Code[Key] = {Chosen->Name, Each.Builds.front().Rewritten->Symbol, Code, Sources,
                             Each.Builds.front().Rewritten->Host};
        if (!Kernel->Unordered.empty() && !Each.Original->AddsFloatsAtomically)
          warnOfOrder(*Kernel, Work.Trouble);
      }
  }
  return Error::success();
}

void Builder::fail(ArrayRef<Member> Batch, const std::string &Why) {
  std::lock_guard Held(Lock);
  for (const Member &Each : Batch) {
    Each.Chosen->Failed = true;
    if (Each.Chosen->Check != Verdict::Wrong)
      std::tie(Each.Chosen->Check, Each.Chosen->Reason) = std::pair(Verdict::Unchecked, Why);
  }
}

void Builder::addReference(const std::string &Name, size_t UnitIndex, const Versions &Built) {
  std::vector<Member> Batch;
  for (Subject &Kernel : Work.Subjects) {
    if (!Kernel.isOpen() || !Kernel.units().contains(UnitIndex))
      continue;
    auto Known = find_if(Kernel.Variants, [&](const Variant &Each) { return Each.Name == Name; });
    Batch.push_back({&Kernel, Known != Kernel.Variants.end() ? &*Known
                                                             : &Kernel.Variants.emplace_back(Variant{
                                                                   .Name = Name, .IsReference = true, .Built = true})});
  }
  if (Error Failure = check(UnitIndex, Work.Base.Units[UnitIndex], Batch, {.Built = Built}, {}))
    fail(Batch, toString(std::move(Failure)));
}

} // namespace memlift::tuning
