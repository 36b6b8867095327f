#include "rules/plan/JointGains.h"

#include "rules/plan/Gain.h"

namespace memlift {
namespace {

/// Of a kernel's small gains in one phase, so many of the largest are tried together.
constexpr size_t MostTogether = 8;

using Team = SmallVector<const SmallGain *>;
using TeamsByKernels = std::map<SmallVector<Kernel *, 2>, Team>;

bool areRivals(const SmallGain &One, const SmallGain &Other) {
  const Span Mine = One.Answers.front().Contested, Theirs = Other.Answers.front().Contested;
  return (llvm::is_contained(One.By->Rivals, Other.By->Name) || llvm::is_contained(Other.By->Rivals, One.By->Name)) &&
         Mine.Begin < Theirs.End && Theirs.Begin < Mine.End;
}

/// The largest gains of a phase that can all be taken.
TeamsByKernels teamsOf(ArrayRef<SmallGain> All, Phase When) {
  Team Ranked(llvm::make_pointer_range(All));
  std::ranges::sort(Ranked, {}, [](const SmallGain *Each) { return std::pair(-Each->Merit, Each); });
  TeamsByKernels Teams;
  for (const SmallGain *Each : Ranked) {
    if (Each->By->When != When)
      continue;
    Team &Own = Teams[kernelsOf(Each->Answers)];
    if (Own.size() < MostTogether &&
        llvm::none_of(Own, [&](const SmallGain *Other) { return areRivals(*Each, *Other); }))
      Own.push_back(Each);
  }
  return Teams;
}

std::vector<Proposal> answersOf(ArrayRef<const SmallGain *> Sites, const SmallGain *But = nullptr) {
  std::vector<Proposal> All;
  for (const SmallGain *Each : Sites)
    if (Each != But)
      llvm::append_range(All, Each->Answers);
  return All;
}

/// Drops the sites that add nothing to the others, and predicts for the rest.
Prediction prune(Forecaster &Model, Team &Sites) {
  Prediction Whole = Model.predict(answersOf(Sites));
  for (size_t Index = Sites.size(); Index-- && Sites.size() > 1;)
    if (const Prediction Rest = Model.predict(answersOf(Sites, Sites[Index])); !isBetter(Whole, Rest)) {
      Whole = Rest;
      Sites.erase(Sites.begin() + Index);
    }
  return Whole;
}

/// What a new layout costs once these moves are made. False if it would make their copies narrower.
bool layOutUnder(const Change &Moves, Change &Layout) {
  unsigned Buffers = 1;
  for (const MovedCopy &Copy : Moves.Copies)
    for (const Relayout &Rows : Layout.Layouts) {
      if ((Copy.By != MovedCopy::Async && Copy.By != MovedCopy::Bulk) || !llvm::is_contained(Rows.Accesses, Copy.Store))
        continue;
      if (Rows.PaddingBytes % (Copy.By == MovedCopy::Bulk ? WideBytes : Copy.Bytes))
        return false;
      if (const unsigned Piece = Rows.Swizzled.PieceBytes; Piece && (Copy.By == MovedCopy::Bulk || Copy.Bytes > Piece))
        return false;
      for (const LoopAhead &Loop : Moves.Loops)
        Buffers = std::max(Buffers, Loop.Stages * Loop.TilesPerStage);
    }
  Layout.AddedShared *= Buffers;
  return true;
}

/// The layouts that pay on top of the moves that the model assumes, or that make one more move pay.
/// Moves are planned again on a new layout, which has to find that gain by itself.
std::vector<SmallGain> layoutsFor(Forecaster Model, const Team &Layouts, ArrayRef<Proposal> Move) {
  Forecaster Moved = Model;
  Moved.assume(Move);
  std::vector<SmallGain> Kept;
  for (SmallGain Each : llvm::make_pointee_range(Layouts))
    if (llvm::all_of(Each.Answers, [&](Proposal &Own) { return layOutUnder(Moved.assumedIn(*Own.In), Own.Makes); }))
      Kept.push_back(std::move(Each));
  Team Sites(llvm::make_pointer_range(Kept));
  if (Sites.empty())
    return {};
  const Prediction OnTop = prune(Moved, Sites);
  bool Pays = OnTop.Pays;
  if (!Move.empty()) {
    std::vector<Proposal> Both = answersOf(Sites);
    llvm::append_range(Both, Move);
    Pays = Model.predict(Both).Pays;
    Model.assume(answersOf(Sites));
    Pays = Pays && Model.predict(Move).Pays;
  }
  const auto Paying = llvm::make_pointee_range(Sites);
  return Pays ? std::vector<SmallGain>(Paying.begin(), Paying.end()) : std::vector<SmallGain>();
}

} // namespace

void JointGains::findWithin(Phase When) {
  for (auto &[Kernels, Sites] : teamsOf(Small, When))
    // One alone may pay on top of a rewrite that was accepted after it.
    if (Forecaster Model(Kernels, Options); prune(Model, Sites).Pays)
      for (const SmallGain *Each : Sites)
        mark(*Each);
  if (When == Phase::Move)
    findLayouts();
}

void JointGains::findLayouts() {
  TeamsByKernels Moves = teamsOf(Small, Phase::Move);
  for (const auto &[Kernels, Layouts] : teamsOf(Small, Phase::Layout)) {
    Forecaster Model(Kernels, Options);
    Model.assume(NewLayouts);
    std::vector<SmallGain> Found = layoutsFor(Model, Layouts, {});
    for (const SmallGain *Move : Moves[Kernels])
      if (Found.empty() && !pays(*Move->By, Move->Answers.front().Where))
        Found = layoutsFor(Model, Layouts, Move->Answers);
    for (const SmallGain &Each : Found)
      mark(Each);
  }
}

} // namespace memlift
