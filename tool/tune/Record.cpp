#include "tool/tune/Record.h"

#include "support/Paths.h"
#include "tool/tune/Planning.h"
#include "tool/verify/gpu/Document.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using memlift::gpu::jsonText;

// LLVM's readers find these by their arguments' namespaces.
namespace memlift {

static bool fromJSON(const json::Value &Value, Setting &Out, json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  return Fields && Fields.map("rule", Out.Rule) && Fields.map("knob", Out.Knob) && Fields.map("value", Out.Value) &&
         Fields.map("file", Out.File) && Fields.map("line", Out.Line);
}

namespace tuning {

static bool fromJSON(const json::Value &Value, Fingerprint &Out, json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  return Fields && Fields.map("file", Out.File) && Fields.map("arch", Out.Arch) && Fields.map("flags", Out.Flags) &&
         Fields.map("reads", Out.Reads);
}

static bool fromJSON(const json::Value &Value, Variant &Out, json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  std::vector<Setting> Settings;
  std::string Check;
  if (!Fields || !Fields.map("name", Out.Name) || !Fields.map("eager", Out.How.Eager) ||
      !Fields.map("settings", Settings) || !Fields.map("reference", Out.IsReference) ||
      !Fields.map("edits", Out.Digest) || !Fields.map("failed", Out.Failed) || !Fields.map("verdict", Check) ||
      !Fields.map("reason", Out.Reason) || !Fields.map("predicted", Out.Predicted))
    return false;
  Out.How.Settings = {Settings.begin(), Settings.end()};
  Out.Check = Check == "same" ? Verdict::Same : Check == "wrong" ? Verdict::Wrong : Verdict::Unchecked;
  return true;
}

namespace {

struct StoredSubject {
  std::string Name;
  unsigned Line = 0;
  std::vector<uint64_t> Sources, Entries;
  std::vector<Variant> Variants;
};

bool fromJSON(const json::Value &Value, StoredSubject &Out, json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  return Fields && Fields.map("kernel", Out.Name) && Fields.map("line", Out.Line) &&
         Fields.map("sources", Out.Sources) && Fields.map("results", Out.Entries) &&
         Fields.map("variants", Out.Variants);
}

std::string asText(StringRef Bytes) { return jsonText(Bytes).getAsString()->str(); }

/// Places are stored as seen from the source, so the working directory does not matter.
std::string wayTo(const Unit &Parsed, StringRef File) { return asText(pathFrom(folderOf(Parsed.Build.File), File)); }

template <class Range> json::Array settingsJson(const Range &Settings, const Unit *From) {
  json::Array Result;
  for (const Setting &Each : Settings)
    Result.push_back(json::Object{{"rule", Each.Rule},
                                  {"knob", Each.Knob},
                                  {"value", Each.Value},
                                  {"file", From ? wayTo(*From, Each.File) : ""},
                                  {"line", Each.Line}});
  return Result;
}

json::Value variantJson(const Variant &Each, const Unit &From) {
  return json::Object{{"name", jsonText(Each.Name)},
                      {"eager", Each.How.Eager},
                      {"settings", settingsJson(Each.How.Settings, &From)},
                      {"reference", Each.IsReference},
                      {"edits", Each.Digest},
                      {"predicted", Each.Predicted},
                      {"failed", Each.Failed},
                      {"verdict", verdictName(Each.Check)},
                      {"reason", jsonText(Each.Reason)}};
}

/// In words; empty if there is none.
std::string difference(const Fingerprint &Then, const Fingerprint &Now) {
  for (const auto &[File, Digest] : Then.Reads)
    if (auto Current = Now.Reads.find(File); Current != Now.Reads.end() && Current->second != Digest)
      return File + " has changed since";
  if (Then.Arch != Now.Arch)
    return "it was built for " + Then.Arch + " then, and is for " + Now.Arch + " now";
  if (Then.Flags != Now.Flags)
    return "its compiler flags have changed since";
  return Then.Reads == Now.Reads ? "" : "it includes other files now";
}

/// The unit that is still as the source was. If there is none, the user is told.
std::optional<size_t> findUnit(Campaign &Work, ArrayRef<Fingerprint> Units, const Fingerprint &Stored) {
  auto Named = [&](const Fingerprint &Now) { return Now.File == Stored.File; };
  for (bool ByName : {true, false})
    for (auto [Index, Now] : enumerate(Units))
      if (Named(Now) == ByName && difference(Stored, Now).empty())
        return Index;
  if (const auto *Now = find_if(Units, Named); Now != Units.end())
    Work.Trouble.error(Work.Base.Units[Now - Units.begin()].Build.File,
                       "the results are refused, because " + difference(Stored, *Now) +
                           "; use the bundle's sources and options, or run `memlift bundle --variants` again");
  else
    Work.Trouble.warn("", "the results for " + Stored.File + " are passed over: no file of this run is as it was");
  return std::nullopt;
}

void restore(Campaign &Work, Subject &Kernel, StoredSubject &Stored, const Unit &From) {
  Kernel.Entries.assign(Stored.Entries.begin(), Stored.Entries.end());
  for (Variant &Each : Stored.Variants) {
    for (Setting Move : std::exchange(Each.How.Settings, {})) {
      for (const std::string &File : make_first_range(From.Reads))
        if (wayTo(From, File) == Move.File)
          Move.File = File;
      Each.How.Settings.insert(Move);
    }
    if (!Work.KeepUnchecked)
      Each.withholdIfUnchecked();
    Kernel.Variants.push_back(std::move(Each));
  }
}

} // namespace

std::vector<Fingerprint> takeFingerprints(const Campaign &Work) {
  std::vector<Fingerprint> Result;
  for (const Unit &Parsed : Work.Base.Units) {
    Result.push_back({asText(shownPath(Parsed.Build.File)), Parsed.Arch.name(),
                      digestOf(join(drop_begin(Parsed.Build.words()), "\n"))});
    for (const std::string &File : make_first_range(Parsed.Reads)) {
      auto Seen = Parsed.Sources.find(File);
      Result.back().Reads[wayTo(Parsed, File)] =
          digestOf(Seen != Parsed.Sources.end() ? Seen->second : readOrEmpty(File));
    }
  }
  return Result;
}

json::Value writeRecord(const Campaign &Work, ArrayRef<Fingerprint> Units) {
  json::Array Sources, Kernels;
  std::map<size_t, size_t> Numbers;
  for (const Subject &Kernel : Work.Subjects) {
    if (Kernel.Variants.empty())
      continue;
    json::Array Own, Variants;
    for (size_t Index : Kernel.units()) {
      const Fingerprint &Each = Units[Index];
      json::Object Reads;
      for (const auto &[File, Digest] : Each.Reads)
        Reads[File] = Digest;
      if (Numbers.try_emplace(Index, Sources.size()).second)
        Sources.push_back(
            json::Object{{"file", Each.File}, {"arch", Each.Arch}, {"flags", Each.Flags}, {"reads", std::move(Reads)}});
      Own.push_back(Numbers[Index]);
    }
    for (const Variant &Each : Kernel.Variants)
      Variants.push_back(variantJson(Each, Work.Base.Units[Kernel.Instances.begin()->Unit]));
    Kernels.push_back(json::Object{{"kernel", jsonText(Kernel.Name)},
                                   {"line", Kernel.Where.Line},
                                   {"sources", std::move(Own)},
                                   {"results", Kernel.Entries},
                                   {"variants", std::move(Variants)}});
  }
  return json::Object{{"settings", settingsJson(Work.Parsing.Planning.Settings, nullptr)},
                      {"simplest", Work.Parsing.Planning.Simplest},
                      {"unsafe", Work.Parsing.Planning.Unsafe},
                      {"sources", std::move(Sources)},
                      {"kernels", std::move(Kernels)}};
}

Error readRecord(Campaign &Work, const json::Value &Record) {
  json::Path::Root Root("tuning");
  json::ObjectMapper Fields(Record, Root);
  std::vector<Fingerprint> Sources;
  std::vector<StoredSubject> Kernels;
  bool Unsafe = false;
  Work.Parsing.Planning.Simplest = true; // As in a record from before the cost model.
  if (!Fields || !Fields.map("settings", Work.Parsing.Planning.Settings) ||
      !Fields.mapOptional("simplest", Work.Parsing.Planning.Simplest) || !Fields.map("unsafe", Unsafe) ||
      !Fields.map("sources", Sources) || !Fields.map("kernels", Kernels))
    return Root.getError();
  // A search holds some knobs still. If the record has no setting for such a rule, it was made before there was one.
  std::vector<Setting> &Pinned = Work.Parsing.Planning.Settings;
  for (const KnobKind &Kind : knobKinds())
    if (!Kind.InSearch.empty() && none_of(Pinned, [&](const Setting &Each) { return Each.Rule == Kind.Rule; }))
      Pinned.push_back({"rewrite", "off", Kind.Rule.str()});
  if (Unsafe && !Work.Parsing.Planning.Unsafe)
    return createStringError("the bundle was made with --unsafe, so applying its results needs --unsafe too");

  std::vector<Fingerprint> Now = takeFingerprints(Work);
  std::vector<std::optional<size_t>> Units;
  Units.reserve(Sources.size());
  for (const Fingerprint &Stored : Sources)
    Units.push_back(findUnit(Work, Now, Stored));
  if (Work.Trouble.Errors.empty() && none_of(Units, [](std::optional<size_t> Index) { return Index.has_value(); }))
    return createStringError("none of these results is for the files of this run");

  for (StoredSubject &Stored : Kernels) {
    if (Stored.Sources.empty() ||
        any_of(Stored.Sources, [&](uint64_t Each) { return Each >= Units.size() || !Units[Each]; }))
      continue;
    size_t Index = *Units[Stored.Sources.front()];
    for (Subject &Kernel : Work.Subjects)
      if (asText(Kernel.Name) == Stored.Name && Kernel.Where.Line == Stored.Line && Kernel.units().contains(Index) &&
          Kernel.Variants.empty())
        restore(Work, Kernel, Stored, Work.Base.Units[Index]);
  }
  return Error::success();
}

} // namespace tuning
} // namespace memlift
