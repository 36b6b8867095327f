#include "tool/tidy/Advice.h"

#include "rules/device/Header.h"
#include "rules/model/SourceText.h"
#include "support/LineEnding.h"
#include "support/Paths.h"
#include "support/Process.h"
#include "tool/project/Format.h"
#include "tool/project/Wording.h"
#include "tool/verify/ExpectedLaunches.h"

#include "clang/Basic/FileManager.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/VirtualFileSystem.h"

namespace memlift {
namespace {

namespace path = llvm::sys::path;

std::string shellWord(StringRef Text) {
  if (llvm::all_of(Text, [](char Letter) { return llvm::isAlnum(Letter) || StringRef("/._-+").contains(Letter); }))
    return Text.str();
  return "'" + llvm::join(llvm::to_vector(llvm::split(Text, '\'')), "'\\''") + "'";
}

bool touch(const Edit &One, const Edit &Other) {
  return One.Offset <= Other.Offset + Other.Length && Other.Offset <= One.Offset + One.Length;
}

/// Neither clang-tidy nor an editor promises an order for edits that meet at one offset.
std::vector<Edit> joined(ArrayRef<Edit> Edits) {
  std::vector<Edit> Result;
  for (const Edit &Change : inOrder(Edits)) {
    if (Result.empty() || !touch(Result.back(), Change)) {
      Result.push_back(Change);
      continue;
    }
    Result.back().Length += Change.Length;
    Result.back().Text += Change.Text;
  }
  return Result;
}

class Adviser {
public:
  Adviser(const DeviceSide &Unit, const Configuration &Asked, const Audience &For)
      : Unit(Unit), Asked(Asked), For(For), Sources(Unit.Context.getSourceManager()), Source(Unit.Context),
        Main(Source.locate(Sources.getLocForStartOfFile(Sources.getMainFileID())).File),
        Text(Source.buffer(Sources.getMainFileID())) {}

  std::vector<Advice> run() {
    Planned = planOn(Unit);
    llvm::erase_if(Planned.Findings, [&](const Finding &Found) {
      return (Found.State != Status::Fixable && !Asked.Missed) || !For.Sees(Found.Where) ||
             (!Unit.Header.empty() && Found.Where.File != Unit.Header);
    });
    if (Planned.Findings.empty())
      return {};
    findHeader();

    std::vector<Advice> Result;
    Result.reserve(Planned.Findings.size());
    for (const Finding &Found : Planned.Findings)
      Result.push_back(describe(Found));
    return Result;
  }

private:
  /// The instructions are always those of Unit's architecture: memlift.cuh falls back on any other.
  Plan planOn(const DeviceSide &Parsed) const {
    PlanOptions Options = Asked.Planning;
    Options.Arch = Unit.Arch.Number;
    Options.Machine = Unit.Machine;
    if (!Unit.ForOtherArchs)
      Options.OtherMachines = Unit.OtherMachines;
    Options.RestrictParameters = Unit.RestrictParameters;
    return plan(Parsed.Context, Options, Parsed.Errors, readExpectedLaunches(Parsed.Context, Parsed.Macros));
  }

  Advice describe(const Finding &Found) {
    Advice Result{Found.Rule, Found.Where, Found.State != Status::Fixable, messageOf(Found), Found.Notes};
    if (For.IsEditor && Unit.Header.empty() && Found.Where.File != Main)
      if (const std::optional<Location> Near = placeInMainFile(Found)) {
        Result.Notes.insert(Result.Notes.begin(), {Found.Where, "the site is here"});
        Result.Where = *Near;
      }
    if (Result.Missed)
      return Result;

    std::string Why = obstacle(Found);
    if (const Finding *First = Why.empty() ? awaitedBy(Found) : nullptr)
      Why = First->Rule + "'s edits to this kernel come first";
    if (Why.empty())
      Why = takeEdits(Found, Result.Edits);
    const std::string Command =
        (Asked.Planning.Unsafe ? "memlift fix --unsafe " : "memlift fix ") + shellWord(Found.Where.File);
    Result.Message += Why.empty() ? "; this edit is not yet checked: `" + Command + "` makes it and checks it"
                                  : "; no edit here, because " + Why + ": run `" + Command + "`";
    return Result;
  }

