// Which rule gets a site that several want.
#include "rules/plan/Planning.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

namespace memlift {
namespace {

double meritOf(const Finding &Found) { return Found.Gain->Predicted.Merit; }

} // namespace

bool Planning::looksAt(const Kernel &In, const Node &Fill) const {
  return Contest.empty() || llvm::any_of(Contest, [&](const Proposal &Each) {
           return Each.In == &In && Each.Contested.contains(Fill.Index);
         });
}

std::vector<Finding> Planning::tryRivals(ArrayRef<Proposal> Answers) {
  const SmallVector<Kernel *, 2> Kernels = kernelsOf(Answers);
  const llvm::SaveAndRestore Turn(Current);
  const llvm::SaveAndRestore Scope(Contest, Answers);
  const Trial Instead(*this, Kernels);
  for (const ArrayRef Rivals = Current->Rivals; const Rule *Each : Enabled) {
    if (!llvm::is_contained(Rivals, Each->Name) || Options.Arch < Each->FirstArch)
      continue;
    // A kernel that uses up its budget here is given up by the turn that this is a part of.
    Current = Each;
    for (Kernel *In : Kernels)
      Each->Find(*this, *In);
    for (auto &[Place, Site] : std::exchange(Sites, {}))
      answer(Site);
  }
  std::vector<Finding> Fixable;
  for (Finding &Each : Instead.findings())
    if (Each.State == Status::Fixable)
      Fixable.push_back(std::move(Each));
  std::ranges::sort(Fixable, std::greater(), meritOf);
  return Fixable;
}

void Planning::compete(Finding &Result, ArrayRef<Proposal> Answers) {
  if (Options.Simplest || Current->Rivals.empty())
    return;
  const std::vector<Finding> Rivals = tryRivals(Answers);
  if (Rivals.empty())
    return;
  const Finding &Best = Rivals.front();
  Prediction Together = {.Pays = true};
  bool IsNamed = false;
  for (const Finding &Each : Rivals) {
    Together.Merit += meritOf(Each);
    IsNamed |=
        Knobs(Options, **llvm::find_if(Enabled, [&](const Rule *By) { return By->Name == Each.Rule; }), Each.Where)
            .isNamed();
  }
  if (!knobsAt(Answers.front().Where).isNamed() && (IsNamed || isBetter(Together, Result.Gain->Predicted))) {
    leaveAlone(
        Result, Answers.front(), Status::Refused,
        {llvm::formatv(IsNamed ? "a setting asks for {0} here" : "{0} is predicted to gain more here", Best.Rule)});
    Result.Notes.push_back({Best.Where, Best.Reason});
  } else if (Result.State == Status::Fixable && Best.Gain->Predicted.Pays) {
    std::vector<Alternative> &Others = Result.Gain->Alternatives;
    Others.insert(llvm::find_if(Others, [&](const Alternative &Each) { return Each.Predicted.Merit < meritOf(Best); }),
                  {Best.Rule, Best.Where, Best.Knobs, Best.Gain->Predicted});
  }
}

} // namespace memlift
