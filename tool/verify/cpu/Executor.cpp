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
  const Kernel *find(StringRef Name, bool LeastAlignment) {
    const auto Index = File.RoutineByName.find(Name);
    if (Index == File.RoutineByName.end())
      return nullptr;
    const Routine &Entry = File.Routines[Index->second];
    if (!Entry.IsKernel || !Entry.Text)
      return nullptr;
    const std::lock_guard Held(Lock);
    const auto [Known, IsNew] = Linked.try_emplace({Index->second, LeastAlignment});
    if (IsNew)
      Known->second = link(File, Entry, LeastAlignment);
    return &Known->second;
  }

private:
  std::mutex Lock;
  std::map<std::pair<unsigned, bool>, Kernel> Linked;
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
  if (const Kernel *Found = Code->find(Name, false))
    for (const auto &[Pc, I] : enumerate(Found->Code))
      if (canWriteShared(I))
        Writes.insert(Found->certainChain(Pc));
  return Writes;
}

std::vector<Point> Module::points(StringRef Name) const {
  const Kernel *Found = Code->find(Name, false);
  return Found ? pointsOf(*Found) : std::vector<Point>();
}

static bool seesCluster(const Instruction &I) {
  if (I.Code == Op::Special)
    return I.as<Special>() >= Special::Cluster && I.as<Special>() <= Special::ExplicitCluster;
  return I.multicasts() || is_contained({Op::ClusterArrive, Op::ClusterWait, Op::MapAddress, Op::StoreAsync}, I.Code);
}

std::optional<KernelFacts> Module::facts(StringRef Name) const {
  const Kernel *Found = Code->find(Name, false);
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

/// Runs the launch, and again for each batch of writes that may have overtaken a read.
static Run runAndClearSuspects(const Kernel &Code, const Launch &Given, const Schedule &Plan) {
  uint64_t Work = 0;
  for (Suspects Watched;;) {
    Machine Once(Code, Given, Plan, Watched);
    Run Result = Once.run();
    Result.Work = Work += Result.Work;
    if (Result.Failure || Once.Found.Writes.empty())
      return Result;
    Watched = std::move(Once.Found);
  }
}

Run Module::run(StringRef Name, const Launch &Given, const Schedule &Plan) const {
  const Kernel *Found = Code->find(Name, Plan.LeastAlignment);
  if (!Found)
    return {Fault{Fault::Kind::BadLaunch, ("the PTX has no kernel '" + Name + "'").str()}};
  Run Result = runAndClearSuspects(*Found, Given, Plan);
  if (!Result.Failure || Result.Failure->What != Fault::Kind::Uninitialised)
    return Result;
  // A read that is merely ahead of its write looks uninitialised. Going on finds the write, which is the better report.
  Schedule Further = Plan;
  Further.Tolerate.push_back(Hazard::UninitialisedValue);
  Run Again = runAndClearSuspects(*Found, Given, Further);
  Result.Work += Again.Work;
  std::optional<Fault> &Cause = Again.Failure;
  if (Cause && (Cause->What == Fault::Kind::Race || Cause->What == Fault::Kind::InFlight))
    Result.Failure = std::move(Cause);
  return Result;
}

} // namespace memlift::cpu
