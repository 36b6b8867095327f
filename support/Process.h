// Child processes and temporary folders, none of which outlives memlift, even after Ctrl-C.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <string>
#include <vector>

namespace memlift {

/// For a thread that parses or plans: Clang recurses deeply on nested templates.
constexpr unsigned ParseStackBytes = 64 << 20;

struct Invocation {
  std::vector<std::string> Words; ///< The first is the path of the program. No shell reads them.
  std::string Directory;
  std::vector<std::string> Environment; ///< NAME=VALUE, on top of memlift's own.
  bool ErrorsApart = false;
};

struct Exit {
  int Code = 0;       ///< 128 plus the signal, if one ended it.
  std::string Output; ///< Standard output and standard error.
  std::string Errors; ///< Standard error instead, if it was to be kept apart.
};

/// Splits text at spaces, as a shell does, and expands nothing.
std::vector<std::string> splitWords(llvm::StringRef Text);

/// Fails only if the program does not start. It needs no beginRun, so clangd and clang-tidy can call it too.
llvm::Expected<Exit> runProcess(const Invocation &Call);

/// Allows Jobs processes at once, takes over the signals that end a run, and makes the folder that holds every
/// temporary file. Call it once, before any thread starts.
llvm::Error beginRun(unsigned Jobs);
/// If a signal stops the run, Report is called before the process ends, once children and temporary files are gone.
/// Other threads may still be running, but none gets past a function of this file. Report must not need one either,
/// except forEachInParallel.
void onStop(std::function<void(int Signal)> Report);
/// From now on a signal does not stop the run, which is about to end.
void finishRegardless();
/// Calls that, and removes the temporary files.
void endRun();
/// If a signal has come, ends the process as that signal does.
void obeySignal();

/// A new, empty folder that endRun removes.
llvm::Expected<std::string> temporaryFolder();
/// Likewise, in Parent and not in TMPDIR.
llvm::Expected<std::string> temporaryFolderIn(llvm::StringRef Parent);
bool isTemporary(llvm::StringRef Path);
/// Frees the space early. It follows no link.
void removeTemporaryFolder(const std::string &Folder);

/// Ctrl-C takes effect before Work or after it.
void withoutInterruption(llvm::function_ref<void()> Work);

/// Turns a crash in Work, on this thread, into an error, so that the other files go on.
llvm::Error survivingCrashes(llvm::function_ref<llvm::Error()> Work);

/// Calls Work(0) to Work(Count - 1), as many at once as the run has jobs. Work may call it again.
void forEachInParallel(size_t Count, llvm::function_ref<void(size_t)> Work);

} // namespace memlift
