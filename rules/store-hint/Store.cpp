#include "rules/store-hint/Store.h"

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Packing.h"
#include "rules/model/Intrinsics.h"

#include "clang/AST/ASTLambda.h"
#include "clang/AST/ParentMap.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::hints {
namespace {

/// A hinted value passes through registers all at once.
constexpr unsigned MostBytes = 64;

bool isToolkitFloat(QualType Type) {
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  return Class && Class->getIdentifier() && Class->getDeclContext()->getRedeclContext()->isTranslationUnit() &&
         llvm::is_contained({"__half", "__half2", "__nv_bfloat16", "__nv_bfloat162"}, Class->getName());
}

bool isLibrary(const FunctionDecl &Function) {
  return Function.isDefaulted() || Function.getASTContext().getSourceManager().isInSystemHeader(Function.getLocation());
}

const CXXOperatorCallExpr *asOperatorAssignment(const Stmt *Source) {
  const auto *Call = dyn_cast_or_null<CXXOperatorCallExpr>(Source);
  return Call && Call->getOperator() == OO_Equal && Call->getDirectCallee() ? Call : nullptr;
}

/// The bits of a type that belong to its value, whatever was last assigned to it.
uint64_t valueBits(QualType Type, const ASTContext &Context) {
  if (const ConstantArrayType *Array = Context.getAsConstantArrayType(Type))
    return Array->getZExtSize() * valueBits(Array->getElementType(), Context);
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  if (!Class)
    return Type.isVolatileQualified() ? 0 : Context.getTypeSize(Type);
  uint64_t Bits = 0;
  for (const CXXBaseSpecifier &Base : Class->bases())
    Bits += valueBits(Base.getType(), Context);
  for (const FieldDecl *Field : Class->fields()) {
    const uint64_t Own = Field->isUnnamedBitField() ? 0
                         : Field->isBitField()      ? Field->getBitWidthValue()
                                                    : valueBits(Field->getType(), Context);
    Bits = Class->isUnion() ? std::max(Bits, Own) : Bits + Own;
  }
  return Bits;
}

std::optional<Reason> checkType(const Store &Site, const ASTContext &Context) {
  const QualType Type = Site.Place->getType();
  const std::string Name = Type.getAsString(Context.getPrintingPolicy());
  if (Type.isVolatileQualified())
    return Reason{"it is volatile, and a volatile store takes no hint"};
  if (Site.Place->refersToBitField() || Site.Place->getObjectKind() != OK_Ordinary)
    return Reason{"it is to a bit-field, which shares its bytes with others; build the whole word and store that"};
  if (!Site.Write || !(Type.isTriviallyCopyableType(Context) || isToolkitFloat(Type)))
    return Reason{llvm::formatv("assigning a '{0}' does more than copy its bytes", Name)};
  if (const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
      Class && !isToolkitFloat(Type) && !Type.isTriviallyCopyConstructibleType(Context))
    return Reason{llvm::formatv("a '{0}' cannot be passed by value", Name)};
  if (isPacked(*Site.Place) || Context.getTypeAlign(Type) != Context.getTypeAlign(Type.getCanonicalType()))
    return Reason{"it is packed, or aligned otherwise than its type, and a hinted store goes by the type"};
  if (valueBits(Type, Context) != Context.getTypeSize(Type))
    return Reason{
        llvm::formatv("'{0}' has padding or volatile members, which a hinted store would treat as data", Name)};
  if (Context.getTypeSizeInChars(Type).getQuantity() > MostBytes)
    return Reason{llvm::formatv("'{0}' has over {1} bytes, which would all be in registers at once", Name, MostBytes)};
  // The hinted store takes a value of the place's type. These have a constructor for each assignment operator.
  const QualType Given = Site.Value->IgnoreUnlessSpelledInSource()->getType();
  if (Site.Whole != Site.Write && !Given->isArithmeticType() && !Given->isEnumeralType() &&
      !(Given->isRecordType() && Given->getAsRecordDecl()->getName().ends_with("_raw")))
    return Reason{llvm::formatv("its value takes two conversions to become a '{0}'; write one of them out", Name)};
  return std::nullopt;
}

/// Whether anything takes the assignment's result as the place, and not as its value.
bool yieldsPlace(const Expr &Result, const ParentMap &Parents) {
  const Stmt *Parent = Parents.getParent(&Result);
  const auto *User = dyn_cast_or_null<Expr>(Parent);
  if (!User)
    return !Parent || isa<DeclStmt, ReturnStmt, AsmStmt>(Parent);
  const auto *Cast = dyn_cast<CastExpr>(User);
  const auto *Comma = dyn_cast<BinaryOperator>(User);
  const auto *Member = dyn_cast<MemberExpr>(User);
  const auto *Construction = dyn_cast<CXXConstructExpr>(User);
  const CXXOperatorCallExpr *Chain = asOperatorAssignment(User);
  if ((Cast && (Cast->getCastKind() == CK_LValueToRValue || Cast->getCastKind() == CK_ToVoid)) ||
      (Comma && Comma->isCommaOp() && Comma->getLHS() == &Result) ||
      (Member && isa<CXXConversionDecl>(Member->getMemberDecl()) && isToolkitFloat(Result.getType())) ||
      (Construction && copiesBytes(Construction->getConstructor())) ||
      (Chain && Chain->getArg(1) == &Result && copiesBytes(Chain->getDirectCallee())))
    return false;
  const bool PassesOn = isa<ParenExpr, FullExpr, ConditionalOperator>(User) || (Comma && Comma->isCommaOp()) ||
                        (isa<ImplicitCastExpr>(User) && Cast->getCastKind() == CK_NoOp);
  return !PassesOn || yieldsPlace(*User, Parents);
}

/// Whether Writer changes something that Other uses.
bool interferes(const KernelModel &Model, Span Writer, Span Other) {
  return findNode(Model, Writer, [&](const Node &Change) {
    if (Change.What != Node::Write && Change.What != Node::Opaque && Change.What != Node::Output)
      return false;
    return bool(findNode(Model, Other, [&](const Node &Use) {
      if (!Use.isAccess())
        return synchronises(Use) || Use.What == Node::Output;
      return Change.What == Node::Write ? mayAlias(Change, Use) : Use.isMemoryAccess() || Use.Targets.front()->Escaped;
    }));
  });
}

/// nvcc evaluates a built-in assignment's value first. It does not always do so for an operator that is a function.
std::optional<Reason> checkOrder(const KernelModel &Model, const Store &Site) {
  Span Address = Site.Write->Address, Value = Site.Write->Operand;
  if (Site.Whole != Site.Write) {
    SmallVector<Span, 2> Operands;
    for (const Node *Child : Site.Whole->Children)
      if (Child->What == Node::Write && Child->Value && Child->ValueIn == &Site.frame())
        Operands.push_back(Child->Operand);
    std::tie(Address, Value) = std::pair(Operands.front(), Operands.back());
  }
  const bool ValueComesFirst = Model.context().getLangOpts().CPlusPlus17 && isa<BinaryOperator>(Site.Assignment);
  if (interferes(Model, Value, Address) || (!ValueComesFirst && interferes(Model, Address, Value)))
    return Reason{"one side of the assignment changes what the other uses, and the compiler may order them otherwise "
                  "for a hinted store; compute the value in a statement of its own"};
  return std::nullopt;
}

/// Whether the node can make a pointer to another memory space that the model does not see as one.
bool hidesSpace(const Node &Step) {
  if (const auto *Assembly = dyn_cast_or_null<GCCAsmStmt>(Step.Source))
    if (StringRef(Assembly->getAsmString()).contains("cvta"))
      return true;
  return Step.What == Node::Opaque || (Step.Callee && Step.Callee->Function->getIdentifier() &&
                                       Step.Callee->Function->getName().ends_with("_to_generic"));
}

} // namespace

