#include "tool/verify/launch/LaunchLine.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::checking {
namespace {

struct Builder {
  StringRef Name;
  Term::Kind What;
  std::vector<int64_t Term::*> Operands; ///< Null stands for Term::Value, which may be any number.
  StringRef Usage;
  /// An offset, which is always last, may be left out.
  size_t required() const { return Operands.size() - (Operands.back() == &Term::Offset); }
};

ArrayRef<Builder> builders() {
  using enum Term::Kind;
  static const Builder All[] = {
      {"data", Data, {&Term::Count, &Term::Offset}, "data(n) or data(n, offset)"},
      {"positive", Positive, {&Term::Count, &Term::Offset}, "positive(n) or positive(n, offset)"},
      {"negative", Negative, {&Term::Count, &Term::Offset}, "negative(n) or negative(n, offset)"},
      {"filled", Filled, {&Term::Count, nullptr, &Term::Offset}, "filled(n, value)"},
      {"zeros", Zeros, {&Term::Count, &Term::Offset}, "zeros(n) or zeros(n, offset)"},
      {"indices", Indices, {&Term::Count, &Term::Range, &Term::Offset}, "indices(n, bound)"},
      {"ascending", Ascending, {&Term::Count, &Term::Range, &Term::Offset}, "ascending(n, step)"},
      {"permutation", Permutation, {&Term::Count, &Term::Offset}, "permutation(n)"},
      {"alias", Alias, {&Term::Count, &Term::Offset}, "alias(k) or alias(k, offset)"},
      {"replicas", Replicas, {&Term::Count, &Term::Range}, "replicas(count, n)"},
      {"multicast", Multicast, {&Term::Count}, "multicast(k)"},
  };
  return All;
}

std::vector<int64_t> readIntegers(ExpressionReader &Reader, StringRef Close) {
  std::vector<int64_t> Values;
  if (Reader.take(Close))
    return Values;
  do
    Values.push_back(Reader.integer());
  while (Reader.take(","));
  Reader.expect(Close);
  return Values;
}

Term readTerm(ExpressionReader &Reader);

std::vector<Term> readTerms(ExpressionReader &Reader, StringRef Close) {
  std::vector<Term> Terms;
  if (Reader.take(Close))
    return Terms;
  do
    Terms.push_back(readTerm(Reader));
  while (Reader.take(","));
  Reader.expect(Close);
  return Terms;
}

Term readBuilder(ExpressionReader &Reader, const Builder &Form) {
  Term Result{Form.What};
  Reader.skip();
  Reader.skip();
  size_t Given = 0;
  for (; Reader.peek() != ")" && Given < Form.Operands.size() && (!Given || Reader.take(",")); ++Given) {
    const auto Operand = Form.Operands[Given];
    if (Operand)
      Result.*Operand = Reader.integer();
    else
      Result.Value = Reader.expression();
    if (Operand && Result.*Operand < 0)
      Reader.fail("'" + Form.Name + "' cannot take the negative number " + Twine(Result.*Operand));
  }
  if (Given < Form.required() || Reader.peek() == ",")
    Reader.failExpecting(Form.Usage);
  Reader.expect(")");
  if (Result.makesBuffer() && Reader.take("+"))
    Result.Advance = Reader.addend();
  if (Result.makesBuffer() && Reader.take("or")) {
    Reader.expect("{");
    do
      Result.Items.push_back({Term::Kind::Number, Reader.expression()});
    while (Reader.take(","));
    Reader.expect("}");
  }
  return Result;
}

Term readTerm(ExpressionReader &Reader) {
  if (Reader.take("nullptr") || Reader.take("NULL") || Reader.take("__null"))
    return {Term::Kind::Null};
  // The parameter gives the type, so a name before the braces adds nothing.
  if (Reader.peek(1) == "{" && Reader.peek() != "{")
    Reader.skip();
  if (Reader.take("{"))
    return {Term::Kind::Braces, {}, readTerms(Reader, "}")};
  if (Reader.peek(1) == "(") {
    for (const Builder &Form : builders())
      if (Reader.peek() == Form.Name)
        return readBuilder(Reader, Form);
    if (const bool IsDim3 = Reader.peek() == "dim3"; IsDim3 || Reader.peek().starts_with("make_")) {
      Reader.skip();
      Reader.skip();
      Term Result{Term::Kind::Braces, {}, readTerms(Reader, ")")};
      while (IsDim3 && Result.Items.size() < 3)
        Result.Items.push_back({Term::Kind::Number, {1}});
      return Result;
    }
  }
  return {Term::Kind::Number, Reader.expression()};
}

Dim3 readShape(ExpressionReader &Reader, StringRef What, const Dim3 &Largest) {
  std::vector<int64_t> Extents;
  const bool Named = Reader.take("dim3");
  if (Reader.take("{")) {
    Extents = readIntegers(Reader, "}");
  } else if (Named) {
    Reader.expect("(");
    Extents = readIntegers(Reader, ")");
  } else {
    Extents = {Reader.integer()};
  }
  if (Extents.size() > 3)
    Reader.fail("the " + What + " has at most 3 dimensions");
  Extents.resize(3, 1);
  for (auto [Extent, Limit] : zip(Extents, std::array{Largest.X, Largest.Y, Largest.Z}))
    if (Extent < 1 || Extent > Limit)
      Reader.fail("a " + What + " dimension is " + Twine(Extent) + ", but must be from 1 to " + Twine(Limit));
  return {unsigned(Extents[0]), unsigned(Extents[1]), unsigned(Extents[2])};
}

Error readConfiguration(StringRef Text, const Scope &Names, LaunchLine &Line) {
  constexpr int64_t MaxSharedBytes = 227 * 1024;
  ExpressionReader Reader(Text, Names);
  Line.Grid = readShape(Reader, "grid", {INT32_MAX, 65535, 65535});
  Reader.expect(",");
  Line.Block = readShape(Reader, "block", {1024, 1024, 64});
  if (Line.Block.volume() > 1024)
    Reader.fail("the block has " + Twine(Line.Block.volume()) + " threads, but may have at most 1024");
  if (Reader.take(",")) {
    const int64_t Bytes = Reader.integer();
    if (Bytes < 0 || Bytes > MaxSharedBytes)
      Reader.fail("dynamic shared memory is " + Twine(Bytes) + " bytes, but must be from 0 to " +
                  Twine(MaxSharedBytes));
    Line.SharedBytes = Bytes;
    if (Reader.take(",")) // The stream.
      Reader.skip();
  }
  return Reader.finish();
}

Error readName(StringRef Text, LaunchLine &Line) {
  auto [Name, Rest] = Text.split('<');
  const Scope NoMacros;
  ExpressionReader Reader(Name, NoMacros);
  Line.KernelName = Reader.qualifiedName();
  if (Error Failure = Reader.finish(); Failure || !Text.contains('<'))
    return Failure;
  Rest = Rest.trim();
  if (!Rest.consume_back(">"))
    return createStringError("expected '>' after the template arguments");
  int Parentheses = 0, Angles = 0;
  std::string Argument;
  for (const char C : Rest) {
    Parentheses += int(C == '(') - int(C == ')');
    Angles += Parentheses ? 0 : int(C == '<') - int(C == '>');
    if (C == ',' && !Parentheses && !Angles)
      Line.TemplateArguments.push_back(StringRef(std::exchange(Argument, "")).trim().str());
    else
      Argument += C;
  }
  if (!Rest.trim().empty())
    Line.TemplateArguments.push_back(StringRef(Argument).trim().str());
  return Error::success();
}

void readCluster(ExpressionReader &Reader, LaunchLine &Line) {
  const Dim3 Shape = readShape(Reader, "cluster", {MaxClusterBlocks, MaxClusterBlocks, MaxClusterBlocks});
  if (Shape.volume() > MaxClusterBlocks)
    Reader.fail("the cluster has " + Twine(Shape.volume()) + " blocks, but may have at most " +
                Twine(MaxClusterBlocks));
  else if (!Shape.divides(Line.Grid))
    Reader.fail("the grid " + printShape(Line.Grid) + " is not made of whole clusters of " + printShape(Shape));
  Line.Cluster = Shape;
}

Error readArguments(StringRef Text, const Scope &Names, LaunchLine &Line) {
  ExpressionReader Reader(Text, Names);
  Reader.expect("(");
  Line.Arguments = readTerms(Reader, ")");
  if (Reader.take("cluster"))
    readCluster(Reader, Line);
  if (Reader.take("first")) {
    const int64_t Blocks = Reader.integer();
    if (Blocks < 1 || uint64_t(Blocks) > Line.Grid.volume())
      Reader.fail("'first' is " + Twine(Blocks) + ", but must be from 1 to the grid's " + Twine(Line.Grid.volume()) +
                  " blocks");
    Line.FirstBlocks = Blocks;
  }
  if (Reader.take("with")) {
    do {
      std::string Name = Reader.qualifiedName();
      Reader.expect("=");
      Line.Variables.emplace_back(std::move(Name), readTerm(Reader));
    } while (Reader.take(","));
  }
  Reader.take(";");
  return Reader.finish();
}

std::string printNumber(const Number &Value) {
  if (!Value.Real)
    return std::to_string(Value.Integer);
  const std::string Double = printReal(*Value.Real), Single = printReal(*Value.Real, /*Single=*/true) + "f";
  return float(*Value.Real) == *Value.Real && Single.size() < Double.size() ? Single : Double;
}

std::string printTerms(ArrayRef<Term> Terms) { return join(map_range(Terms, printTerm), ", "); }

bool fits(StringRef Written, const TemplateArgument &Argument, const Scope &Names) {
  if (Argument.Value)
    return evaluateInteger(Written, Names) == Argument.Value;
  ExpressionReader Reader(Written, Names);
  std::string Spelling;
  while (!Reader.atEnd()) {
    if (const auto Type = Reader.type()) {
      Spelling += Type->Canonical;
    } else {
      Spelling += Reader.peek();
      Reader.skip();
    }
  }
  consumeError(Reader.finish());
  const auto Squeeze = [](StringRef Text) { return join(tokenise(Text), ""); };
  return namesEntity(Squeeze(Spelling), Squeeze(Argument.Spelling)) || Squeeze(Written) == Squeeze(Argument.Spelling);
}

} // namespace

