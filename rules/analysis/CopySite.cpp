#include "rules/analysis/CopySite.h"

#include "rules/analysis/Definitions.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lanes.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Packing.h"
#include "rules/analysis/Paths.h"
#include "rules/model/Intrinsics.h"
#include "rules/model/Names.h"
#include "rules/model/WrittenType.h"

#include "clang/ASTMatchers/ASTMatchFinder.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

namespace memlift {
namespace {

using namespace ast_matchers;

/// Looks through everything that hands on a value's bytes unchanged. The innermost parentheses stay, since they may be
/// what makes the expression a whole macro.
const Expr *spelled(const Expr *Value) {
  const Expr *Bare = Value->IgnoreParens();
  if (const auto *Full = dyn_cast<FullExpr>(Bare))
    return spelled(Full->getSubExpr());
  if (const auto *Temporary = dyn_cast<MaterializeTemporaryExpr>(Bare))
    return spelled(Temporary->getSubExpr());
  if (const auto *Braces = dyn_cast<InitListExpr>(Bare); Braces && Braces->getNumInits() == 1 && Braces->isPRValue() &&
                                                         (Braces->getType()->isScalarType() || Braces->isTransparent()))
    return spelled(Braces->getInit(0));
  if (const auto *Cast = dyn_cast<CastExpr>(Bare))
    if (Cast->getCastKind() == CK_LValueToRValue || Cast->getCastKind() == CK_NoOp)
      return spelled(Cast->getSubExpr());
  if (const auto *Construction = dyn_cast<CXXConstructExpr>(Bare);
      Construction && copiesBytes(Construction->getConstructor()))
    return spelled(Construction->getArg(0));
  return Value;
}

const Expr *peel(const Expr *Value) { return spelled(Value)->IgnoreParens(); }

/// `c ? x : 0.0` widens a float, and `c ? x : 0` a short, and narrows it again, which changes nothing.
const Expr *withoutWidening(const Expr *Value) {
  const auto *Cast = dyn_cast<ImplicitCastExpr>(peel(Value));
  return Cast && (Cast->getCastKind() == CK_FloatingCast || Cast->getCastKind() == CK_IntegralCast) ? Cast->getSubExpr()
                                                                                                    : Value;
}

/// Whether the lvalue is `*p` or `p[0]`, casts aside, for the function's first parameter.
bool dereferencesFirstParameter(const Expr &Place, const FunctionDecl &Function) {
  const auto Pointer = ignoringParenCasts(declRefExpr(to(equalsNode(Function.getParamDecl(0)))));
  const auto Matcher = expr(anyOf(unaryOperator(hasOperatorName("*"), hasUnaryOperand(Pointer)),
                                  arraySubscriptExpr(hasBase(Pointer), hasIndex(integerLiteral(equals(0))))));
  return !match(Matcher, *peel(&Place), Function.getASTContext()).empty();
}

const Stmt *onlyStatement(const FunctionDecl &Function) {
  const auto *Body = dyn_cast_or_null<CompoundStmt>(Function.getBody());
  const Stmt *Only = nullptr;
  for (const Stmt *Each : Body ? Body->body() : ArrayRef<Stmt *>()) {
    const auto *Declaration = dyn_cast<DeclStmt>(Each);
    if (Declaration && isa<StaticAssertDecl>(*Declaration->decl_begin()))
      continue;
    if (Only)
      return nullptr;
    Only = Each;
  }
  return Only;
}

/// Looks through a constructor that only does `memcpy(&member, &bits, sizeof bits)` into all of its object.
const Expr *peelBitsConstructor(const Expr *Value, ASTContext &Context) {
  const auto *Construction = dyn_cast<CXXConstructExpr>(Value->IgnoreParenCasts());
  const FunctionDecl *Definition = nullptr;
  if (!Construction || Construction->getNumArgs() != 1 || !Construction->getConstructor()->hasBody(Definition))
    return Value;
  const auto AddressOf = [](const auto &Inner) {
    return ignoringParenCasts(unaryOperator(hasOperatorName("&"), hasUnaryOperand(Inner)));
  };
  const auto Matcher = callExpr(callee(functionDecl(hasName("::memcpy"))),
                                hasArgument(0, AddressOf(memberExpr(hasObjectExpression(cxxThisExpr())))),
                                hasArgument(1, AddressOf(declRefExpr(to(parmVarDecl())))));
  const auto *Copy = dyn_cast_or_null<CallExpr>(onlyStatement(*Definition));
  const int64_t Size = Context.getTypeSizeInChars(Construction->getType()).getQuantity();
  const bool Whole = Copy && !match(Matcher, *Copy, Context).empty() &&
                     Copy->getArg(2)->getIntegerConstantExpr(Context) == llvm::APSInt::getUnsigned(Size) &&
                     Context.getTypeSizeInChars(Construction->getArg(0)->getType()).getQuantity() == Size;
  return Whole ? peel(Construction->getArg(0)) : Value;
}

/// Whether the call only returns what its one argument points to.
bool callsLoadFunction(const Expr &Source) {
  const auto *Call = dyn_cast<CallExpr>(&Source);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  if (!Callee || isa<CXXMethodDecl>(Callee) || Call->getNumArgs() != 1 || !Call->isPRValue() ||
      !Call->getArg(0)->getType()->isPointerType())
    return false;
  ASTContext &Context = Callee->getASTContext();
  if (Callee->getIdentifier() && Callee->getName() == "__ldg" &&
      Context.getSourceManager().isInSystemHeader(Callee->getLocation()))
    return true;
  const FunctionDecl *Definition = Callee->getDefinition();
  const auto *Return = Definition ? dyn_cast_or_null<ReturnStmt>(onlyStatement(*Definition)) : nullptr;
  if (!Return || !Return->getRetValue())
    return false;
  const Expr *Loaded = peelBitsConstructor(peel(Return->getRetValue()), Context);
  return dereferencesFirstParameter(*Loaded, *Definition) &&
         Context.getTypeAlign(Loaded->getType()) >= Context.getTypeAlign(Call->getType());
}

/// Whether the call is one like `__half::operator float`, which reads only its object.
bool callsToolkitConversion(const Expr &Source) {
  const auto *Call = dyn_cast<CXXMemberCallExpr>(&Source);
  const auto *Conversion = dyn_cast_or_null<CXXConversionDecl>(Call ? Call->getMethodDecl() : nullptr);
  return Conversion && Conversion->isConst() && Conversion->getParent()->getName().starts_with("__") &&
         Call->getImplicitObjectArgument()->isLValue() && Conversion->getConversionType()->isArithmeticType() &&
         Conversion->getASTContext().getSourceManager().isInSystemHeader(Conversion->getLocation());
}

/// Whether the store is the whole of a function `void store(T *to, V value)`.
bool isInStoreFunction(const Node &Store) {
  const FunctionDecl &Function = *Store.In->Function;
  const auto *Only = dyn_cast_or_null<Expr>(onlyStatement(Function));
  if (!Store.In->Caller || isa<CXXMethodDecl>(Function) || Function.getNumParams() != 2 || !Only ||
      Only->IgnoreImplicit() != Store.Source || !Store.Value)
    return false;
  const auto *Value = dyn_cast<DeclRefExpr>(peel(Store.Value));
  return Value && Value->getDecl() == Function.getParamDecl(1) && dereferencesFirstParameter(*Store.Place, Function);
}

bool isAllZero(const APValue &Value) {
  if (Value.isInt())
    return Value.getInt().isZero();
  if (Value.isFloat())
    return Value.getFloat().isPosZero();
  if (!Value.isStruct() || Value.getStructNumBases())
    return false;
  return llvm::all_of(llvm::seq(Value.getStructNumFields()),
                      [&](unsigned Field) { return isAllZero(Value.getStructField(Field)); });
}

/// The operands of a call that makes zero bits of zeros. The toolkit's make_float4 and its like are not constexpr.
std::optional<ArrayRef<const Expr *>> zeroMakerOperands(const Expr &Value, const ASTContext &Context) {
  const Expr *Bare = peel(&Value)->IgnoreParenCasts();
  const SourceManager &Sources = Context.getSourceManager();
  const auto IsToolkits = [&](const NamedDecl *Maker, ArrayRef<StringRef> Prefixes) {
    // A library in an -isystem folder may have such names too.
    static constexpr StringRef Headers[] = {"vector_functions", "cuda_fp16", "cuda_bf16", "cuComplex"};
    return Maker && Maker->getIdentifier() && Sources.isInSystemHeader(Maker->getLocation()) &&
           llvm::is_contained(
               Headers, llvm::sys::path::stem(Sources.getFilename(Sources.getExpansionLoc(Maker->getLocation())))) &&
           llvm::any_of(Prefixes, [&](StringRef Prefix) { return Maker->getName().starts_with(Prefix); });
  };
  if (const auto *Call = dyn_cast<CallExpr>(peel(&Value));
      Call && IsToolkits(Call->getDirectCallee(), {"make_", "__float2half", "__float2bfloat16"}))
    return ArrayRef(Call->getArgs(), Call->getNumArgs());
  if (const auto *Built = dyn_cast<CXXConstructExpr>(Bare);
      Built && Built->getNumArgs() && IsToolkits(Built->getConstructor()->getParent(), {"__half", "__nv_bfloat16"}))
    return ArrayRef(Built->getArgs(), Built->getNumArgs());
  return std::nullopt;
}

bool isZeroBits(const Expr &Fill, const ASTContext &Context) {
  if (const auto Parts = zeroMakerOperands(Fill, Context))
    return llvm::all_of(*Parts, [&](const Expr *Part) { return isZeroBits(*Part, Context); });
  const CXXRecordDecl *Class = Fill.getType()->getAsCXXRecordDecl();
  Expr::EvalResult Result;
  return (!Class || Class->hasTrivialDefaultConstructor()) && Fill.EvaluateAsRValue(Result, Context) &&
         !Result.HasSideEffects && isAllZero(Result.Val);
}

bool isNamed(const Stmt &Value, const ASTContext &Context) {
  const auto *Name = dyn_cast<DeclRefExpr>(&Value);
  return isa<SubstNonTypeTemplateParmExpr, CXXDefaultInitExpr, CXXDefaultArgExpr>(Value) ||
         (Name && (!Context.getSourceManager().isInSystemHeader(Name->getDecl()->getLocation()) ||
                   Name->hasQualifier() || Name->hasExplicitTemplateArgs())) ||
         (isa<Expr>(Value) && !macroThatIs(Value.getSourceRange(), Context).empty()) ||
         llvm::any_of(Value.children(), [&](const Stmt *Part) { return Part && isNamed(*Part, Context); });
}

/// Whether it is a zero for any type, as `0.5` and `-T(0)` are only for an integer.
bool hasOnlyZeros(const Stmt &Value, const ASTContext &Context) {
  const auto *Number = dyn_cast<Expr>(&Value);
  return !isa<UnaryOperator, BinaryOperator>(Value) &&
         (!Number || !Number->getType()->isRealFloatingType() || isZeroBits(*Number, Context)) &&
         (!isa<IntegerLiteral>(Value) || isZeroBits(*Number, Context)) &&
         llvm::all_of(Value.children(), [&](const Stmt *Part) { return !Part || hasOnlyZeros(*Part, Context); });
}

/// A named zero may be something else in another build.
bool isAlwaysZero(const Expr &Fill, const ASTContext &Context) {
  return isZeroBits(Fill, Context) && !isNamed(Fill, Context) && hasOnlyZeros(Fill, Context);
}

/// Whether the declaration leaves its variable without a value.
bool givesNoValue(const Node &Birth) {
  const auto *Built = dyn_cast_or_null<CXXConstructExpr>(Birth.Value);
  return !Birth.Value || (Built && !Built->getNumArgs() && Built->getConstructor()->isTrivial() &&
                          !Built->requiresZeroInitialization());
}

/// Whether each variable of the statement can get a declaration of its own, with the same words before its name.
bool canBeSplit(const DeclStmt &Declaration, const Node &Block) {
  const auto IsPlain = [](const Decl *Each) {
    const auto *Variable = dyn_cast<VarDecl>(Each);
    return Variable && !Variable->hasAttrs() &&
           !isa<PointerType, ReferenceType, ArrayType, ParenType, MemberPointerType>(Variable->getType().getTypePtr());
  };
  return Declaration.isSingleDecl() ||
         (isa_and_nonnull<CompoundStmt>(Block.Source) && llvm::all_of(Declaration.decls(), IsPlain));
}

/// The conversion by which a class is taken for one of its bases on the way to the expression's value.
const ImplicitCastExpr *slicingOf(const Expr &Value) {
  const auto *Cast = dyn_cast<ImplicitCastExpr>(peel(&Value));
  return Cast && Cast->path_size() ? Cast : nullptr;
}

struct Fills {
  explicit Fills(const KernelModel &Model) {
    FeedSearch Far(Model, [](const Node &Load) { return !Load.onlyTouches(Space::Shared); });
    // A result that took a loop to work out is no fill, though it came from global memory in the end.
    std::map<const Node *, FeedSearch> ByLoop;
    const auto IsAccumulated = [&](const Node &Store) {
      const Node *Round = &Store;
      while (Round->Parent && Round->What != Node::Loop)
        Round = Round->Parent;
      const auto IsInOtherLoop = [Round](const Node &Load) {
        const Node *Loop = Load.enclosingLoop();
        return Loop && !Loop->contains(*Round);
      };
      return ByLoop.try_emplace(Round, Model, IsInOtherLoop).first->second.feeds(Store);
    };
    for (const Node &Store : Model.nodes())
      if (Store.What == Node::Write && Store.touches(Space::Shared) && !Store.Atomic && !isInAsyncLibrary(Store) &&
          ((Store.Value && isa<ArraySubscriptExpr>(peel(Store.Value))) || (Far.feeds(Store) && !IsAccumulated(Store))))
        Stores.push_back(&Store);
  }

