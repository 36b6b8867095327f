// Many headers compile only after what their includer declares first. An editor parses the header by itself, so that
// text has to be put in front of it.
#pragma once

#include "tool/project/IncludeScan.h"

namespace memlift {

struct Prologue {
  std::string Text;
  std::vector<std::string> Folders; ///< Where its quoted includes start from.
};

/// What Build reads before it reaches Header. Empty if that cannot stand alone, as when the include is in a namespace.
Prologue prologueOf(const std::string &Header, Command Build, IncludeScan &Scan);

} // namespace memlift
