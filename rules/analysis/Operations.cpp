#include "rules/analysis/Operations.h"

#include "rules/analysis/Effects.h"
#include "rules/analysis/Pattern.h"

#include "llvm/Support/Regex.h"

namespace memlift {
namespace {

/// The lengths of nvcc's sequences for these, without fast maths, on their usual path.
constexpr InstructionMix Plain = {1}, Approximate = {.Issued = 2, .Special = 1}, Refined = {.Issued = 9, .Special = 1},
                         Transcendental = {.Issued = 24, .Special = 1}, Conversion = {.Issued = 1, .Special = 1};
constexpr InstructionMix Exact = {.Issued = 9, .Special = 1, .SlowPaths = 1};

struct Counted {
  llvm::DenseMap<const Node *, std::unique_ptr<InstructionMix>> ByStatement;
};

bool isProduct(const Expr &Operand) {
  const auto *Binary = dyn_cast<BinaryOperator>(Operand.IgnoreParens());
  return Binary && Binary->getOpcode() == BO_Mul;
}

InstructionMix inPrecisionOf(QualType Type, InstructionMix Mix) {
  if (Type->isSpecificBuiltinType(BuiltinType::Double))
    Mix.Double = Mix.Issued;
  return Mix;
}

InstructionMix ofBuiltin(const CallExpr &Call, StringRef Name) {
  const auto HasAny = [&](std::initializer_list<StringRef> Words) {
    return llvm::any_of(Words, [&](StringRef Word) { return Name.contains(Word); });
  };
  if (Name.contains("_mma")) {
    static const llvm::Regex Shape("m([0-9]{1,3})n([0-9]{1,3})k([0-9]{1,3})_mma");
    SmallVector<StringRef> Sides;
    InstructionMix Mix = {.Issued = 2, .Tensor = double(Shape.match(Name, &Sides))};
    for (const StringRef Side : llvm::drop_begin(Sides, !Sides.empty()))
      Mix.Tensor *= std::stoi(Side.str());
    return Mix;
  }
  if (Name.contains("shfl"))
    return {.Issued = 1, .Shuffles = 1};
  if (HasAny({"sreg", "_as_", "abs", "assume", "expect", "cvta", "_ld", "_st"}))
    return {};
  if (HasAny({"fast_", "rsqrt", "approx", "exp2"}))
    return inPrecisionOf(Call.getType(), Approximate);
  if (HasAny({"sqrt", "div", "rcp", "exp"}))
    return inPrecisionOf(Call.getType(), Name.contains("exp") ? Refined : Exact);
  return inPrecisionOf(Call.getType(),
                       HasAny({"sin", "cos", "tan", "log", "pow", "erf", "cbrt"}) ? Transcendental : Plain);
}

InstructionMix ofAssembly(const GCCAsmStmt &Assembly) {
  const std::string Text = Assembly.getAsmString();
  static const llvm::Regex Shape(R"(mma\..*m([0-9]{1,3})n([0-9]{1,3})k([0-9]{1,3}))");
  if (SmallVector<StringRef> Sides; Shape.match(Text, &Sides))
    return {.Issued = 1,
            .Tensor = double(std::stoi(Sides[1].str()) * std::stoi(Sides[2].str()) * std::stoi(Sides[3].str()))};
  // A conversion takes its unit twice as long as a sum.
  return {.Issued = StringRef(Text).contains('[')     ? 0
                    : StringRef(Text).contains("cvt") ? 1.5
                                                      : 1,
          .Shuffles = double(StringRef(Text).contains("shfl"))};
}

class Counter {
public:
  Counter(Arithmetic &Values, const Node &Statement, ArrayRef<const VarDecl *> Unrolled)
      : Values(Values), Statement(Statement), Unrolled(Unrolled) {
    for (const Node *Outer = &Statement; Outer && Outer->In == Statement.In && !Loop; Outer = Outer->Parent)
      Loop = Outer->What == Node::Loop ? Outer : nullptr;
  }

  /// Returns whether the value is a constant, which costs nothing.
  bool visit(const Stmt &Source, bool InIndex);

  InstructionMix Total;

private:
  InstructionMix ofOperator(const BinaryOperator &Binary, bool InIndex);

  bool isInvariant(const Stmt &Source) const;