  SmallVector<const Node *> Stores;
};

struct GlobalFeeds : FeedSearch {
  explicit GlobalFeeds(const KernelModel &Model)
      : FeedSearch(Model, [&Model](const Node &Load) { return isGlobal(Model, Load); }) {}
};

/// The statements that end a `({ ... })`, and so give it its value.
struct BlockResults {
  explicit BlockResults(const KernelModel &Model) {
    llvm::DenseSet<const FunctionDecl *> Seen;
    for (const Node *Call : userCallsOf(Model))
      if (Seen.insert(Call->Callee->Function).second)
        add(Call->Callee->Function->getBody());
  }

  void add(const Stmt *Code) {
    if (!Code)
      return;
    if (const auto *Block = dyn_cast<StmtExpr>(Code); Block && !Block->getType()->isVoidType())
      Blocks.insert(Block->getSubStmt());
    for (const Stmt *Part : Code->children())
      add(Part);
  }

  bool has(const Node &Statement) const {
    return Blocks.contains(Statement.Parent->Source) && Statement.End == Statement.Parent->End;
  }

  llvm::DenseSet<const Stmt *> Blocks;
};

class CopyMatch {
public:
  CopyMatch(const KernelModel &Model, const Node &Store) : Model(Model), Context(Model.context()), In(Store.In) {
    Site.Store = &Store;
  }

