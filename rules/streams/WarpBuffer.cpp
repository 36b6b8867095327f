#include "rules/streams/WarpBuffer.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Pattern.h"
#include "rules/analysis/Profile.h"
#include "rules/analysis/Scenario.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

bool isSame(const WarpBuffer &One, const WarpBuffer &Other) {
  return One.Warps == Other.Warps && One.Bytes == Other.Bytes;
}

struct RowsOfBlock {
  std::optional<bool> AreWholeWarps;
};

bool hasRowsOfWholeWarps(Kernel &In) {
  std::optional<bool> &Known = In.Model.remembered<RowsOfBlock>().AreWholeWarps;
  if (!Known)
    Known = guessedScenarios(In).front().Block[0] % WarpLanes == 0;
  return *Known;
}

/// Where its own data decides in which trip of a loop a thread gets to the site, it is mostly alone there.
std::optional<Reason> checkTogether(const KernelModel &Model, const Node &Site) {
  for (const Node *Outer = Site.Parent; Outer && Outer->enclosingLoop(); Outer = Outer->Parent) {
    const Span Condition = Outer->What == Node::Branch ? Outer->condition().span() : Span();
    if (Outer->What == Node::Branch && dependsOn(Model, Condition, std::mem_fn(&Node::isMemoryAccess)) &&
        !isUniform(Model, Condition))
      return Reason{"a warp's threads seldom get there together", Outer->location(), "each has its own data here"};
  }
  return std::nullopt;
}

} // namespace

std::optional<Reason> checkWarpBuffer(const Kernel &In, Span Site) {
  if (In.HasUnseenShared || llvm::any_of(In.Expected, std::mem_fn(&ExpectedLaunch::DynamicShared)))
    return Reason{"its warps would need static shared memory, for which the launch's dynamic shared memory, or another "
                  "file's, may leave no room"};
  for (const Node &Step : In.Model.nodes(Site))
    if (In.Taken.contains(&Step))
      return Reason{"another rewrite has a part of it", Step.location(), "this one"};
  for (const Node *Outer = In.Model.node(Site.Begin).Parent; Outer; Outer = Outer->Parent)
    if (In.Taken.contains(Outer))
      return Reason{"another rewrite has the loop round it", Outer->location(), "this one"};
  return std::nullopt;
}

WarpRoom::WarpRoom(ArrayRef<Occurrence> Site) : Earlier(Site.front().In->Changed.Buffer) {
  for (const Occurrence &Each : Site) {
    for (const Workload &Launch : *workloadsOf(*Each.In))
      Warps = std::max(Warps, unsigned(Launch.warps()));
    // A launch line may have a smaller block than the host code.
    if (Each.In->BlockWidth)
      Warps = std::max(Warps, unsigned(llvm::divideCeil(Each.In->Demand.Threads, WarpLanes)));
    const uint64_t Used = llvm::alignTo(Each.In->Demand.SharedBytes, WideBytes);
    // The linker may put the buffer between two variables, and pad on both sides of it.
    const uint64_t Padding = Used == Each.In->Changed.AddedShared ? 0 : LineBytes;
    Free = std::min(Free, SharedMemoryLimit - std::min(Used + Padding, SharedMemoryLimit));
    if (!isSame(Earlier, Each.In->Changed.Buffer))
      Earlier = {};
  }
}

std::optional<WarpBuffer> WarpRoom::find(unsigned Bytes, bool ForSome) const {
  Bytes = llvm::alignTo(Bytes, WideBytes);
  if (Bytes <= Earlier.Bytes)
    return Earlier;
  const unsigned Served = std::min<uint64_t>(Warps, Free / Bytes);
  return Served == Warps || (ForSome && 2 * Served > Warps) ? std::optional<WarpBuffer>({Served, Bytes}) : std::nullopt;
}

Reason WarpRoom::noRoom() const {
  return {
      llvm::formatv("a buffer for each of the block's {0} warps would pass the 48 KB limit on static shared memory; "
                    "smaller blocks would leave room",
                    Warps)};
}

std::string spellBuffer(const WarpBuffer &Buffer) {
  return llvm::formatv("memlift::warp_buffer<{0}, {1}>", Buffer.Warps, Buffer.Bytes);
}

void addBuffer(Proposal &Answer, const Node &Site, const WarpBuffer &Buffer) {
  Answer.Futile = checkTogether(Answer.In->Model, Site);
  Answer.Makes.Buffer = Buffer;
  if (!isSame(Buffer, Answer.In->Changed.Buffer))
    Answer.Makes.AddedShared += Buffer.Warps * Buffer.Bytes;
}

bool seemsSameInWarp(Kernel &In, const Polynomial &Value) {
  Sameness InWarp(In.Values, [&](unsigned, const Arithmetic::Symbol &Each) -> std::optional<bool> {
    if (!StringRef(Each.Register).starts_with("tid"))
      return std::nullopt;
    return Each.Register != "tid_x" && hasRowsOfWholeWarps(In);
  });
  return InWarp.holds(Value);
}

} // namespace memlift
