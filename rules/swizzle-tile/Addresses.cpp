// Follows each access's address back for as long as it stays in one piece, and takes the outermost place on that way.
// So a function that only loads from its pointer, or an operator of `half`, is served at its call. A variable on the
// way then holds a swizzled address, so every read of it has to lie on such a way too.
#include "rules/swizzle-tile/Addresses.h"

#include "rules/analysis/Lookup.h"
#include "rules/analysis/Packing.h"
#include "rules/model/Instructions.h"
#include "rules/model/WrittenType.h"

#include "clang/AST/ASTLambda.h"
#include "clang/AST/ParentMap.h"

namespace memlift::swizzle {
namespace {

/// Its size, if an object of the type lies within an aligned piece of that size; else 0.
unsigned pieceOf(QualType Type, const ASTContext &Context) {
  if (Type->isIncompleteType() || Type->isArrayType() || !Type->isConstantSizeType())
    return 0;
  const TypeInfoChars Own = Context.getTypeInfoInChars(Type);
  return Own.Width == Own.Align && Own.Width == Context.getTypeAlignInChars(Type.getCanonicalType()) &&
                 Own.Width.getQuantity() <= WideBytes
             ? Own.Width.getQuantity()
             : 0;
}

/// Whether the compiler wrote a part of it, as for a range-based `for`, so that its text is not its own.
bool isImplicit(const Stmt *Source) {
  const auto *Name = dyn_cast_or_null<DeclRefExpr>(Source);
  return Source &&
         (isa<ArrayInitIndexExpr>(Source) || (Name && isa<VarDecl>(Name->getDecl()) && Name->getDecl()->isImplicit()) ||
          llvm::any_of(Source->children(), isImplicit));
}

unsigned depthOf(const Frame &In) { return In.Caller ? depthOf(*In.Caller) + 1 : 0; }

class Tracer {
public:
  Tracer(const KernelModel &Model, const SourceText &Source) : Model(Model), Context(Model.context()), Source(Source) {}

  OrReason<std::vector<Address>> run(const Object &Memory);

private:
  /// A place on the way from an access back to the tile.
  struct Way {
    const Expr *At;
    const Frame *In;
    unsigned Bytes;
    SmallVector<const Node *, 4> Reads; ///< Of the variables that hand the address on from here.
    decltype(Address::Casts) Casts;
  };

  OrReason<Address> trace(const Node &Access);
  bool stepBack(Way &Here) const;
  bool stepThrough(const Node &Read, Way &Here) const;
  std::optional<Address> addressAt(const Way &Here, const Node &Access);
  const Stmt *parentOf(const Stmt &Child, const Frame &In);
  bool isDropped(const Expr &Value, const Frame &In);
  bool isReturnedInVain(const Node &Read);
  bool sharesAnEnd(const Address &Outer) const;
  bool pinStrays();

