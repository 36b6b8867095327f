// In: the sources that the paths and the database select. Out: those of them that this CI job reads.
// The others stay known, so they still have their say in the edits of a header that they share.
#pragma once

#include "tool/fix/Survey.h"

namespace memlift::ci {

/// The top folder of the git checkout that holds the sources: the working directory's, if it has any of them. Empty
/// if there is none.
std::string repositoryOf(const Selection &Files);

/// Keeps the sources that may read a file which has changed since the merge base of Ref and HEAD.
llvm::Error keepChanged(Selection &Files, const std::string &Repository, llvm::StringRef Ref, Problems &Trouble);

struct Shard {
  unsigned Index = 1, Count = 1;
};

/// The sources of all shards.
struct ShardedSources {
  struct Source {
    size_t Rank = 0; ///< In an order that is the same on every machine.
    bool Mine = false, Named = false;
  };
  std::map<std::string, Source> ByFile;
};

ShardedSources keepShard(Selection &Files, Shard Share);

/// A fixable site in a header is reported by one shard: that of the first source which has it.
void leaveToOtherShards(const ShardedSources &Sources, const Selection &Files, Survey &Found);

} // namespace memlift::ci