bool sharesObject(const Node &One, const Node &Other) {
  return llvm::any_of(One.Targets, [&](const Object *Memory) { return Other.touches(*Memory); });
}

bool hasAddress(const Node &Step) { return Step.isMemoryAccess() && Step.Place && Step.Size && !Step.Volatile; }

StringRef gapBefore(const SourceText &Source, TextRange Place) {
  return llvm::isAlpha(Source.buffer(Place.File)[Place.Begin - 1]) ? " " : "";
}

const Node &inUserCode(const Node &Step) {
  const Node *Outer = &Step;
  while (Outer->Parent && isLibrary(*Outer->In->Function))
    Outer = Outer->Parent;
  return *Outer;
}

std::optional<Store> assignmentOf(const Node &Step) {
  if (Step.What != Node::Write && Step.What != Node::Call)
    return std::nullopt;
  const Node &Whole = inUserCode(Step);
  if (const auto *Plain = dyn_cast_or_null<BinaryOperator>(Whole.Source);
      Plain && Plain->getOpcode() == BO_Assign && Whole.Place && Whole.Value)
    return Store{&Step, &Step, Plain, Plain->getLHS(), Plain->getRHS()};
  const CXXOperatorCallExpr *Call = asOperatorAssignment(Whole.Source);
  if (!Call || isInDeviceHeader(*Call->getDirectCallee()) || (Whole.What == Node::Write && !Whole.Place))
    return std::nullopt;
  Store Site = {nullptr, &Whole, Call, Call->getArg(0), Call->getArg(1)};
  if (Whole.What == Node::Call && !isToolkitFloat(Site.Place->getType()))
    return &Step == &Whole ? std::optional(Site) : std::nullopt;
  // The other writes in the toolkit's operator are to its own locals.
  const bool IsTheWrite = Step.What == Node::Write && (&Step == &Whole || (Step.Place && Step.In == Whole.Callee));
  Site.Write = &Step;
  return IsTheWrite ? std::optional(Site) : std::nullopt;
}

