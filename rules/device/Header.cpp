#include "rules/device/Header.h"

#include "clang/Basic/IdentifierTable.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <map>

using namespace clang;

namespace memlift {
namespace {

constexpr StringRef GuardStart = "MEMLIFT_PART_";
constexpr size_t LineLength = 120;

const LangOptions &language() {
  static const LangOptions Cxx = [] {
    LangOptions Options;
    std::vector<std::string> Includes;
    LangOptions::setLangDefaults(Options, Language::CXX, {}, Includes, LangStandard::lang_gnucxx14);
    return Options;
  }();
  return Cxx;
}

struct Words {
  std::set<std::string> All;       ///< One that follows a dot has it in front.
  std::set<std::string> Qualified; ///< Those that follow `memlift::`, and the header's macros.
  std::set<std::string> Macros;    ///< Those that it defines.
  bool OpensNamespace = false;     ///< By a using-directive or an alias.

  /// Without comments, strings and the names of directives.
  explicit Words(const std::string &Code) {
    Lexer Raw(SourceLocation(), language(), Code.c_str(), Code.c_str(), Code.c_str() + Code.size());
    bool InNamespace = false;
    Token Last{};
    for (Token Next; Raw.LexFromRawLexer(Next), Next.isNot(tok::eof); Last = Next) {
      OpensNamespace |= Next.is(tok::semi) && Last.is(tok::raw_identifier) && Last.getRawIdentifier() == "memlift";
      if (Next.isNot(tok::raw_identifier) || Last.is(tok::hash))
        continue;
      const StringRef Name = Next.getRawIdentifier();
      if (Last.is(tok::raw_identifier) && Last.getRawIdentifier() == "define")
        Macros.insert(Name.str());
      InNamespace &= Last.is(tok::coloncolon);
      All.insert((Last.isOneOf(tok::period, tok::arrow) ? "." : "") + Name.str());
      if (InNamespace || Name.starts_with("MEMLIFT_"))
        Qualified.insert(Name.str());
      InNamespace = Name == "memlift" || (InNamespace && Name == "detail");
    }
  }
};

/// Whether a user may have a macro of this name: it is not the language's, the platform's or under memlift's prefix.
bool mayBeMacro(StringRef Name) {
  static const IdentifierTable Keywords(language());
  return Keywords.find(Name) == Keywords.end() && !Name.starts_with("_") && !Name.starts_with_insensitive("memlift") &&
         !llvm::is_contained(
             {"defined", "CUDA_VERSION", "memcpy", "threadIdx", "blockIdx", "blockDim", "dim3", "uint3"}, Name);
}

struct Part {
  explicit Part(StringRef Text) : Summary(Text.split('\n').first.ltrim("/ ")), Body(Text.split('\n').second) {
    // Parts are kept formatted, so a declaration starts a line, and only members are indented.
    static const llvm::Regex Declaration(
        "^ *(template <.*> )?(static )?((#define|struct|class|enum|enum class|using|"
        "constexpr [a-z ]+) |MEMLIFT_(INLINE|DEVICE|HOST) ([^(]*[ &*])?)([[:alnum:]_]+)[ (]");
    for (const StringRef Line : llvm::split(Body, '\n'))
      if (SmallVector<StringRef> Match; Declaration.match(Line, &Match) && Match.back() != "alignas")
        (Line.starts_with(" ") ? Members : Declared).insert(Match.back().str());
    for (const StringRef Word : Uses.All)
      if (mayBeMacro(Word.ltrim('.')))
        SetsAside.insert(Word.ltrim('.').str());
  }

  StringRef Summary, Body;
  Words Uses{Body.str()};
  std::set<std::string> Declared, Members, SetsAside;
};

struct Library {
  Library() {
    for (const auto &[File, Text] : std::initializer_list<std::pair<StringRef, StringRef>>{
#include "HeaderParts.inc"
         })
      if (File.ends_with(".in"))
        Frame = Text;
      else
        Parts.try_emplace(File.split('.').first.str(), Text);
    // A name that several parts declare belongs to the one that is called after it.
    for (const auto &[Name, Each] : Parts)
      for (const std::string &Given : Each.Declared)
        if (!Givers.try_emplace(Given, Name).second && Given == Name)
          Givers[Given] = Name;
    // Code asks for the others' overloads by calling a member that they add, or by naming a type that they give.
    for (const auto &[Name, Each] : Parts)
      for (const std::string &Given : Each.Declared)
        for (const std::string &Member : llvm::set_difference(Each.Members, Parts.at(Givers[Given]).Members))
          Givers["." + Member] = Name;
    for (const std::string &Name : llvm::make_first_range(Parts))
      add(Name, Order);
  }

  HeaderParts giversOf(const std::set<std::string> &Names) const {
    HeaderParts Found;
    for (const std::string &Name : Names)
      if (const auto Giver = Givers.find(Name); Giver != Givers.end())
        Found.insert(Giver->second);
    return Found;
  }

