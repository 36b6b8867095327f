// In: the paths, database and flags on the command line. Out: the commands to parse, and whose findings count.
#pragma once

#include "tool/project/Command.h"
#include "tool/project/Problem.h"

namespace memlift {

struct Request {
  std::vector<std::string> Paths;
  std::string Database;                          ///< As `-p`.
  std::optional<std::vector<std::string>> Flags; ///< Those after `--`.
};

struct Selection {
  struct Entry {
    Command Build;
    bool Named = true; ///< If not, it is here for the sake of a header, and only findings within Paths count.
  };
  std::vector<Entry> Chosen;
  /// The rest of the database or, without one, the `.cu` files nearby. They may share a header with the chosen.
  std::vector<Command> Others;
  std::vector<std::string> Paths; ///< Real.
  std::string Root;               ///< The folder that holds the database's sources; empty without a database.
  size_t LeftOut = 0;             ///< The sources that `--changed-since` and `--shard` have moved to Others.

  auto chosenBuilds() const { return llvm::map_range(Chosen, std::mem_fn(&Entry::Build)); }
  /// Whether File is within one of Paths.
  bool holds(llvm::StringRef File) const;
};

/// Fails if the database is unusable. A path that is unusable goes to Trouble.
llvm::Expected<Selection> select(const Request &Asked, Problems &Trouble);

} // namespace memlift
