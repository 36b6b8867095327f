#include "tool/fix/OtherSources.h"

#include "rules/launch/HostText.h"
#include "support/Paths.h"
#include "tool/fix/UnitPlan.h"
#include "tool/project/Parse.h"
#include "tool/verify/Pairing.h"

#include "clang/Lex/Lexer.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memlift {
namespace {

struct Mentions {
  bool Any = false;
  bool AsFunction = false; ///< Before `(` or `<`, or as a symbol in a string.
  bool Launches = false;   ///< Before `<`.
  bool Defines = false;
  bool UpdatesGraph = false; ///< Which may be one that has the kernel.
};

Mentions mentionsOf(const std::string &Name, const std::string &Text) {
  Mentions Found;
  if (!StringRef(Text).contains(Name) && !StringRef(Text).contains("NodeSetParams"))
    return Found;
  clang::LangOptions Language;
  Language.CPlusPlus = Language.CPlusPlus11 = Language.LineComment = true;
  clang::Lexer Raw(clang::SourceLocation(), Language, Text.c_str(), Text.c_str(), Text.c_str() + Text.size());
  bool IsKernel = false, InDeclaration = false, FollowsName = false;
  for (clang::Token Next; Raw.LexFromRawLexer(Next), Next.isNot(clang::tok::eof);) {
    Found.Defines |= InDeclaration && Next.is(clang::tok::l_brace);
    Found.Launches |= FollowsName && Next.isOneOf(clang::tok::less, clang::tok::lessless);
    Found.AsFunction |= Found.Launches || (FollowsName && Next.is(clang::tok::l_paren));
    if (Next.isOneOf(clang::tok::semi, clang::tok::l_brace))
      IsKernel = InDeclaration = false;
    const StringRef Word = Next.is(clang::tok::raw_identifier) ? Next.getRawIdentifier() : "";
    Found.UpdatesGraph |= setsGraphArguments(Word);
    FollowsName = Word == Name;
    IsKernel |= Word == "__global__";
    InDeclaration |= IsKernel && FollowsName;
    const StringRef Literal = Next.isLiteral() ? StringRef(Next.getLiteralData(), Next.getLength()) : "";
    const bool IsSymbol = Literal.contains("_Z") && Literal.contains(std::to_string(Name.size()) + Name);
    Found.AsFunction |= IsSymbol;
    Found.Any |= IsSymbol || FollowsName;
  }
  return Found;
}

/// A source that would not make the edits for itself. Empty if there is none.
std::string findOtherUser(const KernelDefinition &Kernel, const Finding &Site, const Command &Own,
                          const Selection &Files, ParseCache &Cache) {
  std::map<std::string, Mentions> ByFile;
  const auto In = [&](const std::string &File) {
    const auto [Known, IsNew] = ByFile.try_emplace(File);
    return IsNew ? Known->second = mentionsOf(Kernel.Name, readOrEmpty(File)) : Known->second;
  };
  const bool IsTemplate = StringRef(checking::displayName(Site.Symbols.front())).ends_with(">");
  // Clang prefers a plain kernel to the overload that should hide its address in a header.
  if (Own.Kind == Command::Driver::Clang && !IsTemplate && any_of(Site.Edits, [&](const Edit &Each) {
        return StringRef(Each.Text).contains(Kernel.Name + "(...) = delete");
      }))
    return "for all that Clang would notice, a source outside the build";
  SmallVector<const Command *> Builds(make_pointer_range(Files.Others));
  for (const Selection::Entry &Each : Files.Chosen)
    Builds.push_back(&Each.Build);
  for (const Command *Other : Builds) {
    const std::set<std::string> &Read = Cache.filesOf(*Other);
    const auto Any = [&](bool Mentions::*Which) {
      return any_of(Read, [&](const std::string &File) { return In(File).*Which; });
    };
    // One that defines a kernel of this name has its own, in another program.
    const auto UsesFromAfar = [&] {
      return Any(&Mentions::AsFunction) && !Any(&Mentions::Defines) && any_of(Read, [&](const std::string &File) {
               return In(File).Launches || (In(File).Any && !Cache.filesOf(Own).contains(File));
             });
    };
    if (Any(&Mentions::UpdatesGraph))
      return "if it is captured, the graph update in " + shownPath(Other->File);
    if (Other->File != Own.File &&
        (Read.contains(Kernel.File) ? !IsTemplate && !Any(&Mentions::Launches) : Site.ChangesSymbol && UsesFromAfar()))
      return shownPath(Other->File);
  }
  return "";
}

} // namespace

