// In: the text of a launch line, and what the names in it stand for. Out: tokens, and the values of C expressions.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace memlift::checking {

struct Number {
  int64_t Integer = 0;
  std::optional<double> Real; ///< If set, the number is floating-point.
  double real() const { return Real.value_or(double(Integer)); }
  bool operator==(const Number &) const = default;
};

struct Macro {
  std::optional<std::vector<std::string>> Parameters; ///< Set for a function-like macro.
  std::vector<std::string> Body;
};

struct NamedType {
  std::string Canonical;
  uint64_t Size = 0;
  bool Integer = false, Floating = false;
};

/// Constants and types are keyed by qualified name.
struct Scope {
  llvm::StringMap<Macro> Macros;
  llvm::StringMap<Number> Constants;
  llvm::StringMap<NamedType> Types;
};

/// Whether Written is Qualified, perhaps without some leading namespaces.
bool namesEntity(llvm::StringRef Written, llvm::StringRef Qualified);

std::vector<std::string> tokenise(llvm::StringRef Text);

/// Reads C expressions from text whose macros it has expanded. After the first error it is at the end of the text,
/// and every read gives a harmless value, so that a caller need only ask once, by `finish`.
class ExpressionReader {
public:
  ExpressionReader(llvm::StringRef Text, const Scope &Names);

  llvm::StringRef peek(size_t Ahead = 0) const;
  bool atEnd() const { return Next >= Tokens.size(); }
  bool take(llvm::StringRef Token);
  void expect(llvm::StringRef Token);
  void skip() { ++Next; }
  void fail(const llvm::Twine &Message);
  void failExpecting(const llvm::Twine &What);

  Number expression();
  int64_t integer();
  /// The operand of a `+`: an integer expression that binds at least as tightly.
  int64_t addend();
  std::string qualifiedName();
  /// Reads the name of a type, if one is next.
  std::optional<NamedType> type();

  /// The first error, or one about text that was left over.
  llvm::Error finish();

private:
  void expand(llvm::ArrayRef<std::string> Input, std::vector<llvm::StringRef> &Active);
  Number binary(int Tightness);
  Number apply(llvm::StringRef Operator, const Number &Left, const Number &Right);
  Number unary();
  Number literal();
  Number convert(const NamedType &To, const Number &From);
  int64_t whole(const Number &Value);

  const Scope &Names;
  std::vector<std::string> Tokens;
  size_t Next = 0;
  std::string Problem;
};

/// The shortest literal that reads back as the same value.
std::string printReal(double Value, bool Single = false);

/// The value of a whole text, if it is an integer expression.
std::optional<int64_t> evaluateInteger(llvm::StringRef Text, const Scope &Names);

} // namespace memlift::checking