  OrReason<CopySite> run() {
    if (auto Why = statement())
      return *Why;
    if (auto Why = value())
      return *Why;
    if (auto Why = bytes())
      return *Why;
    return Site;
  }

private:
  /// Finds the statement and its two sides.
  std::optional<Reason> statement() {
    const Node &Store = *Site.Store;
    if (!Store.Place || !Store.Value)
      return Reason{"the store updates the slot, or is made by an intrinsic, so it is not a plain copy"};
    if (!Store.onlyTouches(Space::Shared))
      return Reason{"the destination is not always in shared memory"};
    Site.Type = Store.Place->getType();
    Site.Destination = {Store.Place};
    Site.Value = Store.Value;
    const Stmt *Whole = Store.Source;
    if (isInStoreFunction(Store)) {
      const auto *Call = cast<CallExpr>(In->Call);
      Site.Destination = {Call, Call->getArg(0)};
      Site.Value = Call->getArg(1);
      Whole = Call;
      In = In->Caller;
    }
    Site.Statement = Store.statementIn(*In);
    const auto *Written = dyn_cast<Expr>(Site.Statement->Source);
    // A macro may have its assignment in parentheses.
    if (Written && Written->getExprLoc().isMacroID() && !Site.Destination.Pointer)
      Written = Written->IgnoreImplicit()->IgnoreParens();
    if (!Written || Written->IgnoreImplicit() != Whole || Model.remembered<BlockResults>().has(*Site.Statement))
      return Reason{"the store is part of a larger expression; give it a statement of its own"};
    return std::nullopt;
  }

