#include "tool/ci/Baseline.h"

#include "rules/Planner.h"
#include "support/Paths.h"
#include "tool/fix/Write.h"
#include "tool/project/Parse.h"
#include "tool/verify/gpu/Document.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace memlift::ci {
namespace {

constexpr StringLiteral FormatName = "memlift-baseline";
constexpr int64_t FormatVersion = 1;

/// An entry a line, so that a diff shows whole entries.
std::string spell(const std::map<SiteKey, size_t> &Entries) {
  std::string Text;
  raw_string_ostream Out(Text);
  json::OStream Writer(Out, /*IndentSize=*/2);
  Writer.object([&] {
    Writer.attribute("format", FormatName);
    Writer.attribute("version", FormatVersion);
    Writer.attributeArray("sites", [&] {
      for (const auto &[Key, Count] : Entries)
        Writer.rawValue(formatv(R"({{"file": {0}, "kernel": {1}, "rule": {2}, "code": {3}, "count": {4}})",
                                json::Value(Key.File), json::Value(Key.Kernel), json::Value(Key.Rule),
                                json::Value(Key.Code), Count)
                            .str());
    });
  });
  return Text + '\n';
}

/// A name that was not UTF-8 has lost bytes, so its file cannot be looked for.
bool hasGone(StringRef File) { return !sys::fs::exists(File) && !File.contains("\uFFFD"); }

SiteKey inAnyFile(SiteKey Key) {
  Key.File.clear();
  return Key;
}

bool mentions(StringRef Text, StringRef Kernel) { return containsWord(Text, plainName(Kernel)); }

/// Whether predictions may move a site from one of these rules to the other.
bool areRivals(StringRef One, StringRef Other) {
  return One != Other && any_of(ruleNames(), [&](StringRef Name) {
           const auto Competes = [&](StringRef Each) {
             return Each == Name || is_contained(ruleNamed(Name).Rivals, Each);
           };
           return Competes(One) && Competes(Other);
         });
}

/// Where a run would have found a site, if there still were one.
class Coverage {
public:
  Coverage(const Selection &Files, const ParseOptions &Options, const Survey &Found, bool MovesKnown)
      : Files(Files), Planning(Options.Planning), MovesKnown(MovesKnown) {
    for (const Unit &Parsed : ArrayRef(Found.Units).take_front(Found.Selected)) {
      for (const KernelDefinition &Kernel : Parsed.Kernels)
        Kernels.insert(Kernel.Name);
      bool Named = any_of(Files.Chosen, [&](const Selection::Entry &Entry) {
        return Entry.Named && Entry.Build.File == Parsed.Build.File;
      });
      // Without a database, there is no telling who else includes a header outside the paths.
      for (const std::string &File : make_first_range(Parsed.Reads))
        if (Files.holds(File) || (Named && !Parsed.Build.Lone))
          Read.insert(asUtf8(File));
    }
    // Another source may be the only one to instantiate a header's kernel.
    for (const Command &Other : Files.Others)
      for (const std::string &File : Options.Cache->filesOf(Other))
        Read.erase(asUtf8(File));
  }

  bool covers(const SiteKey &Key, const std::string &File) const {
    if (!is_contained(ruleNames(), Key.Rule) || (!Planning.Rules.empty() && !is_contained(Planning.Rules, Key.Rule)))
      return false;
    if (!Planning.Kernel.empty() && Planning.Kernel != Key.Kernel && Planning.Kernel != plainName(Key.Kernel))
      return false;
    if (hasGone(File))
      return MovesKnown && (Files.Paths.empty() || Files.holds(File));
    // Without a database, a source in any folder may instantiate a header's template.
    bool Dormant = Files.Root.empty() && !File.ends_with(".cu") && !Kernels.contains(plainName(Key.Kernel)) &&
                   mentions(readOrEmpty(File), Key.Kernel);
    return !Dormant && Read.contains(asUtf8(File));
  }

private:
  const Selection &Files;
  const PlanOptions &Planning;
  bool MovesKnown;
  std::set<std::string> Read;
  std::set<StringRef> Kernels;
};

} // namespace

