// The tuned kernels' part of the report, in both formats.
#include "tool/cli/Report.h"

#include "support/Paths.h"
#include "tool/verify/gpu/Document.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;
using namespace memlift::tuning;
using memlift::gpu::jsonText;

namespace memlift {
namespace {

/// The predicted speed-up over the measured one, less 1.
std::optional<double> predictionError(const Variant *Each) {
  if (!Each || !Each->Time || !Each->Predicted)
    return std::nullopt;
  return *Each->Predicted / Each->Time->Speedup - 1;
}

std::string predictionCell(const Variant *Each) {
  const std::optional<double> Error = predictionError(Each);
  if (!Error)
    return "-";
  const long Percent = std::lround(100 * *Error);
  return formatv("{0:F2}x ({1}{2}%)", *Each->Predicted, Percent > 0 ? "+" : "", Percent);
}

void addTiming(const Variant *Each, json::Object &Fields) {
  bool Timed = Each && Each->Time;
  Fields["speedup"] = Timed ? json::Value(Each->Time->Speedup) : nullptr;
  Fields["noise"] = Timed ? json::Value(Each->Time->Noise) : nullptr;
  Fields["predicted"] = Each ? Each->Predicted : std::nullopt;
  Fields["predictionError"] = predictionError(Each);
}

json::Value siteJson(const Finding &Site) {
  json::Object Knobs;
  for (const Knob &Each : Site.Knobs)
    Knobs[Each.Name] = Each.Value;
  return json::Object{{"rule", Site.Rule},
                      {"file", jsonText(shownPath(Site.Where.File))},
                      {"line", Site.Where.Line},
                      {"knobs", std::move(Knobs)}};
}

json::Value variantJson(const Variant &Each) {
  json::Object Fields{{"name", jsonText(Each.Name)},
                      {"verdict", verdictName(Each.Check)},
                      {"reason", jsonText(Each.Reason)},
                      {"speed", speedName(Each.Failed ? Speed::Failed : Each.Time.value_or(Timing()).Verdict)}};
  addTiming(&Each, Fields);
  Fields["sites"] = json::Array(map_range(Each.Findings, siteJson));
  if (Each.Cost) {
    Fields["registers"] = Each.Cost->Used.Registers;
    Fields["sharedBytes"] = Each.Cost->Used.SharedBytes;
    Fields["localBytes"] = Each.Cost->Used.LocalBytes;
    Fields["residentBlocks"] = Each.Cost->ResidentBlocks;
  }
  return Fields;
}

} // namespace

json::Value tuningJson(const Report &Done) {
  json::Array Kernels;
  for (const Subject &Kernel : Done.Tuned) {
    json::Object Fields{{"kernel", jsonText(Kernel.Name)},
                        {"file", jsonText(shownPath(Kernel.Where.File))},
                        {"line", Kernel.Where.Line},
                        {"speed", speedName(Kernel.Result)},
                        {"reason", jsonText(Kernel.Reason)},
                        {"device", jsonText(Done.TimedOn)},
                        {"best", Kernel.Best ? jsonText(Kernel.Best->Name) : nullptr},
                        {"written", Kernel.Written},
                        {"variants", json::Array(map_range(Kernel.Variants, variantJson))}};
    addTiming(Kernel.Best, Fields);
    Kernels.push_back(std::move(Fields));
  }
  return Kernels;
}

std::vector<std::vector<std::string>> tuningTable(const Report &Done) {
  std::vector<std::vector<std::string>> Lines{
      {"kernel", "variants", "best", "speed-up", "noise", "predicted", "result"}};
  for (const Subject &Kernel : Done.Tuned) {
    size_t Failed = count_if(Kernel.Variants, [](const Variant &Each) { return Each.Failed; });
    bool Ambiguous = count_if(Done.Tuned, [&](const Subject &Other) { return Other.Name == Kernel.Name; }) > 1;
    const Variant *Best = Kernel.Best;
    Lines.push_back({Kernel.Name + (Ambiguous ? " (" + shownPath(Kernel.Where.File) + ")" : ""),
                     utostr(Kernel.Variants.size()) + (Failed ? formatv(" ({0} failed)", Failed).str() : ""),
                     Best ? Best->Name : "-", Best ? formatv("{0:F2}x", Best->Time->Speedup).str() : "-",
                     Best ? formatv("{0:P1}", Best->Time->Noise).str() : "-", predictionCell(Best),
                     speedName(Kernel.Result).str()});
    if (Kernel.Result == Speed::Faster)
      Lines.back().back() += Kernel.Written ? ", rewritten" : ", but withheld";
  }
  return Lines;
}

} // namespace memlift
