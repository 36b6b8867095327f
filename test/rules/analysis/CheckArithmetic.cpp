// usage: check-arithmetic SEED COUNT
// Draws integer expressions of every width and sign, runs them on many inputs, and fails if the arithmetic proves
// something that a run contradicts: a bound, or that a loop never stores twice to one slot.
#include "rules/analysis/Overlap.h"

#include "clang/Frontend/ASTUnit.h"
#include "clang/Tooling/Tooling.h"
#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace memlift;
using llvm::APSInt;
using llvm::formatv;

namespace {

constexpr unsigned Trips = 20, Slots = 64, Runs = 60;

struct Kind {
  StringRef Name;
  unsigned Bits;
  bool Unsigned;
  APSInt of(const APSInt &Value) const { return APSInt(Value.extOrTrunc(Bits), Unsigned); }
};
constexpr Kind Kinds[] = {{"int", 32, false},   {"unsigned", 32, true},      {"long", 64, false},
                          {"short", 16, false}, {"unsigned long", 64, true}, {"unsigned char", 8, true}};
constexpr const Kind &Int = Kinds[0], &Unsigned = Kinds[1];

using Inputs = llvm::StringMap<APSInt>;
/// Nothing where C++ leaves the result undefined.
using Result = std::optional<APSInt>;

struct Drawn {
  std::string Text;
  std::function<Result(const Inputs &)> Run;
};

APSInt promoted(const APSInt &Value) { return Value.getBitWidth() < 32 ? Int.of(Value) : Value; }

Result operate(StringRef Operator, APSInt Left, APSInt Right) {
  Left = promoted(Left);
  Right = promoted(Right);
  if (Operator == "<<" || Operator == ">>")
    return Operator == "<<" ? Left << unsigned(Right.getExtValue()) : Left >> unsigned(Right.getExtValue());
  const APSInt &Wider = Left.getBitWidth() < Right.getBitWidth() ? Right : Left;
  const Kind Common = {"", Wider.getBitWidth(),
                       Left.getBitWidth() == Right.getBitWidth() ? Left.isUnsigned() || Right.isUnsigned()
                                                                 : Wider.isUnsigned()};
  Left = Common.of(Left);
  Right = Common.of(Right);
  if (Operator == "<" || Operator == ">=" || Operator == "==")
    return Int.of(APSInt::get(Operator == "==" ? Left == Right : (Left < Right) == (Operator == "<")));
  if (Operator == "&" || Operator == "|" || Operator == "^")
    return Operator == "&" ? Left & Right : Operator == "|" ? Left | Right : Left ^ Right;
  if (Right == 0 && (Operator == "/" || Operator == "%"))
    return std::nullopt;
  const APSInt One = Left.extend(130), Other = Right.extend(130);
  const APSInt Whole = Operator == "+"   ? One + Other
                       : Operator == "-" ? One - Other
                       : Operator == "*" ? One * Other
                       : Operator == "/" ? One / Other
                                         : One % Other;
  return Common.Unsigned || APSInt::isSameValue(Whole, Common.of(Whole)) ? Result(Common.of(Whole)) : std::nullopt;
}

class Drawing {
public:
  explicit Drawing(unsigned Seed) : Random(Seed) {}

  template <class T> T pick(std::initializer_list<T> Choices) { return Choices.begin()[Random() % Choices.size()]; }

  Drawn binary(StringRef Operator, const Drawn &Left, const Drawn &Right) {
    return {formatv("({0} {1} {2})", Left.Text, Operator, Right.Text), [=](const Inputs &Given) -> Result {
              const Result One = Left.Run(Given), Other = Right.Run(Given);
              return One && Other ? operate(Operator, *One, *Other) : std::nullopt;
            }};
  }

  Drawn literal(int64_t Value) {
    const bool IsUnsigned = Value > INT32_MAX || Random() % 3 == 0;
    return {std::to_string(Value) + (IsUnsigned ? "u" : ""),
            [=](const Inputs &) { return (IsUnsigned ? Unsigned : Int).of(APSInt::get(Value)); }};
  }

