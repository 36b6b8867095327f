#include "rules/model/Lowering.h"

#include "rules/model/Names.h"

namespace memlift {

void Lowering::run() {
  size_t Lowered = 0, Known = 0;
  do {
    // A function was inlined before it was known to need no more than a summary.
    if (std::exchange(Known, Summarised.size()) != Summarised.size()) {
      Model.Frames.resize(1);
      Model.Storage.clear();
      ObjectsByKey.clear();
      FramesByCall.clear();
    }
    Changed = false;
    Observed.clear();
    Model.Nodes.clear();
    Model.NodeStorage.DestroyAll();
    Model.ByPlace.clear();
    Model.ByAssignment.clear();
    Model.ByName.clear();
    lowerKernel();
    Lowered += Model.Nodes.size();
    if (Changed && Lowered > 10 * MaxNodes)
      refuse("the kernel hands its pointers on in too many steps to follow", Model.kernel().getLocation());
  } while (Changed && !Model.Unsupported);

  for (Node *Access : Model.Nodes)
    if (Access->isAccess() && Access->Targets.empty())
      Access->Targets.insert(unknown());
  Model.StrayPointers |= llvm::any_of(Model.Storage, [](const Object &Memory) {
    return Memory.Escaped && Memory.Where != Space::Global && Memory.Where != Space::Unknown;
  });
}

void Lowering::lowerKernel() {
  Scope Root(*this, Node::Call, Model.kernel().getBody());
  Root->Callee = Current;
  Running.insert(Current->Function);
  for (const ParmVarDecl *Parameter : Model.kernel().parameters()) {
    const QualType Type = Parameter->getType();
    Evaluated Argument;
    if (Type->isPointerType() || Type->isReferenceType() || Type->isRecordType())
      Argument.Points.insert(
          object(Parameter, nullptr,
                 {.Where = Space::Global,
                  .Decl = Parameter,
                  .Restrict = Type.isRestrictQualified() || (RestrictParameters && Type->isPointerType())}));
    else if (Type->isIntegerType() && Context.getTypeSize(Type) >= 64)
      Argument.Points.insert(unknown());
    initialise(variable(*Parameter, *Current), nullptr, Argument);
  }
  statement(Model.kernel().getBody());
  if (CallsUnseen)
    escapeThroughLocalFunctions();
}

/// A function inside another names that one's shared variables without capturing them.
void Lowering::escapeThroughLocalFunctions() {
  llvm::SmallPtrSet<const FunctionDecl *, 16> Seen;
  for (const Frame &Each : Model.Frames) {
    if (!Seen.insert(Each.Function).second)
      continue;
    SmallVector<const Stmt *> Bodies;
    for (const LambdaExpr *Lambda : lambdasIn(Each))
      Bodies.push_back(Lambda->getBody());
    for (const NamedDecl *Declared : declarationsIn(Each))
      if (isa<CXXMethodDecl>(Declared))
        Bodies.push_back(Declared->getBody());
    Objects Named;
    for (const Stmt *Body : Bodies)
      for (const Mention &Use : mentionsIn(Body))
        if (const auto *Variable = dyn_cast<VarDecl>(Use.Decl); Variable && Variable->hasAttr<CUDASharedAttr>())
          Named.insert(variable(*Variable, Each));
    escape(Named);
  }
}

Node &Lowering::leaf(Node::Kind What, const Stmt *Source) {
  const unsigned Index = Model.Nodes.size();
  Node &Added = *Model.Nodes.emplace_back(new (Model.NodeStorage.Allocate()) Node{
      .What = What, .Source = Source, .In = Current, .Parent = Open, .Index = Index, .End = Index + 1});
  Contacts += What > Node::Write;
  if (Open)
    Open->Children.push_back(&Added);
  return Added;
}

void Lowering::refuse(StringRef Text, SourceLocation Where) {
  if (!Model.Unsupported)
    Model.Unsupported = Reason{Text.str(), Where, "here"};
}

Object *Lowering::object(const void *Key, const Frame *Owner, const Object &Initial) {
  // Naming memory is contact enough, since only a later round may show which accesses its address reaches.
  Contacts += Initial.Where != Space::Local;
  Object *&Known = ObjectsByKey[{Key, Owner}];
  if (!Known)
    Known = &Model.Storage.emplace_back(Initial);
  return Known;
}

Object *Lowering::variable(const VarDecl &Variable, const Frame &Owner) {
  const VarDecl *First = Variable.getCanonicalDecl();
  if (Variable.hasAttr<CUDASharedAttr>()) {
    const bool Dynamic = Variable.hasExternalStorage();
    return object(Dynamic ? static_cast<const void *>(&Model) : First, nullptr,
                  {.Where = Space::Shared, .Decl = First, .Dynamic = Dynamic});
  }
  if (Variable.hasLocalStorage())
    return object(First, &Owner, {.Decl = First, .Owner = &Owner});
  // A table of pointers may have been given the address of constant memory.
  if (!ObjectsByKey.contains({First, nullptr}) && !Variable.getType()->isArithmeticType())
    for (const Mention &Use : mentionsIn(Variable.getAnyInitializer()))
      if (Use.Decl->hasAttr<CUDAConstantAttr>() && !llvm::cast<ValueDecl>(Use.Decl)->getType()->isArithmeticType())
        object(Use.Decl->getCanonicalDecl(), nullptr,
               {.Where = Space::Constant, .Decl = llvm::cast<ValueDecl>(Use.Decl)})
            ->Escaped = true;
  // nvcc may put a constant in constant memory wherever it is declared.
  const bool Constant = Variable.hasAttr<CUDAConstantAttr>() || Variable.getType().isConstant(Context);
  return object(First, nullptr, {.Where = Constant ? Space::Constant : Space::Global, .Decl = First});
}

void Lowering::escape(const Objects &Points) {
  for (Object *Memory : Objects(Points)) {
    if (Memory->Escaped)
      continue;
    Memory->Escaped = true;
    Changed |= Observed.contains(Memory);
    escape(Memory->Contents);
  }
}

void Lowering::flow(const Objects &Targets, const Objects &Points) {
  for (Object *Memory : Targets) {
    if (Memory->Where != Space::Local || Memory->Escaped)
      escape(Points);
    if (Memory->Where == Space::Local)
      Changed |= Memory->Contents.set_union(Points) && Observed.contains(Memory);
  }
}

Objects Lowering::contents(const Objects &Targets, QualType Type) {
  Objects Points;
  if (Type->isFloatingType() || Type->isBooleanType())
    return Points;
  // A shared address fits 32 bits, but one that was stored has escaped, and its object is left alone anyway.
  const bool Narrow = Type->isIntegerType() && Context.getTypeSize(Type) < 64;
  for (const Object *Memory : Targets) {
    Observed.insert(Memory);
    Points.set_union(Memory->Contents);
    if ((Memory->Where != Space::Local || Memory->Escaped) && !Narrow)
      Points.insert(unknown());
  }
  return Points;
}

Node &Lowering::access(Node::Kind What, const Stmt *Source, const Evaluated &Place, QualType Type) {
  Node &Access = leaf(What, Source);
  Access.Targets = Place.Points;
  Access.Place = Place.Source;
  Access.Address = Place.Nodes;
  if (!Type.isNull() && !Type->isIncompleteType() && !Type->isDependentType() && Type->isConstantSizeType()) {
    Access.Size = Context.getTypeSizeInChars(Type).getQuantity();
    Access.Align = Context.getTypeAlignInChars(Type).getQuantity();
    Access.Volatile = Type.isVolatileQualified();
  }
  Contacts += Access.Targets.empty() || Access.Volatile;
  return Access;
}

Objects Lowering::load(const Evaluated &Place) {
  Model.ByPlace[{KernelModel::bare(*Place.Source), Current}] =
      &access(Node::Read, Place.Source, Place, Place.Source->getType());
  return contents(Place.Points, Place.Source->getType());
}

Objects Lowering::loadObject(Object *Memory, const Expr &Source, QualType Type) {
  Evaluated Place;
  Place.Points.insert(Memory);
  Model.ByName[{&Source, Current}] = &access(Node::Read, &Source, Place, QualType());
  return contents(Place.Points, Type);
}

void Lowering::store(const Expr &Assignment, const Evaluated &Place, const Evaluated &Value) {
  Node &Write = access(Node::Write, &Assignment, Place, Place.Source->getType());
  Write.Value = Value.Source;
  Write.ValueIn = Value.In;
  Write.Operand = Value.Nodes;
  const auto *Name = dyn_cast<DeclRefExpr>(Place.Source->IgnoreParens());
  Write.Whole = Name && Place.Points.size() == 1 && Place.Points[0]->Decl == Name->getDecl()->getCanonicalDecl() &&
                !Name->getDecl()->getType()->isReferenceType();
  Model.ByAssignment[{&Assignment, Current}] = &Write;
  flow(Place.Points, Value.Points);
}

void Lowering::initialise(Object *Memory, const Stmt *Source, const Evaluated &Value) {
  Node &Write = leaf(Node::Write, Source);
  Write.Targets.insert(Memory);
  Write.Value = Value.Source;
  Write.ValueIn = Value.In;
  Write.Operand = Value.Nodes;
  Write.Whole = true;
  flow(Write.Targets, Value.Points);
}

void Lowering::declare(const VarDecl &Variable, const Stmt &Source) {
  if (!Variable.hasLocalStorage() || Variable.hasAttr<CUDASharedAttr>())
    return;
  if (Variable.needsDestruction(Context))
    refuse("the kernel has a variable with a destructor, which memlift does not follow", Variable.getLocation());
  Object *Memory = variable(Variable, *Current);
  Evaluated Value;
  // No build runs the initialiser of such a number, and Clang has its value.
  if (Variable.isConstexpr() && Variable.getType()->isArithmeticType())
    Value = {{}, {unsigned(Model.Nodes.size()), unsigned(Model.Nodes.size())}, Variable.getInit(), Current};
  else if (Variable.hasInit())
    Value = evaluate(*Variable.getInit());
  initialise(Memory, &Source, Value);
  if (const auto *Group = dyn_cast<DecompositionDecl>(&Variable))
    for (const BindingDecl *Binding : Group->bindings())
      if (const VarDecl *Holder = Binding->getHoldingVar())
        declare(*Holder, Source);
}

void Lowering::part(std::initializer_list<const Stmt *> Sources) {
  Scope Part(*this, Node::Sequence, *std::prev(Sources.end()));
  for (const Stmt *Source : Sources)
    if (Source)
      inlineStatement(*Source);
}

void Lowering::loop(const Stmt &Source, const Stmt *Written) {
  Scope Loop(*this, Node::Loop, &Source);
  Loop->Statement = Written;
  if (const auto *For = dyn_cast<ForStmt>(&Source)) {
    part({For->getInit()});
    part({For->getConditionVariableDeclStmt(), For->getCond()});
    statement(For->getBody());
    part({For->getInc()});
  } else if (const auto *While = dyn_cast<WhileStmt>(&Source)) {
    part({nullptr});
    part({While->getConditionVariableDeclStmt(), While->getCond()});
    statement(While->getBody());
    part({nullptr});
  } else if (const auto *Do = dyn_cast<DoStmt>(&Source)) {
    part({nullptr});
    part({nullptr});
    statement(Do->getBody());
    part({Do->getCond()});
  } else {
    const auto &Range = llvm::cast<CXXForRangeStmt>(Source);
    part({Range.getInit(), Range.getRangeStmt(), Range.getBeginStmt(), Range.getEndStmt()});
    part({Range.getCond(), Range.getLoopVarStmt()});
    statement(Range.getBody());
    part({Range.getInc()});
  }
}

void Lowering::jump(const Stmt &Source) {
  const auto *Return = dyn_cast<ReturnStmt>(&Source);
  if (Return && Return->getRetValue())
    initialise(resultOf(*Current), Return, evaluate(*Return->getRetValue()));
  const auto Catches = [&](const Node &Outer) {
    if (Return)
      return Outer.What == Node::Call;
    return Outer.What == Node::Loop || (Outer.What == Node::Switch && isa<BreakStmt>(Source));
  };
  const Node *Target = Open;
  while (Target->Parent && !Catches(*Target))
    Target = Target->Parent;
  leaf(Node::Jump, &Source).Target = Target;
}

void Lowering::statement(const Stmt *Written) {
  const Stmt *Source = Written;
  while (const auto *Attributed = dyn_cast_or_null<AttributedStmt>(Source))
    Source = Attributed->getSubStmt();

  if (isa_and_nonnull<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(Source)) {
    loop(*Source, Written);
  } else if (const auto *If = dyn_cast_or_null<IfStmt>(Source)) {
    Scope Branch(*this, Node::Branch, If);
    Branch->Statement = Written;
    part({If->getInit(), If->getConditionVariableDeclStmt(), If->getCond()});
    statement(If->getThen());
    statement(If->getElse());
  } else if (const auto *Choice = dyn_cast_or_null<SwitchStmt>(Source)) {
    Scope Switch(*this, Node::Switch, Choice);
    Switch->Statement = Written;
    part({Choice->getInit(), Choice->getConditionVariableDeclStmt(), Choice->getCond()});
    statement(Choice->getBody());
  } else {
    Scope Plain(*this, Node::Sequence, Source);
    Plain->Statement = Written;
    if (Source)
      inlineStatement(*Source);
  }
}

void Lowering::inlineStatement(const Stmt &Source) {
  if (const auto *Expression = dyn_cast<Expr>(&Source)) {
    expression(*Expression);
  } else if (const auto *Block = dyn_cast<CompoundStmt>(&Source)) {
    for (const Stmt *Child : Block->body())
      statement(Child);
  } else if (const auto *Declarations = dyn_cast<DeclStmt>(&Source)) {
    for (const Decl *Declared : Declarations->decls())
      if (const auto *Variable = dyn_cast<VarDecl>(Declared))
        declare(*Variable, Source);
  } else if (isa<ReturnStmt, BreakStmt, ContinueStmt>(Source)) {
    jump(Source);
  } else if (const auto *Case = dyn_cast<SwitchCase>(&Source)) {
    const Node *Outer = Open;
    while (Outer->What == Node::Sequence)
      Outer = Outer->Parent;
    if (Outer->What != Node::Switch)
      refuse("a case label leads into the middle of another statement", Case->getBeginLoc());
    statement(Case->getSubStmt());
  } else if (const auto *Label = dyn_cast<LabelStmt>(&Source)) {
    statement(Label->getSubStmt());
  } else if (const auto *Assembly = dyn_cast<GCCAsmStmt>(&Source)) {
    assembly(*Assembly);
  } else if (isa<GotoStmt, IndirectGotoStmt>(Source)) {
    refuse("the kernel uses goto, which memlift does not follow", Source.getBeginLoc());
  } else if (!isa<NullStmt>(Source)) {
    refuse("the kernel has a kind of statement that memlift does not follow", Source.getBeginLoc());
  }
}

} // namespace memlift
