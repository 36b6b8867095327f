#include "tool/verify/gpu/Document.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace memlift::gpu {

constexpr int NewestVersion = 5;

json::Value jsonText(StringRef Text) { return json::isUTF8(Text) ? Text.str() : json::fixUTF8(Text); }

Expected<json::Value> parseJson(StringRef Text) {
  constexpr int MaxDepth = 1000; // LLVM's parser recurses for each level, with no limit.
  Text.consume_front("\xEF\xBB\xBF");
  int Depth = 0;
  bool Quoted = false;
  for (size_t At = 0; At < Text.size(); ++At) {
    const char Letter = Text[At];
    Quoted ^= Letter == '"';
    if (Quoted)
      At += Letter == '\\';
    else
      Depth += (Letter == '[' || Letter == '{') - (Letter == ']' || Letter == '}');
    if (Depth > MaxDepth)
      return createStringError("it is nested too deeply");
  }
  return json::parse(Text);
}

Error writeDocument(StringRef Path, json::Object Body, const json::Value *Tuning) {
  Body["version"] = NewestVersion;
  if (Tuning)
    Body["tuning"] = *Tuning;
  return writeToOutput(Path, [&](raw_ostream &Out) {
    Out << formatv("{0:1}\n", json::Value(std::move(Body)));
    return Error::success();
  });
}

Expected<json::Value> readDocument(StringRef Path) {
  auto Text = MemoryBuffer::getFile(Path);
  if (!Text)
    return createFileError(Path, Text.getError());
  Expected<json::Value> Body = parseJson((*Text)->getBuffer());
  if (!Body)
    return createFileError(Path, Body.takeError());
  std::optional<int64_t> Version = Body->getAsObject() ? Body->getAsObject()->getInteger("version") : std::nullopt;
  if (!Version || *Version < 1)
    return createFileError(Path, createStringError("no format version, so memlift did not write this file"));
  if (*Version > NewestVersion)
    return createFileError(Path, createStringError(formatv("format version {0} is newer than this program's {1}; use "
                                                           "the memlift release that wrote it",
                                                           *Version, NewestVersion)));
  return Body;
}

std::optional<json::Value> tuningIn(const json::Value &Document) {
  const json::Value *Tuning = Document.getAsObject()->get("tuning");
  return Tuning ? std::optional(*Tuning) : std::nullopt;
}

} // namespace memlift::gpu
