#include "tool/verify/cpu/Executor.h"

#include "tool/verify/cpu/Machine.h"

#include <mutex>

using namespace llvm;

namespace memlift::cpu {

constexpr size_t MaxPtxBytes = 128 << 20;

struct Module::Program {
  std::string Text;
  PtxFile File;

  /// A kernel is decoded when it is first asked for: a file may hold hundreds, of which one was rewritten.
  const Kernel *find(StringRef Name, LeastAligned Least = {}) {
    const auto Index = File.RoutineByName.find(Name);
    if (Index == File.RoutineByName.end())
      return nullptr;
    const Routine &Entry = File.Routines[Index->second];
    if (!Entry.IsKernel || !Entry.Text)
      return nullptr;
    const std::lock_guard Held(Lock);
    const auto [Known, IsNew] = Linked.try_emplace({Index->second, Least});
    if (IsNew)
      Known->second = link(File, Entry, Least);
    return &Known->second;
  }

private:
  std::mutex Lock;
  std::map<std::pair<unsigned, LeastAligned>, Kernel> Linked;
};

Module::Module(std::unique_ptr<Program> Parsed) : Code(std::move(Parsed)) {}
Module::Module(Module &&) noexcept = default;
Module &Module::operator=(Module &&) noexcept = default;
Module::~Module() = default;

Expected<Module> Module::parse(StringRef Ptx) {
  if (Ptx.size() > MaxPtxBytes)
    return createStringError("the PTX is larger than the limit of " + Twine(MaxPtxBytes >> 20) + " MB");
  auto Parsed = std::make_unique<Program>();
  Parsed->Text = Ptx.rtrim('\0');
  blankComments(Parsed->Text);
  if (Error Failed = parseFile(Parsed->Text).moveInto(Parsed->File))
    return Failed;
  return Module(std::move(Parsed));
}

std::vector<std::string> Module::kernels() const {
  std::vector<std::string> Names;
  for (const Routine &One : Code->File.Routines)
    if (One.IsKernel && One.Text)
      Names.push_back(One.Name.str());
  return Names;
}

std::set<SourceChain> Module::sharedWrites(StringRef Name) const {
  std::set<SourceChain> Writes;
  if (const Kernel *Found = Code->find(Name))
    for (const auto &[Pc, I] : enumerate(Found->Code))
      if (canWriteShared(I))
        Writes.insert(Found->certainChain(Pc));
  return Writes;
}

std::vector<Point> Module::points(StringRef Name) const {
  const Kernel *Found = Code->find(Name);
  return Found ? pointsOf(*Found) : std::vector<Point>();
}

static bool seesCluster(const Instruction &I) {
  if (I.Code == Op::Special)
    return I.as<Special>() >= Special::Cluster && I.as<Special>() <= Special::ExplicitCluster;
  return I.multicasts() || is_contained({Op::ClusterArrive, Op::ClusterWait, Op::MapAddress, Op::StoreAsync}, I.Code);
}

std::optional<KernelFacts> Module::facts(StringRef Name) const {
  const Kernel *Found = Code->find(Name);
  if (!Found)
    return std::nullopt;
  const Routine &Entry = *Found->Functions[0].Source;
  KernelFacts Facts;
  for (const Declaration &Parameter : Entry.Parameters)
    Facts.ParameterBytes.push_back(Parameter.Size);
  Facts.StaticSharedBytes = Found->StaticShared;
  Facts.UsesDynamicShared = any_of(Found->Shared, [](const SharedVariable &One) { return One.Dynamic; });
  if (Entry.MaxBlock)
    Facts.MaxThreads = std::min(Facts.MaxThreads, Entry.MaxBlock->volume());
  Facts.RequiredBlock = Entry.RequiredBlock;
  Facts.Cluster = Entry.Cluster.value_or(Dim3());
  Facts.NeedsLaunchCluster = !Entry.Cluster && Entry.ExplicitCluster;
  Facts.DependsOnLaunchCluster = Facts.NeedsLaunchCluster || (!Entry.Cluster && any_of(Found->Code, seesCluster));
  Facts.MaxClusterBlocks = Entry.MaxClusterBlocks;
  for (const GlobalVariable &One : Found->Globals)
    if (!One.Initialised && !One.Internal)
      Facts.Variables.push_back({One.Name, One.Data});
  return Facts;
}

namespace {

/// One launch under one schedule, which may take several runs.
struct Inquiry {
  const Kernel &Code;
  const Launch &Given;
  Schedule Plan;
  uint64_t Work = 0;
  bool CustomMatters = false;

