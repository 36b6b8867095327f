#include "tool/verify/gpu/Results.h"
#include "tool/verify/gpu/Document.h"

using namespace llvm;

namespace memlift::gpu {

using Outcome = LaunchResult::Outcome;

Outcome KernelResult::outcome() const {
  if (is_contained(map_range(Launches, std::mem_fn(&LaunchResult::What)), Outcome::Wrong))
    return Outcome::Wrong;
  // A launch with a null multicast address says nothing about the stores through a real one.
  const bool Multicast = any_of(Launches, std::mem_fn(&LaunchResult::Multicast));
  auto Shows = [&](const LaunchResult &Launch) {
    return Launch.What == Outcome::Same && Launch.Multicast == Multicast;
  };
  return any_of(Launches, Shows) ? Outcome::Same : Outcome::Skipped;
}

StringRef KernelResult::verdict() const { return outcome() == Outcome::Skipped ? "unchecked" : outcomeName(outcome()); }

ExitCode Results::exitCode() const {
  auto Any = [&](Outcome What) {
    return any_of(Kernels, [&](const KernelResult &Kernel) { return Kernel.outcome() == What; });
  };
  if (!Errors.empty())
    return ExitError;
  if (Any(Outcome::Wrong))
    return ExitWrong;
  return Kernels.empty() || Any(Outcome::Skipped) ? ExitUnchecked : ExitSame;
}

StringRef outcomeName(Outcome What) {
  return What == Outcome::Same ? "same" : What == Outcome::Wrong ? "wrong" : "skipped";
}

json::Value toJSON(const LaunchResult &Result) {
  json::Object Fields{{"launch", jsonText(Result.Launch)},
                      {"outcome", outcomeName(Result.What)},
                      {"reason", jsonText(Result.Reason)},
                      {"code", Result.Code},
                      {"original_us", Result.OriginalMicroseconds},
                      {"rewritten_us", Result.RewrittenMicroseconds},
                      {"speed", Result.Speed},
                      {"noise", Result.Noise}};
  if (!Result.Variant.empty())
    Fields["variant"] = jsonText(Result.Variant);
  if (Result.Multicast)
    Fields["multicast"] = true;
  if (Result.WithinSpread)
    Fields["within_spread"] = true;
  return Fields;
}

bool fromJSON(const json::Value &Value, LaunchResult &Result, json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  std::string Name;
  if (!Fields || !Fields.map("launch", Result.Launch) || !Fields.map("outcome", Name) ||
      !Fields.map("reason", Result.Reason) || !Fields.map("code", Result.Code) ||
      !Fields.map("original_us", Result.OriginalMicroseconds) ||
      !Fields.map("rewritten_us", Result.RewrittenMicroseconds) || !Fields.map("speed", Result.Speed) ||
      !Fields.map("noise", Result.Noise) || !Fields.mapOptional("variant", Result.Variant) ||
      !Fields.mapOptional("multicast", Result.Multicast) || !Fields.mapOptional("within_spread", Result.WithinSpread))
    return false;
  for (Outcome What : {Outcome::Same, Outcome::Wrong, Outcome::Skipped}) {
    Result.What = What;
    if (Name == outcomeName(What))
      return true;
  }
  Where.field("outcome").report("unknown outcome");
  return false;
}

static json::Value toJSON(const KernelResult &Kernel) {
  return json::Object{{"file", jsonText(Kernel.File)},
                      {"kernel", jsonText(Kernel.Name)},
                      {"verdict", Kernel.verdict()},
                      {"launches", Kernel.Launches}};
}

static bool fromJSON(const json::Value &Value, KernelResult &Kernel, json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  if (!Fields || !Fields.map("file", Kernel.File) || !Fields.map("kernel", Kernel.Name) ||
      !Fields.map("launches", Kernel.Launches))
    return false;
  for (LaunchResult &Launch : Kernel.Launches) {
    Launch.File = Kernel.File;
    Launch.Kernel = Kernel.Name;
  }
  return true;
}

Error writeResults(StringRef Path, const Results &Found) {
  return writeDocument(Path,
                       json::Object{{"device", jsonText(Found.Device)},
                                    {"l2", "flushed"},
                                    {"kernels", Found.Kernels},
                                    {"errors", json::Array(map_range(Found.Errors, jsonText))}},
                       Found.Tuning ? &*Found.Tuning : nullptr);
}

Expected<Results> readResults(StringRef Path) {
  Expected<json::Value> Body = readDocument(Path);
  if (!Body)
    return Body.takeError();
  json::Path::Root Root("results");
  json::ObjectMapper Fields(*Body, Root);
  Results Found{.Tuning = tuningIn(*Body)};
  if (Fields.map("device", Found.Device) && Fields.map("kernels", Found.Kernels) && Fields.map("errors", Found.Errors))
    return Found;
  return createFileError(Path, Root.getError());
}

} // namespace memlift::gpu
