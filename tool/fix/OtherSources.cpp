#include "tool/fix/OtherSources.h"

#include "support/Paths.h"
#include "tool/fix/UnitPlan.h"
#include "tool/project/Parse.h"

#include "clang/Lex/Lexer.h"

using namespace llvm;

namespace memlift {
namespace {

/// Whether the text declares, uses or looks up a kernel of this name. One that it defines is its own, in another
/// program.
bool refersTo(const std::string &Text, const std::string &Name) {
  if (!StringRef(Text).contains(Name))
    return false;
  clang::LangOptions Language;
  Language.CPlusPlus = Language.CPlusPlus11 = Language.LineComment = true;
  clang::Lexer Raw(clang::SourceLocation(), Language, Text.c_str(), Text.c_str(), Text.c_str() + Text.size());
  bool Refers = false, IsKernel = false, InDeclaration = false;
  for (clang::Token Next; Raw.LexFromRawLexer(Next), Next.isNot(clang::tok::eof);) {
    if (InDeclaration && Next.is(clang::tok::l_brace))
      return false;
    if (Next.isOneOf(clang::tok::semi, clang::tok::l_brace))
      IsKernel = InDeclaration = false;
    const StringRef Word = Next.is(clang::tok::raw_identifier) ? Next.getRawIdentifier() : "";
    IsKernel |= Word == "__global__";
    InDeclaration |= IsKernel && Word == Name;
    const StringRef Literal = Next.isLiteral() ? StringRef(Next.getLiteralData(), Next.getLength()) : "";
    Refers |= Word == Name || (Literal.contains("_Z") && Literal.contains(std::to_string(Name.size()) + Name));
  }
  return Refers;
}

/// Empty if there is none.
std::string findOtherUser(const KernelDefinition &Kernel, bool IsExternal, const Command &Own, const Selection &Files,
                          ParseCache &Cache) {
  std::set<std::string> Read = Cache.filesOf(Own);
  SmallVector<const Command *> Builds(make_pointer_range(Files.Others));
  for (const Selection::Entry &Each : Files.Chosen)
    Builds.push_back(&Each.Build);
  for (const Command *Other : Builds) {
    if (Other->File == Own.File)
      continue;
    for (const std::string &File : Cache.filesOf(*Other))
      if (File == Kernel.File || (IsExternal && Read.insert(File).second && refersTo(readOrEmpty(File), Kernel.Name)))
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
          if (std::string User = findOtherUser(Kernel, Site.ChangesSymbol, Build, Files, *Options.Cache); !User.empty())
            Named[Kernel.Name] = std::move(User);
    if (Named.size() == Known) {
      Parsed.NamedElsewhere = Named;
      return Parsed;
    }
  }
}

} // namespace memlift
