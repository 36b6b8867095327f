// What a rule is given, and how its answers for each instantiation and caller become one finding.
#pragma once

#include "rules/builds/OtherText.h"
#include "rules/plan/Knobs.h"

namespace memlift {

/// A rule's answer for one site, in one frame of one kernel.
struct Proposal {
  Kernel *In = nullptr;
  const Frame *Host = nullptr; ///< The outermost frame whose text is edited.
  SourceLocation Where;
  Status State = Status::Refused;
  Reason Why;          ///< Unless it is fixable.
  std::string Summary; ///< What the rewrite does, unless it is refused.
  std::optional<EditList> Edits;
  SmallVector<const Node *> Takes;
  uint64_t AddedShared = 0;
  std::vector<Knob> Knobs;
  Grounds RestsOn;

  /// Sets the status of a site that is legal in this build, perhaps only under an assumption, and perhaps with no gain.
  void judge(Grounds Proofs, const std::optional<Reason> &Assumption, const std::optional<Reason> &Futile,
             const PlanOptions &Options);
};

/// What a rule assumes when it adds static shared memory to a kernel that has dynamic memory too.
Reason noRoomForMbarrier();

/// Whether all have edits, and the same ones.
bool agree(ArrayRef<Proposal> Answers);

class Planning {
public:
  Planning(Program &Unit, const PlanOptions &Options)
      : Unit(Unit), Options(Options), Source(Unit.context()), Others(Unit, Source) {}

  /// Reports one finding for the proposals of one site. If it is fixable, their nodes become taken.
  /// LeftAlone starts the message of any other: "copy left as it is".
  void settle(StringRef Rule, StringRef LeftAlone, ArrayRef<Proposal> Answers);
  /// Why a rule that needs this instruction can rewrite nothing in the kernel.
  std::optional<Reason> obstacleIn(const Kernel &Each, unsigned FirstArch = FirstAsyncArch,
                                   StringRef Instruction = "cp.async") const;
  /// Lets later findings edit the text that those so far do.
  void releaseText() { Accepted.clear(); }
  bool accepts(Status State) const;
  Knobs knobsAt(StringRef Rule, SourceLocation Site) const { return {Options, Rule, Source.locate(Site)}; }
  bool isEnabled(StringRef Rule) const { return llvm::is_contained(Options.Rules, Rule); }
  Finding describe(StringRef Rule, const FunctionDecl &Function, SourceLocation Where) const;

  Program &Unit;
  const PlanOptions &Options;
  const SourceText Source;
  std::vector<Finding> Findings;

private:
  std::optional<Reason> disagreement(ArrayRef<Proposal> Answers, SmallVectorImpl<Claim> &Claims);
  /// The edits, with what makes them hold in other builds.
  OrReason<std::vector<Edit>> forEveryBuild(ArrayRef<Proposal> Answers, ArrayRef<Claim> Claims);

  struct AcceptedEdits {
    bool overlap(const Edit &Other) const;

    std::multimap<unsigned, Edit> ByOffset;
    unsigned Longest = 0;
  };
  OtherTexts Others;
  llvm::StringMap<AcceptedEdits> Accepted; ///< By file.
};

void planPipelines(Planning &Plan);
void planBulkLoads(Planning &Plan);
void planAsyncCopies(Planning &Plan);
void planPrefetches(Planning &Plan);
void planBulkStores(Planning &Plan);
void planAsyncStores(Planning &Plan);
void planMulticasts(Planning &Plan);
void planStoreHints(Planning &Plan);
void planPaddings(Planning &Plan);

} // namespace memlift
