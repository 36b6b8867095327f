// Splits PTX into tokens, and reads operands and constant expressions from them.
#pragma once

#include "tool/verify/cpu/Syntax.h"

namespace memlift::cpu {

class Lexer {
public:
  explicit Lexer(llvm::StringRef Text) : Rest(Text) { next(); }

  /// Empty at the end of the text.
  llvm::StringRef peek() const { return Token; }
  llvm::StringRef next();
  bool take(llvm::StringRef Wanted);
  bool atName() const;
  bool atDirective() const { return Token.starts_with("."); }

  /// Consumes everything up to the first of the characters in Ends, and returns it.
  llvm::StringRef until(llvm::StringRef Ends);
  /// At `{`: consumes the group and returns what is inside, or nothing if it is unclosed or nested too deeply.
  std::optional<llvm::StringRef> braces();
  std::optional<uint64_t> integer();
  /// A parenthesis opens a list of operands in a call, and an expression elsewhere.
  Term operand(bool InCall = false, unsigned Depth = 0);

private:
  std::optional<uint64_t> expression(unsigned Precedence, unsigned Depth);
  std::optional<uint64_t> primary(unsigned Depth);
  std::optional<Term> real();
  Term sum();

  llvm::StringRef Token, Rest;
};

} // namespace memlift::cpu
