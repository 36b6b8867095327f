// The commands and flags as the user gives them. Each family of flags has a file that checks it and fills in Options.
#pragma once

#include "tool/cli/Options.h"

#include "llvm/Support/CommandLine.h"

namespace memlift {

namespace cl = llvm::cl;

struct Flags {
  cl::OptionCategory Category{"memlift"};
  cl::SubCommand Lint{"lint", "Report what can be rewritten. Exits with 1 if anything can"};
  cl::SubCommand Fix{"fix", "Rewrite, compile, check and write. Exits with 1 if a rewrite was dropped as wrong"};
  cl::SubCommand Verify{"verify",
                        "Check a file's kernels and their rewrites. Exits with 1 if any is wrong, 3 if unchecked"};
  cl::SubCommand Bundle{"bundle", "Write the GPU check as a folder, to run on another machine"};
  cl::SubCommand Tune{"tune", "Time the variants of each rewrite on a GPU, and write the fastest, or nothing"};
  cl::SubCommand Explain{"explain", "Print a rule's manual, or list the rules"};
  cl::SubCommand Init{"init", "Write a project's editor and CI set-up. Overwrites nothing"};
  cl::SubCommand Completion{"completion", "Print a shell's completion script"};
  cl::SubCommandGroup AllCommands{&Lint, &Fix, &Verify, &Bundle, &Tune}, Comparers{&Verify, &Bundle},
      Writers{&Fix, &Tune}, Searchers{&Bundle, &Tune}, Reviewers{&Lint, &Fix};
  cl::sub All{AllCommands};
  cl::cat Ours{Category};

