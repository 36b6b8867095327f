// Follows each address back to the tile. A pointer or integer on the way changes with the padding, so every mention
// of it has to lie on such a way too.
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Pattern.h"
#include "rules/model/Instructions.h"
#include "rules/model/Names.h"
#include "rules/model/TemplateArguments.h"
#include "rules/pad-tile/Layout.h"

#include "clang/Lex/Lexer.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::padding {
namespace {

/// What an expression contributes to an address.
struct Part {
  Polynomial Offset, Row;
  bool Typed = false;          ///< Its type is made from the tile's, and has whole rows in it.
  const Expr *Index = nullptr; ///< A flat index that could be recounted.
  bool IsSubscript = false, IsCast = false;
};
using Traced = std::optional<Part>;
using Follower = llvm::function_ref<Traced(const Expr &, const Frame &, const Node &)>;

bool holdsArray(QualType Type) {
  Type = Type.getNonReferenceType();
  return Type->isArrayType() || (Type->isPointerType() && Type->getPointeeType()->isArrayType());
}

/// Whether evaluating it twice does no harm.
bool isRepeatable(const Stmt *Source) {
  if (isa<PseudoObjectExpr>(Source))
    return isa<MSPropertyRefExpr>(cast<PseudoObjectExpr>(Source)->getSyntacticForm());
  const auto *Value = dyn_cast<Expr>(Source);
  const auto *Binary = dyn_cast<BinaryOperator>(Source);
  const auto *Unary = dyn_cast<UnaryOperator>(Source);
  return Value && !isa<CallExpr, CXXConstructExpr>(Source) && !Value->getType().isVolatileQualified() &&
         !(Binary && Binary->isAssignmentOp()) && !(Unary && Unary->isIncrementDecrementOp()) &&
         llvm::all_of(Source->children(), isRepeatable);
}

/// Whether the assignment is the statement, or one of its comma-separated parts.
bool isPartOf(const Stmt &Assignment, const Stmt *Statement) {
  const auto *Comma = dyn_cast_or_null<BinaryOperator>(Statement);
  return Statement == &Assignment || (Comma && Comma->isCommaOp() &&
                                      (isPartOf(Assignment, Comma->getLHS()) || isPartOf(Assignment, Comma->getRHS())));
}

/// Whether a call deduces the bound from its argument, so that it would grow with the padding wherever it is used.
bool isDeduced(const Expr &Bound, const Frame &Callee) {
  const Expr *Bare = &Bound;
  while (isa<ImplicitCastExpr, ConstantExpr, ParenExpr>(Bare))
    Bare = cast<Expr>(*Bare->child_begin());
  const auto *Parameter = dyn_cast<SubstNonTypeTemplateParmExpr>(Bare);
  if (!Parameter || !isa<FunctionDecl, FunctionTemplateDecl>(Parameter->getAssociatedDecl()))
    return false;
  const auto *Call = dyn_cast<CallExpr>(Callee.Call);
  const auto *Name = Call ? dyn_cast<DeclRefExpr>(Call->getCallee()->IgnoreParenImpCasts()) : nullptr;
  return !Name || Parameter->getIndex() >= Name->getNumTemplateArgs();
}

class Tracer {
public:
  Tracer(Arithmetic &Values, const Tile &Of, TraceLimits &Limits)
      : Values(Values), Model(Values.model()), Of(Of), Limits(Limits), RowBytes(Of.rowBytes(Values)), Found{Of} {}

  OrReason<Layout> run();

private:
  Traced address(const Expr &Source, const Frame &In, const Node &At);
  Traced advance(Traced Base, const Expr &Pointer, const Expr &Index, int Sign, bool IsOperand, const Frame &In,
                 const Node &At);
  Traced index(const Expr &Source, int64_t Unit, const Frame &In, const Node &At);
  Traced length(const Expr &Source, int64_t Unit, bool IsOperand, const Frame &In, const Node &At);
  /// Unit is 0 for a pointer.
  Traced variable(const Node *Read, int64_t Unit, Follower Follow);
  Traced version(const Object &Local, Version Which, int64_t Unit, Follower Follow);
  Traced update(const Node &Write, int64_t Unit, Traced Old, const Node *Repeating);
  bool retype(const Object &Local);
  std::optional<Reason> checkMentions();

