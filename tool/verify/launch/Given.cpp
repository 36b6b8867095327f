#include "tool/verify/launch/Given.h"

#include "tool/verify/launch/Prepare.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memlift::checking {
namespace {

std::string spell(const LaunchLine &Line) {
  return Line.KernelName + (Line.TemplateArguments.empty() ? "" : "<" + join(Line.TemplateArguments, ", ") + ">");
}

Error unknownKernel(const LaunchLine &Line, const KernelCatalogue &Catalogue) {
  std::set<std::string> Instantiations, Others;
  for (const Kernel &Each : Catalogue.Kernels)
    (namesEntity(Line.KernelName, Each.Name) ? Instantiations : Others).insert(spell(launchLineFor(Each)));
  if (!Instantiations.empty())
    return createStringError("this file does not instantiate '" + spell(Line) + "'; it has " +
                             join(Instantiations, ", "));
  if (any_of(Catalogue.Declared.keys(), [&](StringRef Name) { return namesEntity(Line.KernelName, Name); }))
    return createStringError("this file has no code for '" + spell(Line) +
                             "'; define it, and launch or explicitly instantiate it if it is a template");
  return createStringError("there is no kernel named '" + Line.KernelName + "'" +
                           (Others.empty() || Others.size() > 8 ? "" : "; this file has " + join(Others, ", ")));
}

/// The launches of a line, which the word `then` separates.
SmallVector<StringRef, 1> splitSequence(StringRef Text) {
  static const Regex Separator("[[:space:]]then([[:space:]]+[A-Za-z_:][^=()]*<<<|$)");
  SmallVector<StringRef, 1> Parts;
  for (SmallVector<StringRef> Found; Separator.match(Text, &Found); Text = Text.substr(Found[1].data() - Text.data()))
    Parts.push_back(Text.take_front(Found[0].data() - Text.data()));
  Parts.push_back(Text);
  return Parts;
}

Expected<std::vector<LaterLaunch>> readLater(ArrayRef<StringRef> Texts, LaunchLine Whole, Kernel Joined,
                                             const KernelCatalogue &Catalogue) {
  std::vector<LaterLaunch> Result;
  for (StringRef Text : Texts) {
    LaterLaunch &Later = Result.emplace_back();
    if (Error Failure = parseLaunchLine(Text, Catalogue.Names).moveInto(Later.Line))
      return Failure;
    if (!Later.Line.Variables.empty() || Later.Line.FirstBlocks)
      return createStringError("'with' and 'first' belong to the first launch");
    if (Later.Line.Cluster)
      return createStringError("only the first launch can have a 'cluster'");
    for (const Kernel &Each : Catalogue.Kernels)
      if (namesKernel(Later.Line, Each, Catalogue.Names) && std::exchange(Later.Target, &Each))
        return createStringError("'" + spell(Later.Line) + "' names several kernels; give its template arguments");
    if (!Later.Target)
      return unknownKernel(Later.Line, Catalogue);
    if (Later.Line.Arguments.size() != Later.Target->Parameters.size())
      return createStringError(formatv("'{0}' takes {1} arguments, not {2}", spell(Later.Line),
                                       Later.Target->Parameters.size(), Later.Line.Arguments.size()));
    appendLaunch(Later, Whole, Joined);
    if (Error Failure = prepareLaunch(Whole, Joined, Contents::Omitted).takeError())
      return Failure;
  }
  return Result;
}

Error readComment(const LaunchComment &Comment, const KernelCatalogue &Catalogue, GivenLaunches &Into) {
  // The macros that such a line uses may be absent too, so the name is read first.
  if (Comment.MayBeUnused) {
    Expected<LaunchLine> Name = parseLaunchLine(StringRef(Comment.Text).split("<<<").first.str() + "<<<1, 1>>>()", {});
    if (!Name)
      return Name.takeError();
    if (none_of(Catalogue.Kernels, [&](const Kernel &Each) { return namesKernel(*Name, Each, Catalogue.Names); }))
      return Error::success();
  }
  const SmallVector<StringRef, 1> Sequence = splitSequence(Comment.Text);
  Expected<LaunchLine> Line = parseLaunchLine(Sequence.front(), Catalogue.Names);
  if (!Line)
    return Line.takeError();
  // `k` means `::k` alone if there is one, as it would in C++.
  const bool Exact = any_of(Catalogue.Kernels, [&](const Kernel &Each) { return Each.Name == Line->KernelName; });
  std::string Misfit;
  bool Fits = false;
  for (const Kernel &Each : Catalogue.Kernels) {
    if (!namesKernel(*Line, Each, Catalogue.Names) || (Exact && Each.Name != Line->KernelName))
      continue;
    if (Expected<PreparedLaunch> Measured = prepareLaunch(*Line, Each, Contents::Omitted)) {
      Expected<std::vector<LaterLaunch>> Then = readLater(ArrayRef(Sequence).drop_front(), *Line, Each, Catalogue);
      if (!Then)
        return createStringError("after 'then': " + toString(Then.takeError()));
      Into[&Each].push_back({&Comment, *Line, Measured->TotalBytes, std::move(*Then)});
      Fits = true;
    } else if (Misfit.empty() || Each.Parameters.size() == Line->Arguments.size()) {
      Misfit = toString(Measured.takeError());
    } else {
      consumeError(Measured.takeError());
    }
  }
  if (Fits)
    return Error::success();
  return Misfit.empty() ? unknownKernel(*Line, Catalogue) : createStringError(Twine(Misfit));
}

} // namespace

void appendLaunch(const LaterLaunch &Later, LaunchLine &Line, Kernel &Target) {
  append_range(Line.Arguments, Later.Line.Arguments);
  append_range(Target.Parameters, Later.Target->Parameters);
}

std::vector<LaunchLine> linesOf(ArrayRef<GivenLaunch> Given) {
  const auto Lines = map_range(Given, [](const GivenLaunch &Each) { return Each.Line; });
  return {Lines.begin(), Lines.end()};
}

Expected<GivenLaunches> readGivenLaunches(const KernelCatalogue &Catalogue) {
  GivenLaunches Result;
  std::vector<std::string> Problems;
  for (const LaunchComment &Comment : Catalogue.Comments)
    if (Error Failure = readComment(Comment, Catalogue, Result))
      Problems.push_back(formatv("{0}:{1}: bad launch line: {2}", Comment.Where.File, Comment.Where.Line,
                                 toString(std::move(Failure))));
  if (!Problems.empty())
    return createStringError(Twine(join(Problems, "\n")));
  return Result;
}

GivenLaunches soundLaunches(const KernelCatalogue &Catalogue) {
  GivenLaunches Result;
  for (const LaunchComment &Comment : Catalogue.Comments)
    consumeError(readComment(Comment, Catalogue, Result));
  return Result;
}

} // namespace memlift::checking
