#include "tool/project/PtxLines.h"

#include "support/Paths.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace memlift {
namespace {

/// Takes one string off the front of Text. PTX escapes as C does, with octal for bytes beyond ASCII.
std::string takeString(StringRef &Text) {
  std::string Value;
  Text = Text.drop_until([](char Letter) { return Letter == '"'; }).substr(1);
  while (!Text.empty() && !Text.consume_front("\"")) {
    unsigned Byte = 0;
    bool Escaped = Text.consume_front("\\");
    bool Octal = Escaped && to_integer(Text.take_front(3), Byte, 8);
    Value += Octal ? char(Byte) : Text.empty() ? '\\' : Escaped && Text.front() == 't' ? '\t' : Text.front();
    Text = Text.substr(Octal ? 3 : 1);
  }
  return Value;
}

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
    const Frame *Caller =
        find_if(Frames, [](const Frame &Each) { return sys::path::filename(Each.File) != "memlift.cuh"; });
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
    while (Line.contains('"')) // Clang gives the folder and the name apart.
      Path = absolutePath(Path, takeString(Line));
    Path = canonicalPath(Path);
    if (View.bypassedBy(Path))
      return createStringError(shownPath(Path) + " is included by a path that memlift cannot redirect, such as an " +
                               "absolute one in a macro; include it by a relative path");
    Out.write_escaped(View.outside(Path)) << "\"\n";
  }
  return Result;
}

} // namespace memlift