  auto instancesOf(const Finding &Found) {
    return llvm::make_filter_range(Planned.Kernels, [&](ArrayRef<const FunctionDecl *> Functions) {
      return Functions.front()->getQualifiedNameAsString() == Found.Kernel;
    });
  }

  /// The kernel whose helper holds the site, or the launch that instantiates it.
  std::optional<Location> placeInMainFile(const Finding &Found) {
    for (const auto &Functions : instancesOf(Found))
      for (const SourceLocation Place :
           {Functions.front()->getLocation(), Functions.front()->getPointOfInstantiation()})
        if (Place.isValid() && Source.locate(Place).File == Main)
          return Source.locate(Place);
    return std::nullopt;
  }

  /// Why the main file is not enough to make this edit on. Empty if it is.
  std::string obstacle(const Finding &Found) {
    if (!Unit.Header.empty() || !llvm::is_contained({".cu", ".cpp", ".cc", ".cxx"}, path::extension(Main)))
      return "other files may include this one and use the kernel in other ways";
    for (const auto &Functions : instancesOf(Found))
      for (const FunctionDecl *Function : Functions) {
        const SourceLocation Place = Function->getBody()->getBeginLoc();
        const std::string File = Source.locate(Place).File;
        if (Source.isUserCode(Place) && File != Main && !isHeaderCopy(File))
          return llvm::formatv("'{0}' is in {1}, which other files may use too", Function->getNameAsString(),
                               path::filename(File));
      }
    for (const Edit &Change : Found.Edits)
      if (Change.File != Main)
        return ("it would change " + path::filename(Change.File)).str();
    if (!Unit.Doubt.empty())
      return Unit.Doubt;
    if (findLoneReturn(Text) != StringRef::npos)
      return "a line of this file ends in a carriage return with no line feed";
    const HeaderParts Needed = partsNamedBy(Found.Edits);
    if (!HeaderTrouble.empty() && !Needed.empty())
      return HeaderTrouble;
    if (const HeaderParts Lacking = llvm::set_difference(Needed, PartsPresent); !Lacking.empty())
      return "the project's memlift.cuh lacks " + llvm::join(Lacking, ", ");
    return objectionOfOtherArchs(Found);
  }

  /// Each of the build's architectures has to ask for the same edit.
  std::string objectionOfOtherArchs(const Finding &Found) {
    if (Unit.ForOtherArchs && OtherPlans.empty())
      Unit.ForOtherArchs([&](const DeviceSide &Other) {
        OtherPlans[Other.Arch.name()] = Other.Doubt.empty() ? planOn(Other) : Plan();
      });
    const auto Agrees = [&](const Finding &Other) { return Other.Where == Found.Where && Other.Edits == Found.Edits; };
    for (const auto &[Arch, Other] : OtherPlans)
      if (llvm::none_of(Other.Findings, Agrees))
        return llvm::formatv("the code differs for {0}, which the build has too", Arch);
    return "";
  }

  /// A finding of an earlier phase in the same kernel. Once that is applied, the kernel is planned again.
  const Finding *awaitedBy(const Finding &Found) {
    const auto IsShared = [&](StringRef Symbol) { return llvm::is_contained(Found.Symbols, Symbol); };
    for (const Finding &Other : Planned.Findings)
      if (Other.When < Found.When && Other.State == Status::Fixable && llvm::any_of(Other.Symbols, IsShared) &&
          obstacle(Other).empty())
        return &Other;
    return nullptr;
  }