  const KernelModel &Model;
  const ASTContext &Context;
  const SourceText &Source;
  std::map<const FunctionDecl *, ParentMap> Parents;
  llvm::DenseSet<const Object *> Pinned; ///< Variables that have other uses, and so have to keep their values.
  llvm::DenseSet<const Node *> Passed;
};

const Stmt *Tracer::parentOf(const Stmt &Child, const Frame &In) {
  return Parents.try_emplace(In.Function, In.Function->getBody()).first->second.getParent(&Child);
}

/// Whether nothing is done with an expression's result.
bool Tracer::isDropped(const Expr &Value, const Frame &In) {
  const Stmt *Parent = parentOf(Value, In);
  const auto *Outer = dyn_cast_or_null<Expr>(Parent);
  if (!Outer)
    return Parent && !isa<DeclStmt, ReturnStmt, AsmStmt>(Parent);
  const auto *Comma = dyn_cast<BinaryOperator>(Outer);
  if (Comma && Comma->isCommaOp())
    return Comma->getLHS() == &Value || isDropped(*Outer, In);
  if (const auto *Cast = dyn_cast<CastExpr>(Outer))
    return Cast->getCastKind() == CK_ToVoid;
  return isa<ParenExpr, FullExpr, ConditionalOperator>(Outer) && isDropped(*Outer, In);
}

/// The `return *this` of an assignment that is a statement.
bool Tracer::isReturnedInVain(const Node &Read) {
  const auto *Return = dyn_cast_or_null<ReturnStmt>(Read.Parent->Source);
  if (!Return || !Read.In->Caller)
    return false;
  const Expr *Value = Return->getRetValue()->IgnoreParenImpCasts();
  if (const auto *Unary = dyn_cast<UnaryOperator>(Value); Unary && Unary->getOpcode() == UO_Deref)
    Value = Unary->getSubExpr()->IgnoreParenImpCasts();
  return Value == Read.Source && isDropped(*Read.In->Call, *Read.In->Caller);
}

/// From the read of a variable, of `this` or of a call's result, to the value that it was given.
bool Tracer::stepThrough(const Node &Read, Way &Here) const {
  if (Read.isMemoryAccess() || Read.Targets.size() != 1 || Read.Volatile)
    return false;
  const Object &Local = *Read.Targets.front();
  const Expr *Named = cast<Expr>(Read.Source)->IgnoreParenImpCasts();
  const auto *Name = dyn_cast<DeclRefExpr>(Named);
  const bool IsWhole = Name ? Name->getDecl() == Local.Decl && !isa<DecompositionDecl>(Local.Decl)
                            : !Read.Place && !(isa<CXXThisExpr>(Named) && isLambdaCallOperator(Read.In->Function));
  if (!IsWhole || Local.Escaped || Pinned.contains(&Local))
    return false;
  const Version Which = versionAt(Model, Read, Local);
  if (Which.How != Version::Written || !Which.At->Whole || !Which.At->Value)
    return false;
  Here.Reads.push_back(&Read);
  std::tie(Here.At, Here.In) = std::pair(Which.At->Value, Which.At->ValueIn);
  return true;
}

/// To the operand that has the same address, or that of the small struct round it.
bool Tracer::stepBack(Way &Here) const {
  const Expr &At = *Here.At;
  const auto *Cast = dyn_cast<CastExpr>(&At);
  if (const Node *Read = Cast && Cast->getCastKind() == CK_LValueToRValue ? Model.readOf(*Cast->getSubExpr(), *Here.In)
                                                                          : Model.hiddenReadOf(At, *Here.In))
    return stepThrough(*Read, Here);

  const Expr *Next = nullptr;
  if (isa<ParenExpr, FullExpr>(At)) {
    Next = cast<Expr>(*At.child_begin());
  } else if (Cast) {
    if (llvm::is_contained({CK_ArrayToPointerDecay, CK_NoOp, CK_BitCast, CK_LValueBitCast, CK_AddressSpaceConversion,
                            CK_PointerToIntegral, CK_IntegralToPointer, CK_IntegralCast},
                           Cast->getCastKind()) &&
        (At.isGLValue() || Context.getTypeSize(At.getType()) >= 32))
      Next = Cast->getSubExpr();
    if (isa<ExplicitCastExpr>(Cast) && Source.isUserCode(Here.In->Function->getLocation()))
      Here.Casts.emplace_back(Cast, Here.In);
  } else if (const auto *Unary = dyn_cast<UnaryOperator>(&At)) {
    if (Unary->getOpcode() == UO_AddrOf || Unary->getOpcode() == UO_Deref)
      Next = Unary->getSubExpr();
  } else if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&At)) {
    const auto *Index = dyn_cast<IntegerLiteral>(Element->getIdx()->IgnoreImpCasts());
    if (Index && Index->getValue().isZero() && macroThatIs(Index->getSourceRange(), Context).empty())
      Next = Element->getBase();
  } else if (const auto *Member = dyn_cast<MemberExpr>(&At)) {
    const QualType Base = Member->getBase()->getType();
    const unsigned Bytes = pieceOf(Member->isArrow() ? Base->getPointeeType() : Base, Context);
    if (Bytes && isa<FieldDecl>(Member->getMemberDecl()) && !Member->getMemberDecl()->getType()->isReferenceType()) {
      Here.Bytes = std::max(Here.Bytes, Bytes);
      Next = Member->getBase();
    }
  }
  Here.At = Next;
  return Next;
}

std::optional<Address> Tracer::addressAt(const Way &Here, const Node &Access) {
  const Expr &At = *Here.At, &Bare = *At.IgnoreParenImpCasts();
  const auto *Cast = dyn_cast<ImplicitCastExpr>(&At);
  const auto *Binary = dyn_cast<BinaryOperator>(&Bare);
  // The text stands for the operand of an implicit cast, so that has to be the same kind of address.
  if ((Cast && !llvm::is_contained({CK_LValueToRValue, CK_ArrayToPointerDecay}, Cast->getCastKind())) ||
      isa<CXXThisExpr, FullExpr, InitListExpr>(Bare) || (Binary && Binary->isCommaOp()) ||
      Here.In->Function->isDefaulted() || !Source.isUserCode(Here.In->Function->getLocation()) || isImplicit(&At))
    return std::nullopt;
  const Stmt *User = parentOf(At, *Here.In);
  while (isa_and_nonnull<ImplicitCastExpr, CXXConstructExpr>(User))
    User = parentOf(*User, *Here.In);
  const std::optional<Spelling> Text = spellingOf(At, Source, Context);
  if (!Text || isa_and_nonnull<LambdaExpr>(User))
    return std::nullopt;

  Address Found = {&Access, Here.In, *Text, Address::Pointer, Here.Bytes, Here.Casts};
  if (At.isLValue()) {
    const unsigned Own = pieceOf(At.getType(), Context);
    if (!Own || isPacked(At) || At.getObjectKind() != OK_Ordinary)
      return std::nullopt;
    Found.Form = isa<MemberExpr>(Bare) ? Address::Member : Address::Element;
    Found.Bytes = std::max(Found.Bytes, Own);
  } else if (!At.isPRValue() || !At.getType()->isPointerType()) {
    // An instruction takes an address of 32 bits only in the shared window.
    if (!At.isPRValue() || !isa<AsmStmt>(Access.Source) ||
        !Context.hasSameUnqualifiedType(At.getType(), Context.UnsignedIntTy))
      return std::nullopt;
    Found.Form = Address::Integer;
  }
  return Found;
}

