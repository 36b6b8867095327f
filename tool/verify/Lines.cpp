#include "tool/verify/Lines.h"

#include "tool/verify/catalogue/Catalogue.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memlift::checking {

const std::string &realPath(StringRef File) {
  thread_local StringMap<std::string> Known;
  const auto [Entry, IsNew] = Known.try_emplace(File);
  if (SmallString<256> Real; IsNew)
    Entry->second = sys::fs::real_path(File, Real) ? File : Real.str();
  return Entry->second;
}

std::optional<Location> ownLine(const cpu::SourceChain &Chain, const KernelCatalogue &Catalogue) {
  for (const cpu::SourceLine &Frame : Chain)
    if (std::string File = realPath(Frame.File);
        Frame.Line && Catalogue.UserFiles.contains(File) && sys::path::filename(File) != "memlift.cuh")
      return Location{std::move(File), Frame.Line};
  return std::nullopt;
}

std::optional<Location> originalLine(const cpu::SourceChain &Chain, const Comparison &Versions) {
  std::optional<Location> Where = ownLine(Chain, *Versions.Kernels);
  if (const auto Origins = Versions.OriginalLines.find(Where ? Where->File : "");
      Where && Origins != Versions.OriginalLines.end() && Where->Line <= Origins->second.size())
    Where->Line = Origins->second[Where->Line - 1];
  return Where;
}

void addFrames(const cpu::SourceChain &Chain, StringRef Message, const KernelCatalogue &Catalogue,
               std::vector<Note> &Notes) {
  for (const cpu::SourceLine &Frame : Chain) {
    const std::string &File = realPath(Frame.File);
    const bool IsUsers = Catalogue.UserFiles.contains(File) ||
                         sys::path::parent_path(Frame.File) == sys::path::parent_path(Chain.back().File);
    if (IsUsers && Frame.Line && sys::path::filename(File) != "memlift.cuh")
      Notes.push_back({{File, Frame.Line}, std::exchange(Message, "called from here").str()});
  }
}

std::vector<Note> notesOn(const cpu::Fault &Failure, StringRef Who, const KernelCatalogue &Catalogue) {
  std::vector<Note> Notes;
  addFrames(Failure.Where, ("the " + Who + " stops here").str(), Catalogue, Notes);
  addFrames(Failure.Other, "the other access is here", Catalogue, Notes);
  return Notes;
}

} // namespace memlift::checking
