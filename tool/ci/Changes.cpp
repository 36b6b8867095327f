#include "tool/ci/Changes.h"

#include "support/Process.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace memlift::ci {
namespace {

/// Git's standard output, without its warnings.
Expected<std::string> git(StringRef Repository, ArrayRef<std::string> Arguments) {
  Invocation Call{.Words = {"git"}, .Directory = Repository.str(), .ErrorsApart = true};
  append_range(Call.Words, Arguments);
  std::optional<Exit> Ended = expectedToOptional(runProcess(Call));
  if (!Ended)
    return createStringError("git is not on PATH; install it, or leave the flag out");
  if (Ended->Code)
    return createStringError("`git " + Arguments.front() + "` failed:\n" + StringRef(Ended->Errors).trim());
  return std::move(Ended->Output);
}

Expected<std::string> mergeBase(StringRef Repository, StringRef Ref) {
  Expected<std::string> Shallow = git(Repository, {"rev-parse", "--is-shallow-repository"});
  if (!Shallow)
    return Shallow.takeError();
  auto Failure = [&](const Twine &Cause, StringRef WayOut) {
    return createStringError(Cause + (StringRef(*Shallow).trim() == "true"
                                          ? " in this shallow clone; check out with `fetch-depth: 0`, or run `git "
                                            "fetch --unshallow` and fetch that branch"
                                          : WayOut));
  };
  std::optional<std::string> Commit =
      expectedToOptional(git(Repository, {"rev-parse", "--verify", "--end-of-options", (Ref + "^{commit}").str()}));
  if (!Commit)
    return Failure("there is no commit named '" + Ref + "'",
                   "; fetch it, or name a remote branch, such as origin/main");
  std::optional<std::string> Base =
      expectedToOptional(git(Repository, {"merge-base", StringRef(*Commit).trim().str(), "HEAD"}));
  if (!Base)
    return Failure("'" + Ref + "' and HEAD have no commit in common", "; name the branch that this one started from");
  return StringRef(*Base).trim().str();
}

Expected<std::vector<std::string>> listChanges(StringRef Repository, StringRef Ref) {
  Expected<std::string> Base = mergeBase(Repository, Ref);
  if (!Base)
    return Base.takeError();
  std::vector<std::string> Names;
  for (const std::vector<std::string> &Question :
       {std::vector<std::string>{"diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", *Base, "--"},
        std::vector<std::string>{"ls-files", "-z", "--others", "--exclude-standard"}}) {
    Expected<std::string> Answer = git(Repository, Question);
    if (!Answer)
      return Answer.takeError();
    for (StringRef Name : split(*Answer, '\0'))
      if (!Name.empty())
        Names.push_back(Name.str());
  }
  return Names;
}

} // namespace

Expected<std::vector<std::string>> changedFiles(const std::string &Repository, StringRef Ref) {
  Expected<std::vector<std::string>> Names = listChanges(Repository, Ref);
  if (!Names)
    return createStringError("--changed-since: " + toString(Names.takeError()));
  return Names;
}

} // namespace memlift::ci
