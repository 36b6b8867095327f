// Whether a tile's loads can be made a tile ahead into registers. Its stores stay as and where they are.
#include "rules/analysis/CountedLoop.h"
#include "rules/analysis/Effects.h"
#include "rules/edit/Expressions.h"
#include "rules/edit/Fetches.h"
#include "rules/model/Names.h"
#include "rules/model/WrittenType.h"
#include "rules/pipeline/Schedule.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

constexpr unsigned MaxRegisters = 64;

bool isLiteral(const Expr &Operand, uint64_t Value) {
  // IgnoreParenImpCasts would also look through a template's argument.
  const auto *Literal = dyn_cast<IntegerLiteral>(Operand.IgnoreImpCasts()->IgnoreParens());
  return Literal && Literal->getValue() == Value && Literal->getLocation().isFileID();
}

/// Whether the statement declares something of the same name.
bool declaresName(const Node &Statement, const NamedDecl &Named) {
  return llvm::any_of(declarationsIn(*Statement.In), [&](const NamedDecl *Other) {
    return Other->getDeclName() == Named.getDeclName() && isDeclaredIn(*Other, *Statement.Source);
  });
}

/// Whether the expression has one value throughout the loop, and means the same anywhere in its body.
bool isFixedIn(const KernelModel &Model, const Expr &Operand, const Node &Loop) {
  return llvm::none_of(mentionsIn(&Operand), [&](const Mention &Use) {
    return declaresName(Loop, *Use.Decl) || isAssignedIn(Model, Loop.span(), *Use.Decl);
  });
}

/// For `for (i = start; ...; i += step)`, the iteration's number is `(i - start) / step`.
std::optional<FetchDimension> dimensionOf(Kernel &In, const SourceText &Source, const Node &Loop, const Node &Load,
                                          const Node &Outer) {
  const std::optional<CountedLoop> Header = matchCounter(In.Model, Loop);
  if (!Header)
    return std::nullopt;
  const VarDecl &Variable = *Header->Counter;
  const Expr *First = Header->Start, *Step = Header->Step;
  for (const Expr *Operand : {First, Step})
    if (Operand && (!Source.range(*Operand) || !isFixedIn(In.Model, *Operand, Loop)))
      return std::nullopt;
  if (declaresName(Loop.body(), Variable))
    return std::nullopt;

  // The array's length is spelled from the loop's own bound, so that it follows a change of the constants.
  const auto *Limit = constantLimitOf(In.Model, Loop);
  if (!Limit || !Source.range(*Limit->getRHS()))
    return std::nullopt;
  const auto ConstantOf = [&](const Expr &Operand) -> int64_t {
    const auto Value = Operand.getIntegerConstantExpr(In.Model.context());
    const bool Local =
        llvm::any_of(mentionsIn(&Operand), [&](const Mention &Use) { return isDeclaredIn(*Use.Decl, *Outer.Source); });
    return Value && !Local && isFixedIn(In.Model, Operand, Loop) ? Value->tryExtValue().value_or(0) : 0;
  };
  const int64_t Bound = ConstantOf(*Limit->getRHS()), Stride = Step ? ConstantOf(*Step) : 1;
  if (Bound < 1 || Stride < 1)
    return std::nullopt;
  const bool Reaches = Limit->getOpcode() == BO_LE;
  const auto *Sum = dyn_cast<BinaryOperator>(Limit->getLHS()->IgnoreParenImpCasts());
  const bool WholeSteps = Reaches && Step && Sum && Sum->getOpcode() == BO_Add && Source.range(*Sum->getRHS()) &&
                          textOf(Source, *Sum->getRHS()) == textOf(Source, *Step);
  const int64_t Size = WholeSteps ? Bound / Stride : llvm::divideCeil(Bound + Reaches, Stride);
  FetchDimension Found = {
      Variable.getNameAsString(), textOf(Source, *Limit->getRHS()), unsigned(Size), &Loop, &Load, WholeSteps};
  if (Size < 1 || Size > MaxRegisters + 1 || !fitsRegisters(In.Values, Found))
    return std::nullopt;
  if (Reaches)
    Found.Length = spellOperand(Source, *Limit->getRHS()) + " + 1";
  if (Step)
    Found.Length = llvm::formatv("memlift::ceil_div({0}, {1})", Found.Length, textOf(Source, *Step));
  if (WholeSteps)
    Found.Length = spellOperand(Source, *Limit->getRHS()) + " / " + spellOperand(Source, *Step);
  if (isLiteral(*Limit->getRHS(), Bound) && (!Step || isLiteral(*Step, Stride)))
    Found.Length = std::to_string(Size);
  // From a start that differs between threads, nvcc neither unrolls the loop nor keeps the array in registers.
  if (!First->isIntegerConstantExpr(In.Model.context()) && canCountRounds(In.Model, Source, Loop)) {
    FetchDimension Counted = Found;
    Counted.Index.clear();
    if (fitsRegisters(In.Values, Counted))
      return Counted;
  }
  const bool Divides = Step && !isLiteral(*Step, 1);
  if (!isLiteral(*First, 0))
    Found.Index = llvm::formatv(Divides ? "({0} - {1})" : "{0} - {1}", Found.Index, spellOperand(Source, *First));
  if (Divides)
    Found.Index += " / " + spellOperand(Source, *Step);
  return Found;
}

