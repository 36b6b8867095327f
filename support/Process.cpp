#include "support/Process.h"

#include "support/Paths.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/thread.h"

#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <malloc.h>
#include <mutex>
#include <semaphore.h>
#include <set>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace llvm;

namespace memlift {
namespace {

/// How long the report and the writing may take after a signal. Nobody may be reading the output.
constexpr std::chrono::seconds Grace(10);

struct RunState {
  RunState() { sem_init(&FreeJobs, 0, SEM_VALUE_MAX); }

  unsigned Jobs = 1;
  std::string Root;
  sem_t FreeJobs, Interrupted;
  std::atomic<int> Signal = 0;
  std::mutex Lock; ///< The interrupt takes it for good, so that nothing new starts.
  std::set<pid_t> Children;
  std::vector<std::string> OtherFolders; ///< Outside Root.
  std::function<void(int)> Report;
  bool Ending = false;
};

// Never destroyed, because the thread that waits for a signal outlives main.
RunState &Run = *new RunState; // NOLINT(bugprone-throwing-static-initialization)

void removeRoot() {
  for_each(Run.OtherFolders, removeTemporaryFolder);
  // Another thread may still be adding files, and fails once their folder has gone.
  std::error_code Failure;
  for (int Try = 0; Try < 100; ++Try)
    if (std::filesystem::remove_all(Run.Root, Failure); !Failure)
      return;
}

void noteSignal(int Signal) {
  Run.Signal = Signal;
  sem_post(&Run.Interrupted);
}

void awaitSignal() {
  sys::RetryAfterSignal(-1, sem_wait, &Run.Interrupted);
  std::thread([] {
    std::this_thread::sleep_for(Grace);
    obeySignal();
  }).detach();
  const std::lock_guard Held(Run.Lock);
  if (Run.Ending)
    return;
  for (pid_t Child : Run.Children)
    kill(-Child, SIGKILL);
  for (pid_t Child : Run.Children)
    waitpid(Child, nullptr, 0);
  removeRoot();
  std::signal(SIGPIPE, SIG_IGN); // Ctrl-C also ends whatever reads the output.
  if (Run.Report)
    Run.Report(Run.Signal);
  obeySignal();
}

// LLVM's ExecuteAndWait can set neither a working directory nor a process group, which nvcc's own children join.
Expected<pid_t> spawn(Invocation Call, int Output, int Errors) {
  std::vector<char *> Words, Variables;
  Words.reserve(Call.Words.size() + 1);
  for (std::string &Word : Call.Words)
    Words.push_back(Word.data());
  Words.push_back(nullptr);
  StringMap<char *> ByName;
  for (char **Entry = environ; *Entry; ++Entry)
    ByName[StringRef(*Entry).split('=').first] = *Entry;
  for (std::string &Entry : Call.Environment)
    ByName[StringRef(Entry).split('=').first] = Entry.data();
  append_range(Variables, make_second_range(ByName));
  Variables.push_back(nullptr);

  posix_spawn_file_actions_t Files;
  posix_spawn_file_actions_init(&Files);
  posix_spawn_file_actions_adddup2(&Files, Output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&Files, Errors, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&Files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addchdir_np(&Files, Call.Directory.c_str());
  posix_spawnattr_t Attributes;
  posix_spawnattr_init(&Attributes);
  posix_spawnattr_setflags(&Attributes, POSIX_SPAWN_SETPGROUP);

  std::lock_guard Held(Run.Lock);
  pid_t Child = 0;
  int Failure = posix_spawnp(&Child, Words.front(), &Files, &Attributes, Words.data(), Variables.data());
  posix_spawnattr_destroy(&Attributes);
  posix_spawn_file_actions_destroy(&Files);
  if (Failure)
    return createStringError("cannot run " + Call.Words.front() + ": " + sys::StrError(Failure));
  Run.Children.insert(Child);
  return Child;
}

/// Takes what a child writes. Unlike a pipe, it does not wait for a server that the child has left behind.
struct Log {
  Log() = default;
  Log(const Log &) = delete;
  ~Log() { close(Descriptor); }

  std::string text() const {
    SmallString<0> Text;
    lseek(Descriptor, 0, SEEK_SET);
    consumeError(sys::fs::readNativeFileToEOF(Descriptor, Text));
    return Text.str().str();
  }

  int Descriptor = memfd_create("memlift", MFD_CLOEXEC);
};

} // namespace

std::vector<std::string> splitWords(StringRef Text) {
  BumpPtrAllocator Storage;
  StringSaver Saver(Storage);
  SmallVector<const char *> Words;
  cl::TokenizeGNUCommandLine(Text, Saver, Words);
  return {Words.begin(), Words.end()};
}

Expected<Exit> runProcess(const Invocation &Call) {
  sys::RetryAfterSignal(-1, sem_wait, &Run.FreeJobs);
  scope_exit Release([] { sem_post(&Run.FreeJobs); });
  const Log Output, Errors;
  Expected<pid_t> Child = spawn(Call, Output.Descriptor, (Call.ErrorsApart ? Errors : Output).Descriptor);
  if (!Child)
    return Child.takeError();
  int Status = 0;
  sys::RetryAfterSignal(-1, waitpid, *Child, &Status, 0);
  withoutInterruption([&] { Run.Children.erase(*Child); });
  return Exit{WIFEXITED(Status) ? WEXITSTATUS(Status) : 128 + WTERMSIG(Status), Output.text(), Errors.text()};
}

Error beginRun(unsigned Jobs) {
  Run.Jobs = Jobs;
#ifdef __GLIBC__
  // Or a thread's heap grows by a system call for each page, and is given back after each kernel.
  mallopt(M_TOP_PAD, 64 << 20);
#endif
  sem_init(&Run.FreeJobs, 0, Jobs);
  sem_init(&Run.Interrupted, 0, 0);
  std::signal(SIGINT, noteSignal);
  std::signal(SIGTERM, noteSignal);
  std::signal(SIGQUIT, noteSignal);
  if (std::signal(SIGHUP, noteSignal) == SIG_IGN) // As under nohup.
    std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN); // A write past `ulimit -f` then fails as on a full disk, and is tidied up.