  /// The reads that the expression consists of, if it is nothing but loads.
  SmallVector<const Node *, 1> loadsOf(const Expr &Value, Span Within) const {
    if (const auto *Choice = dyn_cast<ConditionalOperator>(&Value); Choice && Value.isLValue()) {
      auto Then = loadsOf(*peel(Choice->getTrueExpr()), Within), Else = loadsOf(*peel(Choice->getFalseExpr()), Within);
      if (Then.empty() || Else.empty())
        return {};
      Then.append(Else);
      return Then;
    }
    const Node *Load = Value.isLValue() ? Model.readOf(Value, *In) : nullptr;
    if (!Load && callsLoadFunction(Value))
      Load = findNode(Model, Within, [&](const Node &Read) {
        const auto Written =
            Read.What == Node::Read && Read.isMemoryAccess() ? expressionOf(Model, Read) : std::nullopt;
        return Written && Written->Written == &Value;
      });
    return Load ? SmallVector<const Node *, 1>{Load} : SmallVector<const Node *, 1>{};
  }

  bool takeSource(const Expr &Written, Span Within) {
    const Expr &Value = *peel(&Written);
    const auto Loads = loadsOf(Value, Within);
    if (Loads.empty() || !llvm::all_of(Loads, [](const Node *Load) { return Load->isMemoryAccess(); }))
      return false;
    Site.Loads = Loads;
    Site.Source = {spelled(&Written), Value.isLValue() ? nullptr : cast<CallExpr>(Value).getArg(0)};
    Site.Arm = &Written;
    return true;
  }