  Drawn expression(unsigned Depth) {
    const unsigned Choice = Depth ? Random() % 12 : Random() % 3;
    if (Choice == 0)
      return literal(pick<int64_t>({1, 2, 3, 4, 7, 16, 32, 255, 1 << 28, 1 << 30, 2654435761, 4294967294}));
    if (Choice < 3) {
      const StringRef Name = pick<StringRef>({"thread()", "j", "j", "k", "a", "u", "w"});
      return {Name.str(), [=](const Inputs &Given) { return Given.lookup(Name); }};
    }
    const Drawn Left = expression(Depth - 1);
    if (Choice < 5) {
      const Kind &To = Kinds[Random() % std::size(Kinds)];
      return {formatv("({0}){1}", To.Name, Left.Text), [=](const Inputs &Given) -> Result {
                const Result Value = Left.Run(Given);
                return Value ? Result(To.of(*Value)) : std::nullopt;
              }};
    }
    if (Choice < 7)
      return binary(pick<StringRef>({"<<", ">>"}), Left, literal(pick<int64_t>({1, 2, 5, 27, 29, 30})));
    return binary(pick<StringRef>({"+", "+", "-", "-", "*", "/", "%", "&", "|", "^"}), Left, expression(Depth - 1));
  }

  /// A signed argument is a size, as the arithmetic takes it to be. An unsigned one is anything.
  Inputs inputs() {
    Inputs Given;
    Given["thread()"] = Unsigned.of(APSInt::get(pick<int64_t>({0, 0, 1, 2, 3, 31, 32, 255, 1023})));
    Given["a"] = Int.of(APSInt::get(pick<int64_t>({0, 1, -1, 2, -2, 5, -7, 16, 33, -64, 500})));
    Given["u"] = Unsigned.of(APSInt::get(pick<int64_t>({0, 1, 2, 8, 40, -1, -2, -30, 1 << 30, 1LL << 31})));
    Given["w"] = Kinds[4].of(APSInt::get(pick<int64_t>({0, 1, 3, 64, -1, -3, 1LL << 32, INT64_MIN})));
    return Given;
  }

  std::mt19937 Random;
};

/// A loop with a second counter `k`, which may be what ends it, a guard, and a store.
struct Case {
  explicit Case(Drawing &Draw)
      : Counter(Kinds[Draw.Random() % 2]), Second(Kinds[Draw.pick({0, 0, 1, 1, 5})]), Index(Draw.expression(3)),
        Guard(Draw.binary(Draw.pick<StringRef>({"<", "<", ">=", "=="}), Draw.Random() % 2 ? Index : Draw.expression(2),
                          Draw.expression(1))),
        Start(Draw.pick<StringRef>({"thread()", "a", "u"})), Step(Draw.pick<int64_t>({1, 4, -1, -3, 64, -64, 1 << 29})),
        Limit(Draw.pick<int64_t>({0, 0, 0, 60, 190, 255})) {
    if (!Second.Unsigned && Step > 4)
      Step = 2;
    if (!Second.Unsigned && Start == "u")
      Start = "a";
  }

  std::string text(unsigned Number) const {
    return formatv("__attribute__((global)) void f{0}(int a, unsigned u, unsigned long w, int n) {{\n"
                   "  __attribute__((shared)) char s[{1}];\n  {2} k = {3};\n"
                   "  for ({4} j = 0; {8}; ++j, k += {5}) if ({6}) s[{7}] = 0;\n}\n",
                   Number, Slots, Second.Name, Start, Counter.Name, Step, Guard.Text, Index.Text,
                   Limit ? "k < " + std::to_string(Limit) : "j < n");
  }

