#include "tool/verify/gpu/Document.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace memlift::gpu {

json::Value jsonText(StringRef Text) { return json::isUTF8(Text) ? Text.str() : json::fixUTF8(Text); }

Error writeDocument(StringRef Path, int Version, json::Object Body) {
  Body["version"] = Version;
  return writeToOutput(Path, [&](raw_ostream &Out) {
    Out << formatv("{0:1}\n", json::Value(std::move(Body)));
    return Error::success();
  });
}

Expected<json::Value> readDocument(StringRef Path, int NewestVersion) {
  auto Text = MemoryBuffer::getFile(Path);
  if (!Text)
    return createFileError(Path, Text.getError());
  Expected<json::Value> Body = json::parse((*Text)->getBuffer());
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

} // namespace memlift::gpu
