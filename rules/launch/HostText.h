// In: a kernel. Out: the text of each of its declarations and launches, or why some use of it is out of reach.
// A rewrite that needs another launch gives the kernel one more parameter, so a launch that is missed does not build.
#pragma once

#include "rules/plan/Planning.h"

namespace memlift {

/// Where the parts of one launch are spelled, which may be in a macro's definition.
struct WrittenLaunch {
  enum Kind {
    Chevrons,
    ArgumentArray, ///< cudaLaunchKernel.
    Configured,    ///< cudaLaunchKernelEx.
  };
  Kind What = Chevrons;
  TextRange Kernel;               ///< With its qualifiers and template arguments.
  TextRange Block;                ///< Or the configuration that holds it.
  std::optional<TextRange> Bytes; ///< If they are written out.
  TextRange Arguments;            ///< Or their array.
  /// Whether the bytes have the same value if they are worked out once more, among the arguments. Nothing in a
  /// template that is never instantiated.
  std::optional<bool> BytesRepeat{};
};

struct HostText {
  SmallVector<const FunctionDecl *, 1> Declarations; ///< As they are written, in order.
  std::vector<WrittenLaunch> Launches;
  /// The first declaration that a source outside the build can include, and its last token.
  std::optional<std::pair<const FunctionDecl *, TextRange>> InHeader;
};

/// Knows this unit's text, and of the other sources what PlanOptions::NamedElsewhere says.
OrReason<const HostText *> findLaunches(const Planning &Plan, const KernelModel &Model);

/// Relaunch.cpp. Gives a declaration one more parameter, at its end.
void addParameter(const SourceText &Source, const FunctionDecl &Declared, StringRef Parameter, EditList &Edits);

/// cudaLaunchKernel checks no arguments, so a kernel in a header gets an overload, which leaves its name no one
/// address.
void hideAddress(const SourceText &Source, const HostText &Host, EditList &Edits);

/// Has each launch ask `memlift::shared_bytes` for its dynamic shared memory, and pass the new parameter. If it had
/// bytes of its own, both get those.
void askForBytes(const SourceText &Source, const HostText &Host, bool HadBytes, EditList &Edits);
/// Why askForBytes cannot keep the bytes that a launch has.
std::optional<Reason> checkOwnBytes(const SourceText &Source, const HostText &Host);

/// Whether the toolkit's function of this name gives a graph's node an array of arguments. It need not name the kernel.
inline bool setsGraphArguments(StringRef Name) {
  return Name.starts_with("cu") && (Name.contains("KernelNodeSetParams") || Name.ends_with("GraphNodeSetParams") ||
                                    Name.ends_with("GraphExecNodeSetParams"));
}

/// Where a declaration begins, with its `template` and its attributes.
TextRange startOf(const SourceText &Source, const FunctionDecl &Kernel);

/// The files of the unit that are not the system's.
SmallVector<TextRange> usersFiles(const SourceManager &Sources);

} // namespace memlift
