#include "tool/tune/Planning.h"

#include "support/Paths.h"
#include "support/Process.h"
#include "tool/verify/catalogue/Catalogue.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <mutex>

using namespace llvm;

namespace memlift::tuning {
namespace {

std::string digestOfEdits(ArrayRef<Finding> Findings) {
  std::set<std::string> Edits;
  for (const Finding &Site : Findings)
    for (const Edit &Change : Site.Edits)
      Edits.insert(formatv("{0},{1},{2}", Change.Offset, Change.Length, Change.Text));
  return digestOf(join(Edits, StringRef("\0", 1)));
}

/// The kernel's share of a survey. A finding that also lies in other kernels is not its own to take.
Variant variantIn(const Campaign &Work, const Subject &Kernel, const Survey &Found, const Candidate &Asked) {
  Variant Result{.Name = nameOf(Asked.How), .How = Asked.How, .Parent = Asked.Parent, .Move = Asked.Move};
  for (const Finding &Site : Found.Findings) {
    std::set<Instance> Holders =
        Site.State == Status::Fixable ? instancesOf(Site, Found, Work.Base) : std::set<Instance>();
    if (Holders.empty() || !std::ranges::includes(Kernel.Instances, Holders))
      continue;
    Result.Findings.push_back(Site);
    for (const Unit &Parsed : Found.Units) {
      size_t Known = readsEditOf(Parsed, Site) ? indexIn(Work.Base, Parsed) : 0;
      if (Known == Work.Base.Units.size()) // Nothing would build it.
        return {};
      if (const Finding *Own = findingIn(Parsed, Site); Own && readsEditOf(Parsed, Site))
        Result.Own[Known].push_back(*Own);
    }
  }
  Result.Digest = digestOfEdits(Result.Findings);
  return Result;
}

/// The variant with this text, which is new unless an earlier one has it. Null if there is nothing to it.
const Variant *admit(Subject &Kernel, Variant Made) {
  for (const Variant &Known : Kernel.Variants)
    if (Known.Digest == Made.Digest)
      return &Known;
  // A refusal leaves the site to the next rule, which is a variant under another name.
  auto IsHonoured = [&](const Setting &Asked) {
    return Asked.Knob == LeaveKnob || any_of(Made.Findings, [&](const Finding &Site) {
             return Site.Rule == Asked.Rule && Site.Where.File == Asked.File && Site.Where.Line == Asked.Line;
           });
  };
  if (Made.Findings.empty() || !all_of(Made.How.Settings, IsHonoured))
    return nullptr;
  // Sites in two files can have one line number.
  while (any_of(Kernel.Variants, [&](const Variant &Known) { return Known.Name == Made.Name; }))
    Made.Name += "'";
  return &Kernel.Variants.emplace_back(std::move(Made));
}

/// One survey, with at most one recipe for each kernel.
struct Pass {
  std::vector<std::pair<Subject *, Candidate>> Asked;
  std::vector<Variant> Made;
  FileTexts Sources;
  Problems Trouble;

  void run(const Campaign &Work) {
    ParseOptions Options = Work.Parsing;
    Options.Planning.Eager = Asked.front().second.How.Eager;
    std::set<size_t> Needed;
    for (const auto &[Kernel, Each] : Asked) {
      append_range(Options.Planning.Settings, Each.How.Settings);
      Needed.merge(Kernel->units());
    }
    Survey Found = surveyAgain(Work.Base, Needed, Work.Files, Options, Trouble);
    for (const auto &[Kernel, Each] : Asked)
      Made.push_back(variantIn(Work, *Kernel, Found, Each));
    Sources = std::move(Found.Sources);
  }

