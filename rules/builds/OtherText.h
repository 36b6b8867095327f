// In: a function. Out: the text in it that another build reads in another way, with what that text may do.
// Clang has no tree for what an `#if`, an `if constexpr` or a macro leaves out, so its words are all there is to go by.
#pragma once

#include "rules/builds/Types.h"

namespace memlift {

/// What some words may do.
struct WordEffects {
  llvm::StringSet<> Named;
  llvm::StringSet<> Assigned; ///< Variables that may get another value.
  llvm::StringSet<> Stored;   ///< Arrays and pointers through which memory may be written.
  bool Jumps = false, Synchronises = false, DeclaresShared = false, Prints = false, Branches = false;

  void add(const WordEffects &Other);
};

struct OtherText {
  enum Kind {
    LeftOut,     ///< Another build may have it, or lack it.
    Alternative, ///< A macro or a function that is used here has another definition too.
  };
  Kind What = LeftOut;
  TextRange Range;
  SmallVector<TextRange, 2> Arms; ///< With those that exclude it, in an `#if` or an `if constexpr`.
  WordEffects Does;
  std::string Shown;     ///< "code under a preprocessor directive".
  bool IsUnseen = false; ///< The other definition is whatever `-D` gives.
};

class OtherTexts {
public:
  OtherTexts(Program &Unit, const SourceText &Source) : Unit(Unit), Source(Source) {}

  /// Hazards.cpp. Why the rewrite may be wrong in a build that reads the kernel's text in another way.
  /// Where pinning a type rules that build out, it does that.
  std::optional<Reason> check(const KernelModel &Model, const Frame &Host, const Grounds &Why, const EditList &Edits,
                              bool AddsShared, TypeConditions &Types);
  /// All that such text names.
  llvm::StringSet<> namesIn(const KernelModel &Model);

private:
  // OtherText.cpp
  ArrayRef<OtherText> in(const Frame &In);
  void findConditionals(TextRange Body, std::vector<OtherText> &Found);
  void findDiscarded(const Stmt *Code, const Frame &In, std::vector<OtherText> &Found);
  void findMacros(const Frame &In, TextRange Body, std::vector<OtherText> &Found);
  void addCallables(const Frame &In, WordEffects &Does);
  /// What the other functions that a call may mean do: those that a type chooses, or those that anything else does.
  std::optional<WordEffects> alternativesOf(const Frame &Called, bool IsChosen, bool ByType);
  ArrayRef<TextRange> definitionsOf(StringRef Macro, FileID Also);

  // Directives.cpp
  std::optional<Reason> checkDirectives(const KernelModel &Model, const Frame &Host, const Grounds &Why,
                                        const EditList &Edits);
  /// Whether all that the text does with the tile is to read whole elements, by the tile's own name.
  bool onlyReadsElements(const KernelModel &Model, const OtherText &Text, const Object &Tile);

  // Declarations.cpp
  std::optional<Reason> checkDeclarations(const KernelModel &Model, const Grounds &Why);
  SmallVector<TextRange> macrosIn(const Decl &Declared);
  bool mayLoseRestrict(const Object &Memory);
  bool mayLeaveGlobalMemory(const Object &Memory);

  // Effects.cpp
  WordEffects effectsOf(TextRange Text, bool HasOwnScope);
  WordEffects effectsOfCalling(StringRef Function, bool &Mutates);

  Program &Unit;
  const SourceText &Source;
  std::map<const FunctionDecl *, std::vector<OtherText>> ByFunction;
  llvm::StringMap<SmallVector<TextRange, 1>> Definitions; ///< The bodies of the user's macros.
  llvm::DenseSet<FileID> Read;                            ///< The files that Definitions has.
  llvm::StringMap<std::pair<WordEffects, bool>> ByName;
};

} // namespace memlift
