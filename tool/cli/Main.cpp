// command line -> commands to parse -> survey of findings -> lint, fix, verify, bundle or tune -> report -> exit code
#include "tool/cli/Commands.h"

#include "support/Process.h"
#include "support/Progress.h"
#include "tool/cache/Cache.h"
#include "tool/setup/Setup.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace memlift;

namespace {

using Action = Options::Action;

Error checkDevice(const Options &Given) {
  if (Given.Checking.Device == DeviceChoice::Gpu && Given.Command != Action::Lint && Given.Command != Action::Bundle &&
      !gpu::gpuPresent())
    return createStringError(
        "--device=gpu, but there is no GPU here; use --device=cpu, or `memlift bundle` for another machine");
  if (Given.Command == Action::Tune && Given.Tuning.Results.empty() && Given.Tuning.Running.Launcher.empty() &&
      !gpu::gpuPresent())
    return createStringError("tune needs a GPU, and there is none here; reach one with --launcher, or run the folder "
                             "from `memlift bundle --variants` on another machine and give its results to --results");
  return Error::success();
}

void print(const Report &Done, const Options &Given) {
  switch (Given.Format) {
  case Options::Style::Text:
    return printText(Done, Given);
  case Options::Style::Json:
    return printJson(Done, Given, outs());
  case Options::Style::GitHub:
    return printAnnotations(Done, Given, outs());
  case Options::Style::Sarif:
    printSarif(Done, Given, outs());
    // The log goes to a file, and a failed job has to say why.
    return printProblems(Done);
  }
}

/// Done is the report as it was before the survey.
void reportStop(Options Given, const Selection &Files, Report Done) {
  Progress::hide();
  Given.Parsing.Log = std::make_shared<Journal>(Journal{Given.Parsing.Log->Units, /*Closed=*/true});
  Done.Trouble.error("", "the run was stopped by a signal, so this report is incomplete");
  const bool Records = std::exchange(Given.Ci.WriteBaseline, false);
  if (Records)
    Given.Ci.Baseline.clear();
  if (Given.Command != Action::Lint || Given.DumpModel)
    Done.Found = survey(Files, Given.Parsing, Done.Trouble);
  else if (Error Failure = lint(Given, Files, Done))
    Done.Trouble.error("", toString(std::move(Failure)));
  const ArrayRef<Unit> Selected = ArrayRef(Done.Found.Units).take_front(Done.Found.Selected);
  Done.Summary = formatv("Stopped after reading {0} of {1}, with {2} to rewrite so far.{3}",
                         count_if(Selected, std::mem_fn(&Unit::Finished)), counted(Selected.size(), "file"),
                         counted(Done.fixable(), "site"),
                         Records ? " The baseline is not written."
                         : Given.Command == Action::Fix || Given.Command == Action::Tune ? " Nothing was rewritten."
                                                                                         : "");
  print(Done, Given);
  outs().flush();
}

Error withSources(const Options &Given, Report &Done, function_ref<Error(Selection &)> Work) {
  if (Error Failure = checkDevice(Given))
    return Failure;
  if (Error Failure = Given.NoCache ? Error::success() : cache::open())
    return Failure;
  // The other threads go on until the process ends, so the report takes its own copy of all that they may change.
  const auto IfStopped = [&](const Selection &Files) {
    onStop([&Given, Files, Start = Done](int Signal) mutable {
      Start.StoppedBy = Signal;
      reportStop(Given, Files, std::move(Start));
    });
  };
  IfStopped({});
  if (Error Failure = beginRun(Given.Jobs))
    return Failure;
  scope_exit End([] {
    endRun();
    cache::prune();
  });
  Progress Line("choosing the files");
  Expected<Selection> Files = select(Given.Files, Done.Trouble);
  if (!Files)
    return Files.takeError();
  Done.Repository = ci::repositoryOf(*Files);
  if (!Given.Ci.ChangedSince.empty())
    if (Error Failure = ci::keepChanged(*Files, Done.Repository, Given.Ci.ChangedSince, Done.Trouble))
      return Failure;
  if (Given.Command == Action::Fix && !addMissingParts(Given, *Files, Done))
    return Error::success();
  IfStopped(*Files);
  return Work(*Files);
}

Error run(const Options &Given, Report &Done) {
  auto AfterSurvey = [&](StringRef Doing, function_ref<void(const Options &, const Selection &, Report &)> Command) {
    return withSources(Given, Done, [&](const Selection &Files) {
      Progress Line(Doing);
      Done.Found = survey(Files, Given.Parsing, Done.Trouble);
      Command(Given, Files, Done);
      return Error::success();
    });
  };
  switch (Given.Command) {
  case Action::Lint:
    return withSources(Given, Done, [&](Selection &Files) { return lint(Given, std::move(Files), Done); });
  case Action::Fix:
    return AfterSurvey("compiling and checking the rewrites", fix);
  case Action::Verify:
    return AfterSurvey("checking", verify);
  case Action::Bundle:
    return AfterSurvey("building the bundle", Given.Tuning.Variants ? bundleVariants : bundle);
  case Action::Tune:
    return AfterSurvey("building and timing variants", tune);
  case Action::Explain:
    return explain(Given.Subject, outs());
  case Action::Init:
    return init(Given.Subject, outs());
  case Action::Completion:
    return completion(Given.Subject, outs());
  }
  llvm_unreachable("every command is run");
}

} // namespace

int main(int Count, const char **Words) {
  Options Given;
  Report Done;
  Error Failure = readOptions(ArrayRef(Words, Count), Given);
  if (!Failure)
    Failure = run(Given, Done);
  if (Failure)
    Done.Trouble.error("", toString(std::move(Failure)));
  if (!Done.Trouble.Errors.empty())
    Done.raise(Ending::Failed);

  print(Done, Given);
  outs().flush();
  if (outs().has_error()) {
    errs() << "memlift: error: cannot write to standard output: " << outs().error().message() << '\n';
    outs().clear_error();
    Done.raise(Ending::Failed);
  }
  obeySignal();
  return Done.exitCode();
}