Expected<LaunchLine> parseLaunchLine(StringRef Text, const Scope &Names) {
  const auto [Name, Rest] = Text.split("<<<");
  const auto [Configuration, Arguments] = Rest.rsplit(">>>");
  if (!Rest.contains(">>>"))
    return createStringError("expected kernel<<<grid, block>>>(arguments), all on one line");
  LaunchLine Line;
  if (Error Failure = readName(Name, Line))
    return Failure;
  if (Error Failure = readConfiguration(Configuration, Names, Line))
    return Failure;
  if (Error Failure = readArguments(Arguments, Names, Line))
    return Failure;
  return Line;
}

std::string printShape(const Dim3 &Shape) {
  if (Shape.Z != 1)
    return formatv("dim3({0}, {1}, {2})", Shape.X, Shape.Y, Shape.Z);
  return Shape.Y != 1 ? formatv("dim3({0}, {1})", Shape.X, Shape.Y).str() : std::to_string(Shape.X);
}

std::string printTerm(const Term &Value) {
  if (Value.What == Term::Kind::Null)
    return "nullptr";
  if (Value.What == Term::Kind::Braces)
    return "{" + printTerms(Value.Items) + "}";
  if (Value.What == Term::Kind::Number)
    return printNumber(Value.Value);
  const Builder &Form = *find_if(builders(), [&](const Builder &Each) { return Each.What == Value.What; });
  const auto Operands = ArrayRef(Form.Operands).take_front(Value.Offset ? Form.Operands.size() : Form.required());
  const auto Print = [&](int64_t Term::*Operand) {
    return Operand ? std::to_string(Value.*Operand) : printNumber(Value.Value);
  };
  return Form.Name.str() + "(" + join(map_range(Operands, Print), ", ") + ")" +
         (Value.Advance ? " + " + std::to_string(Value.Advance) : "") +
         (Value.Items.empty() ? "" : " or {" + printTerms(Value.Items) + "}");
}