  /// Adds a part after those that it needs.
  void add(const std::string &Name, std::vector<std::string> &InOrder) const {
    if (llvm::is_contained(InOrder, Name))
      return;
    const Part &Wanted = Parts.at(Name);
    std::set<std::string> Names = llvm::set_difference(Wanted.Uses.All, Wanted.Declared);
    llvm::set_subtract(Names, Wanted.Members);
    llvm::set_union(Names, Wanted.Uses.Qualified);
    for (const std::string &Needed : giversOf(Names))
      if (Needed != Name)
        add(Needed, InOrder);
    InOrder.push_back(Name);
  }

  std::string Frame; ///< The text round the parts.
  std::map<std::string, Part> Parts;
  std::map<std::string, std::string> Givers;
  std::vector<std::string> Order{"base"}; ///< The same in every copy, so that a new part moves no other.
};

const Library &library() {
  static const Library All;
  return All;
}

unsigned versionOf(StringRef Text) {
  // A formatter may have been over it.
  static const llvm::Regex Definition(R"(#[[:blank:]]*define[[:blank:]]+MEMLIFT_HEADER_VERSION[[:space:]\]+([0-9]+))");
  SmallVector<StringRef, 2> Match;
  unsigned Version = 0;
  return Definition.match(Text, &Match) && llvm::to_integer(Match[1], Version, 10) ? Version : 0;
}

/// The items as the end of a directive, on lines of their own.
std::string continued(ArrayRef<std::string> Items) {
  std::string Text;
  for (const std::string &Item : Items) {
    const bool Fits = !Text.empty() && Text.size() - Text.rfind('\n') + Item.size() + strlen(" \\") <= LineLength;
    Text += (Fits ? " " : " \\\n  ") + Item;
  }
  return Text;
}

} // namespace

bool isHeaderCopy(StringRef File) { return llvm::sys::path::filename(File) == HeaderFileName; }

HeaderParts allParts() {
  const auto Names = llvm::make_first_range(library().Parts);
  return {Names.begin(), Names.end()};
}

bool opensNamespace(StringRef Code) { return Code.contains("memlift") && Words(Code.str()).OpensNamespace; }

HeaderParts partsNamedBy(StringRef Code, bool IsOpen) {
  if (!IsOpen && !Code.contains("memlift") && !Code.contains("MEMLIFT_"))
    return {};
  Words Uses(Code.str());
  std::erase_if(Uses.All, [&](StringRef Word) { return !IsOpen && !Uses.OpensNamespace && !Word.starts_with("."); });
  Uses.All.merge(Uses.Qualified);
  return library().giversOf(Uses.All);
}

HeaderParts partsNamedBy(ArrayRef<Edit> Edits) {
  std::string Code;
  for (const Edit &Change : Edits)
    Code += Change.Text + "\n";
  return partsNamedBy(Code);
}

std::string deviceHeader(const HeaderParts &Wanted) {
  std::vector<std::string> Needed{"base"};
  for (const std::string &Name : Wanted)
    library().add(Name, Needed);

  std::string Contents, Bodies, Undefined;
  std::vector<std::string> List;
  std::vector<std::string> Missing; // A copy that adds nothing has to be empty, since it may be inside a namespace.
  std::set<std::string> SetAside;
  for (const std::string &Name : library().Order) {
    if (!llvm::is_contained(Needed, Name))
      continue;
    const Part &Each = library().Parts.at(Name);
    Contents += llvm::formatv("//   {0,-19} {1}\n", Name, Each.Summary);
    const std::string Guard = GuardStart.str() + StringRef(Name).upper();
    Bodies += llvm::formatv("\n#ifndef {0}\n#define {0}\n{1}#endif\n", Guard, Each.Body);
    if (Name != "base")
      Missing.push_back("|| !defined(" + Guard + ")");
    llvm::set_union(SetAside, Each.SetsAside);
  }
  for (const std::string &Name : SetAside) {
    List.push_back("X(" + Name + ")");
    Undefined += "#undef " + Name + "\n";
  }
  return llvm::formatv(library().Frame.c_str(), Contents, continued(List), Undefined, Bodies, continued(Missing));
}

bool isHeaderName(StringRef Name) {
  return llvm::any_of(library().Parts, [&](const auto &Each) { return Each.second.SetsAside.contains(Name.str()); });
}

HeaderContents::HeaderContents(StringRef Text) : Version(versionOf(Text)) {
  for (StringRef Word : Words(Text.str()).Macros)
    if (Word.consume_front(GuardStart))
      Parts.insert(Word.lower());
  const unsigned Own = versionOf(library().Parts.at("base").Body);
  IsNewer = Version > Own || !llvm::set_is_subset(Parts, allParts());
  IsOlder = Version < Own && !IsNewer;
  if (Parts.empty())
    Parts = allParts();
}

} // namespace memlift
