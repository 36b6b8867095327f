// What may be typed after `memlift`, as the option parser has it. The completion scripts are written from this.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace memlift::grammar {

struct Value {
  enum class Source { Anything, Words, Files, Folders, GitRefs } From = Source::Anything;
  std::vector<std::string> Words; ///< None needs quoting in a shell.
  bool Several = false;           ///< An option's are joined by commas, and a command's are words of their own.
};

struct Option {
  llvm::StringRef Name, Help;
  std::optional<Value> Takes;
  bool Repeats = false;

  bool isShort() const { return Name.size() == 1; }
  std::string spelling() const { return (isShort() ? "-" : "--") + Name.str(); }
};

struct Command {
  llvm::StringRef Name, Help;
  std::vector<Option> Options;
  Value Argument;
};

/// In the order of their names. The first has none: it is `memlift` alone, and its argument is one of the others.
std::vector<Command> commands();

} // namespace memlift::grammar
