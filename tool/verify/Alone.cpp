#include "tool/verify/Alone.h"

#include "rules/cost/Occupancy.h"
#include "tool/verify/Attempt.h"
#include "tool/verify/Lines.h"
#include "tool/verify/infer/Inquiry.h"
#include "tool/verify/infer/Prober.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace memlift::checking;

namespace memlift {
namespace {

using Kind = cpu::Fault::Kind;
using Landing = cpu::Schedule::Landing;
using Order = cpu::Schedule::Order;

constexpr std::pair<Landing, Order> Schedules[] = {
    {Landing::Late, Order::Forward}, {Landing::Late, Order::Backward}, {Landing::Early, Order::Shuffled}};

class LoneCheck {
public:
  LoneCheck(const Comparison &Versions, ArrayRef<cpu::Module> Modules, const PairedKernel &Subject,
            ArrayRef<GivenLaunch> Given)
      : Versions(Versions), Modules(Modules), Subject(Subject), Source(*Subject.Source), Given(Given),
        Report{displayName(Source.Symbol), Source.Symbol, Source.Where} {}

  LoneVerdict decide(const ComparandReader &Reader) {
    if (!Subject.Problem.empty()) {
      Report.Reason = Subject.Problem;
      return Report;
    }
    ClusterIsOpen = Modules.front().facts(Subject.Original->Symbol)->DependsOnLaunchCluster;
    for (const GivenLaunch &Each : Given)
      if (!Fault)
        runGiven(Each);
    if (!Fault && !Obstacle && Versions.Infer != Inferring::Never)
      infer(Reader);
    if (const std::optional<Problem> &Cause = Fault ? Fault : Obstacle) {
      Report.Result = Fault ? LoneVerdict::Kind::Faulty : LoneVerdict::Kind::Unchecked;
      Report.Reason = Cause->Reason;
      Report.Notes = Cause->Notes;
    } else if (const size_t Count = Report.Launches.size()) {
      Report.Result = LoneVerdict::Kind::Clean;
      Report.Reason = formatv("no fault on {0} {1}", Count, Count == 1 ? "launch" : "launches");
    } else {
      Report.Reason = "no launch ran; add a '// memlift-launch:' line that is small enough for the CPU";
    }
    return Report;
  }

private:
  struct Problem {
    std::string Reason;
    std::vector<Note> Notes;
  };

  /// The first fault under any schedule. One that stops the run says more than a lapse.
  std::optional<cpu::Fault> run(const Attempt &Made, const PairedKernel::Versions &Entries,
                                ArrayRef<std::pair<Landing, Order>> Plans = Schedules) {
    const Launch Plain = cantFail(Subject.prepare(Made.Line, Contents::Seeded)).Plain;
    std::optional<cpu::Fault> Lapse;
    for (const auto &[Copies, Threads] : Plans) {
      const cpu::Run Done = Entries.Original->run(Modules[Entries.Build], Plain,
                                                  {.Copies = Copies,
                                                   .Threads = Threads,
                                                   .Seed = 2,
                                                   .StepLimit = CpuStepLimit,
                                                   .Tolerate = {cpu::Hazard::SameValueWrites},
                                                   .Audit = true});
      if (Done.Failure)
        return Done.Failure;
      if (const cpu::Fault *Grave = graveLapse(Done); Grave && !Lapse)
        Lapse = *Grave;
      for (const cpu::Fault &Each : concat<const cpu::Fault>(Done.Tolerated, Done.Lapses))
        if (Made.Given && Remarked.insert(Each.Excuse).second)
          addFrames(Each.Where, "this mostly works, but nothing guarantees it: " + Each.Message, *Versions.Kernels,
                    Report.Notes);
    }
    return Lapse;
  }