  int64_t unitOf(QualType Type) const;
  bool isLength(const Polynomial &Count, int64_t Unit) const { return Count * Unit == RowBytes; }
  /// The bytes that a pointer moves by, in steps of Unit. A pointer to rows has whole rows in each.
  Polynomial bytesOf(const Polynomial &Count, int64_t Unit, bool Typed) const {
    return Typed ? Count * (Unit / Of.RowBytes) * RowBytes : Count * Unit;
  }
  bool spellsLength(const Expr &Product) const;
  const Node *readBehind(const Expr &Source, const Frame &In) const;
  void account(const Expr &Name, const Frame &In) { Accounted.insert({Name.IgnoreParenImpCasts()->getExprLoc(), &In}); }

  Arithmetic &Values;
  const KernelModel &Model;
  const Tile &Of;
  TraceLimits &Limits;
  const Polynomial RowBytes;
  Layout Found;
  const Node *Current = nullptr;
  std::optional<Reason> Obstacle;
  llvm::MapVector<const Object *, int64_t> Changed; ///< The locals that change with the padding, with their units.
  llvm::DenseSet<std::pair<SourceLocation, const Frame *>> Accounted;
};

/// The bytes that adding 1 moves an address by, or 0.
int64_t Tracer::unitOf(QualType Type) const {
  if (!Type->isPointerType())
    return Type->isIntegerType() && Model.context().getTypeSize(Type) >= 32;
  const QualType Pointee = Type->getPointeeType();
  return Pointee->isIncompleteType() || !Pointee->isConstantSizeType()
             ? 0
             : Model.context().getTypeSizeInChars(Pointee).getQuantity();
}

/// Whether one of the factors is written as the declaration writes the row length.
bool Tracer::spellsLength(const Expr &Product) const {
  const auto *Binary = dyn_cast<BinaryOperator>(Product.IgnoreParenImpCasts());
  if (Binary && Binary->getOpcode() == BO_Mul)
    return spellsLength(*Binary->getLHS()) || spellsLength(*Binary->getRHS());
  const auto TextOf = [&](const Expr &Value) {
    return Lexer::getSourceText(CharSourceRange::getTokenRange(Value.getSourceRange()),
                                Model.context().getSourceManager(), Model.context().getLangOpts());
  };
  return TextOf(Product) == TextOf(*Of.Length);
}

/// The read that gives a variable's name, or an inlined call, its value.
const Node *Tracer::readBehind(const Expr &Source, const Frame &In) const {
  const auto *Cast = dyn_cast<CastExpr>(&Source);
  if (Cast && Cast->getCastKind() == CK_LValueToRValue)
    return Model.readOf(*Cast->getSubExpr(), In);
  return isa<CallExpr, DeclRefExpr>(Source) ? Model.hiddenReadOf(Source, In) : nullptr;
}

/// `p += n`, `++p` and their kin: once, or in each finished iteration of a loop.
Traced Tracer::update(const Node &Write, int64_t Unit, Traced Old, const Node *Repeating) {
  const auto *Compound = dyn_cast_or_null<CompoundAssignOperator>(Write.Source);
  const auto *Unary = dyn_cast_or_null<UnaryOperator>(Write.Source);
  if (!Old || !Write.Place || !isPartOf(*Write.Source, Write.Parent->Source) ||
      !(Unary || (Compound && llvm::is_contained({BO_AddAssign, BO_SubAssign}, Compound->getOpcode()) &&
                  Compound->getRHS()->getType()->isIntegerType())))
    return std::nullopt;
  const int64_t Scale = Unit ? Unit : unitOf(Write.Place->getType());
  const int Sign = (Unary ? Unary->isIncrementOp() : Compound->getOpcode() == BO_AddAssign) ? 1 : -1;
  const Polynomial Count = Unary ? 1 : Values.evaluate(*Compound->getRHS(), *Write.In, Write);
  if (!Scale || (Repeating && changesIn(Values, Count, *Repeating)))
    return std::nullopt;

  const Traced Step = Old->Typed || Unary ? std::nullopt : index(*Compound->getRHS(), Scale, *Write.In, Write);
  const Polynomial Times = (Repeating ? Values.counter(*Repeating) : 1) * Sign;
  Old->Offset = Old->Offset + bytesOf(Count, Scale, Old->Typed) * Times;
  Old->Row = Old->Row + (Old->Typed ? Count * (Scale / Of.RowBytes) : Step ? Step->Row : 0) * Times;
  Old->Index = nullptr;
  Old->IsSubscript = false;
  account(*Write.Place, *Write.In);
  return Old;
}

Traced Tracer::version(const Object &Local, Version Which, int64_t Unit, Follower Follow) {
  const Node &At = *Which.At;
  if (Which.How == Version::Merged)
    return std::nullopt;
  if (Which.How == Version::Carried) {
    const ArrayRef<const Node *> Writes = writesIn(Model, repeated(At), Local);
    const Node &Write = *Writes.front();
    const Node &Within = At.step().contains(Write) ? At.step() : At.body();
    if (Writes.size() != 1 || !Write.Whole || !Within.contains(Write) || !runsOnceIn(Model, Write, Within))
      return std::nullopt;
    return update(Write, Unit, version(Local, versionOnEntry(Model, At, Local), Unit, Follow), &At);
  }
  if (!At.Value)
    return At.Place ? update(At, Unit, version(Local, versionAt(Model, At, Local), Unit, Follow), nullptr)
                    : std::nullopt;
  if (At.Place && !isPartOf(*At.Source, At.Parent->Source))
    return std::nullopt;
  const Traced Value = Follow(*At.Value, *At.ValueIn, At);
  if (Value && At.Place)
    account(*At.Place, *At.In);
  return Value;
}

Traced Tracer::variable(const Node *Read, int64_t Unit, Follower Follow) {
  if (!Read || Read->isMemoryAccess() || Read->Targets.size() != 1 || Read->Volatile)
    return std::nullopt;
  const Object &Local = *Read->Targets.front();
  const auto *Name = dyn_cast<DeclRefExpr>(cast<Expr>(Read->Source)->IgnoreParenImpCasts());
  const auto *Variable = dyn_cast_or_null<VarDecl>(Local.Decl);
  const bool IsResult = !Read->Place && isa<CallExpr>(Read->Source);
  if (!IsResult && (!Name || Name->getDecl() != Variable || Variable->isImplicit() || isa<DecompositionDecl>(Variable)))
    return std::nullopt;
  if (Limits.Pinned.contains(&Local))
    return std::nullopt;

  const size_t UsesBefore = Found.Uses.size();
  Traced Value = version(Local, versionAt(Model, *Read, Local), Unit, Follow);
  const bool HasTileType = Value && (Of.Flat ? holdsArray(cast<Expr>(Read->Source)->getType()) : Value->Typed);
  if (!Value || (HasTileType && !retype(Local))) {
    // What was found on the way is of no use, so the next attempt stops here.
    if (Unit && Found.Uses.size() > UsesBefore)
      Limits.Pinned.insert(&Local);
    return std::nullopt;
  }
  if (Changed.try_emplace(&Local, Unit).first->second != Unit)
    Limits.Pinned.insert(&Local);
  if (Name)
    account(*Name, *Read->In);
  return Value;
}

/// Makes the type of a pointer or reference to rows follow the tile's.
bool Tracer::retype(const Object &Local) {
  const auto *Variable = dyn_cast_or_null<VarDecl>(Local.Decl);
  const bool IsParameter = isa_and_nonnull<ParmVarDecl>(Variable);
  const Expr *Bound = Variable ? lastBoundOf(*Variable) : nullptr;
  const bool IsAuto = Variable && !IsParameter && Variable->getType()->getContainedAutoType();
  if (IsAuto && !Bound)
    return true;
  const SourceLocation Where = Variable ? Variable->getLocation() : Local.Owner->Function->getLocation();
  if (Of.Flat) {
    Obstacle = Reason{"it passes through an array type, whose bound would not match the padded one; use a pointer",
                      Where, "the type is here"};
    return false;
  }
  const FunctionDecl *Pattern = Local.Owner->Function->getTemplateInstantiationPattern();
  const bool Redeclared = (Pattern ? Pattern : Local.Owner->Function)->getMostRecentDecl()->getPreviousDecl();
  if (!Bound || IsAuto || (IsParameter && (Redeclared || isDeduced(*Bound, *Local.Owner)))) {
    Obstacle = Reason{"its rows pass through a type whose length is deduced, or is written somewhere else too; spell "
                      "that type once, as T (*)[C]",
                      Where, "the type is here"};
    return false;
  }
  Found.Uses.push_back({.Written = Bound, .In = Local.Owner, .Unit = Of.ElementBytes});
  return true;
}

/// An expression whose value is the row length. A variable that is used for nothing else is changed where it is set.
Traced Tracer::length(const Expr &Source, int64_t Unit, bool IsOperand, const Frame &In, const Node &At) {
  if (Of.RowBytes % Unit || !isLength(Values.evaluate(Source, In, At), Unit))
    return std::nullopt;
  const Expr *Bare = Source.IgnoreParens();
  while (isa<ImplicitCastExpr>(Bare) && cast<CastExpr>(Bare)->getCastKind() == CK_IntegralCast)
    Bare = cast<CastExpr>(Bare)->getSubExpr()->IgnoreParens();
  const Node *Read = readBehind(*Bare, In);
  const auto Follow = [&](const Expr &Value, const Frame &From, const Node &Write) {
    return length(Value, Unit, false, From, Write);
  };
  // A negative unit tells it from an index.
  if (Read && isa_and_nonnull<ParmVarDecl>(Read->Targets.front()->Decl) &&
      Model.writesOf(*Read->Targets.front()).size() == 1 && variable(Read, -Unit, Follow))
    return Part{.Row = 1};
  Found.Uses.push_back({RowUse::Length, &Source, &In, Unit, IsOperand, Current});
  return Part{.Row = 1};
}

/// The rows in an integer, if it has any. A wrong guess does no harm: its column cannot be shown to fit a row.
Traced Tracer::index(const Expr &Source, int64_t Unit, const Frame &In, const Node &At) {
  if (Unit <= 0 || Of.RowBytes % Unit || !unitOf(Source.getType()))
    return std::nullopt;
  const Expr &Bare = *Source.IgnoreParens();
  const auto ValueOf = [&](const Expr *Operand) { return Values.evaluate(*Operand, In, At); };
  const auto *Binary = dyn_cast<BinaryOperator>(&Bare);
  if (Binary && Binary->isAdditiveOp() && !Values.today(ValueOf(Binary))) {
    const Traced Left = index(*Binary->getLHS(), Unit, In, At), Right = index(*Binary->getRHS(), Unit, In, At);
    const int Sign = Binary->getOpcode() == BO_Add ? 1 : -1;
    return Left || Right ? Traced({.Row = Left.value_or(Part()).Row + Right.value_or(Part()).Row * Sign}) : Traced();
  }
  if (Binary && Binary->getOpcode() == BO_Mul) {
    const Expr *Left = Binary->getLHS(), *Right = Binary->getRHS();
    // In a square tile either side would do today, but only the declared one still does when a size is changed.
    if (Values.today(ValueOf(Right)) == Of.RowBytes / Unit && !spellsLength(*Right) && spellsLength(*Left))
      if (const Traced Inner = index(*Left, Unit, In, At))
        return Part{.Row = Inner->Row * ValueOf(Right)};
    for (const auto &[Factor, Other] : {std::pair(Right, Left), std::pair(Left, Right)})
      if (length(*Factor, Unit, true, In, At))
        return Part{.Row = ValueOf(Other)};
    for (const auto &[Factor, Other] : {std::pair(Right, Left), std::pair(Left, Right)}) {
      // The other factor may count bytes, as sizeof does, or rows.
      const int64_t Scale = ValueOf(Other).constant().value_or(0);
      if (const Traced Inner = Scale > 1 && Scale <= 16 ? index(*Factor, Unit * Scale, In, At) : std::nullopt)
        return Inner;
      if (const Traced Inner = index(*Factor, Unit, In, At))
        return Part{.Row = Inner->Row * ValueOf(Other)};
    }
    return std::nullopt;
  }
  if (length(Source, Unit, true, In, At))
    return Part{.Row = 1};
  if (const Node *Read = readBehind(Bare, In))
    return variable(Read, Unit, [&](const Expr &Value, const Frame &From, const Node &Write) {
      return index(Value, Unit, From, Write);
    });
  const auto *Cast = dyn_cast<CastExpr>(&Bare);
  if (Cast && llvm::is_contained({CK_IntegralCast, CK_NoOp}, Cast->getCastKind()))
    return index(*Cast->getSubExpr(), Unit, In, At);
  return std::nullopt;
}

Traced Tracer::advance(Traced Base, const Expr &Pointer, const Expr &Index, int Sign, bool IsOperand, const Frame &In,
                       const Node &At) {
  const int64_t Unit = unitOf(Pointer.getType());
  if (!Base || !Unit || !Index.getType()->isIntegerType())
    return std::nullopt;
  const Polynomial Count = Values.evaluate(Index, In, At);
  // C++'s division finds the row of an index that is not negative, as no valid one is from the start of the tile.
  const bool StartsRow = Base->Offset == Base->Row * RowBytes && (Base->Offset == 0 || Values.isNonNegative(Count));
  // The swizzle of another tile may wrap an index that is one of its elements.
  const Node *Loaded = Values.model().readOf(*Index.IgnoreParenImpCasts(), In);
  const bool Recountable = !(Loaded && Loaded->touches(Space::Shared)) && !Base->Typed && StartsRow && Sign > 0 &&
                           Of.RowBytes % Unit == 0 && Unit % Of.ElementBytes == 0 && &In == Of.Host &&
                           isRepeatable(&Index) && !Count.overflowed();
  if (Base->Typed) {
    Base->Row = Base->Row + Count * (Sign * Unit / Of.RowBytes);
  } else if (Recountable && Limits.Recounted.contains(&Index)) {
    Base->Row = Base->Row + Values.quotient(Count,
                                            Unit == Of.ElementBytes ? Values.constant(*Of.Length, Of.Host)
                                                                    : Values.quotient(RowBytes, Unit, true),
                                            true);
    Found.Uses.push_back({RowUse::FlatIndex, &Index, &In, Unit, IsOperand, Current});
  } else if (const Traced Rows = index(Index, Unit, In, At)) {
    Base->Row = Base->Row + Rows->Row * Sign;
  }
  Base->Offset = Base->Offset + bytesOf(Count, Unit, Base->Typed) * Sign;
  Base->IsSubscript &= Count == 0;
  if (Recountable)
    Base->Index = &Index;
  return Base;
}

/// A pointer into the tile, the same as an integer, or an lvalue in it.
Traced Tracer::address(const Expr &Written, const Frame &In, const Node &At) {
  const Expr &Source = *Written.IgnoreParens();
  const auto Follow = [&](const Expr &Value, const Frame &From, const Node &Write) {
    return address(Value, From, Write);
  };
  const auto Operand = [&](const Expr *Inner) { return address(*Inner, In, At); };
  Traced Result;
  if (const auto *Name = dyn_cast<DeclRefExpr>(&Source); Name && Name->getDecl() == Of.Memory->Decl) {
    account(*Name, In);
    Result = Part{.Typed = !Of.Flat};
  } else if (const Node *Read = readBehind(Source, In)) {
    Result = variable(Read, 0, Follow);
  } else if (const auto *Cast = dyn_cast<CastExpr>(&Source)) {
    if (llvm::is_contained({CK_ArrayToPointerDecay, CK_NoOp, CK_BitCast, CK_LValueBitCast, CK_AddressSpaceConversion,
                            CK_PointerToIntegral, CK_IntegralToPointer, CK_IntegralCast},
                           Cast->getCastKind()) &&
        (Source.isGLValue() || Source.getType()->isPointerType() || unitOf(Source.getType())))
      Result = Operand(Cast->getSubExpr());
    if (Result && !llvm::is_contained({CK_ArrayToPointerDecay, CK_NoOp}, Cast->getCastKind()))
      Result->IsCast = true;
    // A type that is written out does not follow the tile's.
    if (Result && Result->Typed && isa<ExplicitCastExpr>(Cast) && holdsArray(Source.getType()))
      return std::nullopt;
  } else if (const auto *Full = dyn_cast<FullExpr>(&Source)) {
    Result = Operand(Full->getSubExpr());
  } else if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&Source)) {
    const Expr &Base = *Element->getBase();
    if (!Base.getType()->isPointerType())
      return std::nullopt;
    const Traced Start = Operand(&Base);
    Result = advance(Start, Base, *Element->getIdx(), 1, false, In, At);
    if (const Expr &Array = *Base.IgnoreParenImpCasts();
        Result && !Of.Flat && !Start->IsCast && Array.getType()->isArrayType() && !Source.getType()->isArrayType() &&
        isa<ArraySubscriptExpr>(Array))
      Result->IsSubscript = true;
  } else if (const auto *Unary = dyn_cast<UnaryOperator>(&Source)) {
    if (Unary->getOpcode() == UO_AddrOf || Unary->getOpcode() == UO_Deref)
      Result = Operand(Unary->getSubExpr());
  } else if (const auto *Member = dyn_cast<MemberExpr>(&Source)) {
    const auto *Field = dyn_cast<FieldDecl>(Member->getMemberDecl());
    if (Field && !Field->isBitField() && !Field->getType()->isReferenceType())
      Result = Operand(Member->getBase());
    if (Result)
      Result->Offset = Result->Offset + int64_t(Model.context().getFieldOffset(Field) / 8);
  } else if (const auto *Binary = dyn_cast<BinaryOperator>(&Source); Binary && Binary->isAdditiveOp()) {
    const Expr &Left = *Binary->getLHS(), &Right = *Binary->getRHS();
    const bool Adds = Binary->getOpcode() == BO_Add;
    if (const Traced Base = Operand(&Left))
      Result = advance(Base, Left, Right, Adds ? 1 : -1, true, In, At);
    else if (Adds)
      Result = advance(Operand(&Right), Right, Left, 1, true, In, At);
  }
  if (Result)
    Result->Typed &= holdsArray(Source.getType());
  return Result;
}

