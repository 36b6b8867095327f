#include "tool/cli/Commands.h"

#include "tool/project/Parse.h"

using namespace llvm;

namespace memlift {

Error dumpModels(const Options &Given, const Selection &Files, Report &Done) {
  for (const Selection::Entry &Entry : Files.Chosen) {
    Unit Start{Entry.Build};
    if (Error Failure = askToolkit(Start.Build, Given.Parsing.Arch).moveInto(Start.Tools))
      return Failure;
    Start.Arch = Given.Parsing.Arch.value_or(defaultArch(Start.Tools));
    Expected<std::unique_ptr<Parse>> Parsed = Parse::of(Start, {});
    if (!Parsed)
      return Parsed.takeError();
    append_range(Done.Trouble.Errors, (*Parsed)->errors());
    (*Parsed)->printModels(Given.Parsing.Planning.Kernel, outs());
  }
  return Error::success();
}

} // namespace memlift