  /// Returns whether the files were still those of the first parse.
  bool collect(Campaign &Work) {
    bool Sound = true;
    for (const auto &[File, Text] : Sources)
      if (Work.Base.Sources.try_emplace(File, Text).first->second != Text) {
        Trouble.error(File, "it changed while memlift ran; run memlift again");
        Sound = false;
      }
    for (const Problem &Failure : Trouble.Errors)
      if (!is_contained(Work.Trouble.Errors, Failure))
        Work.Trouble.Errors.push_back(Failure);
    return Sound;
  }
};

struct Queue {
  Subject *Kernel;
  std::vector<Candidate> Waiting; ///< The next one last.
  size_t Full;
};

/// Lock guards what the campaign has besides these kernels.
void planQueues(Campaign &Work, MutableArrayRef<Queue> Queues, std::mutex &Lock) {
  while (true) {
    std::map<std::pair<bool, size_t>, Pass> ByTurn;
    for (auto &[Kernel, Waiting, Full] : Queues)
      for (size_t Turn = 0; Kernel->Variants.size() + Turn < Full && !Waiting.empty(); Waiting.pop_back())
        if (Kernel->Tried.insert(Waiting.back().How).second)
          ByTurn[{Waiting.back().How.Eager, Turn++}].Asked.emplace_back(Kernel, Waiting.back());
    if (ByTurn.empty())
      return;
    for (Pass &Each : make_second_range(ByTurn)) {
      Each.run(Work);
      std::lock_guard Held(Lock);
      if (Each.collect(Work))
        for (auto [Kernel, Made] : zip_equal(make_first_range(Each.Asked), Each.Made))
          admit(*Kernel, std::move(Made));
    }
  }
}

/// Kernels are one subject if a finding lies in both, or if their findings edit one place.
EquivalenceClasses<size_t> linkKernels(const Campaign &Work,
                                       std::vector<std::pair<Instance, const checking::Kernel *>> &All,
                                       std::set<size_t> &Rewritten) {
  EquivalenceClasses<size_t> Links;
  std::map<Instance, size_t> Numbers;
  std::map<std::pair<std::string, unsigned>, size_t> ByPlace;
  auto LinkAt = [&](const std::string &File, unsigned Offset, size_t Number) {
    Links.unionSets(Number, ByPlace.try_emplace({File, Offset}, Number).first->second);
  };
  for (auto [Number, Each] : enumerate(All)) {
    Numbers[Each.first] = Number;
    LinkAt(Each.second->Where.File + ":" + Each.second->Name, 0, Number);
  }
  for (const Finding &Site : Work.Base.Findings)
    for (const Instance &Holder :
         Site.State == Status::Fixable ? instancesOf(Site, Work.Base, Work.Base) : std::set<Instance>())
      if (auto Number = Numbers.find(Holder); Number != Numbers.end()) {
        Rewritten.insert(Number->second);
        for (const Edit &Change : Site.Edits)
          LinkAt(Change.File, Change.Offset, Number->second);
      }
  return Links;
}

} // namespace

std::string digestOf(StringRef Text) { return utohexstr(xxh3_64bits(Text), /*LowerCase=*/true); }

void findSubjects(Campaign &Work, bool Every) {
  std::vector<std::pair<Instance, const checking::Kernel *>> All;
  for (auto [Index, Parsed] : enumerate(Work.Base.Units))
    if (Parsed.Catalogue && Parsed.Compiles)
      for (const checking::Kernel &Each : Parsed.Catalogue->Kernels)
        All.push_back({{Index, Each.Symbol}, &Each});
  std::set<size_t> Rewritten;
  EquivalenceClasses<size_t> Links = linkKernels(Work, All, Rewritten);

  std::set<size_t> Seen;
  for (auto [Number, First] : enumerate(All)) {
    StringRef Name = First.second->Name, Only = Work.Checking.Kernel;
    bool Asked =
        Every && First.first.Unit < Work.Base.Selected && is_contained({StringRef(), Name, plainName(Name)}, Only);
    if ((!Asked && !Rewritten.contains(Number)) || !Seen.insert(Links.getLeaderValue(Number)).second)
      continue;
    Subject &Kernel = Work.Subjects.emplace_back();
    std::set<std::string> Names;
    for (size_t Member : Links.members(Number)) {
      Kernel.Instances.insert(All[Member].first);
      Names.insert(All[Member].second->Name);
    }
    Kernel.Name = join(Names, ", ");
    Kernel.Where = First.second->Where;
  }
}

void planDefaults(Campaign &Work) {
  planVariants(
      Work, [](Subject &) { return std::vector<Candidate>{{{.Eager = false}}}; }, [](const Subject &) { return 1; });
  for (Subject &Kernel : Work.Subjects)
    if (Kernel.isOpen() && Kernel.Tried.insert(Recipe()).second)
      Kernel.Centre = admit(Kernel, variantIn(Work, Kernel, Work.Base, {}));
}

void planVariants(Campaign &Work, function_ref<std::vector<Candidate>(Subject &)> Propose,
                  function_ref<size_t(const Subject &)> Room) {
  // Kernels of the same units stay together until they are done, so that their parses are still kept.
  std::map<std::set<size_t>, std::vector<Queue>> ByUnits;
  for (Subject &Kernel : Work.Subjects)
    if (Kernel.isOpen()) {
      Queue Next{&Kernel, Propose(Kernel), Kernel.Variants.size() + Room(Kernel)};
      std::ranges::reverse(Next.Waiting);
      ByUnits[Kernel.units()].push_back(std::move(Next));
    }
  auto Groups = to_vector(make_pointer_range(make_second_range(ByUnits)));
  std::mutex Lock;
  forEachInParallel(Groups.size(), [&](size_t Index) { planQueues(Work, *Groups[Index], Lock); });
}

void replanWinners(Campaign &Work) {
  std::map<bool, Pass> ByEagerness;
  for (Subject &Kernel : Work.Subjects)
    if (Kernel.Result == Speed::Faster)
      ByEagerness[Kernel.Best->How.Eager].Asked.push_back({&Kernel, {Kernel.Best->How}});
  for (Pass &Each : make_second_range(ByEagerness)) {
    Each.run(Work);
    bool Sound = Each.collect(Work);
    for (auto [Kernel, Made] : zip_equal(make_first_range(Each.Asked), Each.Made)) {
      Variant &Winner = *find_if(Kernel->Variants, [&](const Variant &Known) { return &Known == Kernel->Best; });
      Winner.Findings = std::move(Made.Findings);
      Winner.Own = std::move(Made.Own);
      if (Sound && Made.Digest == Winner.Digest)
        continue;
      Kernel->Result = Speed::Failed;
      Work.Trouble.Errors.push_back(
          {Kernel->Where,
           formatv("variant '{0}' of '{1}' is no longer the text that was timed; use the memlift release "
                   "and the --rules that made the bundle, or run `memlift bundle --variants` again",
                   Winner.Name, Kernel->Name)});
    }
  }
}

void addFindings(const Variant &Chosen, ArrayRef<size_t> Units, Survey &Into) {
  append_range(Into.Findings, Chosen.Findings);
  for (auto [Index, Parsed] : zip_equal(Units, Into.Units))
    if (auto Own = Chosen.Own.find(Index); Own != Chosen.Own.end())
      append_range(Parsed.Findings, Own->second);
}

} // namespace memlift::tuning
