#include "rules/multimem/Broadcast.h"

#include "rules/analysis/Effects.h"
#include "rules/model/Names.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::multimem {
namespace {

/// The class, if it is libcu++'s and has one of these names.
const CXXRecordDecl *libraryClass(QualType Type, std::initializer_list<StringRef> Names) {
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  return Class && Class->getIdentifier() && llvm::is_contained(Names, Class->getName()) &&
                 StringRef(Class->getQualifiedNameAsString()).starts_with("cuda::")
             ? Class
             : nullptr;
}

/// The expression that a pointer or lvalue is a cast, a part or an offset of. Null if it is none of those.
const Expr *baseOf(const Expr &Source, Trail &Way, const ASTContext &Context) {
  if (const Expr *Referent = referentOf(Source))
    return Referent;
  if (const auto *Cast = dyn_cast<CastExpr>(&Source))
    return llvm::is_contained({CK_NoOp, CK_BitCast, CK_LValueBitCast, CK_ArrayToPointerDecay, CK_DerivedToBase,
                               CK_UncheckedDerivedToBase},
                              Cast->getCastKind())
               ? Cast->getSubExpr()
               : nullptr;
  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&Source))
    return Element->getBase();
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Source))
    return llvm::is_contained({UO_Deref, UO_AddrOf}, Unary->getOpcode()) ? Unary->getSubExpr() : nullptr;
  if (const auto *Sum = dyn_cast<BinaryOperator>(&Source);
      Sum && Sum->isAdditiveOp() && Sum->getType()->isPointerType())
    return Sum->getLHS()->getType()->isPointerType() ? Sum->getLHS() : Sum->getRHS();
  const auto *Member = dyn_cast<MemberExpr>(&Source);
  const auto *Field = Member ? dyn_cast<FieldDecl>(Member->getMemberDecl()) : nullptr;
  if (!Field || Field->getType()->isReferenceType())
    return nullptr;
  Way.Packed |= Field->isBitField() || Context.getDeclAlign(Field) < Context.getTypeAlignInChars(Field->getType());
  return Member->getBase();
}

bool keepsInitialValue(const KernelModel &Model, const VarDecl &Local, const Frame &In) {
  return !isa<ParmVarDecl>(Local) && Local.hasInit() && llvm::any_of(Model.objects(), [&](const Object &Each) {
    return Each.Decl == &Local && Each.Owner == &In &&
           (!Local.getType()->isPointerType() || (!Each.Escaped && Model.writesOf(Each).size() == 1));
  });
}

/// The call, if it is the compiler's own assignment of a struct from a local. It has one for a struct of __half2.
const Node *matchMemberwiseCopy(const KernelModel &Model, const Node &Statement, const Expr &Whole) {
  const Node *Call =
      findNode(Model, Statement.span(), [&](const Node &Step) { return Step.Callee && Step.Source == &Whole; });
  const auto *Operator = dyn_cast<CXXOperatorCallExpr>(&Whole);
  if (!Call || !Operator || Operator->getOperator() != OO_Equal)
    return nullptr;
  const auto DoesMore = [](const Node &Step) {
    return (Step.Callee && !Step.Callee->Function->isDefaulted()) || synchronises(Step) ||
           (Step.What == Node::Read && Step.isMemoryAccess());
  };
  return findNode(Model, Call->span(), DoesMore) ? nullptr : Call;
}

std::optional<PeerStore> matchStore(const KernelModel &Model, const Node &Statement) {
  const auto *Whole = Statement.Statement ? dyn_cast_or_null<Expr>(Statement.Source) : nullptr;
  if (!Whole)
    return std::nullopt;
  Whole = Whole->IgnoreImplicit()->IgnoreParens();
  PeerStore Store = {&Statement, Model.writeOf(*Whole, *Statement.In)};
  if (Store.Effect) {
    if (!Store.Effect->isMemoryAccess())
      return std::nullopt;
    Store.Place = Store.Effect->Place;
    Store.Value = Store.Effect->Value;
  } else if (const Node *Copy = matchMemberwiseCopy(Model, Statement, *Whole)) {
    Store.Effect = Copy;
    Store.Place = cast<CallExpr>(Whole)->getArg(0);
    Store.Value = cast<CallExpr>(Whole)->getArg(1);
  } else if (const auto *Call = dyn_cast<CXXMemberCallExpr>(Whole);
             Call && Call->getMethodDecl() && Call->getMethodDecl()->getNameAsString() == "store") {
    Store.Place = Call->getImplicitObjectArgument()->IgnoreParenBaseCasts()->IgnoreParenImpCasts();
    const QualType Type = Store.Place->getType();
    Store.Atomic = libraryClass(Type->isPointerType() ? Type->getPointeeType() : Type, {"atomic", "atomic_ref"});
    Store.Effect = findNode(Model, Statement.span(),
                            [&](const Node &Step) { return Step.What == Node::Call && Step.Source == Call; });
    if (!Store.Atomic || !Store.Effect)
      return std::nullopt;
    Store.Place = Type->isPointerType() ? Call->getImplicitObjectArgument() : Store.Place;
    Store.Value = Call->getArg(0);
  } else {
    return std::nullopt;
  }
  std::optional<Trail> From = trace(Model, *Store.Place, *Statement.In);
  if (!From)
    return std::nullopt;
  Store.From = std::move(*From);
  return Store;
}

