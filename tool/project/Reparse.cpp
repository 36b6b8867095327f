#include "tool/project/Reparse.h"

#include "tool/project/Parse.h"
#include "tool/verify/Hosts.h"
#include "tool/verify/Pairing.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memlift {

FileTexts textsToParse(const FileTexts &Files, const FileTexts &Sources) {
  FileTexts Texts = Files;
  if (!Texts.empty()) // Else the first parse will do.
    Texts.insert(Sources.begin(), Sources.end());
  // Clang finds a file that is not on the disk yet only by the very path that it is given.
  for (const std::string &Header : make_first_range(Files))
    if (!sys::fs::exists(Header))
      for (std::string &Text : make_second_range(Texts))
        if (SmallVector<StringRef, 2> Match; Regex(R"re(#include "([^"]*memlift\.cuh)")re").match(Text, &Match))
          Text.replace(Match[1].data() - Text.data(), Match[1].size(), Header);
  return Texts;
}

static void keepOldNames(const CompiledFile &Old, CompiledFile &New) {
  std::map<std::string, std::string> OldNames;
  for (const auto &[Name, Used] : Old.Kernels)
    if (!Used.Symbol.empty() && !checking::hasHeaderParameter(Used.Symbol))
      OldNames[checking::nameWithoutParameters(Used.Symbol)] = Name;
  for (auto &[Name, Used] : std::exchange(New.Kernels, {})) {
    const std::string Plain = checking::nameWithoutParameters(Used.Symbol);
    const bool Gained = New.Code.Hosts.contains(Plain) && OldNames.contains(Plain);
    if (Gained) {
      Used.Host = New.Code.Hosts.at(Plain).How;
      Used.SharedBytes += Used.Host.TileBytes;
    }
    New.Kernels[Gained ? OldNames.at(Plain) : Name] = std::move(Used);
  }
}

Error addHostCode(const Unit &Parsed, const FileTexts &Texts, ArrayRef<CompiledFile> Old,
                  MutableArrayRef<CompiledFile> New) {
  if (!Parsed.Catalogue || none_of(make_second_range(New.front().Kernels),
                                   [](const Resources &Each) { return checking::hasHeaderParameter(Each.Symbol); }))
    return Error::success();
  Expected<std::unique_ptr<Parse>> Again = Parse::of(Parsed, Texts);
  if (!Again)
    return Again.takeError();
  Unit Rewritten;
  (*Again)->catalogue(Rewritten);
  if (!Rewritten.Catalogue)
    return createStringError("Clang cannot parse it to read its launches: " + (*Again)->errors().back().Message);
  const auto Hosts = checking::readHosts(*Parsed.Catalogue, *Rewritten.Catalogue);
  for (auto [Before, After] : zip_equal(Old, New)) {
    After.Code.Hosts = Hosts;
    keepOldNames(Before, After);
  }
  return Error::success();
}

} // namespace memlift
