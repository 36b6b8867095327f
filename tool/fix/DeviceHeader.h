// Where a project's one copy of memlift.cuh is or goes, and how each edited file includes it.
//
// A copy that memlift writes ends in a line with memlift's version and a checksum. A copy with a lower
// MEMLIFT_HEADER_VERSION that still matches its checksum is replaced, and any other is left as it is.
#pragma once

#include "tool/fix/Survey.h"
#include "tool/project/Format.h"

namespace memlift {

/// The text of a new copy.
std::string stampedHeader();

enum class HeaderCopy { Usable, Outdated, Edited, Foreign };
HeaderCopy classifyHeader(std::string Text);

struct HeaderPlan {
  struct Use {
    std::vector<std::string> Directives; ///< The lines that include it.
    std::set<std::string> Copies;        ///< The copies that the file will be compiled with.
    ProjectStyle Style;                  ///< Read once, so that what is written is what was checked.
  };
  std::map<std::string, Use> ByFile; ///< For each edited file.
  FileTexts Texts;                   ///< The copies that are new or out of date.
  FileTexts Replaced;                ///< What those that are out of date hold now.
};

/// Withdraws the findings for which some other file is in the header's place.
HeaderPlan planHeader(const Selection &Files, Survey &Found, Problems &Trouble);

} // namespace memlift
