// What the rules report: plain values that outlive the AST they came from.
#pragma once

#include "rules/cost/Prediction.h"

#include "llvm/ADT/StringRef.h"

#include <memory>
#include <optional>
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

/// The kinds of instruction that use memory, and what they do to it. Constant memory counts as global.
enum class Transfer : uint8_t { Plain, AsyncCopy, BulkCopy, AsyncStore, HintedStore, MulticastStore };
enum MemoryEffect : uint8_t { ReadsGlobal = 1, WritesGlobal = 2, ReadsShared = 4, WritesShared = 8 };

/// The instruction that the check has to see on the lines of a rewritten site, before it says `same`.
struct SiteProof {
  std::optional<Transfer> What; ///< Nothing if any kind will do.
  uint8_t Effects = 0;          ///< Any one of them.
  unsigned LeastBytes = 0;
  std::string Noun = "copy", Manner; ///< They complete "no launch ran the rewritten".
  unsigned FirstArch = 0;
  uint8_t Fallback = 0;       ///< The effect of the instruction that memlift.cuh uses before FirstArch.
  bool Anywhere = false;      ///< It may be on any line of the kernel.
  bool VariesByBlock = false; ///< A run-time test may take it in some blocks only.
  bool CutsConflicts = false; ///< Its gain is fewer bank conflicts, so the check counts them.
  bool NeedsOverlap = false;  ///< It runs only where two arguments share a buffer.
  /// It changes how a thread streams through global memory. The check then counts sectors and round trips, and infers
  /// long loops, partial warps and overlaps of any two buffers.
  bool Streams = false;
  /// If not empty, the function of memlift.cuh that it has to be in, however deep: one that only the fast path calls.
  std::string Within;
  unsigned Trips = 0; ///< Of its loop, for one whole batch or tile.
  bool operator==(const SiteProof &) const = default;
};

/// Replaces Length bytes at Offset. Text already has the file's line endings.
struct Edit {
  /// A rewritten copy within Text. A verdict of `same` needs it to have run.
  struct Site {
    unsigned Offset = 0, Length = 0;
    SiteProof Needs;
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

/// Rules that move data are planned on the text that those for layout have made.
enum class Phase { Layout, Move };
constexpr Phase AllPhases[] = {Phase::Layout, Phase::Move};

struct Forecast;

/// Another way to rewrite a site, by the same rule or another, which planning with these knobs gives.
struct Alternative {
  std::string Rule;
  Location Where;
  std::vector<Knob> Knobs;
  Prediction Predicted;
};

/// What the cost model knows of a legal site.
struct Outlook {
  Prediction Predicted; ///< For this finding, on top of those that were accepted before it.
  /// Only a fixable finding has the rest.
  std::vector<std::shared_ptr<const Forecast>> Forecasts; ///< One for each instantiation.
  std::vector<Alternative> Alternatives;                  ///< The best first.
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
  Phase When = Phase::Move;
  std::optional<Outlook> Gain; ///< Set if the rewrite is legal, perhaps under an assumption.

  /// Only a fixable finding has edits. Within a phase, the edits of different findings never overlap, though insertions
  /// may share an offset, and any subset of the findings may be applied.
  std::vector<Edit> Edits;
  /// The start of a line where `#include "memlift.cuh"` goes, for each edited file that lacks it.
  std::vector<Location> IncludeAt;
  std::vector<Knob> Knobs;           ///< Those that matter at this site, with these values of the others.
  std::optional<SiteProof> InKernel; ///< What has to run besides the sites that the edits mark.

  /// If it was planned on a new layout, it is applied only with all these findings. Its edits are on the original text
  /// too, and include each of theirs that they touch.
  std::vector<Location> RestsOn;
  /// If it was planned on the old layout, it is applied only with none of these.
  std::vector<Location> GivesWayTo;
  bool Relaunches = false;    ///< The edits give the kernel another parameter, and change its launches.
  bool ChangesSymbol = false; ///< And another source could declare that kernel.

  bool changesLayout() const { return When == Phase::Layout && State == Status::Fixable; }
};

} // namespace memlift
