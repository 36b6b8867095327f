#include "tool/cache/Cache.h"

#include "support/Paths.h"
#include "support/Process.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

#include <atomic>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

namespace memlift::cache {
namespace {

constexpr StringLiteral Format = "memlift cache 1\n";
/// LLVM prunes only files whose names start so, which keeps it from any others in the folder.
constexpr StringLiteral Prefix = "/llvmcache-";

struct Store {
  std::string Folder;  ///< Empty while the cache is off.
  std::string Setting; ///< What is in every key.
  CachePruningPolicy Bound;
  std::atomic<bool> HasGrown = false;
};

Store &store() {
  static Store &Only = *new Store;
  return Only;
}

/// The version never tells two builds apart, and Clang's library may be updated by itself.
std::string ownBuild() {
  std::string Stamps = diskOfRun().answer(Question::Program, "/proc/self/exe");
  const auto Add = [](dl_phdr_info *Library, size_t, void *Into) {
    if (const StringRef Path = Library->dlpi_name; Path.contains("libLLVM") || Path.contains("libclang"))
      *static_cast<std::string *>(Into) += diskOfRun().answer(Question::Program, Path);
    return 0;
  };
  dl_iterate_phdr(Add, &Stamps);
  return Stamps;
}

/// Those that nvcc, GCC, Clang or the loader read. Any other that a wrapper reads shows in the steps of its dry run.
std::set<StringRef> compilersVariables() {
  const Regex Read("^(NVCC|NVVM|NV_|_+NV|CUDA|CICC|GCC|CLANG|CCC_|NIX_|LD_|LC_|"
                   "(LANG|CPATH|COMPILER_PATH|SOURCE_DATE_EPOCH|[^=]*(_INCLUDE_PATH|INCLUDES|FLAGS))=)");
  std::set<StringRef> Entries;
  for (char **Entry = environ; *Entry; ++Entry)
    if (Read.match(*Entry))
      Entries.insert(*Entry);
  return Entries;
}

/// Whether the file is this user's alone. One that a checkout or another user has put there is not.
bool isPrivate(int Descriptor) {
  struct stat Status{};
  return !fstat(Descriptor, &Status) && S_ISREG(Status.st_mode) && Status.st_uid == geteuid() &&
         !(Status.st_mode & (S_IRWXG | S_IRWXO));
}

/// The checksum covers the key, so that no entry can stand in for another.
std::string headOf(StringRef Key, StringRef Body) { return Format.str() + digestOf(Key.str() + digestOf(Body)); }

std::optional<std::string> read(const std::string &Path, StringRef Key) {
  const int Descriptor = ::open(Path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (Descriptor < 0)
    return std::nullopt;
  const scope_exit Close([&] { close(Descriptor); });
  SmallString<0> Whole;
  if (!isPrivate(Descriptor) || errorToBool(sys::fs::readNativeFileToEOF(Descriptor, Whole)))
    return std::nullopt;
  const StringRef Body = Whole.substr(headOf("", "").size());
  if (!Whole.starts_with(headOf(Key, Body)))
    return std::nullopt;
  return Body.str();
}

void write(const std::string &Path, StringRef Key, const std::string &Body) {
  std::ignore = sys::fs::create_directories(store().Folder, /*IgnoreExisting=*/true, sys::fs::owner_all);
  std::string Staged = store().Folder + Prefix.str() + "new-XXXXXX";
  const int Descriptor = mkostemp(Staged.data(), O_CLOEXEC);
  if (Descriptor < 0)
    return;
  store().HasGrown = true;
  const bool Private = isPrivate(Descriptor); // A file system may have no modes.
  if (writeAndClose(Descriptor, Private ? headOf(Key, Body) + Body : "") || !Private || sys::fs::rename(Staged, Path))
    std::ignore = sys::fs::remove(Staged);
}

bool stillHolds(const Fact &Known) { return diskOfRun().answer(Known.Asked, Known.Subject) == Known.Answer; }

} // namespace

Error open() {
  const std::string Size = sys::Process::GetEnv("MEMLIFT_CACHE_SIZE").value_or("");
  std::optional<CachePruningPolicy> Bound = expectedToOptional(
      parseCachePruningPolicy("prune_interval=0s:prune_after=720h:cache_size_bytes=" + (Size.empty() ? "1g" : Size)));
  if (!Bound || !Bound->MaxSizeBytes || Size.find(':') != std::string::npos)
    return createStringError("MEMLIFT_CACHE_SIZE takes a size, such as 500M or 2G, and not '" + Size + "'");
  store().Bound = *Bound;

  // A relative XDG_CACHE_HOME or HOME would put it in the checkout.
  if (const std::string Given = sys::Process::GetEnv("MEMLIFT_CACHE_DIR").value_or(""); !Given.empty())
    store().Folder = canonicalPath(Given);
  else if (SmallString<128> Own; sys::path::cache_directory(Own) && sys::path::is_absolute(Own))
    store().Folder = absolutePath(Own, "memlift");
  store().Setting = digestOf(encode(ownBuild(), compilersVariables(), canonicalPath(".")));
  return Error::success();
}

bool isOpen() { return !store().Folder.empty(); }

void prune() {
  if (store().HasGrown && pruneCache(store().Folder, store().Bound))
    std::ignore = sys::fs::remove(store().Folder + "/llvmcache.timestamp"); // It serves only an interval.
}

std::string contentOf(StringRef File) { return isOpen() ? diskOfRun().answer(Question::Text, File) : ""; }

Error rememberBytes(StringRef Kind, StringRef Parts, function_ref<Error()> Compute, function_ref<std::string()> Encode,
                    function_ref<void(StringRef)> Decode) {
  const std::string Key = digestOf(encode(store().Setting, Kind, digestOf(Parts)));
  const std::string Path = (store().Folder + Prefix + Kind + "-" + toHex(Key, /*LowerCase=*/true)).str();
  if (const std::optional<std::string> Body = read(Path, Key)) {
    Decoder Entry(*Body);
    if (const auto Facts = Entry.next<std::vector<Fact>>(); all_of(Facts, stillHolds)) {
      // Pruning goes by the time of access, which a file system need not keep.
      utimensat(AT_FDCWD, Path.c_str(), nullptr, 0);
      for_each(Facts, note);
      Decode(Entry.next<std::string>());
      return Error::success();
    }
  }

  Inputs Read;
  const Recording Into(&Read);
  // A crash unwinds nothing, so it must not pass this frame.
  if (Error Failure = survivingCrashes(Compute)) {
    Read.Repeatable = false;
    return Failure;
  }
  if (Read.Repeatable)
    withoutInterruption([&, Body = encode(Read.Facts, Encode())] { write(Path, Key, Body); });
  return Error::success();
}

} // namespace memlift::cache
