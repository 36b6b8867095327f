#include "tool/verify/cpu/Lexer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/bit.h"

using namespace llvm;

namespace memlift::cpu {

constexpr unsigned MaxNesting = 128;

static bool startsName(char C) { return isAlpha(C) || C == '_' || C == '$' || C == '%'; }

static size_t quotedLength(StringRef Text) {
  size_t End = 1;
  while (End < Text.size() && Text[End] != '"' && Text[End] != '\n')
    End += Text[End] == '\\' ? 2 : 1;
  return std::min(End + 1, Text.size());
}

static size_t tokenLength(StringRef Text) {
  if (Text.empty())
    return 0;
  const char First = Text[0];
  if (First == '"')
    return quotedLength(Text);
  if (Text.starts_with("<<") || Text.starts_with(">>"))
    return 2;
  if (!startsName(First) && !isDigit(First) && First != '.')
    return 1;
  const bool Decimal = isDigit(First) && !(Text.size() > 1 && StringRef("xXfFdD").contains(Text[1]));
  size_t End = 1;
  while (End < Text.size()) {
    const char C = Text[End];
    const bool ExponentSign = Decimal && (C == '-' || C == '+') && toLower(Text[End - 1]) == 'e';
    if (isAlnum(C) || C == '_' || C == '$' || (C == '.' && First != '.') || ExponentSign)
      ++End;
    else if (Text.substr(End).starts_with("::"))
      End += 2;
    else
      break;
  }
  return End;
}

void blankComments(std::string &Text) {
  const StringRef All = Text;
  for (size_t At = 0; (At = All.find_first_of("/\"", At)) != StringRef::npos;) {
    const StringRef Here = All.substr(At);
    if (Here[0] == '"') {
      At += quotedLength(Here);
      continue;
    }
    size_t Length = 0;
    if (Here.starts_with("//"))
      Length = std::min(Here.find('\n'), Here.size());
    else if (Here.starts_with("/*"))
      Length = std::min(Here.find("*/", 2), Here.size() - 2) + 2;
    std::replace_if(&Text[At], &Text[At] + Length, [](char C) { return C != '\n'; }, ' ');
    At += std::max<size_t>(Length, 1);
  }
}

StringRef Lexer::next() {
  const StringRef Previous = Token;
  while (!Rest.empty() && isSpace(Rest[0]))
    Rest = Rest.drop_front();
  Token = Rest.take_front(tokenLength(Rest));
  Rest = Rest.drop_front(Token.size());
  return Previous;
}

bool Lexer::take(StringRef Wanted) {
  if (Token != Wanted)
    return false;
  next();
  return true;
}

bool Lexer::atName() const { return !Token.empty() && startsName(Token[0]); }

StringRef Lexer::until(StringRef Ends) {
  const StringRef All(Token.data(), Token.size() + Rest.size());
  const StringRef Skipped = All.substr(0, All.find_first_of(Ends));
  Rest = All.drop_front(Skipped.size());
  next();
  return Skipped;
}

std::optional<StringRef> Lexer::braces() {
  if (Token != "{")
    return std::nullopt;
  unsigned Depth = 1;
  for (size_t At = 0; At < Rest.size() && Depth < MaxNesting; ++At) {
    if (Rest[At] == '"') {
      At += quotedLength(Rest.substr(At)) - 1;
    } else if (Rest[At] == '{') {
      ++Depth;
    } else if (Rest[At] == '}' && --Depth == 0) {
      const StringRef Inside = Rest.take_front(At);
      Rest = Rest.drop_front(At + 1);
      next();
      return Inside;
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> Lexer::integer() {
  StringRef Digits = Token;
  Digits.consume_back("U");
  uint64_t Value = 0;
  if (Digits.getAsInteger(0, Value))
    return std::nullopt;
  next();
  return Value;
}

std::optional<uint64_t> Lexer::primary(unsigned Depth) {
  if (Depth > MaxNesting)
    return std::nullopt;
  if (take("WARP_SZ"))
    return 32;
  if (take("(")) {
    const auto Inner = expression(1, Depth + 1);
    return take(")") ? Inner : std::nullopt;
  }
  if (Token != "-" && Token != "+" && Token != "~")
    return integer();
  const char Sign = next()[0];
  const auto Inner = primary(Depth + 1);
  if (!Inner || Sign == '+')
    return Inner;
  return Sign == '-' ? -*Inner : ~*Inner;
}

std::optional<uint64_t> Lexer::expression(unsigned Precedence, unsigned Depth) {
  auto Left = primary(Depth);
  while (Left) {
    const unsigned Binds = StringSwitch<unsigned>(Token)
                               .Case("*", 5)
                               .Cases({"+", "-"}, 4)
                               .Case("<<", 3)
                               .Case("&", 2)
                               .Case("|", 1)
                               .Default(0);
    if (Binds < Precedence)
      break;
    const char Operator = next()[0];
    const auto Right = expression(Binds + 1, Depth + 1);
    if (!Right)
      return std::nullopt;
    const uint64_t A = *Left, B = *Right;
    Left = Operator == '*'   ? A * B
           : Operator == '+' ? A + B
           : Operator == '-' ? A - B
           : Operator == '<' ? A << (B & 63)
           : Operator == '&' ? A & B
                             : A | B;
  }
  return Left;
}

std::optional<Term> Lexer::real() {
  Lexer Ahead = *this;
  const bool Minus = Ahead.take("-");
  const StringRef Text = Ahead.next();
  Term Result{Term::Double};
  double Value = 0;
  if (Text.starts_with_insensitive("0f") || Text.starts_with_insensitive("0d")) {
    if (Text.drop_front(2).getAsInteger(16, Result.Value))
      return std::nullopt;
    Result.Form = toLower(Text[1]) == 'f' ? Term::Single : Term::Double;
  } else if (!Text.empty() && (isDigit(Text[0]) || Text[0] == '.') && !Text.starts_with_insensitive("0x") &&
             Text.find_first_of(".eE") != StringRef::npos && to_float(Text, Value)) {
    Result.Value = bit_cast<uint64_t>(Value);
  } else {
    return std::nullopt;
  }
  Result.Value ^= uint64_t(Minus) << (Result.Form == Term::Single ? 31 : 63);
  *this = Ahead;
  return Result;
}

/// A name with an optional offset, or a constant.
Term Lexer::sum() {
  Term Result{Term::Integer};
  if (atName() && Token != "WARP_SZ") {
    Result.Form = Term::Name;
    Result.Symbol = next();
    if (Result.Symbol == "generic" && take("(")) {
      Result.Symbol = next();
      if (!take(")"))
        return {};
    }
    if (Token != "+" && Token != "-")
      return Result;
  }
  const auto Value = expression(1, 0);
  if (!Value)
    return {};
  Result.Value = *Value;
  return Result;
}

Term Lexer::operand(bool InCall, unsigned Depth) {
  if (Token == "{" || (InCall && Token == "(")) {
    if (Depth > 0)
      return {};
    Term Group{next() == "{" ? Term::Vector : Term::List};
    const StringRef Close = Group.Form == Term::Vector ? "}" : ")";
    if (take(Close))
      return Group;
    do
      Group.Items.push_back(operand(false, Depth + 1));
    while (take(","));
    return take(Close) ? Group : Term();
  }
  if (take("[")) {
    Term Inner = sum();
    if (Inner.Form == Term::Invalid || !take("]"))
      return {};
    Inner.Form = Term::Address;
    return Inner;
  }
  if (auto Literal = real())
    return *Literal;
  const bool Negated = take("!");
  Term First = sum();
  First.Negated = Negated;
  if (First.Form != Term::Name || !take("|"))
    return First;
  Term Both{Term::Pair};
  Both.Items = {First, sum()};
  return Both;
}

} // namespace memlift::cpu
