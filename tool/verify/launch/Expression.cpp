#include "tool/verify/launch/Expression.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

#include <charconv>
#include <cmath>

using namespace llvm;

namespace memlift::checking {
namespace {

/// Also bounds the depth of the recursion.
constexpr size_t MaxTokens = 4000;
constexpr size_t MaxMacroDepth = 64;
constexpr int AdditiveTightness = 9;

bool isWordCharacter(char C) { return isAlnum(C) || C == '_' || !isASCII(C); }
bool isIdentifier(StringRef Token) { return !Token.empty() && isWordCharacter(Token[0]) && !isDigit(Token[0]); }
bool isLiteral(StringRef Text) { return Text.consume_front("."), !Text.empty() && isDigit(Text[0]); }

size_t tokenLength(StringRef Text) {
  if (isLiteral(Text)) {
    const char Exponent = Text.starts_with_insensitive("0x") ? 'p' : 'e';
    size_t Length = 1;
    while (Length < Text.size() && (isAlnum(Text[Length]) || StringRef(".'").contains(Text[Length]) ||
                                    (StringRef("+-").contains(Text[Length]) && toLower(Text[Length - 1]) == Exponent)))
      ++Length;
    return Length;
  }
  if (isIdentifier(Text))
    return Text.take_while(isWordCharacter).size();
  for (StringRef Pair : {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "::"})
    if (Text.starts_with(Pair))
      return 2;
  return 1;
}

/// 0 for a token that is no binary operator.
int tightness(StringRef Operator) {
  return StringSwitch<int>(Operator)
      .Case("||", 1)
      .Case("&&", 2)
      .Case("|", 3)
      .Case("^", 4)
      .Case("&", 5)
      .Cases({"==", "!="}, 6)
      .Cases({"<", ">", "<=", ">="}, 7)
      .Cases({"<<", ">>"}, 8)
      .Cases({"+", "-"}, AdditiveTightness)
      .Cases({"*", "/", "%"}, 10)
      .Default(0);
}

template <typename T> std::optional<bool> compare(StringRef Operator, T Left, T Right) {
  return StringSwitch<std::optional<bool>>(Operator)
      .Case("||", Left != 0 || Right != 0)
      .Case("&&", Left != 0 && Right != 0)
      .Case("==", Left == Right)
      .Case("!=", Left != Right)
      .Case("<", Left < Right)
      .Case(">", Left > Right)
      .Case("<=", Left <= Right)
      .Case(">=", Left >= Right)
      .Default(std::nullopt);
}

/// The exact match, else every entry that Written names without its namespaces.
template <typename T> std::vector<const T *> lookUp(const StringMap<T> &Entries, StringRef Written) {
  if (auto Exact = Entries.find(Written); Exact != Entries.end())
    return {&Exact->second};
  std::map<StringRef, const T *> Found; // The table's own order depends on how it was filled.
  for (const auto &Entry : Entries)
    if (namesEntity(Written, Entry.first()))
      Found[Entry.first()] = &Entry.second;
  return {make_second_range(Found).begin(), make_second_range(Found).end()};
}

/// Splits the arguments of a macro call whose `(` is at Open. Returns the index of its `)`, or the size of Input.
size_t splitArguments(ArrayRef<std::string> Input, size_t Open, std::vector<std::vector<std::string>> &Arguments) {
  Arguments.emplace_back();
  int Depth = 0;
  for (size_t At = Open + 1; At < Input.size(); ++At) {
    Depth += int(Input[At] == "(") - int(Input[At] == ")");
    if (Depth < 0)
      return At;
    if (Depth == 0 && Input[At] == ",")
      Arguments.emplace_back();
    else
      Arguments.back().push_back(Input[At]);
  }
  return Input.size();
}

} // namespace

bool namesEntity(StringRef Written, StringRef Qualified) {
  if (Written.consume_front("::"))
    return Written == Qualified;
  return Qualified.consume_back(Written) && (Qualified.empty() || Qualified.ends_with("::"));
}

std::vector<std::string> tokenise(StringRef Text) {
  std::vector<std::string> Tokens;
  while (!(Text = Text.ltrim()).empty()) {
    const size_t Length = tokenLength(Text);
    Tokens.push_back(Text.take_front(Length).str());
    Text = Text.drop_front(Length);
  }
  return Tokens;
}

ExpressionReader::ExpressionReader(StringRef Text, const Scope &Names) : Names(Names) {
  std::vector<StringRef> Active;
  expand(tokenise(Text), Active);
}

void ExpressionReader::expand(ArrayRef<std::string> Input, std::vector<StringRef> &Active) {
  for (size_t At = 0; At < Input.size() && Problem.empty(); ++At) {
    if (std::max(Tokens.size(), Input.size()) > MaxTokens || Active.size() > MaxMacroDepth)
      return fail("the line is longer than " + Twine(MaxTokens) + " tokens, or its macros never end");
    const auto Found = Names.Macros.find(Input[At]);
    const bool Called = At + 1 < Input.size() && Input[At + 1] == "(";
    // An argument may call the macro that it is passed to, so only object-like macros stop at their own name.
    if (Found == Names.Macros.end() || (Found->second.Parameters ? !Called : is_contained(Active, Input[At]))) {
      Tokens.push_back(Input[At]);
      continue;
    }
    const Macro &Definition = Found->second;
    std::vector<std::string> Body = Definition.Body;
    if (Definition.Parameters) {
      std::vector<std::vector<std::string>> Arguments;
      At = splitArguments(Input, At + 1, Arguments);
      if (At == Input.size() || Arguments.size() != std::max<size_t>(Definition.Parameters->size(), 1))
        return fail("the macro '" + Found->first() + "' takes " + Twine(Definition.Parameters->size()) + " arguments");
      Body.clear();
      for (const std::string &Token : Definition.Body) {
        const auto Parameter = find(*Definition.Parameters, Token);
        if (Parameter == Definition.Parameters->end())
          Body.push_back(Token);
        else
          append_range(Body, Arguments[Parameter - Definition.Parameters->begin()]);
      }
    }
    Active.push_back(Found->first());
    expand(Body, Active);
    Active.pop_back();
  }
}

StringRef ExpressionReader::peek(size_t Ahead) const {
  return Next + Ahead < Tokens.size() ? StringRef(Tokens[Next + Ahead]) : StringRef();
}

bool ExpressionReader::take(StringRef Token) {
  if (peek() != Token)
    return false;
  skip();
  return true;
}

void ExpressionReader::expect(StringRef Token) {
  if (!take(Token))
    failExpecting("'" + Token + "'");
}

void ExpressionReader::fail(const Twine &Message) {
  if (Problem.empty())
    Problem = Message.str();
  Next = Tokens.size();
}

void ExpressionReader::failExpecting(const Twine &What) {
  fail("expected " + What + (atEnd() ? ", but nothing follows" : ", not '" + peek().str() + "'"));
}

Error ExpressionReader::finish() {
  if (!atEnd())
    fail("unexpected '" + peek() + "'");
  return Problem.empty() ? Error::success() : createStringError(Twine(Problem));
}

Number ExpressionReader::expression() {
  const Number Condition = binary(1);
  if (!take("?"))
    return Condition;
  const Number Yes = expression();
  expect(":");
  const Number No = expression();
  return Condition.real() != 0 ? Yes : No;
}

int64_t ExpressionReader::whole(const Number &Value) {
  if (Value.Real)
    fail("expected an integer, not a floating-point number");
  return Value.Integer;
}

int64_t ExpressionReader::integer() { return whole(expression()); }
int64_t ExpressionReader::addend() { return whole(binary(AdditiveTightness)); }

Number ExpressionReader::binary(int Tightness) {
  Number Left = unary();
  while (tightness(peek()) >= Tightness) {
    const StringRef Operator = peek();
    skip();
    Left = apply(Operator, Left, binary(tightness(Operator) + 1));
  }
  return Left;
}

Number ExpressionReader::apply(StringRef Operator, const Number &Left, const Number &Right) {
  if (Left.Real || Right.Real) {
    const double A = Left.real(), B = Right.real();
    if (const auto Truth = compare(Operator, A, B))
      return {*Truth};
    if (!StringRef("+-*/").contains(Operator[0]))
      fail("'" + Operator + "' needs integers");
    return {0, Operator == "+" ? A + B : Operator == "-" ? A - B : Operator == "*" ? A * B : A / B};
  }
  const int64_t A = Left.Integer, B = Right.Integer;
  if (const auto Truth = compare(Operator, A, B))
    return {*Truth};
  int64_t Result = 0;
  bool Overflow = false;
  switch (Operator[0]) {
  case '+':
    Overflow = AddOverflow(A, B, Result);
    break;
  case '-':
    Overflow = SubOverflow(A, B, Result);
    break;
  case '*':
    Overflow = MulOverflow(A, B, Result);
    break;
  case '/':
  case '%':
    Overflow = A == INT64_MIN && B == -1;
    if (B == 0)
      fail("division by zero");
    else if (!Overflow)
      Result = Operator == "/" ? A / B : A % B;
    break;
  case '<':
  case '>':
    Overflow = B < 0 || B > 63;
    if (!Overflow)
      Result = Operator == "<<" ? A << B : A >> B;
    break;
  default:
    Result = Operator == "&" ? A & B : Operator == "|" ? A | B : A ^ B;
  }
  if (Overflow)
    fail(Twine(A) + " " + Operator + " " + Twine(B) + " does not fit in 64 bits");
  return {Result};
}

Number ExpressionReader::literal() {
  const StringRef Written = peek();
  skip();
  std::string Digits = Written.lower();
  erase(Digits, '\'');
  uint64_t Integer = 0;
  if (!StringRef(Digits).rtrim("ulz").getAsInteger(0, Integer))
    return {int64_t(Integer)};
  const bool Single = Digits.back() == 'f';
  double Real = 0;
  if (Digits.find_first_of(".ep") == std::string::npos || StringRef(Digits).rtrim("fl").getAsDouble(Real))
    fail("'" + Written + "' is not a number that fits in 64 bits");
  return {0, Single ? double(float(Real)) : Real};
}

Number ExpressionReader::convert(const NamedType &To, const Number &From) {
  if (To.Floating)
    return {0, To.Size == 4 ? double(float(From.real())) : From.real()};
  if (!To.Integer || !(std::abs(From.Real.value_or(0)) < 0x1p63)) {
    fail("cannot convert this number to '" + To.Canonical + "'");
    return {};
  }
  if (To.Canonical == "bool")
    return {From.real() != 0};
  const int64_t Value = From.Real ? int64_t(*From.Real) : From.Integer;
  const unsigned Bits = std::min<uint64_t>(To.Size, 8) * 8;
  if (StringRef(To.Canonical).starts_with("unsigned"))
    return {int64_t(Value & maskTrailingOnes<uint64_t>(Bits))};
  return {SignExtend64(Value, Bits)};
}

Number ExpressionReader::unary() {
  if (take("+"))
    return unary();
  if (take("-")) {
    const Number Operand = unary();
    return Operand.Real ? Number{0, -*Operand.Real} : Number{int64_t(-uint64_t(Operand.Integer))};
  }
  if (take("!"))
    return {unary().real() == 0};
  if (take("~"))
    return {~whole(unary())};
  if (isLiteral(peek()))
    return literal();
  if (peek() == "(") {
    const size_t Open = Next++;
    if (const auto Cast = type(); Cast && take(")"))
      return convert(*Cast, unary());
    Next = Open + 1;
    const Number Inner = expression();
    expect(")");
    return Inner;
  }
  if (take("sizeof")) {
    expect("(");
    const auto Measured = type();
    if (!Measured)
      failExpecting("a type");
    expect(")");
    return {Measured ? int64_t(Measured->Size) : 0};
  }
  if (const auto Cast = type())
    return convert(*Cast, unary());
  if (!isIdentifier(peek()) && peek() != "::") {
    failExpecting("a number");
    return {};
  }
  const std::string Name = qualifiedName();
  if (Name == "true" || Name == "false")
    return {Name == "true"};
  const auto Found = lookUp(Names.Constants, Name);
  if (Found.size() == 1)
    return *Found.front();
  if (Name == "INFINITY" || Name == "NAN")
    return {0, Name == "NAN" ? NAN : INFINITY};
  fail(Found.empty() ? "'" + Name + "' is not a macro or constant of this file"
                     : "'" + Name + "' names several constants; add its namespace");
  return {};
}

std::string ExpressionReader::qualifiedName() {
  std::string Name = take("::") ? "::" : "";
  while (isIdentifier(peek())) {
    Name += peek();
    skip();
    if (!take("::"))
      return Name;
    Name += "::";
  }
  failExpecting("a name");
  return Name;
}

std::optional<NamedType> ExpressionReader::type() {
  const size_t Start = Next;
  StringMap<unsigned> Words;
  for (; is_contained({"signed", "unsigned", "short", "long", "int", "char"}, peek()); skip())
    ++Words[peek()];
  if (!Words.empty()) {
    auto [Name, Size] = Words["char"]       ? std::pair{"char", 1}
                        : Words["short"]    ? std::pair{"short", 2}
                        : Words["long"] > 1 ? std::pair{"long long", 8}
                        : Words["long"]     ? std::pair{"long", 8}
                                            : std::pair{"int", 4};
    const std::string Sign = Words["unsigned"] ? "unsigned " : Words["signed"] && Size == 1 ? "signed " : "";
    return NamedType{Sign + Name, uint64_t(Size), true};
  }
  if (take("bool"))
    return NamedType{"bool", 1, true};
  if (take("float"))
    return NamedType{"float", 4, false, true};
  if (take("double"))
    return NamedType{"double", 8, false, true};
  if (!isIdentifier(peek()))
    return std::nullopt;
  const std::string Name = qualifiedName();
  if (const auto Found = lookUp(Names.Types, Name); !Found.empty() && !Names.Constants.contains(Name))
    return *Found.front();
  if (Problem.empty())
    Next = Start;
  return std::nullopt;
}

std::string printReal(double Value, bool Single) {
  if (!std::isfinite(Value))
    return std::isnan(Value) ? "NAN" : Value < 0 ? "-INFINITY" : "INFINITY";
  char Digits[32];
  const std::string Text(Digits, (Single ? std::to_chars(Digits, std::end(Digits), float(Value))
                                         : std::to_chars(Digits, std::end(Digits), Value))
                                     .ptr);
  return Text.find_first_of(".e") == std::string::npos ? Text + ".0" : Text;
}

std::optional<int64_t> evaluateInteger(StringRef Text, const Scope &Names) {
  ExpressionReader Reader(Text, Names);
  const int64_t Value = Reader.integer();
  if (errorToBool(Reader.finish()))
    return std::nullopt;
  return Value;
}

} // namespace memlift::checking
