// What the rules report: plain values that outlive the AST they came from.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace memlift {

/// A place in a file, never inside a macro expansion. File is the real, absolute path.
struct Location {
  std::string File;
  unsigned Line = 0, Column = 0;
  unsigned Offset = 0; ///< In bytes, from the start of the file.
  auto operator<=>(const Location &) const = default;
};

struct Note {
  Location Where;
  std::string Message;
  bool operator==(const Note &) const = default;
};

/// What a rewritten site has to be seen doing. Each kind has a row in tool/verify/Proof.cpp.
enum class SiteKind {
  AsyncCopy,
  WideCopy,       ///< 16 bytes at a time: the fast side of a run-time guard.
  AsyncStore,     ///< st.async.
  HintedStore,    ///< A global store with a cache hint.
  MulticastStore, ///< multimem.st.
  BulkLoad,       ///< The fast side of its run-time test, as for the next.
  BulkStore,
  Prefetch,
  RegisterLoad, ///< A load that is made a tile ahead.
  PaddedAccess, ///< An access to a padded tile, whose index or stride has changed.
  PaddedTile,   ///< A padding as a whole. No rule marks it: every padding has one.
};

/// Replaces Length bytes at Offset. Text already has the file's line endings.
struct Edit {
  /// A rewritten copy within Text. A verdict of `same` needs it to have run.
  struct Site {
    unsigned Offset = 0, Length = 0;
    SiteKind Kind = SiteKind::AsyncCopy;
    bool operator==(const Site &) const = default;
  };

  std::string File;
  unsigned Offset = 0, Length = 0;
  std::string Text;
  std::vector<Site> Sites;
  bool operator==(const Edit &) const = default;
};

enum class Status { Fixable, NoGain, Unsafe, Refused };

/// The spelling in reports: "fixable", "no-gain", "unsafe" or "refused".
llvm::StringRef statusName(Status Value);

/// An option of a rewrite that only timing can settle, with the value that the edits have.
struct Knob {
  std::string Name, Value;
  bool operator==(const Knob &) const = default;
};

/// One rule's answer for one site in the source, merged over all instantiations of the kernel.
struct Finding {
  std::string Rule;
  Location Where;
  std::string Kernel;               ///< Qualified, without template arguments.
  std::vector<std::string> Symbols; ///< The mangled names, by Clang, of the instantiations that the site is in.
  Status State = Status::Refused;
  std::string Reason; ///< A whole message, such as "tile loop not pipelined: ...".
  std::vector<Note> Notes;

  /// Only a fixable finding has edits. The edits of different findings never overlap, though insertions may share
  /// an offset, and any subset of the findings may be applied. The exception is a padding,
  /// of which `plan` takes no account in the other findings: see RestsOn.
  std::vector<Edit> Edits;
  /// The start of a line where `#include "memlift.cuh"` goes, for each edited file that lacks it.
  std::vector<Location> IncludeAt;
  std::vector<Knob> Knobs; ///< Those that matter at this site, with these values of the others.

  /// tool/project plans a padded kernel a second time, on its padded text. A finding of that plan is applied only with
  /// all these paddings. Its edits are on the original text too, and include each padding edit that they touch.
  std::vector<Location> RestsOn;
  /// A finding of that kernel's first plan is applied only with none of these paddings.
  std::vector<Location> GivesWayTo;
};

} // namespace memlift