  const Kind &Counter, &Second;
  Drawn Index, Guard;
  StringRef Start;
  int64_t Step, Limit;
};

struct Observed {
  std::optional<APSInt> Least, Most;
  bool Repeats = false;
};

Observed observe(const Case &Loop, Drawing &Draw) {
  Observed Seen;
  for (unsigned Run = 0; Run < Runs; ++Run) {
    Inputs Given = Draw.inputs();
    std::set<int64_t> Stored;
    bool IsValid = true, Repeats = false;
    for (unsigned Trip = 0; Trip < Trips; ++Trip) {
      Given["j"] = Loop.Counter.of(APSInt::get(Trip));
      Given["k"] = Loop.Second.of(APSInt::get(Given[Loop.Start].getExtValue() + Loop.Step * Trip));
      if (Loop.Limit && Given["k"] >= Loop.Limit)
        break;
      const Result Holds = Loop.Guard.Run(Given), Index = Holds && *Holds != 0 ? Loop.Index.Run(Given) : Result();
      if (!Holds || (*Holds != 0 && !Index))
        break;
      if (!Index)
        continue;
      Seen.Least = Seen.Least ? std::min(*Seen.Least, *Index) : *Index;
      Seen.Most = Seen.Most ? std::max(*Seen.Most, *Index) : *Index;
      IsValid &= *Index >= 0 && *Index < Slots;
      Repeats |= IsValid && !Stored.insert(Index->getExtValue()).second;
    }
    Seen.Repeats |= Repeats;
  }
  return Seen;
}

struct Tally {
  unsigned Bounded = 0, Apart = 0, Wrong = 0;
};

void check(const FunctionDecl &Function, const Observed &Seen, StringRef Text, Tally &Counts) {
  const KernelModel Model(Function, false);
  Arithmetic Values(Model);
  const Node &Store = *llvm::find_if(Model.nodes(), [](const Node &Step) { return Step.touches(Space::Shared); });
  const auto Fail = [&](const llvm::Twine &Claim) {
    llvm::errs() << "proved, but false: " << Claim << "\n" << Text;
    ++Counts.Wrong;
  };
  const bool IsApart = overlapInThread(Values, Store, Store, Store.enclosingLoop()) == Overlap::No;
  if (IsApart && Seen.Repeats)
    Fail("no slot is written twice");
  if (!Seen.Least)
    return;
  Counts.Apart += IsApart;

  const Expr &Index = *cast<ArraySubscriptExpr>(Store.Place)->getIdx();
  const Facts Known = Values.guardsOf(Store);
  const Polynomial Value = Values.exact(Values.evaluate(Index, *Store.In, Store), Index.getType(), Known);
  const auto IsSmall = [](const APSInt &Number) { return Number > -(1LL << 50) && Number < (1LL << 50); };
  if (IsSmall(*Seen.Least) && Values.isNonNegative(Value - Seen.Least->getExtValue() - 1, Known))
    Fail("the index is above " + llvm::toString(*Seen.Least, 10));
  if (IsSmall(*Seen.Most) && Values.isNonNegative(Polynomial(Seen.Most->getExtValue() - 1) - Value, Known))
    Fail("the index is below " + llvm::toString(*Seen.Most, 10));
  const Interval Bounds = Values.boundsOf(Value);
  if (Seen.Least->roundToDouble(Seen.Least->isSigned()) < Bounds.Low ||
      (IsSmall(*Seen.Most) && double(Seen.Most->getExtValue()) > Bounds.High))
    Fail(formatv("the index is from {0} to {1}", Bounds.Low, Bounds.High));
  Counts.Bounded += Values.isNonNegative(Value, Known) && Values.isNonNegative(Polynomial(1 << 20) - Value, Known);
}

} // namespace

int main(int Count, char **Arguments) {
  unsigned Seed = 0, Wanted = 0;
  if (Count != 3 || !llvm::to_integer(Arguments[1], Seed) || !llvm::to_integer(Arguments[2], Wanted))
    return llvm::errs() << "usage: check-arithmetic SEED COUNT\n", 2;
  Drawing Draw(Seed);
  std::vector<std::pair<std::string, Observed>> Cases;
  std::string Code = "#define thread() unsigned(__nvvm_read_ptx_sreg_tid_x())\n";
  for (unsigned Number = 0; Number < Wanted; ++Number) {
    const Case Loop(Draw);
    Code += Cases.emplace_back(Loop.text(Number), observe(Loop, Draw)).first;
  }
  const std::unique_ptr<ASTUnit> Unit = tooling::buildASTFromCodeWithArgs(
      Code, {"-xcuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "-w", "-std=c++20"}, "drawn.cu");
  if (!Unit || Unit->getDiagnostics().hasErrorOccurred())
    return 2;
  Tally Counts;
  auto Next = Cases.begin();
  for (const Decl *Declared : Unit->getASTContext().getTranslationUnitDecl()->decls())
    if (Declared->hasAttr<CUDAGlobalAttr>()) {
      check(*cast<FunctionDecl>(Declared), Next->second, Next->first, Counts);
      ++Next;
    }
  llvm::outs() << formatv("{0} loops: {1} proved bounded, {2} proved apart, {3} wrong\n", Next - Cases.begin(),
                          Counts.Bounded, Counts.Apart, Counts.Wrong);
  return Counts.Wrong != 0;
}
