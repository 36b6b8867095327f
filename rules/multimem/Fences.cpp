// A multicast address and a replica's own are aliases, and an access through one is ordered with an access through the
// other only by fence.proxy.alias. It is dear, so it goes round the largest statement that needs none inside.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/multimem/Broadcast.h"

namespace memlift::multimem {
namespace {

/// What a type is made of: float for float4, __half for __half2. Null for what programs use as plain bytes: void,
/// characters, vectors of integers, and structs of several types.
const Type *materialOf(QualType Whole, const ASTContext &Context, bool IsMember = false) {
  const QualType Element = Context.getBaseElementType(Whole).getCanonicalType();
  const RecordDecl *Record = Element->getAsRecordDecl();
  if (!Record) {
    if (Element->isRealFloatingType())
      return Element.getTypePtr();
    if (IsMember || !Element->isIntegerType() || Context.getTypeSize(Element) == 8)
      return nullptr;
    return Context.getIntTypeForBitwidth(Context.getTypeSize(Element), /*Signed=*/true).getTypePtrOrNull();
  }
  if (Record->getIdentifier() && llvm::is_contained({"__half", "__nv_bfloat16"}, Record->getName()))
    return Element.getTypePtr();
  std::set<const Type *> Parts;
  for (const FieldDecl *Field : Record->fields())
    Parts.insert(materialOf(Field->getType(), Context, true));
  return Parts.size() == 1 ? *Parts.begin() : nullptr;
}

/// Whether C++ lets the access be to what the site stores.
bool mayBeOfStoredType(const ASTContext &Context, const Broadcast &Site, const Node &Access) {
  const Type *Own = Access.Place ? materialOf(Access.Place->getType(), Context) : nullptr;
  return !Own || llvm::any_of(Site.Stores, [&](const PeerStore &Each) {
    const Type *Stored = materialOf(Each.Value->getType(), Context);
    const Type *Declared = materialOf(Each.From.Load->getType()->getPointeeType(), Context);
    // A vector that is stored into untyped memory may only be the means of moving 16 bytes.
    return !Stored || Stored == Own || Declared == Own || (!Declared && Each.Value->getType()->isRecordType());
  });
}

bool isParameterMember(const Node &Read) {
  return isa<MemberExpr>(Read.Place->IgnoreParenImpCasts()) && llvm::all_of(Read.Targets, [](const Object *Each) {
           return Each->Owner && !Each->Owner->Caller && isa_and_nonnull<ParmVarDecl>(Each->Decl);
         });
}

/// Whether the step can pass memory to or from code that this kernel does not show, such as a peer's kernel.
bool handsOver(const Node &Step, Node::Kind Direction) {
  if (Step.isAccess())
    return Step.What == Direction && synchronises(Step) && !Step.onlyTouches(Space::Shared);
  return Step.What == Node::Opaque || Step.What == Node::Async ||
         (Step.What == Node::Fence && Direction == Node::Write);
}

} // namespace

Reach reachOf(Kernel &In, const Broadcast &Site, const Node &Access) {
  if (!Access.isMemoryAccess())
    return Reach::None;
  const auto IsOpen = [](const Object *Memory) {
    return Memory->Where == Space::Unknown
               ? !Memory->Mirrors
               : Memory->Where == Space::Global && !Memory->Restrict && isa_and_nonnull<ParmVarDecl>(Memory->Decl);
  };
  if (llvm::none_of(Access.Targets, IsOpen))
    return Reach::None;
  const std::optional<Trail> From = Access.Place ? trace(In.Model, *Access.Place, *Access.In) : std::nullopt;
  if (const Annotation *Table = From ? tableOf(In, *From->Read) : nullptr)
    return llvm::any_of(Site.Stores, [&](const PeerStore &Each) { return Each.Mapped == Table; }) ? Reach::Possible
                                                                                                  : Reach::None;
  // The table itself, or another array of pointers that the kernel is given.
  if (Access.Place && Access.Place->getType()->isPointerType() && !Access.touches(Space::Unknown) &&
      (!From || isParameterMember(*From->Read)))
    return Reach::None;
  const bool IsMember = From && isParameterMember(*From->Read);
  if (IsMember && From->Read->Place->getType().isRestrictQualified())
    return Reach::None;
  if (!IsMember && llvm::any_of(Access.Targets, [&](const Object *Memory) {
        return IsOpen(Memory) && !(Memory->Decl && Memory->Decl->getType()->isPointerType());
      }))
    return Reach::Possible;
  return mayBeOfStoredType(In.Model.context(), Site, Access) ? Reach::ByArgument : Reach::None;
}

Fences placeFences(Kernel &In, const Broadcast &Site) {
  const KernelModel &Model = In.Model;
  const Span Own = Site.span();
  const Span Repeated = withItsLoops(Site.first()).span();
  const bool Repeats = Site.first().enclosingLoop();

  llvm::SetVector<const Node *> Accesses;
  for (const Node &Step : Model.nodes())
    if (!Site.stores(Step) && (Repeats || !Own.contains(Step.Index)) && reachOf(In, Site, Step) != Reach::None)
      Accesses.insert(&Step);
  Fences Result;
  Result.Before = findNode(Model, {0, Repeats ? Repeated.End : Own.Begin}, [&](const Node &Step) {
    // Threads that meet at a barrier of their own may come from anywhere in the kernel.
    return !Site.stores(Step) &&
           (handsOver(Step, Node::Read) || (Step.What == Node::Fence && !Accesses.empty()) || Accesses.contains(&Step));
  });
  Result.After = findNode(Model, {Repeats ? Repeated.Begin : Own.End, Model.root().End}, [&](const Node &Step) {
    return !Site.stores(Step) && (handsOver(Step, Node::Write) || Accesses.contains(&Step));
  });
  if (!Result.Before && !Result.After)
    return Result;

  for (const Node *Outer = Site.first().Parent; Outer && Outer->In == Site.first().In; Outer = Outer->Parent) {
    if (Outer->What == Node::Call || findNode(Model, Outer->span(), [&](const Node &Step) {
          return !Site.stores(Step) &&
                 (synchronises(Step) || Accesses.contains(&Step) || (Step.Target && !Outer->contains(*Step.Target)));
        }))
      break;
    const Node *Loop = (Result.Round ? Result.Round : &Site.first())->enclosingLoop();
    // Control would enter at a label, past the fence.
    if (Loop && Outer->contains(*Loop) && Outer->Statement && !isa<SwitchCase>(Outer->Source) &&
        isa_and_nonnull<CompoundStmt>(Outer->Parent->Source))
      Result.Round = Outer;
  }
  const Node *Loop = (Result.Round ? Result.Round : &Site.first())->enclosingLoop();
  if (Loop && !findSync(Model, Loop->span())) {
    const Node *Inside = findNode(Model, Loop->span(), [&](const Node &Step) { return Accesses.contains(&Step); });
    Result.PerStore = Inside ? Inside : Result.After ? Result.After : Result.Before;
  }
  return Result;
}

} // namespace memlift::multimem
