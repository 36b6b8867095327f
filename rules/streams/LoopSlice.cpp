#include "rules/streams/LoopSlice.h"

#include "rules/analysis/Dependence.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/streams/Expansion.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {

SmallVector<std::pair<const Node *, bool>, 1> guardsOf(const StreamUse &Use) {
  SmallVector<std::pair<const Node *, bool>, 1> Guards;
  for (const Node *Child = Use.Accesses.front(); Child != Use.Statement && !Use.IsHoisted; Child = Child->Parent)
    if (const Node &Parent = *Child->Parent; Parent.What == Node::Branch && Parent.In == Use.Statement->In &&
                                             !Use.Nodes.contains(Parent.Index) && Child != &Parent.condition())
      Guards.insert(Guards.begin(), {&Parent.condition(), Child == Parent.Children[1]});
  return Guards;
}

bool isBump(const Node &Loop, const Node &Write) {
  const auto *Step = dyn_cast_or_null<UnaryOperator>(Write.Source);
  if (Write.What != Node::Write || !Step || !Write.Whole || Write.isMemoryAccess() || Write.In != Loop.In ||
      !Step->getOperatorLoc().isFileID() || !Step->getSubExpr()->getBeginLoc().isFileID())
    return false;
  const Node &Statement = *Write.Parent;
  return Statement.Statement && Statement.Source != Step && isa<Expr, DeclStmt>(Statement.Source) &&
         Write.enclosingLoop() == &Loop && Region{&Loop}.unitOf(Write) == &Statement;
}

Steps bumpsIn(const KernelModel &Model, const Node &Loop, const StreamUse &Use) {
  Steps Found;
  for (const Node &Step : Model.nodes(Use.Nodes))
    if (isBump(Loop, Step))
      Found.push_back(&Step);
  return Found;
}

bool isUsedLater(const KernelModel &Model, const Node &Loop, const Object &Local) {
  const Node *Round = Loop.enclosingLoop();
  if (Round && !Round->body().contains(birthOf(Model, Local)))
    return true;
  if (Loop.contains(birthOf(Model, Local)))
    return false;
  return (Local.Decl && Local.Decl->getIdentifier() && hiddenNamesIn(*Loop.In).contains(Local.Decl->getName())) ||
         findNode(Model, {Loop.End, Model.root().End},
                  [&](const Node &Read) { return Read.What == Node::Read && Read.touches(Local); });
}

bool holdsFloatingArithmetic(const Stmt *Code) {
  if (!Code)
    return false;
  const auto *Binary = dyn_cast<BinaryOperator>(Code);
  if (Binary && Binary->getRHS()->getType()->isFloatingType() && !Binary->isComparisonOp() &&
      Binary->getOpcode() != BO_Assign && !Binary->isCommaOp())
    return true;
  const StringRef Callee = calleeNameOf(Code);
  if (Callee.starts_with("__h") && (Callee.contains("mul") || Callee.contains("add") || Callee.contains("sub")))
    return true;
  return llvm::any_of(Code->children(), holdsFloatingArithmetic);
}

LoopSlice::LoopSlice(const KernelModel &Model, const Region &Text, const Trips &Header)
    : Slice(Model, Text), Loop(*Text.Whole), Header(Header) {
  if (Loop.body().contains(*Header.Update))
    Update.push_back(Header.Update->Parent);
  Ignored = Update;
}

void LoopSlice::needStep(const Node &Step, Span Self) {
  if (IsEarly && isBump(Loop, Step))
    Bumps.insert(&Step);
  if (!IsEarly || Step.What != Node::Read || Step.isMemoryAccess())
    return Slice::needStep(Step, Self);
  for (const Object *Local : Step.Targets) {
    for (const Node *Write : reachingWrites(Model, Step, *Local).Writes) {
      if (!Loop.repeats(*Write)) {
        LiveOnEntry.insert(Local);
      } else if (!isBump(Loop, *Write)) {
        if (!Self.contains(Write->Index))
          add(*Write);
      } else if (Bumps.insert(Write)) {
        add(*Write->Parent->Parent);
        need({Write->Operand.Begin, Write->End}, Write->Source, *Write->Parent);
      }
    }
  }
}

void LoopSlice::addStep(const Expr &Step) {
  const Node &Write = *Model.writeOf(Step, *Loop.In);
  if (MoreSteps.insert(&Step))
    need({Write.Operand.Begin, Write.End}, &Step, Write);
}

void LoopSlice::close(unsigned Last) {
  for (size_t Known = -1; std::exchange(Known, Nodes.size()) != Nodes.size();) {
    for (const Expr *Step : Header.MoreSteps)
      if (const Object &Local = *Model.writeOf(*Step, *Loop.In)->Targets[0];
          Names.contains(Local.Decl) || llvm::any_of(Nodes, [&](const Node *Each) { return Each->touches(Local); }))
        addStep(*Step);
    for (const Node *Member : llvm::concat<const Node *const>(Members, Bumps))
      Last = std::max(Last, Member->Index);
    for (const Node *Jump : Model.jumpsTo(Loop))
      if (Jump->Index < Last)
        add(*Jump);
  }
}

