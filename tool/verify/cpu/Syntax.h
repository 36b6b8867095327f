// In: PTX text.
// Out: its declarations and routines, and on request the statements of one routine.
// Nothing here knows what an instruction means.
#pragma once

#include "tool/verify/Launch.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <map>
#include <optional>

namespace memlift::cpu {

enum class Space : uint8_t { Generic, Global, Constant, Shared, Cluster, Local, Parameter, Register };

struct Type {
  enum Kind : uint8_t { None, Untyped, Unsigned, Signed, Predicate, Float, Half, BFloat, TF32, E4M3, E5M2 };
  Kind Class = None;
  uint8_t Bits = 0;  ///< Of one element.
  uint8_t Lanes = 1; ///< 2 for packed types such as f16x2.

  /// From a name without its dot. Class is None if it names no type that is modelled.
  static Type named(llvm::StringRef Name);
  unsigned bytes() const { return Bits * Lanes / 8; }
  uint64_t mask() const { return Bits >= 64 ? ~uint64_t(0) : (uint64_t(1) << Bits) - 1; }
  bool isInteger() const { return Class == Untyped || Class == Unsigned || Class == Signed; }
  bool isReal() const { return Class >= Float; }
  explicit operator bool() const { return Class != None; }
  bool operator==(const Type &) const = default;
};

/// An operand, or an element of an initialiser.
struct Term {
  enum Kind : uint8_t { Invalid, Name, Integer, Single, Double, Address, Vector, List, Pair };
  Kind Form = Invalid;
  bool Negated = false;   ///< `!p`
  llvm::StringRef Symbol; ///< Of a name or an address.
  uint64_t Value = 0;     ///< A literal's bits, or the offset from Symbol.
  std::vector<Term> Items;
};

struct Declaration {
  llvm::StringRef Name;
  Space Where = Space::Register;
  Type Element;
  uint64_t Align = 1, Size = 0;
  bool External = false;
  bool Numbered = false; ///< `%r<9>`
  llvm::StringRef Initialiser;
};

struct Routine {
  llvm::StringRef Name;
  bool IsKernel = false;
  std::vector<Declaration> Parameters, Results;
  std::optional<llvm::StringRef> Text; ///< Between the braces. External functions have none.
  std::optional<Dim3> MaxBlock, RequiredBlock, Cluster;
  bool ExplicitCluster = false;
  unsigned MaxClusterBlocks = 16;
  llvm::StringRef UnknownDirective;
};

/// Every StringRef in it points into the text that it was parsed from.
struct PtxFile {
  unsigned Architecture = 0;
  std::vector<Routine> Routines;
  llvm::StringMap<unsigned> RoutineByName;
  llvm::StringMap<Declaration> Variables;
  std::map<uint64_t, std::string> Files;
  llvm::StringMap<std::string> HeaderFunctions; ///< As SourceLine::Function, by the label that `.loc` names.
};

struct Location {
  uint32_t File = 0, Line = 0;
  uint32_t InlinedAt = 0; ///< An earlier location, or 0 for none.
  uint32_t Column = 0;
  uint32_t CertainFrames = UINT32_MAX; ///< From this one outwards. The rest are a guess.
  llvm::StringRef Function;            ///< The label of its name, if it was inlined.
};

struct Statement {
  llvm::SmallVector<llvm::StringRef, 6> Words; ///< The opcode, then its modifiers without their dots.
  std::optional<Term> Guard;
  std::vector<Term> Operands;
  uint32_t Scope = 0, Where = 0;
};

struct Body {
  using ScopedName = std::pair<uint32_t, llvm::StringRef>;
  std::vector<Statement> Statements;
  std::vector<uint32_t> Parents; ///< Of each scope. Scope 0 is the outermost.
  llvm::DenseMap<ScopedName, Declaration> Names, NumberedNames;
  llvm::DenseMap<ScopedName, uint32_t> Labels; ///< The statement that follows each.
  llvm::DenseMap<ScopedName, std::vector<Term>> BranchTables;
};

/// Overwrites comments with spaces, which the functions below expect.
void blankComments(std::string &Text);
/// The value of a string token.
std::string unquote(llvm::StringRef Quoted);
llvm::Expected<PtxFile> parseFile(llvm::StringRef Text);
/// A statement that does not parse gets an invalid operand. Locations are appended to, and [0] stands for none.
Body parseBody(const Routine &Code, std::vector<Location> &Locations);
/// Corrects the locations of the memory accesses that nvcc repeated, as it does when it unrolls a loop.
void attributeRepeats(Body &Parsed, std::vector<Location> &Locations);
/// Calls Visit with each element in order, and stops at the first for which it returns false.
bool parseInitialiser(llvm::StringRef Text, llvm::function_ref<bool(const Term &)> Visit);

} // namespace memlift::cpu
