// What a rule is given, and how its answers for each instantiation and caller become one finding.
#pragma once

#include "rules/builds/OtherText.h"
#include "rules/plan/Knobs.h"

#include "llvm/ADT/MapVector.h"

#include <any>

namespace memlift {

/// A site, in one frame of one kernel.
struct Occurrence {
  Kernel *In = nullptr;
  const Node *At = nullptr;
  std::any Match; ///< What else the rule has found out.

  template <class T> const T &match() const { return std::any_cast<const T &>(Match); }
};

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
  Change Makes;
  std::vector<Knob> Knobs;
  Grounds RestsOn;
  std::string LeftAlone; ///< In place of the rule's.

  /// Keeps the edits, or the reason why there are none.
  bool take(OrReason<EditList> Made);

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
  Planning(Program &Unit, const PlanOptions &Options, ArrayRef<const Rule *> Enabled)
      : Unit(Unit), Options(Options), Source(Unit.context()), Enabled(Enabled), Others(Unit, Source) {}

  /// Offers the kernels to each rule in turn.
  void run(ArrayRef<Kernel *> Family);
  /// Reports a kernel that no rule, or no further one, looks at.
  void leaveOut(const FunctionDecl &Function, StringRef Why);

  // For the rule whose turn it is.

  /// Occurrences with the same place and variant are one site.
  void add(SourceLocation Place, Occurrence Found, unsigned Variant = 0) {
    Sites[{Place, Variant}].Found.push_back(std::move(Found));
  }
  /// Refuses the site at that place, in every kernel.
  void refuse(Kernel &In, SourceLocation Where, const Reason &Why, StringRef LeftAlone = "");
  /// Reports one finding for the proposals of one site. If it is fixable, their nodes become taken.
  void settle(ArrayRef<Proposal> Answers);
  /// Why the rule can rewrite nothing in the kernel.
  std::optional<Reason> obstacleIn(const Kernel &Each) const;
  Knobs knobsAt(SourceLocation Site) const { return {Options, *Current, Source.locate(Site)}; }
  bool isSuppressed(SourceLocation Where) const { return Source.isSuppressed(Where, Current->Name); }
  bool othersExplainFills() const;

  Program &Unit;
  const PlanOptions &Options;
  const SourceText Source;
  std::vector<Finding> Findings;

private:
  struct Gathered {
    SmallVector<Occurrence, 1> Found;
    std::vector<Proposal> Refusals;
  };

  void run(const Rule &Next, ArrayRef<Kernel *> Family);
  void answer(Gathered &Site);
  /// False if a kernel has used up its budget in Work. It is then given up.
  bool attempt(llvm::function_ref<void()> Work);
  Finding describe(StringRef Rule, const FunctionDecl &Function, SourceLocation Where) const;
  bool accepts(Status State) const;
  std::optional<Reason> disagreement(ArrayRef<Proposal> Answers, SmallVectorImpl<Claim> &Claims);
  /// The edits, with what makes them hold in other builds.
  OrReason<std::vector<Edit>> forEveryBuild(ArrayRef<Proposal> Answers, ArrayRef<Claim> Claims);

  struct AcceptedEdits {
    bool overlap(const Edit &Other) const;

    std::multimap<unsigned, Edit> ByOffset;
    unsigned Longest = 0;
  };
  ArrayRef<const Rule *> Enabled;
  const Rule *Current = nullptr;
  llvm::MapVector<std::pair<SourceLocation, unsigned>, Gathered> Sites;
  OtherTexts Others;
  std::map<std::pair<Phase, std::string>, AcceptedEdits> Accepted; ///< By file.
};

/// A Rule::Propose for a rule that answers each occurrence by itself.
template <Proposal (*Propose)(Planning &, const Occurrence &)>
void oneByOne(Planning &Plan, ArrayRef<Occurrence> Site) {
  std::vector<Proposal> Answers;
  for (const Occurrence &Each : Site)
    Answers.push_back(Propose(Plan, Each));
  Plan.settle(Answers);
}

} // namespace memlift