bool isConvertedTo(QualType Type, const Expr &Load, const Stmt *Within) {
  const auto *Cast = dyn_cast_or_null<ImplicitCastExpr>(Within);
  if (Cast && Cast->getCastKind() == CK_IntegralCast && Cast->getType() == Type &&
      Cast->getSubExpr()->IgnoreParenLValueCasts() == Load.IgnoreParens())
    return true;
  return Within && llvm::any_of(Within->children(), [&](const Stmt *Part) { return isConvertedTo(Type, Load, Part); });
}

OrReason<Fetch> matchRegisterLoad(const KernelModel &Model, const SourceText &Source, const TileLoop &Loop,
                                  const Node &Load, bool TakesGetters) {
  OrReason<Fetch> Found = matchFetch(Model, Source, Loop, Load);
  if (const Node *Call = !Found && TakesGetters && !Load.Volatile && !Load.Atomic ? getterOf(Loop, Load) : nullptr) {
    const OrReason<LoadExpression> Whole = matchGetter(Model, Source, *Call);
    Found = Whole ? matchFetch(Model, Source, Loop, Load, *Whole) : Whole.reason();
  }
  if (!Found)
    return Found;
  const Frame &Own = *Found->Expression.In;
  const Stmt &Scope = Found->Calls.empty() ? *Loop.Whole->Source : *Own.Function->getBody();
  const QualType Type = Found->Expression.Written->getType();
  const auto *Alias = Type->getAs<TypedefType>();
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  if (!spellRegisterType(*Found) || (Alias && isDeclaredIn(*Alias->getDecl(), Scope)) ||
      (Class && (!Class->hasDefaultConstructor() || Type->castAs<RecordType>()->hasConstFields())))
    return Reason{"a variable of its load's type cannot be declared before the loop", Load.location(),
                  "the load is here"};
  return Found;
}

bool holdsInArguments(const Fetch &Outer, const Fetch &Inner) {
  return &Outer != &Inner && Outer.Expression.Nodes.contains(Inner.Load->Index);
}

/// One loop round a load can be cut, in the tile loop's own text. A `?:` would change how a bit-field is promoted.
bool mayCut(const KernelModel &Model, const Fetch &Load, const Node &Loop) {
  const std::optional<CountedLoop> Header = matchCounter(Model, Loop);
  return Header && !Load.IsPartial && Load.Calls.empty() && !Load.Expression.Written->refersToBitField() &&
         !declaresName(Loop.body(), *Header->Counter);
}

} // namespace

