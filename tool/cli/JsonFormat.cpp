// The report as one JSON object. Fields may be added; none is ever renamed or removed within a version.
#include "tool/cli/Report.h"

#include "support/Paths.h"
#include "tool/cli/Listing.h"
#include "tool/fix/Payoff.h"
#include "tool/project/Wording.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr int FormatVersion = 1;

class Writer : json::OStream {
public:
  explicit Writer(raw_ostream &Out) : OStream(Out, /*IndentSize=*/2) {}

  void report(const Report &Done, const Options &Given) {
    object([&] {
      attribute("version", FormatVersion);
      auto Reported = [&](const Finding &Site) { return Given.Missed || Site.State == Status::Fixable; };
      const std::vector<const Finding *> Ranked = rankedFindings(Done, Given);
      objects("findings", make_filter_range(make_pointee_range(Ranked), Reported));
      objects("kernels", rankedKernels(Done, Given));
      if (!Done.Alone.empty())
        objects("alone", Done.Alone);
      if (!Done.Tuned.empty())
        attribute("tuning", tuningJson(Done));
      objects("errors", Done.Trouble.Errors);
      objects("warnings", Done.Trouble.Warnings);
      attribute("leftAlone", Done.leftAlone());
      attribute("leftForNoGain", Done.leftForNoGain());
      attribute("baselined", Done.Baselined.size());
      strings("written", map_range(Done.Written, shownPath));
      if (Done.Marked)
        attribute("marked", Done.Marked);
      if (Done.Patch)
        attribute("patch", asUtf8(*Done.Patch));
      if (Done.StoppedBy)
        attribute("stopped", true);
      attribute("summary", asUtf8(Done.Summary));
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
        value(asUtf8(Item));
    });
  }

  void fields(const Location &Where) {
    attribute("file", asUtf8(shownPath(Where.File)));
    if (Where.Line)
      attribute("line", Where.Line);
    if (Where.Line && Where.Column)
      attribute("column", Where.Column);
  }

  void fields(const Note &Remark) {
    fields(Remark.Where);
    attribute("message", asUtf8(Remark.Message));
  }

  void fields(const Problem &Failure) {
    fields(Note{Failure.Where, Failure.Message});
    objects("notes", Failure.Notes);
  }

  void fields(const Finding &Site) {
    attribute("rule", Site.Rule);
    fields(Site.Where);
    attribute("kernel", asUtf8(Site.Kernel));
    attribute("status", statusName(Site.State));
    attribute("reason", asUtf8(Site.Reason));
    objects("notes", Site.Notes);
    attributeObject("knobs", [&] {
      for (const Knob &Each : Site.Knobs)
        attribute(Each.Name, Each.Value);
    });
    if (const Prediction *Gain = predictionOf(Site))
      attribute("prediction", predictionJson(*Gain));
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

  void fields(const Wavefronts &Count) {
    attribute("actual", Count.Actual);
    attribute("ideal", Count.Ideal);
  }

  void fields(const GlobalTraffic &Count) {
    attribute("sectors", Count.Sectors);
    attribute("roundTrips", Count.RoundTrips);
  }

  void counts(const auto &Both) {
    attributeObject("before", [&] { fields(Both.Before); });
    attributeObject("after", [&] { fields(Both.After); });
  }

  template <class Count> void fields(const Tally<Count> &Both) {
    attribute("launch", asUtf8(Both.Launch));
    counts(Both);
    attributeArray("lines", [&] {
      for (const auto &Each : Both.Lines)
        object([&] {
          fields(Each.Where);
          counts(Each);
        });
    });
  }

  void fields(const LoneAssessment &Row) {
    attribute("kernel", asUtf8(Row.Check.Kernel));
    attribute("verdict", Row.Check.resultName());
    attribute("launches", Row.Check.Launches.size());
    attribute("reason", asUtf8(Row.Check.Reason));
    attribute("file", asUtf8(shownPath(Row.Unit)));
    attribute("arch", Row.Arch.name());
    strings("launchLines", Row.Check.Launches);
    attribute("inferred", Row.Check.Inferred);
    objects("notes", Row.Check.Notes);
  }

  void fields(const Assessment &Row) {
    attribute("kernel", asUtf8(Row.Check.Kernel));
    attribute("verdict", verdictName(Row.Check.Result));
    attribute("device", Row.Check.Device);
    attribute("launches", Row.Check.Launches.size());
    attribute("reason", asUtf8(Row.Check.Reason));
    attribute("file", asUtf8(shownPath(Row.Unit)));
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
    if (const std::optional<Prediction> Built = combined(&Row))
      attribute("prediction", predictionJson(*Built));
    if (Row.Check.Speedup)
      attribute("speedup", *Row.Check.Speedup);
    if (Row.Check.Conflicts)
      attributeObject("wavefronts", [&] { fields(*Row.Check.Conflicts); });
    if (const std::optional<TrafficCount> &Count = Row.Check.Traffic)
      attributeObject("traffic", [&] {
        fields(Count->Counts);
        attribute("instructions", json::Object{{"before", Count->IssuedBefore}, {"after", Count->IssuedAfter}});
      });
    objects("notes", Row.Check.Notes);
  }
};

} // namespace

json::Value predictionJson(const Prediction &Gain) {
  return json::Object{{"speedup", Gain.Speedup},
                      {"worst", Gain.Worst},
                      {"bound", boundName(Gain.Before)},
                      {"knowsLaunch", Gain.KnowsLaunch},
                      {"pays", Gain.Pays}};
}

void printJson(const Report &Done, const Options &Given, raw_ostream &Out) {
  Writer(Out).report(Done, Given);
  Out << '\n';
}

} // namespace memlift