  Problem describe(const cpu::Fault &Failure, const Attempt &Made, size_t Build = 0) const {
    Problem Result{Failure.Message, notesOn(Failure, "kernel", *Versions.Kernels)};
    if (Failure.What == Kind::Unmodelled)
      Result.Reason = "the CPU cannot run it: " + Result.Reason + "; use compute-sanitizer on a GPU";
    if (Failure.What == Kind::StepLimit)
      Result.Reason += "; add a '// memlift-launch:' line on which it ends sooner";
    if (Build)
      Result.Reason = formatv("built for {0}, {1}", Versions.Builds[Build].target().name(), Result.Reason).str();
    Result.Notes.push_back(Made.howToReproduce());
    return Result;
  }

  void count(const Attempt &Made) {
    if (!is_contained(Report.Launches, Made.Text))
      Report.Launches.push_back(Made.Text);
    Report.Inferred |= !Made.Given;
  }

  void blame(const cpu::Fault &Failure, const Attempt &Made, size_t Build = 0) {
    Fault = describe(Failure, Made, Build);
    count(Made);
  }

  /// An older architecture may refuse a launch, or want other sizes than those that were inferred for the main one.
  void runOtherBuilds(const Attempt &Made) {
    for (const PairedKernel::Versions &Entries : drop_begin(Subject.Builds)) {
      const std::optional<cpu::Fault> Failure =
          Fault ? std::nullopt
                : run(Made, Entries, ArrayRef(Schedules).take_front(Made.Given ? std::size(Schedules) : 1));
      if (Failure &&
          (Made.Given ? !is_contained({Kind::Trap, Kind::BadLaunch, Kind::Unmodelled, Kind::StepLimit}, Failure->What)
                      : isOrderingFault(*Failure)))
        blame(*Failure, Made, Entries.Build);
    }
  }

  void runGiven(const GivenLaunch &Each) {
    const Attempt AsWritten{Each.Line, Each.Comment->Text, &Each};
    if (const ArrayRef<RegisterUse> Uses = registersOf(Versions, Subject); !Uses.empty())
      if (const unsigned Most = largestBlock(Uses[0].Before); Each.Line.Block.volume() > Most)
        return blame(
            {Kind::BadLaunch,
             formatv("the launch would fail: on {0} it takes {1} registers, which allow a block of {2} threads",
                     Uses[0].Arch.name(), Uses[0].Before, Most)},
            AsWritten);
    if (isTooLargeForCpu(Each))
      return Report.Notes.push_back(AsWritten.note("this launch is too large for the CPU, and was not run"));

    std::vector<Dim3> Shapes = knownClusters(Source, linesOf(Given));
    const bool Guessed = ClusterIsOpen && Shapes.empty();
    if (Guessed)
      Shapes = {{2}, {1}, {4}, {8}};
    std::vector<Attempt> Attempts = ClusterIsOpen ? inClusters(Each, Shapes) : std::vector<Attempt>();
    if (Attempts.empty())
      Attempts = {AsWritten};
    // A guessed cluster may lack a block that the kernel uses, so one that works excuses the others.
    std::optional<std::pair<cpu::Fault, Attempt>> First;
    bool Ran = false;
    for (const Attempt &Made : Attempts) {
      if (Fault || (Guessed && Ran && Made.Line.Cluster->volume() > 2))
        break;
      const std::optional<cpu::Fault> Failure = run(Made, Subject.Builds.front());
      if (!Failure) {
        Ran = true;
        count(Made);
        runOtherBuilds(Made);
      } else if (Failure->What == Kind::StepLimit && isLarge(Each)) {
        return Report.Notes.push_back(Made.note("this launch is too long for the CPU, and did not end"));
      } else if (Failure->What == Kind::StepLimit || Failure->What == Kind::Unmodelled) {
        Obstacle = describe(*Failure, Made);
        return;
      } else if (!Guessed || (Failure->What == Kind::Race && isOrderingFault(*Failure))) {
        blame(*Failure, Made);
      } else if (!First) {
        First = {*Failure, Made};
      }
    }
    if (First && !Ran && !Fault)
      blame(First->first, First->second);
  }

