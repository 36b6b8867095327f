// The report as one JSON object. Fields may be added; none is ever renamed or removed within a version.
#include "tool/cli/Report.h"

#include "tool/project/Paths.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr int FormatVersion = 1;

/// JSON has no way to hold other bytes, so they become U+FFFD.
std::string text(StringRef Bytes) { return json::isUTF8(Bytes) ? Bytes.str() : json::fixUTF8(Bytes); }

class Writer : json::OStream {
public:
  explicit Writer(raw_ostream &Out) : OStream(Out, /*IndentSize=*/2) {}

  void report(const Report &Done, bool Missed) {
    object([&] {
      attribute("version", FormatVersion);
      auto Reported = [&](const Finding &Site) { return Missed || Site.State == Status::Fixable; };
      objects("findings", make_filter_range(Done.Found.Findings, Reported));
      objects("kernels", Done.Kernels);
      if (!Done.Tuned.empty())
        attribute("tuning", tuningJson(Done));
      objects("errors", Done.Trouble.Errors);
      objects("warnings", Done.Trouble.Warnings);
      attribute("leftAlone", Done.leftAlone());
      strings("written", map_range(Done.Written, shownPath));
      if (Done.Patch)
        attribute("patch", text(*Done.Patch));
      attribute("summary", text(Done.Summary));
    });
  }

private:
  template <class Range> void objects(StringRef Name, const Range &Items) {
    attributeArray(Name, [&] {
      for (const auto &Item : Items)
        object([&] { fields(Item); });
    });
  }

  template <class Range> void strings(StringRef Name, const Range &Items) {
    attributeArray(Name, [&] {
      for (const std::string &Item : Items)
        value(text(Item));
    });
  }

  void fields(const Location &Where) {
    attribute("file", text(shownPath(Where.File)));
    if (Where.Line)
      attribute("line", Where.Line);
    if (Where.Line && Where.Column)
      attribute("column", Where.Column);
  }

  void fields(const Note &Remark) {
    fields(Remark.Where);
    attribute("message", text(Remark.Message));
  }

  void fields(const Problem &Failure) {
    fields(Note{Failure.Where, Failure.Message});
    objects("notes", Failure.Notes);
  }

  void fields(const Finding &Site) {
    attribute("rule", Site.Rule);
    fields(Site.Where);
    attribute("kernel", text(Site.Kernel));
    attribute("status", statusName(Site.State));
    attribute("reason", text(Site.Reason));
    objects("notes", Site.Notes);
    attributeObject("knobs", [&] {
      for (const Knob &Each : Site.Knobs)
        attribute(Each.Name, Each.Value);
    });
  }

  void fields(const Footprint &Cost) {
    attribute("registers", Cost.Used.Registers);
    attribute("sharedBytes", Cost.Used.SharedBytes);
    attribute("localBytes", Cost.Used.LocalBytes);
    attribute("residentBlocks", Cost.ResidentBlocks);
  }

  void fields(const Loss &Each) {
    attribute("cause", Each.causeName());
    attribute("arch", Each.Arch.name());
    attribute("message", Each.describe());
  }

  void counts(const Wavefronts &Before, const Wavefronts &After) {
    attribute("before", json::Object{{"actual", Before.Actual}, {"ideal", Before.Ideal}});
    attribute("after", json::Object{{"actual", After.Actual}, {"ideal", After.Ideal}});
  }

  void fields(const ConflictCount::Line &Each) {
    fields(Each.Where);
    counts(Each.Before, Each.After);
  }

  void fields(const ConflictCount &Count) {
    attribute("launch", text(Count.Launch));
    counts(Count.Before, Count.After);
    objects("lines", Count.Lines);
  }

  void fields(const Assessment &Row) {
    attribute("kernel", text(Row.Check.Kernel));
    attribute("verdict", verdictName(Row.Check.Result));
    attribute("device", Row.Check.Device);
    attribute("launches", Row.Check.Launches.size());
    attribute("reason", text(Row.Check.Reason));
    attribute("file", text(shownPath(Row.Unit)));
    attribute("arch", Row.Arch.name());
    strings("rules", Row.Rules);
    strings("launchLines", Row.Check.Launches);
    attribute("inferred", Row.Check.Inferred);
    attribute("withheld", Row.Withheld);
    if (Row.Before)
      attributeObject("before", [&] { fields(*Row.Before); });
    if (Row.After)
      attributeObject("after", [&] { fields(*Row.After); });
    objects("losses", Row.Losses);
    if (Row.Check.Speedup)
      attribute("speedup", *Row.Check.Speedup);
    if (Row.Check.Conflicts)
      attributeObject("wavefronts", [&] { fields(*Row.Check.Conflicts); });
    objects("notes", Row.Check.Notes);
  }
};

} // namespace

void printJson(const Report &Done, const Options &Given, raw_ostream &Out) {
  Writer(Out).report(Done, Given.Missed);
  Out << '\n';
}

} // namespace memlift