std::optional<Reason> Tracer::checkMentions() {
  std::optional<Reason> Why;
  const auto Stray = [&](const Object &Named, SourceLocation Where, StringRef How) {
    if (Changed.lookup(&Named))
      Limits.Pinned.insert(&Named);
    else if (!Why)
      Why = Reason{llvm::formatv("{0} is used {1}, which memlift cannot follow", Named.name(), How), Where, "here"};
  };
  llvm::DenseSet<SourceLocation> Anywhere;
  Anywhere.insert_range(llvm::make_first_range(Accounted));
  SmallVector<const Object *> All = {Of.Memory};
  llvm::append_range(All, llvm::make_first_range(Changed));
  for (const Object *Named : All) {
    if (!Named->Decl)
      continue;
    const Frame &Owner = Named->Owner ? *Named->Owner : *Of.Host;
    const FunctionDecl &Function = *Owner.Function;
    const StringRef Otherwise = "other than to reach an element, as in sizeof or a comparison";
    for (const Mention &Use : mentionsIn(Owner))
      if (Use.Decl == Named->Decl && !Anywhere.contains(Use.Where))
        Stray(*Named, Use.Where, Otherwise);
    if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(&Function))
      for (const CXXCtorInitializer *Member : Constructor->inits())
        for (const Mention &Use : mentionsIn(Member->getInit()))
          if (Use.Decl == Named->Decl && !Accounted.contains({Use.Where, &Owner}))
            Stray(*Named, Use.Where, Otherwise);
    // Each call of a lambda has to account for the lambda's mentions by itself.
    for (const Frame &Each : Model.frames()) {
      if (!Function.Encloses(Each.Function) || (Named->Owner && !isCalledFrom(&Each, Owner)))
        continue;
      const SmallVector<const Stmt *> Lambdas(lambdasIn(Each));
      for (const Mention &Use :
           Lambdas.empty() ? SmallVector<Mention>(mentionsIn(Each)) : mentionsIn(Each.Function->getBody(), Lambdas))
        if (Use.Decl == Named->Decl && !Accounted.contains({Use.Where, &Each}))
          Stray(*Named, Use.Where, Otherwise);
    }
    const SourceManager &Sources = Model.context().getSourceManager();
    if (!Sources.isInSystemHeader(Function.getLocation()) && mayBeNamedUnseen(*Named->Decl, Owner))
      Stray(*Named, Named->Decl->getLocation(), "in code that this build leaves out");
  }
  return Why;
}

