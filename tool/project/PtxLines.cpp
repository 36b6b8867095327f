#include "tool/project/PtxLines.h"

#include "rules/device/Header.h"
#include "support/Paths.h"
#include "tool/verify/cpu/Lexer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace memlift {
namespace {

struct Frame {
  StringRef File, Line;
};

/// Clang ends a `.loc` line with `// inner.h:4:9 @[ middle.h:10:3 @[ outer.cu:7:3 ] ]`.
SmallVector<Frame> framesOf(StringRef Line) {
  SmallVector<Frame> Frames;
  if (!Line.ltrim().starts_with(".loc\t"))
    return Frames;
  for (StringRef Text : split(Line.split("// ").second.rtrim(" ]"), " @[ ")) {
    auto [File, Number] = Text.rsplit(':').first.rsplit(':');
    Frames.push_back({File, Number});
  }
  return Frames;
}

} // namespace

std::string withCallersLines(StringRef Ptx) {
  StringMap<StringRef> FileNumbers;
  for (StringRef Line : split(Ptx, '\n'))
    if (SmallVector<Frame> Frames = framesOf(Line); !Frames.empty())
      FileNumbers[Frames.front().File] = getToken(getToken(Line).second).first;

  std::string Result;
  for (StringRef Line : split(Ptx, '\n')) {
    SmallVector<Frame> Frames = framesOf(Line);
    const Frame *Caller = find_if(Frames, [](const Frame &Each) { return !isHeaderCopy(Each.File); });
    if (Caller != Frames.end() && !Caller->Line.empty() && FileNumbers.contains(Caller->File))
      Result += ("\t.loc\t" + FileNumbers[Caller->File] + " " + Caller->Line + " 0\n").str();
    else
      Result += (Line + "\n").str();
  }
  return Result;
}

Expected<std::string> withUsersPaths(StringRef Ptx, const Unit &Parsed, const Mirror &View) {
  std::string Result;
  raw_string_ostream Out(Result);
  for (StringRef Line : split(Ptx, '\n')) {
    if (!Line.ltrim().starts_with(".file")) {
      Out << Line << '\n';
      continue;
    }
    Out << Line.split('"').first << '"';
    std::string Path = View.inside(Parsed.Build.Directory);
    for (cpu::Lexer Words(Line); !Words.peek().empty(); Words.next())
      if (Words.peek().starts_with("\"")) // Clang gives the folder and the name apart.
        Path = absolutePath(Path, cpu::unquote(Words.peek()));
    Path = canonicalPath(Path);
    if (View.shown().contains(Path)) // Within the mirror, its real path starts with the root.
      return createStringError(shownPath(Path) + " is included by a path that memlift cannot redirect, such as an " +
                               "absolute one in a macro; include it by a relative path");
    Out.write_escaped(View.outside(Path)) << "\"\n";
  }
  return Result;
}

} // namespace memlift
