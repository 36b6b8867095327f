#include "rules/builds/Placed.h"

#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"

namespace memlift {
namespace {

void addMemory(Object &Named, Objects &Into) {
  if (Named.Where != Space::Local)
    Into.insert(&Named);
  // A lambda or a struct holds pointers to what holds pointers.
  llvm::SetVector<Object *> Reached(llvm::from_range, Named.Contents);
  for (unsigned Next = 0; Next < Reached.size(); ++Next) {
    Into.insert(Reached[Next]);
    Reached.insert_range(Reached[Next]->Contents);
  }
}

} // namespace

Placed place(const SourceText &Source, const KernelModel &Model, const Node &Call, const OtherText &Other) {
  const TextRange Range = Other.Range;
  const WordEffects &Does = Other.Does;
  const Frame &In = *Call.Callee;
  Placed Text = {&Call, {Call.Index, Call.Index + 1}, {}, {}, {.What = Node::Read}, {.What = Node::Write}};
  const Node *Round = nullptr;
  for (const Node &Step : Model.nodes(Call)) {
    if (!Step.Source || (Step.In != &In && Step.Callee != &In) || Step.Source->getBeginLoc().isInvalid())
      continue;
    const TextRange Own = Source.extent(Step.Source->getSourceRange());
    if (Range.contains(Own) && (Text.Has.empty() || !Text.Has.back()->contains(Step)))
      Text.Has.push_back(&Step);
    else if (Step.Statement && Own.contains(Range) && Own != Range)
      Round = &Step;
  }
  Text.Round = Round ? Round : &Call;
  if (Round) {
    const bool IsBlock = isa<CompoundStmt>(Round->Source);
    const auto *Next = llvm::find_if(Round->Children, [&](const Node *Child) {
      return Child->Source && Source.extent(Child->Source->getSourceRange()).End > Range.Begin;
    });
    Text.At = !IsBlock                        ? Round->span()
              : Next == Round->Children.end() ? Span{Round->End - 1, Round->End}
                                              : Span{(*Next)->Index, (*Next)->Index + 1};
    // It is a part of a statement or of a header, which may mean anything else with it.
    const bool IsArm = llvm::any_of(
        Round->Children, [&](const Node *Child) { return llvm::is_contained(Text.Has, Child) && Child->Statement; });
    const auto *If = dyn_cast<IfStmt>(Round->Source);
    const bool IsEmptyPart =
        Other.What == OtherText::Alternative && Text.Has.empty() && isa<Expr, DeclStmt>(Round->Source);
    if (IsEmptyPart || (!IsBlock && !IsArm && !(If && If->isConstexpr()) &&
                        Source.findDirective(Source.extent(Round->Source->getSourceRange()))))
      Text.Has = {Round};
  }
  // A summary does not show what part the text has in it.
  if (In.IsSummary)
    Text.Has = {&Call};
  if (!Text.Has.empty())
    Text.At = {std::min(Text.At.Begin, Text.Has.front()->Index), std::max(Text.At.End, Text.Has.back()->End)};

  Text.Unused = Does.Stored;
  for (const NamedDecl *Declared : declarationsIn(In))
    if (Declared->hasAttr<CUDASharedAttr>() && Does.Assigned.contains(Declared->getName()))
      Text.Unused.insert(Declared->getName());
  SmallVector<const Object *> Visible;
  for (const Frame *Owner = &In; Owner; Owner = Owner->Caller)
    if (Owner->Function->Encloses(In.Function))
      llvm::append_range(Visible, objectsOf(Model, Owner));
  llvm::append_range(Visible, objectsOf(Model, nullptr));
  Model.spend(Visible.size());
  for (const Object &Each : llvm::make_pointee_range(Visible)) {
    auto &Named = const_cast<Object &>(Each);
    const bool IsResult = !Each.Decl && Each.Owner == &In && Does.Jumps;
    if (IsResult)
      Text.Assigned.insert(&Named);
    // A member of the function's own class may be named by itself.
    if (!Each.Decl && Each.Owner == &In && isa<CXXMethodDecl>(In.Function) &&
        llvm::any_of(cast<CXXMethodDecl>(In.Function)->getParent()->fields(), [&](const FieldDecl *Field) {
          return Does.Named.contains(Field->getName()) || Does.Named.contains("this");
        })) {
      addMemory(Named, Text.Read.Targets);
      if (!Does.Stored.empty() || !Does.Assigned.empty())
        addMemory(Named, Text.Write.Targets);
    }
    // All `extern __shared__` arrays are one.
    if (Each.Dynamic && Does.DeclaresShared)
      Text.Write.Targets.insert(&Named);
    // The memory behind a parameter is reached through the parameter.
    if (!Each.Decl || !Each.Decl->getIdentifier() || (!Each.Owner && isa<ParmVarDecl>(Each.Decl)))
      continue;
    const StringRef Name = Each.Decl->getName();
    const QualType Type = Each.Decl->getType();
    Text.Unused.erase(Name);
    if (Does.Named.contains(Name))
      addMemory(Named, Text.Read.Targets);
    if (Does.Stored.contains(Name) || (Does.Assigned.contains(Name) && (!Each.Owner || Type->isReferenceType())))
      addMemory(Named, Text.Write.Targets);
    if (Each.Owner && (Does.Assigned.contains(Name) ||
                       (Does.Stored.contains(Name) && !Type->isPointerType() && !Type->isScalarType())))
      Text.Assigned.insert(&Named);
  }
  for (Node *Access : {&Text.Read, &Text.Write}) {
    for (Object *Memory : Access->Targets)
      if (Access == &Text.Write && Memory->Where == Space::Local)
        Text.Assigned.insert(Memory);
    Access->Targets.remove_if([](const Object *Memory) { return Memory->Where == Space::Local; });
  }
  return Text;
}

Placed placeAlternative(const KernelModel &Model, const Grounds &Why, const Node &Call, const WordEffects &Does) {
  Placed Text = {&Call, Call.span(), {&Call}, {}, {.What = Node::Read}, {.What = Node::Write}};
  for (const Object &Each : llvm::make_pointee_range(objectsOf(Model, Call.Callee))) {
    if (!isa_and_nonnull<ParmVarDecl>(Each.Decl))
      continue;
    const QualType Type = Each.Decl->getType();
    Objects Reached;
    addMemory(const_cast<Object &>(Each), Reached);
    const bool Writes = (!Does.Stored.empty() || (Type->isReferenceType() && !Does.Assigned.empty())) &&
                        !(Type->isPointerOrReferenceType() && Type->getPointeeType().isConstQualified());
    for (Object *Memory : Reached) {
      const auto Reads = [&](const Node &Step) { return Step.What == Node::Read && Step.touches(*Memory); };
      if (Memory->Where == Space::Local && Writes)
        Text.Assigned.insert(Memory);
      else if (Memory->Where != Space::Local && Writes)
        Text.Write.Targets.insert(Memory);
      // What this one reads, the rule has allowed for, unless it has changed where the elements are.
      else if (Memory->Where != Space::Local && (!findNode(Model, Call.span(), Reads) ||
                                                 (Why.OnlyAddresses && !Type.getNonReferenceType()->isScalarType()) ||
                                                 (Why.OnlyAddresses && Type->isPointerType())))
        Text.Read.Targets.insert(Memory);
    }
  }
  return Text;
}

} // namespace memlift