  /// Returns why not, if the edits cannot go with those that are taken already.
  std::string takeEdits(const Finding &Found, std::vector<Edit> &Into) {
    Problems Unshown; // clang-format is the one to complain about its own file.
    std::vector<Edit> Edits = ProjectStyle(Main, Unshown).laidOut(Text, joined(Found.Edits));
    const bool Includes = !Found.IncludeAt.empty() && Found.IncludeAt.front().Offset != IncludedAt;
    if (Includes)
      Edits.insert(Edits.begin(), includeEdit(Found.IncludeAt.front(), Text, Directive));
    Edits = joined(Edits);
    // Clang takes the space behind a removal with it, but leaves a replacement as it is.
    for (Edit &Change : Edits)
      if (Change.Text.empty() && Text.substr(Change.Offset + Change.Length).starts_with(" "))
        Change = {Main, Change.Offset, Change.Length + 1, " "};
    Edits = joined(Edits);
    if (!For.IsEditor) {
      for (const Edit &Change : Edits)
        if (llvm::any_of(Taken, [&](const Edit &Other) { return touch(Change, Other); }))
          return "it meets the edit of another finding";
      llvm::append_range(Taken, Edits);
      if (Includes)
        IncludedAt = Found.IncludeAt.front().Offset;
    }
    Into = std::move(Edits);
    return "";
  }

  /// The copy that the unit has already, else the nearest in the main file's folder or above, within its repository.
  std::string headerPath(llvm::vfs::FileSystem &Files) const {
    for (const NamedDecl *Known : Unit.Context.getTranslationUnitDecl()->lookup(&Unit.Context.Idents.get("memlift")))
      if (std::string File = Source.locate(Known->getLocation()).File; isHeaderCopy(File))
        return File;
    for (StringRef Folder = path::parent_path(Main); !Folder.empty(); Folder = path::parent_path(Folder)) {
      if (Files.exists(Folder + "/" + HeaderFileName))
        return (Folder + "/" + HeaderFileName).str();
      if (Files.exists(Folder + "/.git"))
        break;
    }
    return "";
  }

  void findHeader() {
    FileManager &Files = Sources.getFileManager();
    const std::string Header = headerPath(Files.getVirtualFileSystem());
    const auto Copy = Files.getVirtualFileSystem().getBufferForFile(Header);
    const HeaderContents Has(Copy ? (*Copy)->getBuffer() : "");
    PartsPresent = Has.Parts;
    const StringRef Folder = path::parent_path(Main);
    if (Header.empty() || !Copy)
      HeaderTrouble = "the project has no memlift.cuh yet (`memlift init` writes it)";
    else if (Has.IsOlder)
      HeaderTrouble = Header + " is older than the one that this memlift writes";
    else if (Files.getCanonicalName(Sources.getFileEntryRefForID(Sources.getMainFileID())->getDir()) != Folder)
      HeaderTrouble = "this file is a link, and has to find memlift.cuh from two folders";
    Directive = "#include \"" + pathFrom(Folder, Header) + "\"";
  }

  const DeviceSide &Unit;
  const Configuration &Asked;
  const Audience &For;
  const SourceManager &Sources;
  const SourceText Source;
  const std::string Main;
  const StringRef Text;

  Plan Planned;
  std::map<std::string, Plan> OtherPlans;
  std::string Directive, HeaderTrouble;
  HeaderParts PartsPresent;
  std::vector<Edit> Taken;
  std::optional<unsigned> IncludedAt;
};

} // namespace

llvm::Expected<std::vector<Advice>> advise(const DeviceSide &Unit, const Configuration &Asked, const Audience &For) {
  // clangd limits every walk to the main file, and a header may launch a kernel or call a helper.
  const std::vector<Decl *> Scope(Unit.Context.getTraversalScope().begin(), Unit.Context.getTraversalScope().end());
  Unit.Context.setTraversalScope({Unit.Context.getTranslationUnitDecl()});
  std::vector<Advice> Result;
  llvm::CrashRecoveryContext::Enable();
  // clangd's own threads have an eighth of that stack.
  const bool Survived = llvm::CrashRecoveryContext().RunSafelyOnThread(
      [&] { Result = Adviser(Unit, Asked, For).run(); }, ParseStackBytes);
  Unit.Context.setTraversalScope(Scope);
  if (!Survived)
    return llvm::createStringError("it crashed on this file; please report that, with the file");
  return Result;
}

} // namespace memlift
