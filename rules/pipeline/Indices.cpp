// A loader that loads an index cannot start the copy that needs it until it arrives. A second loader, which runs one
// tile further ahead, puts the indices in registers. The loop writes nothing that a loader reads, so any lead is legal.
#include "rules/pipeline/Schedule.h"
#include "rules/tiles/CopyHints.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

constexpr unsigned MostRegisters = 32;

/// The loader's reads of global memory, in the loop's own text, that are not the sources of its copies.
SmallVector<const Node *> findIndexLoads(const KernelModel &Model, const Schedule &Planned) {
  const SmallVector<CopySite> Copies = Planned.copies();
  SmallVector<const Node *> Loads;
  for (const Node *Read : Planned.Parts.Reads)
    if (Planned.Loop.Whole->body().contains(*Read) && isGlobal(Model, *Read) &&
        llvm::none_of(Copies, [&](const CopySite &Site) { return llvm::is_contained(Site.Loads, Read); }))
      Loads.push_back(Read);
  // An outer load then comes before those in its address.
  std::ranges::sort(Loads, std::greater(), &Node::Index);
  return Loads;
}

OrReason<RegisterTile> holdIndex(Kernel &In, const SourceText &Source, const TileLoop &Loop, const Node *Load,
                                 unsigned Taken) {
  OrReason<RegisterTile> One = fetchLoads(In, Source, Loop, Load);
  if (!One)
    return Reason{"an index cannot wait in a register: " + One.reason().Text};
  if (!One->Fetches.front().Calls.empty())
    return Reason{"an index is loaded in a called function"};
  if (!One->Fetches.front().Expression.Written->getType()->isIntegerType())
    return Reason{"what its loader reads besides the tiles is no integer"};
  if (Taken + One->Registers > MostRegisters)
    return Reason{llvm::formatv("its indices would take each thread more than {0} registers", MostRegisters)};
  return One;
}

OrReason<RegisterTile> holdIndices(Kernel &In, const SourceText &Source, const TileLoop &Loop,
                                   ArrayRef<const Node *> Loads) {
  RegisterTile Held;
  std::optional<Reason> FirstWhy;
  for (const Node *Load : Loads) {
    if (llvm::any_of(Held.Fetches, [&](const Fetch &Outer) { return Outer.Expression.Nodes.contains(Load->Index); }))
      continue;
    const OrReason<RegisterTile> One = holdIndex(In, Source, Loop, Load, Held.Registers);
    if (!One) {
      FirstWhy = FirstWhy.value_or(One.reason());
      continue;
    }
    Held.Fetches.insert(Held.Fetches.begin(), One->Fetches.front());
    Held.Dimensions[Load] = One->Dimensions.at(Load);
    Held.Registers += One->Registers;
  }
  if (Held.Fetches.empty())
    return FirstWhy.value_or(Reason{"its loader reads no index from global memory"});
  return Held;
}

} // namespace

OrReason<EarlyIndices> matchEarlyIndices(Kernel &In, const SourceText &Source, const Schedule &Planned) {
  if (!Planned.InRegisters.empty())
    return Reason{"a tile goes through registers"};
  const OrReason<RegisterTile> Held = holdIndices(In, Source, Planned.Loop, findIndexLoads(In.Model, Planned));
  if (!Held)
    return Held.reason();
  SmallVector<const Node *> Stores, Declarations;
  llvm::SmallPtrSet<const Decl *, 4> Staged;
  for (const StagedTile &Each : Planned.Staged) {
    llvm::append_range(Stores, Each.Filled->Stores);
    Declarations.push_back(Each.Declaration);
    Staged.insert(Each.Variable);
    for (const Node *Alias : Each.Aliases)
      Staged.insert(cast<DeclStmt>(Alias->Source)->getSingleDecl());
  }
  const OrReason<Fission> Reader = sliceLoop(In.Model, Planned.Loop, {}, Held->Fetches, Declarations);
  if (!Reader)
    return Reader.reason();
  if (Reader->Fetches.empty())
    return Reason{"its indices decide where the next ones are, or whether there are any"};
  if (llvm::any_of(Reader->LoaderNames, [&](const NamedDecl *Name) { return Staged.contains(Name); }))
    return Reason{"the place of an index is worked out from the name of a tile"};
  const OrReason<Fission> Copier = sliceLoop(In.Model, Planned.Loop, Stores, {}, Declarations, Reader->Fetches);
  if (!Copier)
    return Copier.reason();
  if (!llvm::all_of(Reader->Fetches, [&](const Fetch &Each) { return Copier->Loader.contains(Each.Statement); }))
    return Reason{"an index is loaded only to find another"};
  // Those that the reader itself needs are not held.
  const auto Read = llvm::map_to_vector(llvm::reverse(Reader->Fetches), std::mem_fn(&Fetch::Load));
  EarlyIndices Found = {*holdIndices(In, Source, Planned.Loop, Read), *Reader, *Copier};
  // What the loop itself keeps is as it was.
  for (Fission *Side : {&Found.Reader, &Found.Copier}) {
    Side->Kept = Planned.Parts.Kept;
    Side->KeptNames = Planned.Parts.KeptNames;
  }
  // A statement's comments go to one loader only.
  Found.Reader.Kept.insert_range(Found.Copier.Loader);
  return Found;
}

void chooseForms(Knobs &Site, Schedule &Planned) {
  Planned.Said.clear();
  offerHalos(Site, Planned.NoHalos, Planned.Said);
  Planned.ReadsIndicesEarly =
      takesForm(Site, "indices", Planned.Indices ? std::nullopt : std::optional(Planned.Indices.reason()),
                "its indices are read a tile earlier", Planned.Said);
  Unrollable Left = Planned.CopyLoops;
  for (const Fetch &Each : Planned.ReadsIndicesEarly ? ArrayRef(Planned.Indices->Reader.Fetches) : ArrayRef<Fetch>())
    llvm::erase_if(Left.Loops, [&](const StridedLoop &Round) { return Round.Loop->contains(*Each.Load); });
  if (Left.Loops.size() < Planned.CopyLoops.Loops.size())
    Left.WhyNone = {"a loop round early indices has a count of its trips already"};
  Planned.Unrolled = chooseUnrolled(Site, Left, Planned.Said);
}

} // namespace memlift