/// The first pointer on the trail that the body does not declare.
const Expr *replicaIn(const Trail &Way, const Node &Body) {
  for (const Trail::Step &Each : Way.Locals)
    if (!isDeclaredIn(*Each.Name->getDecl(), *Body.Source))
      return Each.Load;
  return Way.Load;
}

/// The innermost loop from one iteration of which to the next the pointer is another of its table.
const Node *loopOverTable(Kernel &In, const PeerStore &Store) {
  const Node *Found = nullptr;
  for (const unsigned Number : In.Values.address(*Store.From.Read).symbols())
    if (const Node *Loop = In.Values.symbol(Number).Loop; Loop && (!Found || Found->contains(*Loop)))
      Found = Loop;
  return Found && Found->In == Store.Statement->In && Found->body().contains(*Store.Statement) ? Found : nullptr;
}

/// The statement's text, without the peer's pointer and without blanks.
std::optional<std::string> patternOf(const SourceText &Source, const PeerStore &Store) {
  const std::optional<TextRange> Whole = Source.range(*Store.Statement->Source);
  const std::optional<TextRange> Hole = Store.Replica ? Source.range(*Store.Replica) : std::nullopt;
  if (!Whole || !Hole || !Whole->contains(*Hole))
    return std::nullopt;
  std::string Text = (Source.text(Whole->front().upTo(*Hole)) + "@" + Source.text(Hole->upTo(Whole->back()))).str();
  llvm::erase_if(Text, llvm::isSpace);
  return Text;
}

bool continuesRun(Kernel &In, const SourceText &Source, const PeerStore &Last, const PeerStore &Next) {
  const Node &Before = *Last.Statement, &After = *Next.Statement;
  return Before.Parent == After.Parent && isa_and_nonnull<CompoundStmt>(Before.Parent->Source) &&
         Before.End == After.Index && patternOf(Source, Last) && patternOf(Source, Last) == patternOf(Source, Next) &&
         (In.Values.address(*Next.From.Read) - In.Values.address(*Last.From.Read)).constant();
}

/// The `if` that is all the loop's body, where it compares something that the loop changes.
const Node *guardOf(Arithmetic &Values, const Node &Loop) {
  const Node *Only = &Loop.body();
  while (isa<CompoundStmt>(Only->Source) && Only->Children.size() == 1)
    Only = Only->Children.front();
  const auto *If = dyn_cast<IfStmt>(Only->Source);
  if (!If || If->getElse() || If->getInit() || If->getConditionVariable())
    return nullptr;
  const auto *Test = dyn_cast<BinaryOperator>(If->getCond()->IgnoreParenImpCasts());
  const auto Changes = [&](const Expr *Side) {
    return llvm::any_of(Values.evaluate(*Side, *Loop.In, Only->condition()).symbols(), [&](unsigned Number) {
      return Values.symbol(Number).Loop == &Loop && Values.symbol(Number).Step;
    });
  };
  return Test && Test->isRelationalOp() && (Changes(Test->getLHS()) || Changes(Test->getRHS())) &&
                 fixedLengthOf(Values, Loop)
             ? Only
             : nullptr;
}

} // namespace

const Expr *referentOf(const Expr &Construction) {
  const Expr *Bare = Construction.IgnoreImplicit()->IgnoreParens();
  if (const auto *Cast = dyn_cast<CXXFunctionalCastExpr>(Bare))
    Bare = Cast->getSubExpr()->IgnoreImplicit();
  const auto *Call = dyn_cast<CXXConstructExpr>(Bare);
  if (!Call || Call->getNumArgs() != 1 || !libraryClass(Call->getType(), {"atomic_ref"}))
    return nullptr;
  return Call->getConstructor()->isCopyOrMoveConstructor() ? referentOf(*Call->getArg(0)) : Call->getArg(0);
}