OrReason<Layout> Tracer::run() {
  Found.Uses.push_back({.Written = Of.Length, .In = Of.Host, .Unit = Of.ElementBytes, .IsOperand = Of.Flat});
  for (const Node &Access : llvm::make_pointee_range(accessesOf(Model, *Of.Memory))) {
    Current = &Access;
    const auto Lost = [&](StringRef Text) {
      return Obstacle.value_or(Reason{Text.str(), Access.location(), "the access is here"});
    };
    if (Access.Targets.size() != 1)
      return Lost("an access may reach other memory too, whose rows would not be padded");
    const std::optional<Instruction> Form = describeAccess(Access);
    if (!Form)
      return Lost("it is given to a function or instruction whose footprint memlift does not know");
    const Traced Place = address(*Form->Address, *Access.In, Access);
    if (!Place || Place->Offset.overflowed() || Place->Row.overflowed())
      return Lost("an address cannot be followed back to a row and a column; index the tile directly");
    if (Form->Stride && !length(*Form->Stride, Form->StrideUnit, false, *Access.In, Access))
      return Lost("a wmma stride is not the length of a row");
    Found.Accesses.push_back({&Access, Place->Offset, Place->Row, Form->Bytes, Form->Align, Form->Lanes,
                              Form->FragmentRows, Place->IsSubscript, Place->IsCast, Place->Index});
  }
  if (const std::optional<Reason> Why = checkMentions())
    return *Why;
  return std::move(Found);
}

} // namespace

OrReason<Layout> traceAccesses(Arithmetic &Values, const Tile &Of, TraceLimits &Limits) {
  return Tracer(Values, Of, Limits).run();
}

} // namespace memlift::padding
