// memlift-describe: plans each variant of timings.tsv with today's rules, and stores what the cost model is told of it.
// It prints a line for each row that it leaves out: the row's number, a tab, and why.
#include "bench/model/ByHand.h"
#include "bench/model/Replanning.h"
#include "support/Paths.h"
#include "support/Process.h"
#include "tool/project/Resources.h"
#include "tool/project/Unit.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

using namespace llvm;
using namespace memlift;
using namespace memlift::recorded;

namespace {

constexpr unsigned TimedArch = 90;

/// By the kernels' plain names.
Expected<StringMap<unsigned>> loadsInFlight(ArrayRef<std::string> Cubins) {
  std::map<std::string, Resources> Functions;
  for (const std::string &Path : Cubins) {
    Expected<std::string> Code = readFile(Path);
    if (Error Failure = Code ? addMachineCodeTraits(*Code, TimedArch, Functions) : Code.takeError())
      return Failure;
  }
  StringMap<unsigned> Loads;
  for (const auto &[Name, Used] : Functions)
    Loads[plainName(StringRef(Name).split('(').first)] = Used.LoadsInFlight;
  return Loads;
}

std::vector<Recorded> collect(const Table &Timed, const Descriptions &Described, const StringMap<unsigned> &Loads) {
  const Description Missing{.Obstacle = "no source defines its kernel"};
  std::vector<Recorded> Rows;
  for (const auto &[Name, Kernel] : Timed)
    for (const Variant &Each : make_second_range(Kernel.Variants)) {
      const Description &Made = Described.contains(&Each) ? Described.at(&Each) : Missing;
      for (const auto [Row, Launch] : Each.Rows)
        if (Made.Obstacle.empty())
          Rows.push_back({Row, Launch, Loads.lookup(Name), Made.Phases});
        else
          outs() << Row << '\t' << Made.Obstacle << '\n';
    }
  std::ranges::sort(Rows, {}, &Recorded::Row);
  return Rows;
}

} // namespace

int main(int Count, char **Arguments) {
  const InitLLVM Started(Count, Arguments);
  cl::OptionCategory Own("Options");
  cl::opt<std::string> TablePath(cl::Positional, cl::Required, cl::desc("TABLE"), cl::cat(Own));
  cl::list<std::string> Sources(cl::Positional, cl::OneOrMore, cl::desc("SOURCE"), cl::cat(Own));
  cl::opt<std::string> Output("output", cl::Required, cl::desc("The file to write"), cl::cat(Own));
  cl::list<std::string> Cubins("cubin", cl::desc("The machine code of a source"), cl::cat(Own));
  cl::opt<std::string> Prefix("kernels", cl::desc("Only those whose names start so"), cl::cat(Own));
  cl::opt<bool> NoLaunches("no-launches", cl::desc("Tell the rules of no launch"), cl::cat(Own));
  cl::opt<bool> ByHand("by-hand", cl::desc("The table is of hand-made versions, as streams.tsv"), cl::cat(Own));
  cl::HideUnrelatedOptions(Own);
  cl::ParseCommandLineOptions(Count, Arguments);

  const ExitOnError OrExit("memlift-describe: ", 2);
  const std::string Text = OrExit(readFile(TablePath));
  if (ByHand) {
    OrExit(createFile(Output, encodeRecorded(OrExit(describeByHand(Text, Sources.front())))));
    return 0;
  }
  const Table Timed = OrExit(readTable(Text, Prefix));
  std::vector<std::optional<Expected<Descriptions>>> BySource(Sources.size());
  forEachInParallel(Sources.size(),
                    [&](size_t Index) { BySource[Index] = replan(Sources[Index], Timed, !NoLaunches); });
  Descriptions All;
  for (std::optional<Expected<Descriptions>> &Each : BySource)
    All.merge(OrExit(std::move(*Each)));
  OrExit(createFile(Output, encodeRecorded(collect(Timed, All, OrExit(loadsInFlight(Cubins))))));
}
