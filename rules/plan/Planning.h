// What a rule is given, and how its answers for each instantiation and caller become one finding.
#pragma once

#include "rules/builds/OtherText.h"
#include "rules/plan/JointGains.h"
#include "rules/plan/Variants.h"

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

/// What a rule assumes when it adds static shared memory to a kernel that has dynamic memory too.
Reason noRoomForMbarrier();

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
  /// Whether to look at a fill. While rivals are tried for a site, only that site's count.
  bool looksAt(const Kernel &In, const Node &Fill) const;
  /// Reports one finding for the proposals of one site. If it is fixable, their nodes become taken.
  void settle(ArrayRef<Proposal> Answers) { report(weigh(Answers), Answers); }
  /// Settles the variant of a site that is predicted to be the best. Plainest is what `write` gave for Site.
  void choose(const Knobs &Site, ArrayRef<KnobGroup> Groups, ArrayRef<Proposal> Plainest, Proposer Propose);
  /// Has the text of a variant written, with the names that it would get if no other had been tried.
  std::vector<Proposal> write(const Knobs &Site, Proposer Propose);
  /// Why the rule can rewrite nothing in the kernel.
  std::optional<Reason> obstacleIn(const Kernel &Each) const;
  Knobs knobsAt(SourceLocation Site) const { return {Options, *Current, Source.locate(Site)}; }
  bool isSuppressed(SourceLocation Where) const { return Source.isSuppressed(Where, Current->Name); }
  bool othersExplainFills() const;
  /// The enabled rules that come after it.
  ArrayRef<const Rule *> laterRules() const { return {llvm::find(Enabled, Current) + 1, Enabled.end()}; }

  Program &Unit;
  const PlanOptions &Options;
  const SourceText Source;
  std::vector<Finding> Findings;

private:
  struct Gathered {
    SmallVector<Occurrence, 1> Found;
    std::vector<Proposal> Refusals;
  };

  /// Takes back all that is planned for some kernels in its lifetime, unless it is told to keep that.
  class Trial {
  public:
    Trial(Planning &Plan, ArrayRef<Kernel *> Kernels);
    ~Trial();
    MutableArrayRef<Finding> findings() const { return MutableArrayRef(Plan.Findings).drop_front(Findings); }
    void keep() { IsKept = true; }

  private:
    Planning &Plan;
    const size_t Findings, Edits, Names, KeptNames;
    SmallVector<std::tuple<Kernel *, BlockDemand, llvm::DenseSet<const Node *>, Change>, 1> Before;
    bool IsKept = false;
  };

  // Planning.cpp
  void run(const Rule &Next, ArrayRef<Kernel *> Family);
  void answer(Gathered &Site);
  /// False if a kernel has used up its budget in Work. It is then given up.
  bool attempt(llvm::function_ref<void()> Work);
  Finding describe(StringRef Rule, const FunctionDecl &Function, SourceLocation Where) const;

  // Competition.cpp
  /// The fixable findings that the rule's rivals would have in place of these answers, the best first.
  std::vector<Finding> tryRivals(ArrayRef<Proposal> Answers);
  /// Refuses the site if the rivals do better there. Otherwise the best of them is an alternative.
  void compete(Finding &Result, ArrayRef<Proposal> Answers);

  // Settling.cpp
  /// The finding, if there is one to report. Nothing is taken yet.
  std::optional<Finding> weigh(ArrayRef<Proposal> Answers);
  void judge(Finding &Result, ArrayRef<Proposal> Answers);
  void leaveAlone(Finding &Result, const Proposal &Answer, Status State, const Reason &Why) const;
  void report(std::optional<Finding> Result, ArrayRef<Proposal> Answers);
  void accept(Finding &Result, ArrayRef<Proposal> Answers);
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
  std::vector<std::pair<AcceptedEdits *, std::multimap<unsigned, Edit>::iterator>> AcceptedInOrder;
  size_t KeptNames = 0;               ///< The mark after the names that accepted edits use.
  ArrayRef<Proposal> Contest;         ///< The site for which rivals are being tried.
  std::optional<JointGains> Together; ///< Of the family whose turn it is.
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
