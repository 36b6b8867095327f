#include "tool/verify/cpu/Syntax.h"

#include "tool/verify/cpu/Lexer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace memlift::cpu {

Type Type::named(StringRef Name) {
  const Type Special = StringSwitch<Type>(Name)
                           .Case("pred", {Predicate, 1})
                           .Case("f32", {Float, 32})
                           .Case("f64", {Float, 64})
                           .Case("f16", {Half, 16})
                           .Case("f16x2", {Half, 16, 2})
                           .Case("bf16", {BFloat, 16})
                           .Case("bf16x2", {BFloat, 16, 2})
                           .Case("tf32", {TF32, 32})
                           .Case("e4m3", {E4M3, 8})
                           .Case("e5m2", {E5M2, 8})
                           .Case("e4m3x2", {E4M3, 8, 2})
                           .Case("e5m2x2", {E5M2, 8, 2})
                           .Case("s16x2", {Signed, 16, 2})
                           .Case("u16x2", {Unsigned, 16, 2})
                           .Default({});
  if (Special || Name.empty())
    return Special;
  const Kind Class = Name[0] == 'b' ? Untyped : Name[0] == 'u' ? Unsigned : Name[0] == 's' ? Signed : None;
  const uint8_t Bits =
      StringSwitch<uint8_t>(Name.drop_front()).Case("8", 8).Case("16", 16).Case("32", 32).Case("64", 64).Default(0);
  return Class != None && Bits ? Type{Class, Bits} : Type();
}

static std::optional<Space> spaceNamed(StringRef Directive) {
  return StringSwitch<std::optional<Space>>(Directive)
      .Case(".global", Space::Global)
      .Case(".const", Space::Constant)
      .Case(".shared", Space::Shared)
      .Case(".local", Space::Local)
      .Case(".param", Space::Parameter)
      .Case(".reg", Space::Register)
      .Default(std::nullopt);
}

/// Reads the directives in front of a declared name. Size is that of one element.
static std::optional<Declaration> parseSpecifiers(Lexer &In) {
  const auto Where = spaceNamed(In.next());
  if (!Where)
    return std::nullopt;
  Declaration Result;
  Result.Where = *Where;
  uint64_t Width = 1, Align = 0;
  bool OfPointee = false;
  while (In.atDirective()) {
    const StringRef Word = In.next().drop_front();
    if (Word == "align") {
      const auto Value = In.integer();
      if (!Value || !isPowerOf2_64(*Value) || *Value > (1 << 16))
        return std::nullopt;
      Align = OfPointee ? Align : *Value;
    } else if (Word == "attribute") {
      In.until(")");
      In.next();
    } else if (Word == "v2" || Word == "v4") {
      Width = Word[1] - '0';
    } else if (const Type Element = Type::named(Word)) {
      Result.Element = Element;
    }
    OfPointee |= Word == "ptr";
  }
  Result.Size = Width * Result.Element.bytes();
  Result.Align = Align ? Align : std::max<uint64_t>(Result.Size, 1);
  // Without a type, a vector register is refused where it is used.
  if (Width > 1 && Result.Where == Space::Register)
    Result.Element = {};
  return Result;
}

static bool parseDeclarator(Lexer &In, Declaration &Result) {
  if (!In.atName())
    return false;
  Result.Name = In.next();
  if (In.take("<")) {
    Result.Numbered = true;
    return In.integer() && In.take(">");
  }
  bool Unsized = false;
  while (In.take("[")) {
    const auto Count = In.integer();
    Unsized |= !Count;
    Result.Size = SaturatingMultiply(Result.Size, Count.value_or(1));
    if (!In.take("]"))
      return false;
  }
  if (In.take("="))
    Result.Initialiser = In.until(";");
  if (Unsized)
    Result.Size = Result.Initialiser.empty() ? 0 : SaturatingMultiply(Result.Size, Result.Initialiser.count(',') + 1);
  return true;
}

static bool parseDeclarations(Lexer &In, function_ref<void(const Declaration &)> Add) {
  const auto Common = parseSpecifiers(In);
  if (!Common)
    return false;
  do {
    Declaration One = *Common;
    if (!parseDeclarator(In, One))
      return false;
    Add(One);
  } while (In.take(","));
  return In.take(";");
}

static bool parseParameters(Lexer &In, std::vector<Declaration> &Into) {
  if (!In.take("(") || In.take(")"))
    return true;
  do {
    auto One = parseSpecifiers(In);
    if (!One || !parseDeclarator(In, *One))
      return false;
    Into.push_back(*One);
  } while (In.take(","));
  return In.take(")");
}

static Dim3 parseShape(Lexer &In) {
  Dim3 Shape;
  for (unsigned *Side : {&Shape.X, &Shape.Y, &Shape.Z}) {
    *Side = std::clamp<uint64_t>(In.integer().value_or(1), 1, 1 << 20);
    if (!In.take(","))
      break;
  }
  return Shape;
}

