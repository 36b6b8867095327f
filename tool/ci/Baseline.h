// The fixable sites that a project has chosen to live with, as a file that it commits. docs/ci.md has the format.
#pragma once

#include "tool/ci/Excerpts.h"
#include "tool/fix/Survey.h"

namespace memlift::ci {

class Baseline {
public:
  /// Only for writing may the file be missing or empty.
  static llvm::Expected<Baseline> open(const std::string &Path, const std::string &Repository, bool ForWriting);

  const std::string &file() const { return File; }

  /// Takes the findings that it holds out of Found.
  std::list<Finding> holdBack(const Selection &Files, const ParseOptions &Options, Survey &Found);

  /// In sites.
  struct Update {
    size_t Total = 0, Added = 0, Removed = 0;
    size_t Unseen = 0; ///< Not found, and kept because the run could not have found them.
    bool Written = false;
  };
  /// Writes the fixable findings of a run without errors, and keeps the entries that the run did not cover.
  llvm::Expected<Update> record(const Selection &Files, const ParseOptions &Options, const Survey &Found);

private:
  using Counts = std::map<SiteKey, size_t>;

  llvm::Error parse(llvm::StringRef Text);
  std::string pathOf(const SiteKey &Key) const;
  Counts count(const Survey &Found) const;
  /// Moves the entries of files that have gone to the sites of Now that have no entry of their own.
  void adopt(const Counts &Now);
  /// The same for these kernels' sites in the sources that the run did not read. False if an error may hide one.
  bool adoptUnread(const std::set<std::string> &Kernels, const Selection &Files, ParseOptions Options,
                   const Survey &Found);

  std::string File;
  std::string Folder; ///< What the entries' paths start from.
  FileTexts AsRead;   ///< Empty if there was no file.
  Counts Entries;
};

} // namespace memlift::ci
