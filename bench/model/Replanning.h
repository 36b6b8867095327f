// In: a source file, and the timed variants of kernels. Out: today's forecasts for the variants of its kernels.
// A parse takes a second and a pass over it walks the whole AST, so each serves one variant of many kernels.
#pragma once

#include "bench/model/Recorded.h"
#include "bench/model/Table.h"
#include "tool/project/Parse.h"

namespace memlift::recorded {

struct Description {
  std::vector<Forecast> Phases;
  std::string Obstacle; ///< Why today's rules do not give the variant, if they do not.
};
using Descriptions = std::map<const Variant *, Description>;

/// For the architecture that was timed.
llvm::Expected<Unit> unitOf(llvm::StringRef Source);
/// It fails if Clang reports an error.
llvm::Expected<std::unique_ptr<Parse>> parseCleanly(const Unit &Start, const FileTexts &Edited);

/// The rules are told of the launches that a kernel was timed at, or of none.
llvm::Expected<Descriptions> replan(llvm::StringRef Source, const Table &Timed, bool KnowsLaunches);

} // namespace memlift::recorded
