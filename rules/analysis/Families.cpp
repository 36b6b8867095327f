// Which kernels have to be planned together, and how long their models live.
#include "rules/analysis/Program.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/MapVector.h"

namespace memlift {
namespace {

/// The most nodes that are held at once, besides those of the last kernel.
constexpr size_t MaxHeldNodes = 1'000'000;
/// In a larger unit it is cheaper to lower each kernel again, in memory that the last one has freed, than to keep them.
constexpr size_t MaxKeptNodes = 100'000;

} // namespace

void Program::outline(std::unique_ptr<Kernel> Lowered) {
  const KernelModel &Model = Lowered->Model;
  Outline &Kept = Kernels.emplace_back(Outline{.Nodes = Model.root().End});
  for (const Frame &Each : Model.frames()) {
    Kept.Functions.insert(Each.Function);
    Calls &Known = Instances[Each.Function->getLocation()];
    ++Known.Count;
    if (Each.Caller) {
      // No rule sees what a summary does with the text, so that counts as a call from nowhere.
      Known.Places.insert(Each.IsSummary ? SourceLocation() : useIn(Each));
      Known.Callers.insert(Each.Caller->Function);
    }
  }
  llvm::DenseSet<const Frame *> Marked;
  const auto Mark = [&](const Frame *In) {
    for (; In && Marked.insert(In).second; In = In->Caller)
      Instances[In->Function->getLocation()].UsesMemory = true;
  };
  Mark(&Model.frames().front());
  for (const Node &Step : Model.nodes())
    if (Step.isMemoryAccess())
      Mark(Step.In);

  // Most units are small enough to be lowered only once.
  const size_t Before = std::exchange(NodesSoFar, NodesSoFar + Kept.Nodes);
  if (NodesSoFar <= MaxKeptNodes || !Before)
    Kept.Lowered = std::move(Lowered);
  else if (Kernels.front().Lowered)
    for (Outline &Each : Kernels)
      Each.Lowered.reset();
}

std::vector<SmallVector<Program::Outline *, 1>> Program::families() {
  llvm::IntEqClasses Related(Kernels.size());
  llvm::DenseMap<SourceLocation, unsigned> FirstWith;
  for (const auto &[Index, Each] : llvm::enumerate(Kernels))
    for (const FunctionDecl *Function : Each.Functions)
      if (Instances.at(Function->getLocation()).UsesMemory)
        Related.join(Index, FirstWith.try_emplace(Function->getLocation(), Index).first->second);
  Related.compress();
  std::vector<llvm::MapVector<SourceLocation, SmallVector<Outline *, 1>>> ByTemplate(Related.getNumClasses());
  std::vector<SmallVector<Outline *, 1>> Parts;
  for (auto [Index, Each] : llvm::enumerate(Kernels))
    ByTemplate[Related[Index]][Each.Functions.front()->getLocation()].push_back(&Each);

  // A unit that is kept whole takes one turn, so that new names are numbered in the order of its text. Otherwise a
  // template's instantiations stay together if they fit.
  for (const auto &Family : ByTemplate) {
    size_t Held = 0;
    if (Parts.empty() || NodesSoFar > MaxKeptNodes)
      Parts.emplace_back();
    const auto MakeRoom = [&](size_t Nodes) {
      if (Held && Held + Nodes > MaxHeldNodes) {
        Parts.emplace_back();
        Held = 0;
      }
    };
    for (const auto &Instantiations : llvm::make_second_range(Family)) {
      MakeRoom(llvm::sum_of(llvm::map_range(Instantiations, [](const Outline *Each) { return Each->Nodes; })));
      for (Outline *Each : Instantiations) {
        MakeRoom(Each->Nodes);
        Parts.back().push_back(Each);
        Held += Each->Nodes;
      }
    }
  }
  return Parts;
}

void Program::forEachFamily(llvm::function_ref<void(ArrayRef<Kernel *>)> Visit) {
  for (SmallVector<Outline *, 1> &Family : families()) {
    llvm::sort(Family);
    SmallVector<Kernel *> Members;
    for (Outline *Each : Family) {
      if (!Each->Lowered)
        Each->Lowered = std::make_unique<Kernel>(*Each->Functions.front(), RestrictParameters);
      estimateDemand(*Members.emplace_back(Each->Lowered.get()));
      for (const Frame &Call : Each->Lowered->Model.frames())
        InTurn[Call.Function->getLocation()].push_back(&Call);
    }
    Visit(Members);
    InTurn.clear();
    for (Outline *Each : Family)
      Each->Lowered.reset();
  }
}

void Program::giveUp(const KernelModel &Model) {
  for (const Frame &Call : Model.frames())
    InTurn.erase(Call.Function->getLocation());
  for (Outline &Each : Kernels)
    if (Each.Lowered && &Each.Lowered->Model == &Model)
      Each.Lowered->GivenUp = true;
}

std::vector<std::vector<const FunctionDecl *>> Program::calledByKernel() const {
  std::vector<std::vector<const FunctionDecl *>> All;
  All.reserve(Kernels.size());
  for (const Outline &Each : Kernels)
    All.emplace_back(Each.Functions.begin(), Each.Functions.end());
  return All;
}

unsigned Program::instancesOf(const FunctionDecl &Function) const {
  const auto Found = Instances.find(Function.getLocation());
  return Found == Instances.end() ? 0 : Found->second.Count;
}

bool Program::isSplit(const FunctionDecl &Function) const {
  const auto All = Instances.find(Function.getLocation());
  const auto Held = InTurn.find(Function.getLocation());
  return All != Instances.end() && All->second.UsesMemory &&
         (Held == InTurn.end() || Held->second.size() != All->second.Count);
}

} // namespace memlift