/// Directives that only steer ptxas.
constexpr StringLiteral CompilerAdvice[] = {".maxnreg",  ".minnctapersm", ".maxnctapersm",
                                            ".noreturn", ".abi_preserve", ".abi_preserve_control"};

static bool parseRoutine(Lexer &In, PtxFile &File) {
  Routine Result;
  Result.IsKernel = In.next() == ".entry";
  if (!parseParameters(In, Result.Results) || !In.atName())
    return false;
  Result.Name = In.next();
  if (!parseParameters(In, Result.Parameters))
    return false;
  while (In.atDirective()) {
    const StringRef Word = In.next();
    if (Word == ".pragma") {
      In.until(";");
      In.next();
      continue;
    }
    const Dim3 Shape = parseShape(In);
    if (Word == ".maxntid")
      Result.MaxBlock = Shape;
    else if (Word == ".reqntid")
      Result.RequiredBlock = Shape;
    else if (Word == ".reqnctapercluster")
      Result.Cluster = Shape;
    else if (Word == ".explicitcluster")
      Result.ExplicitCluster = true;
    else if (Word == ".maxclusterrank")
      Result.MaxClusterBlocks = std::min(Result.MaxClusterBlocks, Shape.X);
    else if (!is_contained(CompilerAdvice, Word))
      Result.UnknownDirective = Word;
  }
  if (!In.take(";")) {
    Result.Text = In.braces();
    if (!Result.Text)
      return false;
  }
  const auto [Known, IsNew] = File.RoutineByName.try_emplace(Result.Name, File.Routines.size());
  if (IsNew)
    File.Routines.push_back(std::move(Result));
  else if (Result.Text)
    File.Routines[Known->second] = std::move(Result);
  return true;
}

/// Undoes the escapes of a quoted path: nvcc writes bytes outside ASCII in octal.
std::string unquote(StringRef Quoted) {
  std::string Text;
  for (StringRef Rest = Quoted.drop_front().drop_back(); !Rest.empty(); Rest = Rest.substr(1)) {
    unsigned Byte = 0;
    if (!Rest.consume_front("\\") || Rest.empty()) {
      Text += Rest.take_front();
    } else if (Rest.size() >= 3 && !Rest.take_front(3).getAsInteger(8, Byte)) {
      Text += char(Byte);
      Rest = Rest.drop_front(2);
    } else {
      const size_t Letter = StringRef("bfnrt").find(Rest[0]);
      Text += Letter == StringRef::npos ? Rest[0] : "\b\f\n\r\t"[Letter];
    }
  }
  return Text;
}

/// `.debug_str` spells out the symbol of each inlined function, a byte at a time.
static void parseFunctionNames(Lexer In, PtxFile &File) {
  while (!In.peek().empty()) {
    const StringRef Label = In.next();
    if (!In.take(":"))
      continue;
    std::string Symbol;
    while (In.take(".b8") || In.take(","))
      if (const uint64_t Byte = In.integer().value_or(0))
        Symbol += char(Byte);
    const bool IsOurs = Symbol.starts_with("_ZN7memlift") || Symbol.starts_with("_ZNK7memlift");
    if (ItaniumPartialDemangler Parts; IsOurs && !Parts.partialDemangle(Symbol.c_str()))
      if (const std::unique_ptr<char, decltype(&std::free)> Name{Parts.getFunctionBaseName(nullptr, nullptr),
                                                                 std::free})
        File.HeaderFunctions[Label] = Name.get();
  }
}

static bool parseTopLevel(Lexer &In, PtxFile &File) {
  bool External = false;
  while (is_contained({".visible", ".weak", ".extern", ".common"}, In.peek()))
    External |= In.next() == ".extern";
  if (In.peek() == ".entry" || In.peek() == ".func")
    return parseRoutine(In, File);
  if (spaceNamed(In.peek()))
    return parseDeclarations(In, [&](Declaration Found) {
      Found.External = External;
      if (!External || !File.Variables.contains(Found.Name))
        File.Variables[Found.Name] = Found;
    });
  if (In.take(".section")) {
    const bool HoldsNames = In.until("{").trim() == ".debug_str";
    const std::optional<StringRef> Contents = In.braces();
    if (Contents && HoldsNames)
      parseFunctionNames(Lexer(*Contents), File);
    return Contents.has_value();
  }
  if (In.take(".target")) {
    StringRef Name = In.peek();
    In.until("\n");
    return Name.consume_front("sm_") && !Name.consumeInteger(10, File.Architecture);
  }
  if (In.take(".file")) {
    const auto Index = In.integer();
    if (!Index || In.peek().size() < 2 || !In.peek().starts_with("\""))
      return false;
    File.Files[*Index] = unquote(In.peek());
    In.until("\n");
    return true;
  }
  if (In.take(".address_size"))
    return In.take("64");
  if (!In.take(".pragma") && !In.take(".alias"))
    return false;
  In.until(";");
  return In.take(";");
}