  cl::list<std::string> Paths{cl::Positional, All, Ours, cl::desc("[PATH...] [-- COMPILER FLAGS...]")};
  cl::opt<std::string> Database{"p", All, Ours, cl::value_desc("DIR"),
                                cl::desc("The folder with compile_commands.json or build.ninja (default: . or build)")};
  cl::opt<std::string> Arch{"arch", All, Ours, cl::value_desc("sm_NN"),
                            cl::desc("The architecture (default: the build's newest, else sm_80)")};
  cl::list<std::string> Rules{"rules",
                              All,
                              Ours,
                              cl::CommaSeparated,
                              cl::value_desc("A,B"),
                              cl::desc("The rules to run (default: all, or what .clang-tidy says)")};
  cl::opt<bool> Eager{"eager", All, Ours, cl::desc("Also take legal sites where no gain is predicted")};
  cl::opt<bool> Simplest{"simplest", All, Ours,
                         cl::desc("Write each rewrite in its plainest form, not in the one predicted to be fastest")};
  cl::opt<bool> Unsafe{"unsafe", All, Ours, cl::desc("Also take sites that rest on a named assumption")};
  cl::opt<bool> Missed{"missed", All, Ours, cl::desc("Also report sites left alone, each with its reason")};
  cl::opt<bool> DumpModel{"dump-model", cl::sub(Lint), Ours,
                          cl::desc("Print how each kernel is understood, in place of the findings")};
  cl::opt<std::string> Kernel{"kernel", All, Ours, cl::value_desc("NAME"), cl::desc("Only this kernel")};
  cl::opt<int> Stages{"stages", All, Ours, cl::value_desc("N"), cl::desc("The number of pipeline stages")};
  cl::list<std::string> Set{"set", All, Ours, cl::value_desc("[RULE.]KNOB=VALUE"),
                            cl::desc("Choose an option of the rewrites; may be repeated")};
  cl::opt<int> Jobs{"j", All, Ours, cl::Prefix, cl::value_desc("N"), cl::desc("Jobs at once (default: one a core)")};
  cl::opt<std::string> Format{"format",
                              All,
                              Ours,
                              cl::value_desc("text|json|sarif|github"),
                              cl::init("text"),
                              cl::desc("The report's format (default: text)")};
  cl::opt<std::string> Device{"device",
                              All,
                              Ours,
                              cl::value_desc("auto|cpu|gpu"),
                              cl::init("auto"),
                              cl::desc("Whether a GPU checks too, besides the CPU (default: if there is one)")};
  cl::opt<bool> NoCache{"no-cache", All, Ours, cl::desc("Neither use nor store the results of other runs")};
  cl::opt<bool> Diff{"diff", cl::sub(Writers), Ours, cl::desc("Print a patch, and write nothing")};
  cl::opt<bool> NoVerify{"no-verify", cl::sub(Fix), Ours, cl::desc("Compile the rewrites, but do not run them")};
  cl::opt<bool> AllowUnchecked{"allow-unchecked", cl::sub(Writers), Ours,
                               cl::desc("Also write the rewrites that the check could not settle")};
  cl::opt<bool> RequireSame{"require-same", cl::sub(Writers), Ours,
                            cl::desc("Exit with 3 if an unchecked rewrite is withheld")};
  cl::list<std::string> Against{"against", cl::sub(Comparers), Ours, cl::value_desc("OTHER"),
                                cl::desc("Compare with this file, and not with memlift's rewrite")};
  cl::opt<bool> NoInfer{"no-infer", cl::sub(Comparers), Ours, cl::desc("Run only the launch lines")};
  cl::opt<std::string> Output{"o", cl::sub(Bundle), Ours, cl::value_desc("DIR"), cl::desc("The folder to write")};
  cl::opt<bool> Variants{"variants", cl::sub(Bundle), Ours,
                         cl::desc("Hold each kernel's variants, for `tune --results`")};
  cl::opt<int> MostVariants{
      "max-variants", cl::sub(Searchers),
      Ours,           cl::value_desc("N"),
      cl::init(24),   cl::desc("The most variants of a kernel in a bundle, or in a round (default: 24)")};
  cl::opt<std::string> Results{"results", cl::sub(Tune), Ours, cl::value_desc("FILE"),
                               cl::desc("Apply the results of `bundle --variants`, and time nothing")};
  cl::opt<std::string> Launcher{"launcher", cl::sub(Tune), Ours, cl::value_desc("COMMAND"),
                                cl::desc("Reach the GPU through this prefix, such as \"srun --gres=gpu:1\"")};
  cl::opt<int> TimeLimit{"timeout", cl::sub(Tune), Ours, cl::value_desc("SECONDS"),
                         cl::desc("When a run of a kernel counts as hanging (default: 20)")};

  cl::opt<std::string> ChangedSince{
      "changed-since", cl::sub(Reviewers), Ours, cl::value_desc("REF"),
      cl::desc("Only the sources that read a file which has changed since the merge base with REF")};
  cl::opt<std::string> Shard{"shard", cl::sub(Lint), Ours, cl::value_desc("I/N"),
                             cl::desc("Only the I-th of N shares of the sources, counted from 1")};
  cl::opt<std::string> Baseline{"baseline", cl::sub(Lint), Ours, cl::value_desc("FILE"),
                                cl::desc("Report only the findings that FILE does not hold")};
  cl::opt<std::string> WriteBaseline{"write-baseline", cl::sub(Lint), Ours, cl::value_desc("FILE"),
                                     cl::desc("Record the findings in FILE, and exit with 0")};

  cl::opt<std::string> Rule{cl::Positional, cl::sub(Explain), Ours, cl::desc("[RULE]")};
  cl::opt<std::string> Folder{cl::Positional, cl::sub(Init), Ours, cl::desc("[FOLDER]")};
  cl::opt<std::string> Shell{cl::Positional, cl::sub(Completion), Ours, cl::desc("bash|zsh|fish")};
};

llvm::Error readPlanning(const Flags &Given, ParseOptions &Parsing);
llvm::Error readTuning(const Flags &Given, TuneOptions &Result);
llvm::Error readCi(const Flags &Given, CiOptions &Result);

} // namespace memlift