Expected<Baseline> Baseline::open(const std::string &Path, const std::string &Repository, bool ForWriting) {
  Baseline Result;
  Result.File = canonicalPath(Path);
  // One that is kept outside the checkout, as a CI artefact is, must not depend on where the checkout is.
  Result.Folder = Repository.empty() || isWithin(Repository, Result.File) ? folderOf(Result.File) : Repository;
  bool Exists = sys::fs::exists(Path);
  if (!Exists && !ForWriting)
    return createStringError("the baseline " + Path + " does not exist; `memlift lint --write-baseline " + Path +
                             "` writes it");
  if (ForWriting && (Exists ? !sys::fs::is_regular_file(Path) : !sys::fs::is_directory(folderOf(Result.File))))
    return createStringError("cannot write the baseline " + Path + "; name a regular file, in a folder that exists");
  if (Exists)
    if (Error Failure = readFile(Path).moveInto(Result.AsRead[Result.File]))
      return Failure;
  if (ForWriting && errorToBool(checkReplaceable(Result.File, Result.AsRead)))
    return createStringError("cannot write the baseline " + Path + "; make it and its folder writable");
  StringRef Text = Exists ? StringRef(Result.AsRead[Result.File]) : "";
  if (ForWriting && Text.empty())
    return Result;
  if (Error Failure = Result.parse(Text))
    return createStringError(Path + " " + toString(std::move(Failure)));
  return Result;
}

Error Baseline::parse(StringRef Text) {
  auto Damaged = [](const Twine &Why) {
    return createStringError("is not a memlift baseline, or is damaged (" + Why +
                             "); restore it, or remove it and run `memlift lint --write-baseline` again");
  };
  if (Text.contains("\n<<<<<<<"))
    return Damaged("it has a merge conflict");
  Expected<json::Value> Whole = gpu::parseJson(Text);
  if (!Whole)
    return Damaged(toString(Whole.takeError()));
  if (!Whole->getAsObject())
    return Damaged("it is no JSON object");
  const json::Object &Fields = *Whole->getAsObject();
  int64_t Version = Fields.getInteger("version").value_or(0);
  if (Fields.getString("format") != FormatName || Version < 1)
    return Damaged("it lacks the format's name or version");
  if (Version > FormatVersion)
    return createStringError(
        formatv("is a baseline of version {0}, and this memlift reads up to version {1}; upgrade memlift", Version,
                FormatVersion)
            .str());
  const json::Array *Sites = Fields.getArray("sites");
  if (!Sites)
    return Damaged("it has no list of sites");
  for (const auto &[Index, Site] : enumerate(*Sites)) {
    json::Path::Root Place;
    json::ObjectMapper Entry(Site, Place);
    SiteKey Key;
    int64_t Count = 0;
    if (!Entry || !Entry.map("file", Key.File) || !Entry.map("kernel", Key.Kernel) || !Entry.map("rule", Key.Rule) ||
        !Entry.map("code", Key.Code) || !Entry.map("count", Count) || Count < 1)
      return Damaged("site " + Twine(Index + 1) + " needs a file, a kernel, a rule, its code and a count from 1");
    // A merge may leave an entry twice.
    Entries[Key] = std::max<size_t>(Entries[Key], Count);
  }
  return Error::success();
}

std::string Baseline::pathOf(const SiteKey &Key) const { return canonicalPath(absolutePath(Folder, Key.File)); }

Baseline::Counts Baseline::count(const Survey &Found) const {
  Counts Result;
  Excerpts Sources(Found.Sources);
  for (const Finding &Site : Found.Findings)
    if (Site.State == Status::Fixable)
      ++Result[Sources.keyOf(Site, Folder)];
  return Result;
}

void Baseline::adopt(const Counts &Now) {
  std::multimap<SiteKey, size_t *> Homeless;
  for (auto &[Key, Count] : Entries)
    if (hasGone(pathOf(Key)))
      Homeless.emplace(inAnyFile(Key), &Count);
  for (const auto &[Key, Count] : Now)
    for (size_t *Spare : make_second_range(make_range(Homeless.equal_range(inAnyFile(Key)))))
      for (size_t &Own = Entries[Key]; Own < Count && *Spare; --*Spare)
        ++Own;
  std::erase_if(Entries, [](const auto &Entry) { return !Entry.second; });
}