  SmallString<128> Parent, Root;
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, Parent);
  if (std::error_code Failure = sys::fs::createUniqueDirectory(canonicalPath(Parent) + "/memlift", Root))
    return createStringError("cannot make a temporary folder in " + Parent + ": " + Failure.message() +
                             "; set TMPDIR to a folder that you can write");
  Run.Root = Root.str();
  setenv("TMPDIR", Run.Root.c_str(), /*replace=*/1);
  llvm::thread(awaitSignal).detach();
  return Error::success();
}

void onStop(std::function<void(int)> Report) {
  withoutInterruption([&] { Run.Report = std::move(Report); });
}

void finishRegardless() {
  // A signal that has come already wins, even if its thread has not woken yet.
  withoutInterruption([] { Run.Ending |= !Run.Signal; });
  while (!Run.Ending)
    pause();
}

void endRun() {
  finishRegardless();
  removeRoot();
}

void obeySignal() {
  if (int Signal = Run.Signal) {
    std::signal(Signal, SIG_DFL);
    std::raise(Signal);
  }
}

Expected<std::string> temporaryFolder() {
  static std::atomic<unsigned> Folders;
  std::string Folder = Run.Root + "/" + std::to_string(Folders++);
  if (std::error_code Failure = sys::fs::create_directory(Folder))
    return createFileError(Folder, Failure);
  return Folder;
}

Expected<std::string> temporaryFolderIn(StringRef Parent) {
  SmallString<32> Name;
  sys::fs::createUniquePath(".memlift-%%%%%%%%", Name, /*MakeAbsolute=*/false);
  std::string Folder = absolutePath(Parent, Name);
  std::lock_guard Held(Run.Lock);
  if (std::error_code Failure = sys::fs::create_directory(Folder, /*IgnoreExisting=*/false))
    return createFileError(Folder, Failure);
  return Run.OtherFolders.emplace_back(Folder);
}

bool isTemporary(StringRef Path) { return isWithin(Run.Root, Path); }

void removeTemporaryFolder(const std::string &Folder) {
  std::error_code LeftForEndRun;
  std::filesystem::remove_all(Folder, LeftForEndRun);
}

void withoutInterruption(function_ref<void()> Work) {
  std::lock_guard Held(Run.Lock);
  Work();
}

Error survivingCrashes(function_ref<Error()> Work) {
  std::optional<Error> Result;
  CrashRecoveryContext::Enable();
  if (!CrashRecoveryContext().RunSafely([&] { Result.emplace(Work()); }))
    return createStringError("memlift crashed on this file; please report that, with the file");
  return std::move(*Result);
}

void forEachInParallel(size_t Count, function_ref<void(size_t)> Work) {
  std::atomic<size_t> Next = 0;
  std::vector<llvm::thread> Threads;
  while (Threads.size() < std::min<size_t>(Count, Run.Jobs))
    Threads.emplace_back(std::optional(ParseStackBytes), [&] {
      for (size_t Index = Next++; Index < Count; Index = Next++)
        Work(Index);
    });
  for (llvm::thread &Thread : Threads)
    Thread.join();
}

} // namespace memlift