/// Whether a swizzle of another tile would insert its text at the same place, as in `counts + keys[i]`.
bool Tracer::sharesAnEnd(const Address &Outer) const {
  const TextRange Own = Outer.Text.Range;
  const auto Shares = [&](const auto &Self, const Stmt *Part) -> bool {
    const TextRange Text = Part ? Source.extent(Part->getSourceRange()) : TextRange();
    if (!Own.contains(Text) || (Text.Begin != Own.Begin && Text.End != Own.End))
      return false;
    const Node *Read = isa<Expr>(Part) ? Model.readOf(*cast<Expr>(Part), *Outer.In) : nullptr;
    return (Read && Text != Own && Read->touches(Space::Shared) && Read->Targets != Outer.Access->Targets) ||
           llvm::any_of(Part->children(), [&](const Stmt *Child) { return Self(Self, Child); });
  };
  return Shares(Shares, Outer.Text.Written);
}

OrReason<Address> Tracer::trace(const Node &Access) {
  const auto Lost = [&](StringRef Text) { return Reason{Text.str(), Access.location(), "the access is here"}; };
  if (Access.Targets.size() != 1)
    return Lost("an access may reach other memory too, which would not be swizzled");
  const std::optional<Instruction> Form = describeAccess(Access);
  if (!Form)
    return Lost("it is given to a function or instruction whose footprint memlift does not know");
  if (Form->FragmentRows)
    return Lost("a wmma load or store works out its own addresses");
  if (Access.Place ? !pieceOf(Access.Place->getType(), Context) || isPacked(*Access.Place) : Form->Bytes > WideBytes)
    return Lost("an access is not one aligned piece of at most 16 bytes");

  // What an assignment gives is its left side, which is swizzled already.
  const auto *Assignment = Access.What == Node::Write && Access.Place ? dyn_cast<Expr>(Access.Source) : nullptr;
  if (Assignment && Assignment->isGLValue() && !Model.readOf(*Assignment, *Access.In) &&
      !isDropped(*Assignment, *Access.In))
    return Lost("the result of an assignment to it is used as a reference; give the assignment a statement of its own");
  Way Here = {Form->Address, Access.In, unsigned(Form->Bytes)};
  while (const Node *Write = Here.At->isGLValue() ? Model.writeOf(*Here.At->IgnoreParenImpCasts(), *Here.In) : nullptr)
    Here.At = Write->Place;

  std::optional<Address> Best;
  SmallVector<const Node *, 4> Reads;
  const auto Rank = [](const Address &Each) { return std::pair(depthOf(*Each.In), Each.Form); };
  do {
    Model.spend(1);
    if (const std::optional<Address> Found = addressAt(Here, Access); Found && (!Best || Rank(*Found) < Rank(*Best)))
      std::tie(Best, Reads) = std::pair(Found, Here.Reads);
  } while (stepBack(Here));
  if (!Best)
    return Lost(
        "an address is worked out inside a macro or a library, where it cannot be edited; index the tile directly");
  if (const FunctionDecl &Host = *Best->In->Function; Host.isConstexpr() && !isLambdaCallOperator(&Host))
    return Lost("an address is worked out in a constexpr function, which cannot call memlift::swizzled; have it return "
                "a reference");
  if (sharesAnEnd(*Best))
    return Lost("an address begins or ends with an element of another shared array; write it as '&tile[index]'");
  Passed.insert_range(Reads);
  return *Best;
}

/// Whether a variable that would hold a swizzled address has turned out to have another use.
bool Tracer::pinStrays() {
  llvm::DenseSet<const Object *> Holders;
  for (const Node *Read : Passed)
    Holders.insert(Read->Targets.front());
  const size_t Before = Pinned.size();
  for (const Node &Read : Model.nodes())
    for (const Object *Local : Read.Targets)
      if (Read.What == Node::Read && Holders.contains(Local) && !Passed.contains(&Read) && !isReturnedInVain(Read))
        Pinned.insert(Local);
  return Pinned.size() > Before;
}

OrReason<std::vector<Address>> Tracer::run(const Object &Memory) {
  std::vector<Address> All;
  do {
    All.clear();
    Passed.clear();
    for (const Node *Access : accessesOf(Model, Memory)) {
      const OrReason<Address> Found = trace(*Access);
      if (!Found)
        return Found.reason();
      All.push_back(*Found);
    }
  } while (pinStrays());
  return All;
}

} // namespace

OrReason<std::vector<Address>> findAddresses(const KernelModel &Model, const SourceText &Source, const Object &Memory) {
  return Tracer(Model, Source).run(Memory);
}

} // namespace memlift::swizzle