  std::optional<Reason> value() {
    const Expr &Value = *peel(Site.Value);
    if (takeSource(*Site.Value, Site.Statement->span()))
      return std::nullopt;
    if (const auto *Choice = dyn_cast<ConditionalOperator>(peel(withoutWidening(Site.Value))))
      return choice(*Choice, Site.Statement->span());
    if (const Node *Read = Value.isLValue() ? Model.readOf(Value, *In) : nullptr)
      return temporary(Value, *Read);
    if (const auto *Cast = dyn_cast<CastExpr>(&Value))
      return converted(Cast->getCastKind() == CK_UserDefinedConversion && isa<CXXMemberCallExpr>(Cast->getSubExpr())
                           ? cast<CXXMemberCallExpr>(Cast->getSubExpr())->getObjectType()
                           : Cast->getSubExpr()->getType());
    return computed();
  }

  static Reason computed() { return {"the value is computed on its way, and cp.async only moves bytes"}; }

  Reason converted(QualType From) const {
    if (Context.hasSameUnqualifiedType(From, Site.Type))
      return {"the value is converted on its way, and cp.async only moves bytes"};
    return {llvm::formatv("the value is converted from '{0}' to '{1}', and cp.async only moves bytes",
                          printType(From, *In->Function), printType(Site.Type, *In->Function))};
  }

  std::optional<Reason> choice(const ConditionalOperator &Choice, Span Within) {
    const bool Widened = !Context.hasSameUnqualifiedType(Choice.getType(), Site.Type);
    if (Widened && Context.getTypeSize(Choice.getType()) < Context.getTypeSize(Site.Type))
      return converted(Choice.getType());
    const auto Arm = [&](const Expr *Written) { return Widened ? withoutWidening(Written) : Written; };
    const bool First = takeSource(*Arm(Choice.getTrueExpr()), Within);
    if (!First && !takeSource(*Arm(Choice.getFalseExpr()), Within))
      return computed();
    Site.Fill = First ? Choice.getFalseExpr() : Choice.getTrueExpr();
    Site.Choice = &Choice;
    Site.ZeroFill = isAlwaysZero(*Site.Fill, Context);
    const Node &Branch =
        *findNode(Model, Within, [&](const Node &Each) { return Each.What == Node::Branch && Each.Source == &Choice; });
    FillNodes = Branch.Children[First ? 2 : 1]->span();
    if (!canAlwaysRun(FillNodes) || !isPure(Model, Branch.condition().span()))
      return Reason{"the other arm of the conditional reads memory, or the conditional has side effects"};
    return std::nullopt;
  }

  /// The rewrite evaluates a fill whichever way the conditions go.
  bool canAlwaysRun(Span Fill) const {
    return isPure(Model, Fill) && !findNode(Model, Fill, [&](const Node &Each) {
             return Each.isMemoryAccess() ||
                    (Each.In == In && Each.Place && !isa<DeclRefExpr, MemberExpr>(Each.Place->IgnoreParenImpCasts()));
           });
  }

  static Reason staged() { return {"the value passes through a variable that does more than hold one load"}; }

  std::optional<Reason> temporary(const Expr &Value, const Node &Read) {
    const Expr *Base = &Value;
    while (isa<MemberExpr>(Base) && !cast<MemberExpr>(Base)->isArrow())
      Base = cast<MemberExpr>(Base)->getBase()->IgnoreParens();
    const auto *Name = dyn_cast<DeclRefExpr>(Base);
    const auto *Variable = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
    if (!Model.remembered<GlobalFeeds>().feeds(*Site.Store))
      return Reason{"the source is a local variable, and cp.async reads only global memory"};
    if (!Variable || Read.Targets.size() != 1 || Read.Targets[0]->Decl != Variable || isa<ParmVarDecl>(Variable) ||
        Variable->getType()->isPointerType() || Read.Volatile)
      return staged();
    const Object &Local = *Read.Targets[0];
    const Node &Birth = *Model.writesOf(Local).front();
    if (Local.Owner != In || !Birth.Parent->Statement ||
        (Variable->getType()->getContainedAutoType() && Variable->getType()->getContainedAutoType()->isDecltypeAuto()))
      return staged();
    if (!canBeSplit(*cast<DeclStmt>(Birth.Source), *Birth.Parent->Parent))
      return Reason{
          "the value passes through a variable that is declared together with ones of other types; declare it "
          "by itself"};
    Site.Temporary = Variable;
    if (Model.writesOf(Local).size() > 1 || !Birth.Value || !peel(Birth.Value)->isLValue())
      return Base == &Value ? held(Local, Birth) : staged();
    const Expr &Loaded = *peel(Birth.Value);
    if (!Context.hasSameUnqualifiedType(Loaded.getType(), Variable->getType()) || isPacked(Loaded))
      return staged();
    Site.Loads = loadsOf(Loaded, Birth.Operand);
    Site.Source = {spelled(Site.Value)};
    Site.Arm = Site.Value;
    Site.Lane = Base != &Value;
    if (Site.Loads.empty() || !onlyFeedsCopies(Local, Birth))
      return staged();
    return std::nullopt;
  }