bool Baseline::adoptUnread(const std::set<std::string> &Kernels, const Selection &Files, ParseOptions Options,
                           const Survey &Found) {
  if (Kernels.empty())
    return true;
  StringMap<bool> Verdicts;
  auto MayHoldOne = [&](const std::string &Path) {
    auto [Known, New] = Verdicts.try_emplace(Path);
    if (std::string Text = New ? readOrEmpty(Path) : ""; New)
      Known->second = any_of(Kernels, [&](StringRef Kernel) { return mentions(Text, Kernel); });
    return Known->second;
  };
  Selection Rest{.Root = Files.Root, .LeftOut = Files.Chosen.size()};
  for (const Command &Other : Files.Others)
    if (any_of(Options.Cache->filesOf(Other), MayHoldOne))
      Rest.Chosen.push_back({Other});
  if (Rest.Chosen.empty())
    return true;
  Problems Trouble;
  Options.Edits = false;
  Counts There = count(survey(Rest, Options, Trouble)), Here = count(Found);
  std::erase_if(There, [&](const auto &Entry) { return Here.contains(Entry.first); });
  adopt(There);
  return Trouble.Errors.empty();
}

std::list<Finding> Baseline::holdBack(const Selection &Files, const ParseOptions &Options, Survey &Found) {
  // A rename makes nothing new. But if the renamed file is one that this run left out, what it read is a copy.
  Counts Now = count(Found), Before = Entries;
  adopt(Now);
  std::set<std::string> Moved;
  for (const auto &[Key, Count] : std::exchange(Entries, Before))
    if (!Before.contains(Key) || Before.at(Key) < Count)
      Moved.insert(Key.Kernel);
  adoptUnread(Moved, Files, Options, Found);
  adopt(Now);

  Excerpts Sources(Found.Sources);
  std::map<SiteKey, std::vector<Location>> Held;
  // Another rule may have its site at the loop where this one has it at the copies, so the code cannot be compared.
  const auto IsTakenOver = [&](const SiteKey &Key, const Finding &Site) {
    const auto First = Entries.lower_bound({Key.File, Key.Kernel}),
               Last = Entries.lower_bound({Key.File, Key.Kernel + '\0'});
    return std::any_of(First, Last, [&](const auto &Entry) {
      const auto &[Known, Count] = Entry;
      return areRivals(Known.Rule, Key.Rule) && Now[Known] < Count && Sources.hasCode(Site.Where.File, Known.Code);
    });
  };
  std::list<Finding> Result;
  for (auto Next = Found.Findings.begin(); Next != Found.Findings.end();) {
    auto Site = Next++;
    if (Site->State != Status::Fixable)
      continue;
    SiteKey Key = Sources.keyOf(*Site, Folder);
    if (auto Known = Entries.find(Key); Known != Entries.end() && Held[Key].size() < Known->second) {
      Held[Key].push_back(Site->Where);
      Result.splice(Result.end(), Found.Findings, Site);
    } else if (IsTakenOver(Key, *Site)) {
      Result.splice(Result.end(), Found.Findings, Site);
    } else {
      for (const Location &Twin : Held[Key])
        Site->Notes.push_back({Twin, "the baseline cannot tell this site from that one, so either may be the new one"});
    }
  }
  return Result;
}

Expected<Baseline::Update> Baseline::record(const Selection &Files, const ParseOptions &Options, const Survey &Found) {
  const Counts Stored = Entries;
  std::set<std::string> Gone;
  for (const SiteKey &Key : make_first_range(Stored))
    if (hasGone(pathOf(Key)))
      Gone.insert(Key.Kernel);
  Coverage Run(Files, Options, Found, adoptUnread(Gone, Files, Options, Found));
  Counts Now = count(Found);
  adopt(Now);

  Update Made;
  size_t Before = 0;
  for (const auto &[Key, Count] : Entries) {
    Before += Count;
    size_t Missing = Count - std::min(Count, Now.contains(Key) ? Now[Key] : 0);
    if (Run.covers(Key, pathOf(Key))) {
      Made.Removed += Missing;
    } else {
      Made.Unseen += Missing;
      Now[Key] += Missing;
    }
  }
  for (size_t Count : make_second_range(Now))
    Made.Total += Count;
  Made.Added = Made.Total + Made.Removed - Before;

  Made.Written = Now != Stored || AsRead.empty() || AsRead.at(File).empty();
  Entries = std::move(Now);
  finishRegardless();
  if (Made.Written)
    if (Error Failure = writeFiles(AsRead, {{File, spell(Entries)}}))
      return Failure;
  return Made;
}

} // namespace memlift::ci
