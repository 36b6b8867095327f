#include "tool/verify/gpu/Bundle.h"
#include "support/Process.h"
#include "tool/verify/gpu/Document.h"
#include "tool/verify/gpu/Driver.h"
#include "tool/verify/gpu/Manifest.h"
#include "tool/verify/gpu/Results.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <mutex>

using namespace llvm;
namespace fs = sys::fs;

namespace memlift::gpu {

static Error checked(StringRef Path, std::error_code Code) {
  return Code ? createFileError(Path, Code) : Error::success();
}

static bool holdsBundle(StringRef Directory) {
  // Other tools write a bundle.json too.
  auto Text = MemoryBuffer::getFile(pathIn(Directory, ManifestName));
  std::optional<json::Value> Body = Text ? expectedToOptional(parseJson((*Text)->getBuffer())) : std::nullopt;
  return Body && Body->getAsObject() && Body->getAsObject()->getString("format") == FormatName;
}

/// Leaves the folder with nothing of an earlier bundle in it, least of all its results.
static Error prepareFolder(StringRef Directory) {
  MEMLIFT_TRY(checked(Directory, fs::create_directories(Directory, /*IgnoreExisting=*/true, fs::all_all)));
  std::error_code Code;
  bool Empty = fs::directory_iterator(Directory, Code) == fs::directory_iterator();
  MEMLIFT_TRY(checked(Directory, Code));
  if (Empty)
    return Error::success();
  if (!holdsBundle(Directory))
    return createStringError("'" + Directory + "' holds files and is not a bundle; name a new or empty folder");
  for (StringRef Name : {RunName, ResultsName})
    MEMLIFT_TRY(checked(pathIn(Directory, Name), fs::remove(pathIn(Directory, Name))));
  return checked(Directory, fs::remove_directories(pathIn(Directory, DataName)));
}

bool gpuPresent() {
  static const bool Present = expectedToOptional(Driver::open()).has_value();
  return Present;
}

Error writeBundle(StringRef Directory, ArrayRef<BundledFile> Files, const json::Value *Tuning) {
  std::string Runner = pathIn(sys::path::parent_path(fs::getMainExecutable("", nullptr)), "memlift-runner");
  if (!fs::can_execute(Runner))
    return createStringError("cannot find '" + Runner + "'; it is built with memlift, and belongs beside it");
  MEMLIFT_TRY(prepareFolder(Directory));
  MEMLIFT_TRY(writeManifest(Directory, Files, Tuning));
  std::string Run = pathIn(Directory, RunName);
  MEMLIFT_TRY(checked(Run, fs::copy_file(Runner, Run)));
  return checked(Run, fs::setPermissions(Run, fs::owner_all | fs::all_read | fs::all_exe));
}

Expected<Results> runBundle(StringRef Directory) {
  // Two runners would spoil each other's times, and a GPU in exclusive mode refuses the second.
  static std::mutex Turn;
  const std::lock_guard Held(Turn);
  std::string Run = pathIn(Directory, RunName), ResultsPath = pathIn(Directory, ResultsName);
  MEMLIFT_TRY(checked(ResultsPath, fs::remove(ResultsPath)));
  Expected<Exit> Ended = runProcess({{Run}, "."});
  if (!Ended)
    return Ended.takeError();
  if (!fs::exists(ResultsPath))
    return createStringError(formatv("'{0}' ended with status {1} and left no results. {2}", Run, Ended->Code,
                                     StringRef(Ended->Output).trim()));
  return readResults(ResultsPath);
}

} // namespace memlift::gpu