  /// A variable that is given loads and fills, on whichever paths, can hold the address of its load instead, or null.
  std::optional<Reason> held(const Object &Local, const Node &Birth) {
    const VarDecl &Variable = *Site.Temporary;
    const Node &Block = *Birth.Parent->Parent;
    if (!Context.hasSameUnqualifiedType(Variable.getType(), Site.Type) || isa<ParenType>(Variable.getType()) ||
        Variable.hasAttr<AlignedAttr>() || Local.Escaped || !isa_and_nonnull<CompoundStmt>(Block.Source) ||
        isInSwitchBody(Block) || hiddenNamesIn(*In).contains(Variable.getName()))
      return staged();
    const Span Life = {Birth.End, Block.Children[positionIn(Block, Site.Store->Index)]->End};
    if (Model.writesOf(Local).back()->Index >= Life.End)
      return staged();

    SmallVector<const Node *, 1> Loads;
    SmallVector<std::pair<const Expr *, Span>, 2> Fills;
    llvm::SmallPtrSet<const void *, 4> Mentions;
    for (const Node *Write : Model.writesOf(Local)) {
      if (Model.remembered<BlockResults>().has(*Write->Parent))
        return staged();
      if (!Write->Whole) {
        const std::optional<LaneStore> Lane = matchLaneStore(Model, Local, *Write);
        if (!Lane || !isAlwaysZero(*Write->Value, Context))
          return staged();
        Site.Cleared.push_back(*Lane);
        Mentions.insert(Lane->Alias ? static_cast<const void *>(Lane->Alias) : Write);
        continue;
      }
      if (Write != &Birth && (!isAssignmentStatement(*Write, Local) || !Site.Cleared.empty()))
        return staged();
      Mentions.insert(Write);
      Site.Loads.clear();
      Site.Source = {};
      Site.Arm = Site.Choice = Site.Fill = nullptr;
      if (std::optional<Reason> Why = givesNoValue(*Write) ? std::nullopt : heldValue(*Write))
        return Why;
      Site.Held.push_back({Write, Site.Source, Site.Arm, Site.Choice, Site.Fill});
      Loads.append(Site.Loads);
      if (Site.Fill)
        Fills.push_back({Site.Fill, FillNodes});
    }
    // The declaration is no mention, and the store is one.
    if (Loads.empty() || Mentions.size() != mentionsOf(Model, Variable, *In).size() || !keepsSources(Life) ||
        (Variable.getType()->getContainedAutoType() && !Site.Held.front().Arm))
      return staged();
    const HeldValue &Last = *llvm::find_if(llvm::reverse(Site.Held), std::mem_fn(&HeldValue::Arm));
    Site.Loads = Loads;
    std::tie(Site.Source, Site.Arm, Site.Choice) = std::tie(Last.Source, Last.Arm, Last.Choice);
    Site.Fill = Fills.empty() ? nullptr : Fills.front().first;
    Site.ZeroFill = llvm::all_of(Fills, [&](const auto &Each) { return isAlwaysZero(*Each.first, Context); });
    if (!Site.ZeroFill && (Fills.size() > 1 || !meansTheSameAtStore(Birth, Life, Fills.front().second)))
      return Reason{"the value passes through a variable that has several fills, or one that cannot move to the store"};
    return Site.Cleared.empty() || canClearLanes(Birth) ? std::nullopt : std::optional(staged());
  }

  /// Sets the site's source and fill to what one write gives the variable.
  std::optional<Reason> heldValue(const Node &Write) {
    if (takeSource(*Write.Value, Write.Operand))
      return std::nullopt;
    const auto IsLoad = [](const Node &Step) { return Step.isMemoryAccess(); };
    if (const auto *Choice = dyn_cast<ConditionalOperator>(peel(withoutWidening(Write.Value)));
        Choice && findNode(Model, Write.Operand, IsLoad))
      return choice(*Choice, Write.Operand);
    Site.Fill = Write.Value;
    FillNodes = Write.Operand;
    return canAlwaysRun(FillNodes) ? std::nullopt : std::optional(computed());
  }