bool fitsRegisters(Arithmetic &Values, const FetchDimension &Dimension) {
  if (Dimension.IsCut)
    return true;
  const Node &Loop = *Dimension.Loop;
  const auto &Limit = *constantLimitOf(Values.model(), Loop);
  const Expr *Written = matchCounter(Values.model(), Loop)->Step;
  const Polynomial Step = Written ? Values.constant(*Written, Loop.In) : 1;
  const Polynomial Bound = Values.constant(*Limit.getRHS(), Loop.In) + (Limit.getOpcode() == BO_LE);
  // A second counter ends the loop, and so also the iterations that would load nothing.
  const Facts Known = Values.guardsOf(Dimension.Index.empty() ? Loop.body() : *Dimension.Load);
  if (Step.constant() && Bound.constant())
    return Values.isNonNegative(Polynomial(Dimension.Size - 1) - Values.counter(Loop), Known);
  return Values.isNonNegative(Step - 1) &&
         Values.isNonNegative(Bound - 1 - Step * (Values.counter(Loop) + Dimension.WholeSteps), Known);
}

std::optional<std::string> spellRegisterType(const Fetch &Load) {
  const Expr &Written = *Load.Expression.Written;
  const Frame &In = *Load.Expression.In;
  // Arithmetic takes a narrow bit-field for an int, whatever it is declared as.
  const QualType Promoted = In.Function->getASTContext().isPromotableBitField(const_cast<Expr *>(&Written));
  if (!Promoted.isNull() && isConvertedTo(Promoted, Written, Load.Statement->Source))
    return printType(Promoted, *In.Function);
  const WrittenType Type = writtenTypeOf(Written, In, In);
  const std::optional<std::string> Name = spellType(Written.getType(), Type, In);
  // The class that it is reached through gets an assertion.
  return Name || !Type.Through || !Written.getType()->isArithmeticType()
             ? Name
             : printType(Written.getType().getCanonicalType(), *In.Function);
}

OrReason<RegisterTile> fetchTile(Kernel &In, const SourceText &Source, const TileLoop &Loop, const Tile &Filled) {
  return fetchLoads(In, Source, Loop, loadsInto(In.Model, Loop, Filled), &Filled);
}

OrReason<RegisterTile> fetchLoads(Kernel &In, const SourceText &Source, const TileLoop &Loop,
                                  ArrayRef<const Node *> Loads, const Tile *Filled) {
  SmallVector<Fetch> All;
  for (const Node *Load : Loads) {
    const OrReason<Fetch> Found = matchRegisterLoad(In.Model, Source, Loop, *Load, Filled);
    if (!Found)
      return Found.reason();
    if (!isAmong(*Found, All))
      All.push_back(*Found);
  }
  RegisterTile Result;
  Result.Filled = Filled;
  for (Fetch &Found : All) {
    const Node *Load = Found.Load;
    // A load in the arguments of another's call comes along with that.
    if (Filled && llvm::any_of(All, [&](const Fetch &Outer) { return holdsInArguments(Outer, Found); }))
      continue;
    uint64_t Words = llvm::divideCeil(In.Model.context().getTypeSize(Found.Expression.Written->getType()), 32);
    auto &Dimensions = Result.Dimensions[Load];
    for (const Node *Inner = Load->enclosingLoop(); Inner != Loop.Whole; Inner = Inner->enclosingLoop()) {
      // A function's array is spelled at each use, and the loop's own is declared before the loop.
      const bool InHost = Inner->In == &Loop.host();
      if (!InHost && Inner->In != Found.Expression.In)
        return Reason{"its copy loops are spread over several functions", Inner->location(), "one is here"};
      std::optional<FetchDimension> Dimension = dimensionOf(In, Source, *Inner, *Load, InHost ? *Loop.Whole : *Inner);
      if (!Dimension && Filled && mayCut(In.Model, Found, *Inner))
        Dimension = firstRoundsOf(In, Source, *Inner, *Load);
      if (!Dimension)
        return Reason{"its copy loop has no small, constant bound, so its values do not fit registers",
                      Inner->location(), "the loop is here"};
      Found.IsPartial |= Dimension->IsCut;
      Dimensions.insert(Dimension->IsCut ? Dimensions.end() : Dimensions.begin(), *Dimension);
      Words *= Dimension->Size;
    }
    if (Result.Registers + Words > MaxRegisters)
      return Reason{llvm::formatv("it would take each thread more than {0} registers", MaxRegisters)};
    Result.Registers += Words;
    Result.Fetches.push_back(Found);
  }
  return Result;
}

} // namespace memlift