std::string printLaunchLine(const LaunchLine &Line) {
  std::string Text = Line.KernelName;
  if (!Line.TemplateArguments.empty())
    Text += "<" + join(Line.TemplateArguments, ", ") + ">";
  Text += "<<<" + printShape(Line.Grid) + ", " + printShape(Line.Block);
  if (Line.SharedBytes)
    Text += ", " + std::to_string(Line.SharedBytes);
  Text += ">>>(" + printTerms(Line.Arguments) + ")";
  if (Line.Cluster)
    Text += " cluster " + printShape(*Line.Cluster);
  if (Line.FirstBlocks)
    Text += " first " + std::to_string(Line.FirstBlocks);
  StringRef Separator = " with ";
  for (const auto &[Name, Value] : Line.Variables)
    Text += std::exchange(Separator, ", ").str() + Name + " = " + printTerm(Value);
  return Text;
}

LaunchLine launchLineFor(const Kernel &Target) {
  LaunchLine Line{Target.Name};
  for (const TemplateArgument &Argument : Target.TemplateArguments)
    Line.TemplateArguments.push_back(Argument.Spelling);
  return Line;
}

bool namesKernel(const LaunchLine &Line, const Kernel &Target, const Scope &Names) {
  return namesEntity(Line.KernelName, Target.Name) &&
         Line.TemplateArguments.size() <= Target.TemplateArguments.size() &&
         all_of(zip(Line.TemplateArguments, Target.TemplateArguments),
                [&](const auto &Pair) { return fits(std::get<0>(Pair), std::get<1>(Pair), Names); });
}

} // namespace memlift::checking
