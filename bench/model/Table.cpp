#include "bench/model/Table.h"

#include "rules/Planner.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::recorded {
namespace {

constexpr StringRef RulePrefix = "memlift-";

Expected<Rewrite> readRewrite(StringRef Text) {
  const auto [Site, Knobs] = Text.split(':');
  const auto [Rule, Line] = Site.split('@');
  Rewrite Result{(RulePrefix + Rule).str()};
  if (!is_contained(ruleNames(), Result.Rule) || Line.getAsInteger(10, Result.Line))
    return createStringError("'" + Text + "' does not start with RULE@LINE");
  for (const StringRef Each : split(Knobs, ','))
    if (const auto [Name, Value] = Each.split('='); !Name.empty())
      Result.Knobs.push_back({Name.str(), Value.str()});
  return Result;
}

Error addRow(unsigned Row, StringRef Blocks, StringRef Rewrites, TimedKernel &Into) {
  int64_t Count = 0;
  if (Blocks.getAsInteger(10, Count))
    return createStringError("'" + Blocks + "' is no number of blocks");
  if (!is_contained(Into.Launches, Count))
    Into.Launches.push_back(Count);
  const auto [Entry, IsNew] = Into.Variants.try_emplace(Rewrites.str());
  Variant &Timed = Entry->second;
  Timed.Rows[Row] = find(Into.Launches, Count) - Into.Launches.begin();
  if (!IsNew || Rewrites == "none")
    return Error::success();
  for (const StringRef Text : split(Rewrites, ' '))
    if (Error Failure = readRewrite(Text).moveInto(Timed.Rewrites.emplace_back()))
      return Failure;
  return Error::success();
}

} // namespace

std::vector<Rewrite> Variant::rewritesOf(Phase When) const {
  std::vector<Rewrite> Own = Rewrites;
  std::erase_if(Own, [&](const Rewrite &Each) { return ruleNamed(Each.Rule).When != When; });
  return Own;
}

std::vector<Cells> cellsOf(StringRef Text) {
  const auto [Heading, Body] = Text.rtrim().split('\n');
  const auto Columns = to_vector(split(Heading, '\t'));
  std::vector<Cells> Rows;
  for (const StringRef Line : split(Body, '\n')) {
    Cells &Row = Rows.emplace_back();
    for (const auto [Column, Cell] : zip(Columns, to_vector(split(Line, '\t'))))
      Row[Column] = Cell;
  }
  return Rows;
}

Expected<Table> readTable(StringRef Text, StringRef Prefix) {
  Table All;
  unsigned Row = 0;
  for (Cells &Line : cellsOf(Text)) {
    if (Line["kernel"].starts_with(Prefix))
      if (Error Failure = addRow(Row, Line["blocks"], Line["rewrites"], All[Line["kernel"].str()]))
        return createStringError("line " + Twine(Row + 2) + " of the table: " + toString(std::move(Failure)));
    ++Row;
  }
  return All;
}

std::string spell(const Rewrite &Each) {
  const auto Knobs = map_to_vector(Each.Knobs, [](const Knob &Own) { return Own.Name + "=" + Own.Value; });
  return formatv("{0}@{1}{2}{3}", StringRef(Each.Rule).drop_front(RulePrefix.size()), Each.Line,
                 Knobs.empty() ? "" : ":", join(Knobs, ","));
}

} // namespace memlift::recorded
