#include "rules/analysis/Slice.h"

#include "rules/analysis/Paths.h"

namespace memlift {
namespace {

struct Declarations {
  explicit Declarations(const KernelModel &Model) {
    for (const Node &Step : Model.nodes())
      if (const auto *Statement = dyn_cast_or_null<DeclStmt>(Step.Statement))
        for (const Decl *Declared : Statement->decls())
          ByName.try_emplace({Declared, Step.In}, &Step);
  }
  llvm::DenseMap<std::pair<const Decl *, const Frame *>, const Node *> ByName;
};

} // namespace

const Node *Region::callIn(const Node &Statement) const {
  if (isa_and_nonnull<Expr>(Statement.Source))
    for (const Node *Child : Statement.Children)
      if (Split.contains(Child->Callee))
        return Child;
  return nullptr;
}

bool Region::isComposite(const Node &Statement) const {
  return isa_and_nonnull<CompoundStmt, IfStmt, ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(Statement.Source) ||
         callIn(Statement);
}

const Node *Region::unitOf(const Node &Step) const {
  const Node *Unit = nullptr, *Outer = &Step;
  for (; !Outer->contains(*Whole) && !(Unit && Split.contains(Outer->Callee)); Outer = Outer->Parent)
    if (Outer->Statement && owns(*Outer) && (!Unit || !isComposite(*Outer)))
      Unit = Outer;
  return Unit ? Unit : Outer;
}

bool canTakeApart(const Node &Statement) {
  if (const auto *If = dyn_cast<IfStmt>(Statement.Source))
    return !If->isConstexpr() && !If->getInit() && !If->getConditionVariable();
  return !isa<SwitchStmt, SwitchCase, CXXForRangeStmt, LabelStmt>(Statement.Source);
}

const Node *declarationOf(const KernelModel &Model, const Decl &Declared, const Frame &In) {
  const Decl *Own = isa<EnumConstantDecl>(Declared) ? cast<Decl>(Declared.getDeclContext()) : &Declared;
  return Model.remembered<Declarations>().ByName.lookup({Own, &In});
}

void Slice::add(const Node &Step) {
  const Node *Statement = Text.unitOf(Step);
  if (Statement->contains(*Text.Whole) || llvm::is_contained(Ignored, Statement) || !Members.insert(Statement))
    return;
  add(*Statement->Parent);
  needParts(*Statement);
}

void Slice::needParts(const Node &Statement) {
  const Node *Call = Text.callIn(Statement);
  if (!Text.isComposite(Statement)) {
    need(Statement);
  } else if (Call) {
    need({Statement.Index, Call->Children.back()->Index}, Statement.Source, Statement);
  } else if (Statement.What != Node::Sequence) {
    SmallVector<const Stmt *> Arms;
    for (const Node *Part : Statement.Children)
      Part->Statement ? Arms.push_back(Part->Statement) : need(*Part);
    // A header may hold more than its parts' last expressions: a range, an init or a variable.
    needNames(Statement.Source, Arms, Statement);
  }
  if (const Node *Left = Statement.What == Node::Loop ? &Statement : Call)
    for (const Node *Jump : Model.jumpsTo(*Left))
      add(*Jump);
}

void Slice::need(Span Part, const Stmt *Source, const Node &User) {
  for (const Node &Step : Model.nodes(Part)) {
    if (llvm::any_of(Holes, [&](const Hole &Each) { return Each.Nodes.contains(Step.Index); }))
      continue;
    Nodes.insert(&Step);
    needStep(Step, Part);
  }
  needNames(Source, {}, User);
}

void Slice::needNames(const Stmt *Source, SmallVector<const Stmt *> Skipped, const Node &User) {
  for (const Hole &Each : Holes)
    if (Each.In == User.In)
      Skipped.push_back(Each.Written);
  for (const Mention &Use : mentionsIn(Source, Skipped)) {
    Names.insert(Use.Decl);
    needName(*Use.Decl, declarationOf(Model, *Use.Decl, *User.In), User);
  }
}

bool Slice::isInside(const Node &Step) const {
  return Text.Whole->What == Node::Loop ? Text.Whole->repeats(Step) : Text.Whole->contains(Step);
}

void Slice::needName(const NamedDecl &, const Node *Declaration, const Node &) {
  if (Declaration && isInside(*Declaration))
    add(*Declaration);
}

void Slice::needStep(const Node &Step, Span Self) {
  if (Step.What == Node::Read)
    needWrites(Step, Self);
}

void Slice::needWrites(const Node &Read, Span Self) {
  for (const Object *Local : Read.Targets) {
    if (Local->Where != Space::Local)
      continue;
    ReachingWrites Seen;
    Seen.add(Model, Read, *Local, withItsLoops(*Text.Whole).Index);
    for (const Node *Write : Seen.Writes) {
      if (Self.contains(Write->Index))
        continue;
      if (isInside(*Write))
        add(*Write);
      else
        LiveOnEntry.insert(Local);
    }
  }
}

} // namespace memlift