  /// Runs the launch, and again for each batch of writes that may have overtaken a read.
  Run clearSuspects(Customs Allowed) {
    Run Earlier;
    for (Suspects Watched;;) {
      Machine Once(Code, Given, Plan, Allowed, Watched);
      Run Result = Once.run();
      Work += Result.Work;
      CustomMatters |= Once.CustomMatters;
      Result.Shown.add(Earlier.Shown);
      for (Fault &Lapse : Earlier.Lapses)
        if (!hasLike(Result.Lapses, Lapse))
          Result.Lapses.push_back(std::move(Lapse));
      if (Result.Failure || !Once.Found.needsRun())
        return Result;
      Earlier = {.Lapses = std::move(Result.Lapses), .Shown = std::move(Result.Shown)};
      Watched = std::move(Once.Found);
    }
  }

  /// An original is held to the manual, and to custom only if it needs that. A rewrite gets what its original needed.
  Run weighCustoms() {
    if (!Plan.Audit)
      return clearSuspects({});
    if (Plan.Original) {
      const bool Leans = Plan.Original->Lapses.contains(Hazard::CustomaryOrder);
      return clearSuspects({Leans || !Plan.Original->AcquiresFlags, Leans});
    }
    Run Strict = clearSuspects({false, false});
    if (!CustomMatters || (!Strict.Failure && Strict.Lapses.empty()))
      return Strict;
    Run Result = clearSuspects({});
    if (Strict.Failure && !Result.Failure)
      Strict.Lapses.insert(Strict.Lapses.begin(), *Strict.Failure);
    const auto Gone = find_if(Strict.Lapses, [&](const Fault &Lapse) { return !hasLike(Result.Lapses, Lapse); });
    if (Gone != Strict.Lapses.end()) {
      Result.Lapses.emplace_back(std::move(*Gone)).Excuse = Hazard::CustomaryOrder;
      Result.Shown.Lapses.insert(Hazard::CustomaryOrder);
    }
    return Result;
  }

  static bool hasLike(ArrayRef<Fault> Known, const Fault &Lapse) {
    return any_of(Known, [&](const Fault &One) { return One.Excuse == Lapse.Excuse && One.Buffer == Lapse.Buffer; });
  }
};

} // namespace

/// No run shows what the host or another GPU would see, so a rewrite has to keep such an order if its original had it.
/// Nor does one show a stale value in a strong read, which is no race.
static std::optional<Fault> lostOrder(const Precedent &Before, const Precedent &After) {
  if (Before.ReleasesToDevice && !After.ReleasesToDevice && After.PollsDevice)
    return Fault{Fault::Kind::Unmodelled, "it lacks the original's release at device scope, though its blocks read one "
                                          "another's volatile or atomic writes, and stale values are not modelled"};
  const bool Release = Before.ReleasesToSystem && !After.ReleasesToSystem;
  if (!Release && (!Before.AcquiresFromSystem || After.AcquiresFromSystem))
    return std::nullopt;
  return Fault{Fault::Kind::Unmodelled, std::string("it lacks the original's ") + (Release ? "release" : "acquire") +
                                            " at system scope, and what the host or another GPU does is not modelled"};
}

Run Module::run(StringRef Name, const Launch &Given, const Schedule &Plan) const {
  const Kernel *Found = Code->find(Name, {Plan.LeastAlignment});
  if (!Found)
    return {Fault{Fault::Kind::BadLaunch, ("the PTX has no kernel '" + Name + "'").str()}};
  // Code may test a variable's address, so one order leaves it aligned and the others do not.
  if (Plan.Audit && Plan.Threads != Schedule::Order::Forward &&
      any_of(Found->Globals, [](const GlobalVariable &One) { return !One.Internal; }))
    Found = Code->find(Name, {Plan.LeastAlignment, true});
  Inquiry Runs{*Found, Given, Plan};
  Run Result = Runs.weighCustoms();
  if (Result.Failure && Result.Failure->Excuse == Hazard::UninitialisedValue) {
    // A read that is merely ahead of its write looks uninitialised. Going on finds the write, the better report.
    Runs.Plan.Tolerate.push_back(Hazard::UninitialisedValue);
    std::optional<Fault> Cause = Runs.weighCustoms().Failure;
    if (Cause && (Cause->What == Fault::Kind::Race || Cause->What == Fault::Kind::InFlight))
      Result.Failure = std::move(Cause);
  }
  if (!Result.Failure && Plan.Audit && Plan.Original)
    Result.Failure = lostOrder(*Plan.Original, Result.Shown);
  Result.Work = Runs.Work;
  return Result;
}

} // namespace memlift::cpu
