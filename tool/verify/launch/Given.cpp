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

class KernelNames {
public:
  explicit KernelNames(const KernelCatalogue &Catalogue) : Catalogue(Catalogue) {
    for (const Kernel &Each : Catalogue.Kernels)
      ByName[Each.Name].push_back(&Each);
  }

  /// Those that C++ would find from the comment's place. If it finds none, the name may leave out namespaces.
  SmallVector<const Kernel *> namedBy(const LaunchLine &Line, const LaunchComment &Comment) const {
    SmallVector<const Kernel *> Found;
    for (StringRef Outer = Comment.Namespace; Found.empty() && !Outer.empty();
         Outer = Outer.contains("::") ? Outer.rsplit("::").first : "")
      Found = ByName.lookup((Outer + "::" + Line.KernelName).str());
    if (Found.empty())
      Found = ByName.lookup(Line.KernelName);
    if (Found.empty())
      append_range(Found, make_pointer_range(Catalogue.Kernels));
    erase_if(Found, [&](const Kernel *Each) { return !namesKernel(Line, *Each, Catalogue.Names); });
    return Found;
  }

private:
  const KernelCatalogue &Catalogue;
  StringMap<SmallVector<const Kernel *>> ByName;
};

/// The launches of a line, which the word `then` separates.
SmallVector<StringRef, 1> splitSequence(StringRef Text) {
  static const Regex Separator("[[:space:]]then([[:space:]]+[A-Za-z_:][^=()]*<<<|$)");
  SmallVector<StringRef, 1> Parts;
  for (SmallVector<StringRef> Found; Text.contains("then") && Separator.match(Text, &Found);
       Text = Text.substr(Found[1].data() - Text.data()))
    Parts.push_back(Text.take_front(Found[0].data() - Text.data()));
  Parts.push_back(Text);
  return Parts;
}

Expected<std::vector<LaterLaunch>> readLater(ArrayRef<StringRef> Texts, const GivenLaunch &First, const Kernel &Target,
                                             const KernelCatalogue &Catalogue, const KernelNames &Kernels) {
  std::vector<LaterLaunch> Result;
  LaunchLine Whole = First.Line;
  Kernel Joined = Target;
  for (StringRef Text : Texts) {
    LaterLaunch &Later = Result.emplace_back();
    if (Error Failure = parseLaunchLine(Text, Catalogue.Names).moveInto(Later.Line))
      return Failure;
    if (!Later.Line.Variables.empty() || Later.Line.FirstBlocks)
      return createStringError("'with' and 'first' belong to the first launch");
    if (Later.Line.Cluster)
      return createStringError("only the first launch can have a 'cluster'");
    for (const Kernel *Each : Kernels.namedBy(Later.Line, *First.Comment))
      if (std::exchange(Later.Target, Each))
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

Error readComment(const LaunchComment &Comment, const KernelCatalogue &Catalogue, const KernelNames &Kernels,
                  GivenLaunches &Into) {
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
  std::string Misfit;
  bool Fits = false;
  for (const auto Named = Kernels.namedBy(*Line, Comment); const Kernel &Each : make_pointee_range(Named)) {
    if (Expected<PreparedLaunch> Measured = prepareLaunch(*Line, Each, Contents::Omitted)) {
      GivenLaunch Given = {&Comment, *Line, Measured->TotalBytes};
      if (Sequence.size() > 1)
        if (Error Failure =
                readLater(ArrayRef(Sequence).drop_front(), Given, Each, Catalogue, Kernels).moveInto(Given.Then))
          return createStringError("after 'then': " + toString(std::move(Failure)));
      Into[&Each].push_back(std::move(Given));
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
  const KernelNames Kernels(Catalogue);
  for (const LaunchComment &Comment : Catalogue.Comments)
    if (Error Failure = readComment(Comment, Catalogue, Kernels, Result))
      Problems.push_back(formatv("{0}:{1}: bad launch line: {2}", Comment.Where.File, Comment.Where.Line,
                                 toString(std::move(Failure))));
  if (!Problems.empty())
    return createStringError(Twine(join(Problems, "\n")));
  return Result;
}

GivenLaunches soundLaunches(const KernelCatalogue &Catalogue) {
  GivenLaunches Result;
  const KernelNames Kernels(Catalogue);
  for (const LaunchComment &Comment : Catalogue.Comments)
    consumeError(readComment(Comment, Catalogue, Kernels, Result));
  return Result;
}

} // namespace memlift::checking