std::optional<Trail> trace(const KernelModel &Model, const Expr &Place, const Frame &In) {
  Trail Way;
  for (const Expr *At = &Place; At;) {
    At = At->IgnoreParens();
    const auto *Cast = dyn_cast<CastExpr>(At);
    const Expr *Load = Cast && Cast->getCastKind() == CK_LValueToRValue ? Cast : nullptr;
    const auto *Name = dyn_cast<DeclRefExpr>(Load ? Cast->getSubExpr()->IgnoreParens() : At);
    const auto *Local = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
    if (Load && !(Local && !Local->getType()->isReferenceType())) {
      Way.Load = Load;
      Way.Read = Model.readOf(*Cast->getSubExpr(), In);
      return Way.Read ? std::optional(Way) : std::nullopt;
    }
    if (!Local) {
      At = baseOf(*At, Way, Model.context());
      continue;
    }
    const bool Seen = llvm::any_of(Way.Locals, [&](const Trail::Step &Each) { return Each.Name->getDecl() == Local; });
    if (Seen || !keepsInitialValue(Model, *Local, In) ||
        !(Load || Local->getType()->isReferenceType() || referentOf(*Local->getInit())))
      return std::nullopt;
    Way.Locals.push_back({Name, Load});
    At = Local->getInit();
  }
  return std::nullopt;
}

bool Broadcast::stores(const Node &Step) const {
  return llvm::any_of(Stores, [&](const PeerStore &Each) { return Each.Effect->contains(Step); });
}

SmallVector<Broadcast, 1> findBroadcasts(Kernel &In, const SourceText &Source) {
  llvm::MapVector<const Node *, Broadcast> Sites;
  const Node *Run = nullptr;
  for (const Node &Statement : In.Model.nodes()) {
    std::optional<PeerStore> Store = matchStore(In.Model, Statement);
    if (!Store || !Source.isUserCode(Statement.Source->getBeginLoc()))
      continue;
    const Node *Loop = loopOverTable(In, *Store);
    Store->Replica = replicaIn(Store->From, Loop ? Loop->body() : Statement);
    if (!Loop && !(Run && continuesRun(In, Source, Sites[Run].Stores.back(), *Store)))
      Run = &Statement;
    Broadcast &Site = Sites[Loop ? Loop : Run];
    Site.Loop = Loop;
    Site.Guard = Loop ? guardOf(In.Values, *Loop) : nullptr;
    if (!Loop || Site.Written.empty())
      Site.Written.push_back(Loop ? Loop : &Statement);
    Site.Stores.push_back(std::move(*Store));
  }
  Sites.remove_if([](const auto &Site) { return !Site.second.Loop && Site.second.Written.size() == 1; });
  return llvm::to_vector<1>(llvm::make_second_range(Sites));
}

OrReason<std::string> spellSemantics(const PeerStore &Store, const ASTContext &Context) {
  const auto Spell = [](StringRef Order, StringRef Scope) {
    return llvm::formatv("<memlift::order::{0}, memlift::scope::{1}>", Order, Scope).str();
  };
  // PTX gives a volatile store the meaning of a relaxed one at system scope.
  if (!Store.Atomic)
    return Store.Effect->Volatile ? Spell("relaxed", "sys") : "";
  const auto NameOf = [](QualType Type, const llvm::APSInt &Value) -> StringRef {
    if (const EnumDecl *Enumeration = Type->getAsEnumDecl())
      for (const EnumConstantDecl *Each : Enumeration->enumerators())
        if (llvm::APSInt::isSameValue(Each->getInitVal(), Value))
          return Each->getName().rsplit('_').second.empty() ? Each->getName() : Each->getName().rsplit('_').second;
    return "";
  };
  const Expr &Order = *cast<CallExpr>(Store.Effect->Source)->getArg(1);
  Expr::EvalResult Known;
  if (!Order.EvaluateAsInt(Known, Context))
    return Store.because("the atomic store's memory order is not a constant");
  const StringRef OrderName = NameOf(Order.getType(), Known.Val.getInt());
  if (OrderName != "relaxed" && OrderName != "release")
    return Store.because(
        "multimem.st can be relaxed or release, but not sequentially consistent; if one of those is enough, "
        "pass it to store()");
  const TemplateArgumentList &Arguments = cast<ClassTemplateSpecializationDecl>(Store.Atomic)->getTemplateArgs();
  const StringRef Scope =
      Arguments.size() > 1 ? NameOf(Arguments[1].getIntegralType(), Arguments[1].getAsIntegral()) : "system";
  return Spell(OrderName, llvm::StringSwitch<StringRef>(Scope)
                              .Cases({"thread", "block"}, "cta")
                              .Case("cluster", "cluster")
                              .Case("device", "gpu")
                              .Default("sys"));
}

} // namespace memlift::multimem