void LoopSlice::fetch(ArrayRef<const StreamUse *> Uses) {
  IsEarly = true;
  unsigned Last = 0;
  for (const StreamUse *Use : Uses) {
    add(*Use->Statement->Parent);
    need(Use->Nodes, Use->Text.Written, *Use->Statement);
    for (const auto &[Condition, Holds] : guardsOf(*Use))
      need(*Condition);
    Last = std::max(Last, Use->Statement->Index);
  }
  close(Last);
}

void LoopSlice::keepRest(const LoopSlice &Fetching) {
  for (const Node &Step : Model.nodes(Loop.body()))
    if (Step.Statement && Text.owns(Step) && Text.unitOf(Step) == &Step && !Fetching.Members.contains(&Step))
      add(Step);
  for (const Expr *Step : Header.MoreSteps)
    if (!Fetching.MoreSteps.contains(Step))
      addStep(*Step);
  const llvm::SetVector<const Object *> Carried = Fetching.carried();
  for (const Node *Write : Fetching.Nodes) {
    for (const Object *Local : Write->What == Node::Write ? Write->Targets : Objects()) {
      // Text that this build leaves out may use what only the fetching seems to need.
      const bool IsHidden = Local->Owner == Loop.In && Local->Decl && Local->Decl->getIdentifier() &&
                            hiddenNamesIn(*Loop.In).contains(Local->Decl->getName());
      if (!IsHidden && !(Carried.contains(Local) && isUsedLater(Model, Loop, *Local)))
        continue;
      Names.insert(Local->Decl);
      add(*Write);
    }
  }
  close(Loop.End);
}

llvm::SetVector<const Object *> LoopSlice::carried() const {
  llvm::SetVector<const Object *> Found;
  for (const Node *Write : Nodes)
    for (const Object *Local : Write->What == Node::Write ? Write->Targets : Objects())
      if (Local->Where == Space::Local && !Loop.repeats(birthOf(Model, *Local)))
        Found.insert(Local);
  return Found;
}

std::optional<Reason> LoopSlice::checkEarly(const SourceText &Source) const {
  const auto Needs = [](const llvm::Twine &What, const Node &Step) {
    return Reason{("the address or the guard of its load needs " + What).str(), Step.location(), "it is here"};
  };
  for (const Node *Statement : Members) {
    const bool IsComposite = Text.isComposite(*Statement);
    if (Statement->What == Node::Loop || !canTakeApart(*Statement) ||
        (!IsComposite && !isa<ContinueStmt>(Statement->Source) && !exitsOf(Model, *Statement).empty()))
      return Needs("an inner loop, or a kind of statement that memlift does not take apart", *Statement);
    if (Statement->What == Node::Branch ? !spellExpanded(Source, *conditionOf(*Statement), *Loop.In)
                                        : !IsComposite && !Source.statement(*Statement))
      return writtenByMacro(Statement->location());
    if (const auto *Declared = dyn_cast<DeclStmt>(Statement->Source))
      for (const Decl *Each : Declared->decls())
        if (const auto *Variable = dyn_cast<VarDecl>(Each); Variable ? Variable->isStaticLocal() : isa<TagDecl>(Each))
          return Needs("a type, or a static or shared variable, that is declared in the loop", *Statement);
  }
  for (const Node *Step : Nodes) {
    if (synchronises(*Step) || (Step->What == Node::Write && Step->isMemoryAccess()))
      return Needs(synchronises(*Step) ? describeEffect(*Step) : "a store", *Step);
    if (Step->What == Node::Loop)
      return Needs("an inner loop", *Step);
    // Which products are fused depends on their other uses, so a second copy could round differently.
    if ((!Step->isAccess() && isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(Step->Source) &&
         holdsFloatingArithmetic(Step->Source)) ||
        (Step->Callee && Step->Callee->IsSummary && holdsFloatingArithmetic(Step->Callee->Function->getBody())))
      return Needs("floating-point arithmetic, which could round differently if it were done twice", *Step);
    for (const Object *Local : Step->Targets)
      if (Local->Where == Space::Local && Local->Escaped)
        return Needs(Local->name() + ", which code that memlift cannot see may change", *Step);
  }
  for (const Object *Local : carried()) {
    const Node &Write = *writesIn(Model, repeated(Loop), *Local).front();
    const auto *Variable = dyn_cast_or_null<VarDecl>(Local->Decl);
    if (!Variable || Local->Owner != Loop.In || isHeldOutside(Model, Loop, *Local) ||
        !Variable->getType()->isScalarType())
      return Needs(Local->name() + ", which the loop changes and which cannot be copied", Write);
    const auto IsLoad = [&](const Node &Read) { return Read.isMemoryAccess() && Loop.repeats(Read); };
    for (const Node *Each :
         LiveOnEntry.contains(Local) ? writesIn(Model, repeated(Loop), *Local) : ArrayRef<const Node *>())
      if (Nodes.contains(Each) && dependsOn(Model, Each->Operand, IsLoad))
        return Needs("what an earlier trip has loaded", *Each);
  }
  return std::nullopt;
}

} // namespace memlift