Expected<PtxFile> parseFile(StringRef Text) {
  Lexer In(Text);
  if (!In.take(".version"))
    return createStringError("this is not PTX: it does not start with .version");
  In.next();
  PtxFile File;
  while (!In.peek().empty()) {
    const StringRef Start = In.peek();
    if (!parseTopLevel(In, File))
      return createStringError("cannot read the PTX that starts with '" + Start.take_front(40) + "' on line " +
                               Twine(Text.take_front(Start.data() - Text.data()).count('\n') + 1));
  }
  return File;
}

bool parseInitialiser(StringRef Text, function_ref<bool(const Term &)> Visit) {
  for (Lexer In(Text); !In.peek().empty();) {
    if (In.take("{") || In.take("}") || In.take(","))
      continue;
    Term Element = In.operand();
    // `0xFF00(name)` is one byte of an address, in a packed structure.
    if (Element.Form == Term::Integer && In.take("(")) {
      Term Masked{Term::Pair};
      Masked.Items = {Element, In.operand()};
      if (!In.take(")"))
        return false;
      Element = std::move(Masked);
    }
    if (Element.Form == Term::Invalid || !Visit(Element))
      return false;
  }
  return true;
}

namespace {

class BodyParser {
public:
  BodyParser(StringRef Text, std::vector<Location> &Locations) : In(Text), Locations(Locations) {}

  Body parse() {
    Result.Parents.push_back(0);
    while (!In.peek().empty()) {
      if (In.take("{")) {
        Result.Parents.push_back(Scope);
        Scope = Result.Parents.size() - 1;
      } else if (In.take("}")) {
        Scope = Result.Parents[Scope];
      } else if (In.take(".loc")) {
        location(Lexer(In.until("\n")));
      } else if (is_contained({".pragma", ".callprototype", ".calltargets", ";"}, In.peek())) {
        skipStatement();
      } else if (In.take(".branchtargets")) {
        Result.BranchTables[{Scope, LastLabel}] = operands(false);
        skipStatement();
      } else if (spaceNamed(In.peek())) {
        if (!parseDeclarations(In, [&](const Declaration &Found) {
              (Found.Numbered ? Result.NumberedNames : Result.Names)[{Scope, Found.Name}] = Found;
            }))
          skipStatement();
      } else {
        labelOrInstruction();
      }
    }
    return std::move(Result);
  }

private:
  using Position = std::array<uint64_t, 3>;

  static Position position(Lexer &Line) {
    return {Line.integer().value_or(0), Line.integer().value_or(0), Line.integer().value_or(0)};
  }

  /// `inlined_at` names a position. Here that means the latest `.loc` that had it; see attributeRepeats.
  void location(Lexer Line) {
    const Position Here = position(Line);
    StringRef Function;
    while (!Line.peek().empty() && Line.peek() != "inlined_at")
      if (Line.next() == "function_name")
        Function = Line.next();
    uint32_t Parent = 0;
    if (Line.take("inlined_at")) {
      const Position Call = position(Line);
      const auto Known = Latest.find(Call);
      Parent = Known != Latest.end() ? Known->second : add(Call, 0);
    }
    Where = add(Here, Parent);
    Locations[Where].Function = Function;
  }

  uint32_t add(const Position &At, uint32_t Parent) {
    uint32_t &Index = Latest[At];
    if (!Index || Locations[Index].InlinedAt != Parent) {
      Index = Locations.size();
      Locations.push_back({uint32_t(At[0]), uint32_t(At[1]), Parent, uint32_t(At[2])});
    }
    return Index;
  }

  void skipStatement() {
    In.until(";");
    In.next();
  }

  std::vector<Term> operands(bool InCall) {
    std::vector<Term> All;
    if (In.peek() != ";")
      do
        All.push_back(In.operand(InCall));
      while (In.take(","));
    return All;
  }

  void labelOrInstruction() {
    Statement Next;
    Next.Scope = Scope;
    Next.Where = Where;
    if (In.take("@")) {
      Next.Guard = Term{Term::Name, In.take("!")};
      Next.Guard->Symbol = In.next();
    }
    const StringRef Word = In.next();
    if (!Next.Guard && In.take(":")) {
      LastLabel = Word;
      Result.Labels[{Scope, Word}] = Result.Statements.size();
      return;
    }
    Word.split(Next.Words, '.');
    while (In.atDirective())
      Next.Words.push_back(In.next().drop_front());
    Next.Operands = operands(Next.Words[0] == "call");
    if (In.peek() != ";")
      Next.Operands.emplace_back();
    skipStatement();
    Result.Statements.push_back(std::move(Next));
  }

  Lexer In;
  std::vector<Location> &Locations;
  std::map<Position, uint32_t> Latest;
  Body Result;
  StringRef LastLabel;
  uint32_t Scope = 0, Where = 0;
};

} // namespace

Body parseBody(const Routine &Code, std::vector<Location> &Locations) {
  Body Parsed = BodyParser(Code.Text.value_or(""), Locations).parse();
  attributeRepeats(Parsed, Locations);
  return Parsed;
}

} // namespace memlift::cpu