  Arithmetic &Values;
  const Node &Statement;
  ArrayRef<const VarDecl *> Unrolled;
  const Node *Loop = nullptr;
};

InstructionMix Counter::ofOperator(const BinaryOperator &Binary, bool InIndex) {
  const bool Updates = Binary.isCompoundAssignmentOp();
  const BinaryOperatorKind Opcode =
      Updates ? BinaryOperator::getOpForCompoundAssignment(Binary.getOpcode()) : Binary.getOpcode();
  const QualType Type = Binary.getRHS()->getType();
  if (Opcode == BO_Assign || Opcode == BO_Comma || Binary.isLogicalOp())
    return {};
  if (Type->isFloatingType()) {
    // A product and a sum are fused.
    if (BinaryOperator::isAdditiveOp(Opcode) && (isProduct(*Binary.getLHS()) || isProduct(*Binary.getRHS())))
      return {};
    return inPrecisionOf(Type, Opcode == BO_Div ? Exact : Plain);
  }
  if (InIndex || !Type->isIntegerType() || !Binary.getLHS()->getType()->isIntegerType())
    return {};
  const Expr &Value = Updates ? *Binary.getRHS() : cast<Expr>(Binary);
  const bool OfData = llvm::any_of(Values.evaluate(Value, *Statement.In, Statement).symbols(), [&](unsigned Number) {
    return Values.symbol(Number).Loop && (inputsOf(Values, Number) & MadeOf::Data);
  });
  return OfData ? Plain : InstructionMix();
}

/// Whether it is worked out from constant variables that are declared outside the innermost loop round the statement.
bool Counter::isInvariant(const Stmt &Source) const {
  if (const auto *Name = dyn_cast<DeclRefExpr>(&Source))
    return isa<FunctionDecl>(Name->getDecl()) ||
           (Name->getType().isConstQualified() && !Name->getDecl()->getType()->isReferenceType() &&
            Name->getDecl()->getLocation() < Loop->Source->getBeginLoc());
  const auto *Unary = dyn_cast<UnaryOperator>(&Source);
  return isa<Expr>(Source) && !isa<ArraySubscriptExpr, PseudoObjectExpr>(Source) &&
         !(Unary && Unary->getOpcode() == UO_Deref) &&
         llvm::all_of(Source.children(), [&](const Stmt *Child) { return Child && isInvariant(*Child); });
}

bool Counter::visit(const Stmt &Source, bool InIndex) {
  if (isa<IntegerLiteral, FloatingLiteral, UnaryExprOrTypeTraitExpr, ConstantExpr, SubstNonTypeTemplateParmExpr>(
          Source))
    return true;
  if (const auto *Name = dyn_cast<DeclRefExpr>(&Source))
    return Name->isNonOdrUse() || llvm::is_contained(Unrolled, Name->getDecl()) ||
           isa<EnumConstantDecl>(Name->getDecl());
  if (isa<LambdaExpr, StmtExpr, PseudoObjectExpr>(Source))
    return false;
  if (const auto *Value = dyn_cast<Expr>(&Source);
      Loop && Value && Value->getType()->isRealFloatingType() && isInvariant(Source))
    return false;
  Values.model().spend(1);
  const auto *Element = dyn_cast<ArraySubscriptExpr>(&Source);
  bool IsConstant = true;
  for (const Stmt *Child : Source.children())
    IsConstant &= !Child || visit(*Child, InIndex || (Element && Child == Element->getIdx()));
  if (const auto *Assembly = dyn_cast<GCCAsmStmt>(&Source))
    Total.add(ofAssembly(*Assembly), 1);
  if (IsConstant)
    return true;

  const auto *Cast = dyn_cast<CastExpr>(&Source);
  const auto *Call = dyn_cast<CallExpr>(&Source);
  if (const auto *Binary = dyn_cast<BinaryOperator>(&Source))
    Total.add(ofOperator(*Binary, InIndex), 1);
  else if (Call && Call->getDirectCallee() && !Call->getDirectCallee()->hasBody())
    Total.add(ofBuiltin(*Call, calleeNameOf(Call)), 1);
  else if (Cast && llvm::is_contained({CK_FloatingCast, CK_FloatingToIntegral}, Cast->getCastKind()))
    Total.add(Conversion, 1);
  else if (const auto *Choice = dyn_cast<ConditionalOperator>(&Source); Choice && !Choice->getType()->isIntegerType())
    Total.add(Plain, 1);
  return false;
}

} // namespace

const InstructionMix &operationsIn(Arithmetic &Values, const Node &Statement, ArrayRef<const VarDecl *> Unrolled) {
  auto &Known = Values.remembered<Counted>().ByStatement;
  if (!Known.contains(&Statement)) {
    Counter Count(Values, Statement, Unrolled);
    Count.visit(*Statement.Source, false);
    Known[&Statement] = std::make_unique<InstructionMix>(Count.Total);
  }
  return *Known[&Statement];
}

} // namespace memlift