  /// Whether the fill's text can move to the store.
  bool meansTheSameAtStore(const Node &Birth, Span Life, Span Nodes) const {
    const SourceManager &Sources = Context.getSourceManager();
    const auto Precedes = [&](SourceLocation First, SourceLocation Second) {
      return Sources.isBeforeInTranslationUnit(Sources.getExpansionLoc(First), Sources.getExpansionLoc(Second));
    };
    const Node &Block = *Birth.Parent->Parent;
    const SmallVector<Mention> Names = mentionsIn(Site.Fill);
    const auto IsInTheWay = [&](const NamedDecl *Declared) {
      const bool BringsNames = isa<UsingDirectiveDecl, NamespaceAliasDecl, UsingEnumDecl>(Declared);
      return llvm::any_of(Names,
                          [&](const Mention &Use) {
                            return BringsNames || Use.Decl->getDeclName() == Declared->getDeclName();
                          }) &&
             !Precedes(Declared->getLocation(), Site.Temporary->getLocation()) &&
             Precedes(Declared->getLocation(),
                      Block.Children[positionIn(Block, Site.Store->Index)]->Source->getEndLoc());
    };
    const auto Changes = [&](const Node &Read) {
      return Read.What == Node::Read && llvm::any_of(Read.Targets, [&](const Object *Local) {
               return Local->Escaped ||
                      (!Nodes.contains(birthOf(Model, *Local).Index) && !writesIn(Model, Life, *Local).empty());
             });
    };
    // The arguments of `T v(1, 2)` are no expression.
    const bool IsArguments = Site.Fill == Birth.Value && Site.Temporary->getInitStyle() != VarDecl::CInit &&
                             isa<CXXConstructExpr, CXXParenListInitExpr>(Site.Fill->IgnoreImplicit());
    return !IsArguments && llvm::none_of(declarationsIn(*In), IsInTheWay) && !findNode(Model, Nodes, Changes) &&
           isPure(Model, Site.Store->Address);
  }

  /// A mask can stand for the zeroed lanes, unless a later trip gives all of the variable another value.
  bool canClearLanes(const Node &Birth) const {
    return Site.ZeroFill && Site.Store->Size <= 16 && llvm::all_of(Site.Held, [&](const HeldValue &Each) {
             return Each.Write->enclosingLoop() == Birth.enclosingLoop();
           });
  }

  /// Whether a load that is put off to the end of the span still gets the same bytes.
  bool keepsSources(Span Part) const {
    return !findNode(Model, Part, [](const Node &Step) {
      return synchronises(Step) ||
             (Step.What == Node::Write && (Step.touches(Space::Global) || Step.touches(Space::Unknown)));
    });
  }

  /// Whether every use of the variable is stored to shared memory, before anything can change what it loaded.
  bool onlyFeedsCopies(const Object &Local, const Node &Birth) const {
    unsigned Uses = 0, End = Birth.End;
    for (const Node &Store : Model.nodes(*Birth.Parent->Parent)) {
      const Node *Read =
          Store.Value && Store.onlyTouches(Space::Shared) ? Model.readOf(*peel(Store.Value), *Store.ValueIn) : nullptr;
      if (!Read || !Read->touches(Local) || Store.In != In)
        continue;
      ++Uses;
      const Node *Outer = &Store;
      while (!Outer->Parent->contains(Birth))
        Outer = Outer->Parent;
      End = Outer->End;
    }
    return Uses == mentionsOf(Model, *Local.Decl, *In).size() && keepsSources({Birth.End, End});
  }

  std::optional<Reason> sourceType(Operand &Source) const {
    const QualType From = Source.Written->getType();
    if (!Context.hasSameUnqualifiedType(From, Site.Type))
      return converted(From);
    if (const ImplicitCastExpr *Slicing = slicingOf(*Source.Written)) {
      const QualType Whole = Slicing->IgnoreImpCasts()->getType();
      const CXXRecordDecl *Class = Whole->getAsCXXRecordDecl();
      const auto HidesBase = [&](const NamedDecl *Each) {
        return Each->getDeclName() == From->getAsTagDecl()->getDeclName();
      };
      if (!Class || llvm::any_of(declarationsIn(*In), HidesBase) || Class->getNumVBases() ||
          Class->hasAttr<PackedAttr>() || Class->hasAttr<MaxFieldAlignmentAttr>() ||
          Context.getTypeInfoDataSizeInChars(From).Width != Context.getTypeSizeInChars(From))
        return converted(Whole);
      Source.IsSliced = true;
    }
    return isPacked(*Source.Written) || Context.getTypeAlign(From) < Context.getTypeAlign(Site.Type.getCanonicalType())
               ? std::optional(packed())
               : std::nullopt;
  }

