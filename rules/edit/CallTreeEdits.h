// Edits to a function and to the functions that it calls. A callee that other code can call is never changed in place:
// it gets an edited copy.
#pragma once

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Program.h"
#include "rules/edit/EditList.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {

/// How the call of a widened or bulk copy differs.
struct WideForm {
  std::string Suffix, FirstArgument;
  std::string Object, Tail; ///< For a bulk copy, what has the function as a member, and what follows the call.
};

/// What the edited copy of a function is for.
struct TwinRole {
  StringRef Suffix = "_async", Difference = "the caller has to wait for the copies";
};

class CallTreeEdits {
public:
  /// Hints, unless empty, is the last argument of every copy.
  CallTreeEdits(Program &Unit, const SourceText &Source, const Frame &Host, StringRef Hints = "")
      : Unit(Unit), Source(Source), Host(Host), Hints(Hints), Substitutes(Source) {}

  /// The edits to the text of one frame, which is the host or was called from it.
  EditList &in(const Frame &Edited);
  /// Other text for an operand in the host, which the calls that makeAsync writes from now on have in its place.
  void substitute(TextRange Operand, const Snippet &Text) { Substitutes.replace(Operand, Text); }
  /// Turns the statement into a call of memlift::copy_async or its kin. It has passed checkCopyText.
  void makeAsync(const CopySite &Site, const WideForm &Form = {});
  /// Makes sure that the callee is copied, not changed in place.
  void duplicate(const Frame &Callee, TwinRole Role);
  /// Gives a duplicated callee new first parameters, and its call the arguments for them.
  void passFirst(const Frame &Callee, StringRef Parameters, StringRef Arguments);
  /// Adds the edits of all callees to Outside, and points the host's calls at the copies. A lambda written in the
  /// Moved parts of the host is edited with the host.
  std::optional<Reason> resolve(EditList &Outside, ArrayRef<TextRange> Moved = {});

private:
  Snippet spellSource(const CopySite &Site, const HeldValue &Value, bool Address) const;
  std::string zerosOf(const CopySite &Site);
  void redeclare(const CopySite &Site);
  void holdAddresses(const CopySite &Site);
  bool canEditInPlace(const Frame &Callee);
  bool allowEditInPlace(ArrayRef<const Frame *> Frames);
  std::optional<Reason> addCopyOf(const Frame &Callee, EditList &Outside);

  Program &Unit;
  const SourceText &Source;
  const Frame &Host;
  std::string Hints;
  EditList Substitutes;
  llvm::MapVector<const Frame *, std::unique_ptr<EditList>> ByFrame;
  struct Calls {
    SmallVector<const Frame *, 1> Frames;
    std::optional<bool> AllowEditInPlace;
  };
  llvm::DenseMap<SourceLocation, Calls> ByFunction;
  llvm::DenseMap<const Frame *, TwinRole> Roles;
  llvm::SetVector<const FunctionDecl *> Bypassed;
};

/// Why a function cannot be given an edited copy for this call.
std::optional<Reason> checkDuplicable(const SourceText &Source, const Frame &Callee);

/// Why a copy's text cannot be edited, if a macro is in the way.
std::optional<Reason> checkCopyText(const SourceText &Source, const CopySite &Site);

Reason writtenByMacro(SourceLocation Where);
Reason dependsOnDirective(SourceLocation Where);

} // namespace memlift
