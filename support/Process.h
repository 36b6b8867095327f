// Child processes and temporary folders, none of which outlives memlift, even after Ctrl-C.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace memlift {

struct Invocation {
  std::vector<std::string> Words; ///< The first is the path of the program. No shell reads them.
  std::string Directory;
  std::vector<std::string> Environment; ///< NAME=VALUE, on top of memlift's own.
};

struct Exit {
  int Code = 0;       ///< 128 plus the signal, if one ended it.
  std::string Output; ///< Standard output and standard error.
};

/// Fails only if the program does not start.
llvm::Expected<Exit> runProcess(const Invocation &Call);

/// Allows Jobs processes at once, takes over the signals that end a run, and makes the folder that holds every
/// temporary file. Call it once, before any thread starts.
llvm::Error beginRun(unsigned Jobs);
void endRun();

/// A new, empty folder that endRun removes.
llvm::Expected<std::string> temporaryFolder();
/// Likewise, in Parent and not in TMPDIR.
llvm::Expected<std::string> temporaryFolderIn(llvm::StringRef Parent);
/// Frees the space early. It follows no link.
void removeTemporaryFolder(const std::string &Folder);

/// Ctrl-C takes effect before Work or after it.
void withoutInterruption(llvm::function_ref<void()> Work);

/// Turns a crash in Work, on this thread, into an error, so that the other files go on.
llvm::Error survivingCrashes(llvm::function_ref<llvm::Error()> Work);

/// Calls Work(0) to Work(Count - 1), as many at once as the run has jobs. Work may call it again.
void forEachInParallel(size_t Count, llvm::function_ref<void(size_t)> Work);

} // namespace memlift
