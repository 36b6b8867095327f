// command line -> commands to parse -> survey of findings -> lint, fix, verify, bundle or tune -> report -> exit code
#include "tool/cli/Commands.h"

#include "tool/project/Process.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace memlift;

namespace {

Error run(const Options &Given, Report &Done) {
  if (Given.Checking.Device == DeviceChoice::Gpu && Given.Command != Options::Action::Lint &&
      Given.Command != Options::Action::Bundle && !gpu::gpuPresent())
    return createStringError(
        "--device=gpu, but there is no GPU here; use --device=cpu, or `memlift bundle` for another machine");
  if (Given.Command == Options::Action::Tune && Given.Tuning.Results.empty() && Given.Tuning.Running.Launcher.empty() &&
      !gpu::gpuPresent())
    return createStringError("tune needs a GPU, and there is none here; reach one with --launcher, or run the folder "
                             "from `memlift bundle --variants` on another machine and give its results to --results");
  if (Error Failure = beginRun(Given.Jobs))
    return Failure;
  scope_exit End(endRun);
  Expected<Selection> Files = select(Given.Files, Done.Trouble);
  if (!Files)
    return Files.takeError();
  Done.Found = survey(*Files, Given.Parsing, Done.Trouble);
  switch (Given.Command) {
  case Options::Action::Lint:
    lint(Done);
    break;
  case Options::Action::Fix:
    fix(Given, *Files, Done);
    break;
  case Options::Action::Verify:
    verify(Given, *Files, Done);
    break;
  case Options::Action::Bundle:
    (Given.Tuning.Variants ? bundleVariants : bundle)(Given, *Files, Done);
    break;
  case Options::Action::Tune:
    tune(Given, *Files, Done);
    break;
  }
  return Error::success();
}

int exitCode(Ending Result) {
  switch (Result) {
  case Ending::Fine:
    return 0;
  case Ending::Found:
    return 1;
  case Ending::Failed:
    return 2;
  case Ending::Unchecked:
    return 3;
  }
  llvm_unreachable("every outcome has a code");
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

  if (Given.Format == Options::Style::Json)
    printJson(Done, Given, outs());
  else
    printText(Done, Given);
  outs().flush();
  if (outs().has_error()) {
    errs() << "memlift: error: cannot write to standard output: " << outs().error().message() << '\n';
    outs().clear_error();
    Done.raise(Ending::Failed);
  }
  return exitCode(Done.Result);
}