  static Reason packed() { return {"a bit-field or packed member may not be aligned as cp.async needs"}; }

  /// What cp.async demands of the two sides.
  std::optional<Reason> bytes() {
    const Node &Store = *Site.Store;
    if (std::optional<Reason> Why = sourceType(Site.Source))
      return Why;
    for (HeldValue &Each : Site.Held)
      if (std::optional<Reason> Why = Each.Arm ? sourceType(Each.Source) : std::nullopt)
        return Why;
    // A derived class may keep its own members in the padding at the end of its base.
    if (!isa<ArraySubscriptExpr>(Store.Place->IgnoreParens()) &&
        Context.getTypeInfoDataSizeInChars(Site.Type).Width != Context.getTypeSizeInChars(Site.Type))
      return Reason{"the type ends in padding that an assignment leaves alone, and cp.async would overwrite"};
    for (const Node *Load : Site.Loads) {
      if (Load->Volatile || Store.Volatile)
        return Reason{"the access is volatile, so it has to stay a plain load and store"};
      if (Load->touches(Space::Constant) || Load->touches(Space::Shared))
        return Reason{llvm::formatv("the source is {0} memory, and cp.async reads only global memory",
                                    Load->touches(Space::Constant) ? "constant" : "shared")};
      if (!isGlobal(Model, *Load))
        return Reason{"the source is not known to be in global memory"};
    }
    const unsigned Align = Context.getTypeAlignInChars(Site.Type.getCanonicalType()).getQuantity();
    if (isPacked(*Store.Place) || Store.Align < Align)
      return packed();
    Site.Chunk = Align < 4 ? 0 : std::min(Align, 16U);

    // An assignment evaluates its right side first; a call's arguments have no order.
    if (findNode(Model, Site.Statement->span(), [&](const Node &Step) {
          if (Step.What != Node::Write || &Step == &Store || Step.isMemoryAccess())
            return &Step != &Store && (synchronises(Step) || Step.What == Node::Write);
          return llvm::any_of(Step.Targets, [&](const Object *Local) {
            const auto Touches = [&](const Node &Each) { return Each.touches(*Local); };
            return findNode(Model, Store.Address, Touches) && findNode(Model, Store.Operand, Touches);
          });
        }))
      return Reason{"the statement has side effects whose order a call would not keep"};
    return std::nullopt;
  }

  const KernelModel &Model;
  ASTContext &Context;
  const Frame *In;
  CopySite Site;
  Span FillNodes; ///< Those of Site.Fill.
};

} // namespace

bool isGlobal(const KernelModel &Model, const Node &Access) {
  if (Access.touches(Space::Local) || Access.touches(Space::Shared) || Access.touches(Space::Constant))
    return false;
  // A pointer that was read from memory is a global one, unless the kernel has let another kind get there.
  return !Access.touches(Space::Unknown) || !Model.hasStrayPointers();
}

std::optional<LoadExpression> expressionOf(const KernelModel &Model, const Node &Load) {
  for (const Frame *Inner = Load.In; Inner->Caller; Inner = Inner->Caller) {
    const bool Converts = callsToolkitConversion(*Inner->Call);
    if (!Converts && !callsLoadFunction(*Inner->Call))
      continue;
    const Node *Call = &Load;
    while (Call->Callee != Inner)
      Call = Call->Parent;
    const Node &Argument = **llvm::find_if(Call->Children, [](const Node *Child) { return Child->Value; });
    if (Converts)
      return LoadExpression{spelled(Argument.Value), Inner->Caller, Argument.Operand};
    return LoadExpression{Inner->Call, Inner->Caller, {Argument.Operand.Begin, Call->End + 1}};
  }
  if (!Load.Place || Model.readOf(*Load.Place, *Load.In) != &Load)
    return std::nullopt;
  return LoadExpression{spelled(Load.Place), Load.In, {Load.Address.Begin, Load.End}};
}

ArrayRef<const Node *> findFills(const KernelModel &Model) { return Model.remembered<Fills>().Stores; }

Reason describeNarrowCopy(const CopySite &Site) {
  return {
      llvm::formatv("'{0}' is {1}-byte aligned, and cp.async moves aligned pieces of 4, 8 or 16 bytes; copy several "
                    "elements at once through a wider type, or in a loop over contiguous ones",
                    printType(Site.Type, *Site.Statement->In->Function), Site.Store->Align)};
}

OrReason<CopySite> matchCopy(const KernelModel &Model, const Node &Store) { return CopyMatch(Model, Store).run(); }

} // namespace memlift
