// Where a project's one copy of memlift.cuh is or goes, and how each edited file includes it.
//
// A copy that memlift writes ends in a line with memlift's version and a checksum. While that matches, memlift brings
// the copy up to date and adds parts to it. It never removes one, which files that it has not seen may use.
#pragma once

#include "rules/device/Header.h"
#include "tool/fix/Survey.h"
#include "tool/project/Format.h"

namespace memlift {

/// A project's memlift.cuh, or the place for one.
struct HeaderCopy {
  explicit HeaderCopy(std::optional<std::string> Found = {});

  bool mayReplace() const { return State == Absent || (State == Untouched && !Has.IsNewer); }
  /// What it is to hold once it has these parts too.
  std::string with(HeaderParts Needed) const;
  /// Why code that needs these parts cannot be given them, with the way out. Empty if it can.
  std::string obstacleTo(const HeaderParts &Needed) const;

  enum { Absent, Untouched, Edited, Foreign } State = Absent;
  std::string Text;
  HeaderContents Has;
};

struct HeaderPlan {
  struct Use {
    std::vector<std::string> Directives; ///< The lines that include it.
    std::set<std::string> Copies;        ///< The copies that the file will be compiled with.
    ProjectStyle Style;                  ///< Read once, so that what is written is what was checked.
  };
  std::map<std::string, Use> ByFile; ///< For each edited file.
  std::map<std::string, HeaderCopy> Copies;
  FileTexts Replaced; ///< What the copies that may be replaced hold now.

  /// The copies that have to be written for these findings.
  FileTexts textsFor(llvm::ArrayRef<const Finding *> Findings) const;
  /// Why a copy cannot serve the finding, with that copy as the place.
  std::optional<Problem> obstacleTo(const Finding &Site) const;

private:
  std::map<std::string, HeaderParts> needsOf(llvm::ArrayRef<const Finding *> Findings) const;
};

/// Withdraws the findings that meet an obstacle.
HeaderPlan planHeader(const Selection &Files, Survey &Found, Problems &Trouble);

/// Finds the copies that lack parts which the chosen sources name already. Those sources do not parse without them.
void findMissingParts(const Selection &Files, FileTexts &Before, FileTexts &After, Problems &Trouble);

} // namespace memlift
