#include "tool/cli/Listing.h"

#include "rules/Planner.h"
#include "tool/project/Wording.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {
namespace {

/// The predicted speed-up if the site is taken or would pay, and otherwise 0.
double worthOf(const Finding &Site) {
  const Prediction *Gain = predictionOf(Site);
  return Gain && (Site.State == Status::Fixable || (Site.State == Status::Unsafe && Gain->Pays)) ? Gain->Speedup : 0;
}

double worthOf(const Assessment &Row) {
  double Product = 1;
  for (const Finding *Site : Row.Sites)
    Product *= worthOf(*Site);
  return Row.Withheld ? 0 : Product;
}

/// The greatest first, and equals as they stand. Clang warns inside libstdc++ 12's std::stable_sort.
template <class Item> void rank(std::vector<Item> &Items, auto Worth) {
  std::multimap<decltype(Worth(Items.front())), Item, std::greater<>> Ranked;
  for (const Item &Each : Items)
    Ranked.emplace(Worth(Each), Each);
  copy(make_second_range(Ranked), Items.begin());
}

bool isOnlyCounted(const Finding &Site, const Options &Given) {
  return Given.Missed && Given.Parsing.Planning.Rules.empty() && Site.State != Status::Fixable && !worthOf(Site) &&
         !Site.Symbols.empty() && !ruleNamed(Site.Rule).CountedAs.empty();
}

bool isListed(const Finding &Site, const Options &Given) {
  if (Site.State != Status::Fixable)
    return Given.Missed && !isOnlyCounted(Site, Given);
  return Given.Command == Options::Action::Lint || Given.Command == Options::Action::Fix;
}

} // namespace

std::vector<const Finding *> rankedFindings(const Report &Done, const Options &Given) {
  std::vector<const Finding *> All;
  append_range(All, make_pointer_range(Done.Found.Findings));
  if (!Given.Parsing.Planning.Simplest)
    rank(All, [](const Finding *Site) { return std::pair(Site->State == Status::Fixable, worthOf(*Site)); });
  return All;
}

std::vector<const Finding *> listedFindings(const Report &Done, const Options &Given) {
  std::vector<const Finding *> Listed = rankedFindings(Done, Given);
  erase_if(Listed, [&](const Finding *Site) { return !isListed(*Site, Given); });
  return Listed;
}

std::vector<Assessment> rankedKernels(const Report &Done, const Options &Given) {
  std::vector<Assessment> Rows = Done.Kernels;
  if (!Given.Parsing.Planning.Simplest && Given.Command == Options::Action::Fix)
    rank(Rows, [](const Assessment &Row) { return worthOf(Row); });
  return Rows;
}

std::vector<std::string> unlistedMessages(const Report &Done, const Options &Given) {
  std::map<StringRef, size_t> Counts;
  for (const Finding &Site : Done.Found.Findings)
    if (isOnlyCounted(Site, Given))
      ++Counts[Site.Rule];
  std::vector<std::string> Sentences;
  Sentences.reserve(Counts.size());
  for (const auto &[Rule, Count] : Counts)
    Sentences.push_back(formatv("{0} with no predicted gain; add --rules={1} for the reasons",
                                counted(Count, ruleNamed(Rule).CountedAs), Rule.split('-').second));
  return Sentences;
}

} // namespace memlift
