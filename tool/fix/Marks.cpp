#include "tool/fix/Marks.h"

#include "support/LineEnding.h"
#include "support/Process.h"
#include "support/Progress.h"
#include "tool/cache/Cache.h"
#include "tool/fix/UnitPlan.h"
#include "tool/project/Parse.h"
#include "tool/project/Reparse.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr StringLiteral Directive = "NOLINTNEXTLINE(";

struct Offer {
  Setting Leave;
  std::string Symbol;
};

/// A site that one rule leaves may go to another, so it plans until nothing is left.
std::vector<Offer> offersIn(Parse &Text, PlanOptions Planning, const std::set<std::string> &Symbols) {
  std::vector<Offer> Offers;
  for (size_t Known = -1; std::exchange(Known, Offers.size()) != Offers.size();) {
    Unit Planned;
    Text.plan(Planning, Planned);
    for (const Finding &Site : Planned.Findings) {
      const auto Symbol = std::ranges::find_first_of(Site.Symbols, Symbols);
      const Setting Leave = settingAt(Site, LeaveKnob, LeaveValue);
      if (Site.State != Status::Fixable || Symbol == Site.Symbols.end() || is_contained(Planning.Settings, Leave))
        continue;
      Offers.push_back({Leave, *Symbol});
      Planning.Settings.push_back(Leave);
    }
  }
  return Offers;
}

Error findOffers(const Unit &Parsed, ParseOptions Options, const FileTexts &Texts, const std::set<std::string> &Symbols,
                 std::vector<Offer> &Offers) {
  if (Error Failure = completeOptions(Parsed, Options))
    return Failure;
  return cache::remember("offers", std::tuple_cat(Parsed.setting(), std::tie(Texts, Options.Planning, Symbols)), Offers,
                         [&] {
                           return Options.Cache->with(Parsed, Texts, [&](Parse &Text) {
                             Offers = offersIn(Text, Options.Planning, Symbols);
                             return Error::success();
                           });
                         });
}

struct Mark {
  std::set<std::string> Rules;
  std::string Excuse;
};

/// Returns false where a line of its own would change the program.
bool insert(const Mark &Made, unsigned Line, std::string &Text) {
  const SmallVector<StringRef, 0> Lines(split(Text, '\n'));
  const StringRef Own = Lines[Line - 1], Above = Line > 1 ? Lines[Line - 2] : "";
  const size_t Start = Own.data() - Text.data();
  const std::string Rules = join(Made.Rules, ",");
  // That comment has to stay next to the line.
  if (const size_t At = Above.find(Directive); At != StringRef::npos) {
    Text.insert(Above.data() - Text.data() + At + Directive.size(), Rules + ",");
    return true;
  }
  // A raw string may end on the line.
  const bool InString = StringRef(Text).take_front(Start).contains("R\"") && Own.contains('"');
  if (Line == 1 || Above.rtrim().ends_with('\\') || InString)
    return false;
  Text.insert(Start, (Own.take_while([](char Letter) { return Letter == ' ' || Letter == '\t'; }) + "// " + Directive +
                      Rules + "): " + Made.Excuse + lineEndingAt(Text, Start))
                         .str());
  return true;
}

} // namespace

size_t markDeclined(const Survey &Found, const ParseOptions &Parsing, const std::map<Instance, std::string> &Excuses,
                    FileTexts &Files, Problems &Trouble) {
  std::map<size_t, std::set<std::string>> ByUnit;
  for (const Instance &Each : make_first_range(Excuses))
    ByUnit[Each.Unit].insert(Each.Symbol);
  const auto Units = to_vector(make_first_range(ByUnit));
  const FileTexts Texts = textsToParse(Files, Found.Sources);
  std::vector<std::vector<Offer>> Offers(Units.size());
  std::vector<std::string> Failures(Units.size());
  forEachWithProgress("reading the results", Units.size(), [&](size_t Job) {
    Failures[Job] = toString(survivingCrashes(
        [&] { return findOffers(Found.Units[Units[Job]], Parsing, Texts, ByUnit.at(Units[Job]), Offers[Job]); }));
  });

  std::map<std::pair<std::string, unsigned>, Mark> Marks;
  for (const auto &[Index, Own, Failure] : zip_equal(Units, Offers, Failures)) {
    if (!Failure.empty())
      Trouble.warn(Found.Units[Index].Build.File, "lint may go on offering what was dropped here: " + Failure);
    for (const auto &[Leave, Symbol] : Own) {
      Mark &Made = Marks[{Leave.File, Leave.Line}];
      Made.Rules.insert(Leave.Rule);
      Made.Excuse = Excuses.at({Index, Symbol});
    }
  }
  size_t Count = 0;
  for (const auto &[Place, Made] : reverse(Marks)) {
    const auto &[File, Line] = Place;
    const FileTexts &Holder = Files.contains(File) ? Files : Found.Sources;
    if (std::string Text = Holder.contains(File) ? Holder.at(File) : ""; !Text.empty() && insert(Made, Line, Text)) {
      Files[File] = std::move(Text);
      ++Count;
    } else {
      Trouble.warn(File, "lint will go on offering a dropped rewrite; put it between NOLINTBEGIN(" +
                             join(Made.Rules, ",") + ") and NOLINTEND comments");
    }
  }
  return Count;
}

} // namespace memlift