Unit parseInBuild(const Command &Build, ParseOptions Options, const Selection &Files) {
  // Reading the other sources takes long, so it is done only for the kernels whose launches would change.
  auto &Named = Options.Planning.NamedElsewhere.emplace();
  for (std::set<std::string> Asked;;) {
    Unit Parsed = parseUnit(Build, Options);
    const size_t Known = Named.size();
    for (const Finding &Site : Parsed.Findings)
      for (const KernelDefinition &Kernel : Site.Relaunches ? Parsed.Kernels : std::set<KernelDefinition>())
        if (Kernel.Name == plainName(Site.Kernel) && Asked.insert(Kernel.Name).second)
          if (std::string User = findOtherUser(Kernel, Site, Build, Files, *Options.Cache); !User.empty())
            Named[Kernel.Name] = std::move(User);
    if (Named.size() == Known) {
      Parsed.NamedElsewhere = Named;
      return Parsed;
    }
  }
}

bool onlyRedeclares(const Finding &Found, const Unit &Other) {
  return Found.Relaunches && all_of(Found.Edits, [&](const Edit &Change) {
           return !Other.reads(Change.File) || StringRef(Change.Text).contains("memlift::dynamic_");
         });
}

bool usesName(const Unit &Parsed, const std::string &Name) {
  return any_of(make_first_range(Parsed.Reads),
                [&](const std::string &File) { return mentionsOf(Name, readOrEmpty(File)).Any; });
}

std::optional<std::map<std::string, const Edit *>> twinsAddedBy(const Finding &Found, const Unit &Other) {
  constexpr StringRef TwinHeading = "// Like ";
  std::map<std::string, const Edit *> Twins;
  for (const Edit &Change : Found.Edits) {
    if (!Other.reads(Change.File) || (!Change.Length && Change.Text == "MEMLIFT_MAYBE_UNUSED "))
      continue;
    if (Change.Length || !StringRef(Change.Text).ltrim().starts_with(TwinHeading))
      return std::nullopt;
    // A heading names the original, whose name the twin's begins with.
    for (StringRef Rest = StringRef(Change.Text).split(TwinHeading).second; !Rest.empty();
         Rest = Rest.split(TwinHeading).second) {
      const std::string Stem = (Rest.split(',').first + "_").str();
      SmallVector<StringRef, 3> Parts;
      if (!Regex("[[:<:]](" + Stem + "[A-Za-z0-9_]*)[[:space:]]*[(]").match(Rest, &Parts))
        return std::nullopt;
      Twins[Parts[1].str()] = &Change;
    }
  }
  return Twins;
}

bool namesElsewhere(const Unit &Other, const Unit &Owner, const std::string &Kernel) {
  return any_of(make_first_range(Other.Reads), [&](const std::string &File) {
    return !Owner.reads(File) && mentionsOf(Kernel, readOrEmpty(File)).Any;
  });
}

bool agreeOnSharedText(const Finding &One, const Unit &OneUnit, const Finding &Other, const Unit &OtherUnit) {
  const auto Shared = [&](std::vector<Edit> Edits) {
    std::erase_if(Edits, [&](const Edit &Each) { return !OneUnit.reads(Each.File) || !OtherUnit.reads(Each.File); });
    return Edits;
  };
  return One.Relaunches && Other.Relaunches ? Shared(One.Edits) == Shared(Other.Edits) : One.Edits == Other.Edits;
}

} // namespace memlift