  void infer(const ComparandReader &Reader) {
    InferenceOptions Options{
        .Given = linesOf(Given), .GivenSuffice = !Report.Launches.empty(), .VaryCluster = ClusterIsOpen};
    Reader.read(Subject.Original->Symbol, Options.Compared);
    const Inquiry Found = seekFault(Subject, Modules.front(), Options);
    for (const InferredLaunch &Each : Found.Clean.Launches) {
      const Attempt Made{Each.Line, printLaunchLine(Each.Line)};
      count(Made);
      runOtherBuilds(Made);
    }
    if (Found.Fault) {
      const Attempt Made{Found.Fault->Line, printLaunchLine(Found.Fault->Line)};
      if (const std::optional<cpu::Fault> Failure = run(Made, Subject.Builds.front())) {
        blame(*Failure, Made);
        Fault->Notes.push_back({{}, "that launch was inferred: " + Found.Fault->Grounds});
        if (Found.Clean.Works || Options.GivenSuffice)
          Fault->Notes.push_back({{},
                                  "if your program cannot make it, say so with __builtin_assume, or add a launch line "
                                  "and pass --no-infer"});
        else
          Fault->Notes.push_back({{}, "if your program launches it otherwise, add a '// memlift-launch:' line"});
      }
    }
    const std::optional<cpu::Fault> &Stop = Found.Clean.Obstacle;
    const Attempt Blocked{{}, Found.Clean.ObstacleLaunch};
    if (Options.GivenSuffice || Found.Clean.Works) {
      if (Stop && Stop->What == Kind::Unmodelled)
        Report.Notes.push_back(Blocked.note("one inferred launch did not end, since " + Stop->Message));
      return;
    }
    Obstacle = Stop ? describe(*Stop, Blocked) : Problem{"none makes it fill its tiles and write a result"};
    if (!Stop || Stop->What != Kind::Unmodelled)
      Obstacle->Reason = "no launch could be inferred, so add a '// memlift-launch:' line; of those tried, " +
                         (Stop ? "on the likeliest " + Stop->Message : Obstacle->Reason);
  }

  const Comparison &Versions;
  ArrayRef<cpu::Module> Modules;
  const PairedKernel &Subject;
  const Kernel &Source;
  ArrayRef<GivenLaunch> Given;
  LoneVerdict Report;
  bool ClusterIsOpen = false;
  std::set<cpu::Hazard> Remarked;
  std::optional<Problem> Fault, Obstacle;
};

} // namespace

StringRef LoneVerdict::resultName() const {
  return Result == Kind::Clean ? "clean" : Result == Kind::Faulty ? "faulty" : "unchecked";
}

Expected<std::vector<LoneVerdict>> checkAlone(const Comparison &Versions) {
  Expected<GivenLaunches> Given = readGivenLaunches(*Versions.Kernels);
  if (!Given)
    return Given.takeError();
  std::vector<BuildPair> Originals;
  std::vector<cpu::Module> Modules;
  for (const BuildPair &Each : Versions.Builds) {
    Originals.push_back({Each.Arch, {Each.Original.Ptx}, {Each.Original.Ptx}});
    Expected<cpu::Module> Code = cpu::Module::parse(Each.Original.Ptx);
    if (!Code)
      return Code.takeError();
    Modules.push_back(std::move(*Code));
  }
  const Pairing Pairs(*Versions.Kernels, Originals);
  const ComparandReader Reader(Versions.Builds.front().Original.Ptx);
  std::vector<LoneVerdict> Result;
  for (const PairedKernel &Each : Pairs.Kernels)
    if (isSelected(Versions, Each.Source->Symbol))
      Result.push_back(LoneCheck(Versions, Modules, Each, (*Given)[Each.Source]).decide(Reader));
  for (const Entry *Each : Pairs.Uncatalogued)
    if (isSelected(Versions, Each->Symbol))
      Result.push_back({displayName(Each->Symbol), Each->Symbol,
                        Versions.Kernels->Declared.lookup(qualifiedName(Each->Symbol)), LoneVerdict::Kind::Unchecked,
                        UncataloguedReason.str()});
  return Result;
}

} // namespace memlift