std::optional<Reason> describeOtherWrite(const Node &Write) {
  if (isInAsyncLibrary(Write))
    return std::nullopt;
  const Stmt *Source = inUserCode(Write).Source;
  const auto *Call = dyn_cast_or_null<CallExpr>(Source);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  if ((Callee && isInDeviceHeader(*Callee)) ||
      llvm::is_contained({"__stcg", "__stcs", "__stwt", "__stwb"}, calleeNameOf(Call)))
    return std::nullopt;
  if (Write.Atomic)
    return Reason{"it is atomic, and an atomic operation takes no hint"};
  if (const CXXOperatorCallExpr *Assignment = asOperatorAssignment(Source))
    return Reason{
        llvm::formatv("assigning a '{0}' does more than copy its bytes",
                      Assignment->getArg(0)->getType().getAsString(Callee->getASTContext().getPrintingPolicy()))};
  if (isa_and_nonnull<CompoundAssignOperator, UnaryOperator, CXXOperatorCallExpr>(Source))
    return Reason{"it updates what it has just read, so its line is in the cache already"};
  return Reason{"it is made by a library function or by assembly, and only an assignment takes a hint"};
}

std::optional<Reason> checkAssignment(const KernelModel &Model, const Store &Site) {
  if (std::optional<Reason> Why = checkType(Site, Model.context()))
    return Why;
  const FunctionDecl &Function = *Site.frame().Function;
  if (Function.isConstexprSpecified() && !isLambdaCallOperator(&Function))
    return Reason{"it is in a constexpr function, which cannot hold assembly"};
  const auto *Statement = dyn_cast_or_null<Expr>(Site.Whole->Parent->Statement);
  if (!(Statement && Statement->IgnoreImplicit() == Site.Assignment) &&
      yieldsPlace(*Site.Assignment, ParentMap(Function.getBody())))
    return Reason{"the assignment's result is used as a reference; make the store a statement of its own"};
  return checkOrder(Model, Site);
}

std::optional<Reason> checkSpace(const KernelModel &Model, const Store &Site) {
  constexpr StringRef Text = "its pointer may not be to global memory, which is all that a hinted store can reach";
  for (const Object *Memory : Site.Write->Targets)
    if (Memory->Where != Space::Global && Memory->Where != Space::Unknown)
      return Reason{Text.str(), Memory->Decl ? Memory->Decl->getLocation() : SourceLocation(), "it may point here"};
  if (!isGlobal(Model, *Site.Write))
    return Reason{Text.str()};
  if (const Node *Unseen =
          Site.Write->touches(Space::Unknown) ? findNode(Model, Model.root().span(), hidesSpace) : nullptr)
    return Reason{Text.str(), Unseen->location(), "it may come from here"};
  return std::nullopt;
}

} // namespace memlift::hints
