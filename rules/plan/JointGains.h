// In: the legal sites of a family that gain too little by themselves. Out: those that pay together with others.
// Such are two tiles that each have some of the conflicts, or conflicts that loads hide until a pipeline overlaps them.
#pragma once

#include "rules/plan/Options.h"
#include "rules/plan/Proposal.h"
#include "rules/plan/Rule.h"

namespace memlift {

struct SmallGain {
  const Rule *By = nullptr;
  std::vector<Proposal> Answers;
  double Merit = 0;
};

class JointGains {
public:
  explicit JointGains(const PlanOptions &Options) : Options(Options) {}

  /// At the end of each phase, while the kernels still have its changes.
  void findWithin(Phase When);
  bool pays(const Rule &By, SourceLocation Where) const { return Paying.contains({&By, Where}); }
  bool any() const { return !Paying.empty(); }

  std::vector<SmallGain> Small;
  std::vector<Proposal> NewLayouts; ///< Those that pay by themselves.

private:
  void findLayouts();
  void mark(const SmallGain &Site) { Paying.emplace(Site.By, Site.Answers.front().Where); }

  const PlanOptions &Options;
  std::set<std::pair<const Rule *, SourceLocation>> Paying;
};

} // namespace memlift
