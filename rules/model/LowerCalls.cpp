#include "rules/model/Intrinsics.h"
#include "rules/model/Lowering.h"

namespace memlift {
namespace {

/// A function that only works out a value is inlined up to this size, so that the arithmetic can see into it.
constexpr unsigned MaxValueNodes = 1000;

/// The argument of a call such as `memlift::hinted(place)`, or null.
const Expr *hintedPlace(const Expr &Source) {
  const auto *Call = dyn_cast<CallExpr>(Source.IgnoreImplicit());
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  const bool Hints = Callee && isInDeviceHeader(*Callee) && effectInHeader(*Callee) == HeaderEffect::Stores;
  return Hints && Call->isPRValue() ? Call->getArg(0) : nullptr;
}

} // namespace

Objects Lowering::call(const CallExpr &Call) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  const auto *Method = dyn_cast_or_null<CXXMethodDecl>(Callee);
  ArrayRef<const Expr *> Written(Call.getArgs(), Call.getNumArgs());
  const Expr *Receiver = nullptr;
  if (const auto *Member = dyn_cast<CXXMemberCallExpr>(&Call)) {
    Receiver = Member->getImplicitObjectArgument();
  } else if (isa<CXXOperatorCallExpr>(Call) && Method && !Method->isExplicitObjectMemberFunction()) {
    Receiver = Written.consume_front();
  } else if (!Callee || isa<MemberExpr>(Call.getCallee()->IgnoreParenImpCasts())) {
    expression(*Call.getCallee());
  }

  // A store that has a hint is still a store, but no rule is offered its value.
  if (const Expr *Hinted = Receiver ? hintedPlace(*Receiver) : nullptr) {
    const Evaluated Value = evaluate(*Written.front());
    store(Call, evaluate(*Hinted), {Value.Points, Value.Nodes});
    return Value.Points;
  }

  if (Receiver && copiesBytes(Callee)) {
    const unsigned Begin = Model.Nodes.size();
    const Objects Points = valueOf(*Written.front());
    const Evaluated Value = {Points, {Begin, unsigned(Model.Nodes.size())}, Written.front(), Current};
    const Evaluated Place = evaluate(*Receiver);
    store(Call, Place, Value);
    return Place.Points;
  }

  std::optional<Evaluated> This;
  if (Receiver)
    This = evaluate(*Receiver);
  SmallVector<Evaluated> Arguments;
  for (const Expr *Argument : Written)
    Arguments.push_back(evaluate(*Argument));
  return invoke(Call, Method && Method->isVirtual() ? nullptr : Callee, This ? &*This : nullptr, Arguments);
}

Objects Lowering::construct(const CXXConstructExpr &Construction) {
  const CXXConstructorDecl *Constructor = Construction.getConstructor();
  if (copiesBytes(Constructor))
    return valueOf(*Construction.getArg(0));
  if (Constructor->isTrivial())
    return {};

  SmallVector<Evaluated> Arguments;
  for (const Expr *Argument : Construction.arguments())
    Arguments.push_back(evaluate(*Argument));
  Object *Built = temporary(&Construction);
  initialise(Built, &Construction, {});
  Evaluated This;
  This.Points.insert(Built);
  invoke(Construction, Constructor, &This, Arguments);
  if (Built->Contents.contains(Built) || Built->Escaped)
    refuse("a constructor keeps the address of its object, which memlift does not follow", Construction.getBeginLoc());
  return loadObject(Built, Construction, Construction.getType());
}

Objects Lowering::invoke(const Expr &Call, const FunctionDecl *Callee, const Evaluated *This,
                         ArrayRef<Evaluated> Arguments) {
  Intrinsic Effect = {.Effect = Node::Opaque, .MakesPointers = true};
  const FunctionDecl *Definition = nullptr;
  if (Model.Nodes.size() > MaxNodes)
    refuse("the kernel is too large to analyse once its calls are inlined", Model.kernel().getLocation());
  else if (Callee && isInDeviceHeader(*Callee))
    Effect = {.Effect = effectInHeader(*Callee) == HeaderEffect::Computes ? Node::Sequence : Node::Async};
  else if (Callee && !(hasTransparentBody(*Callee) && Callee->hasBody(Definition)))
    Effect = describeIntrinsic(*Callee, Call);
  else if (Callee && !Definition->isVariadic() && !isa<CUDAKernelCallExpr>(Call) && !Running.contains(Definition))
    return inlineCall(Call, *Definition, This, Arguments);

  Contacts += Callee && Callee->getIdentifier() && Callee->getName().contains("_sreg_");
  SmallVector<Evaluated> All(Arguments);
  if (This)
    All.push_back(*This);
  return intrinsic(Call, Effect, All);
}

Frame &Lowering::frameOf(const Expr &Call, const FunctionDecl &Callee) {
  Frame *&Known = FramesByCall[{&Call, Current}];
  if (!Known) {
    Known = &Model.Frames.emplace_back(Frame{&Callee, Current, &Call});
    if (Current->Caller)
      CallsIn[Current->Function].insert(
          {isa<CallExpr>(Call) ? static_cast<const void *>(&Call) : &Callee, {&Call, &Callee}});
  }
  return *Known;
}

/// Another build may read the text of the functions behind a summary in another way, so each keeps a node.
void Lowering::summariseCalls(llvm::SmallPtrSetImpl<const FunctionDecl *> &Seen) {
  if (!Seen.insert(Current->Function).second)
    return;
  for (const auto &[Call, Callee] : llvm::to_vector(llvm::make_second_range(CallsIn[Current->Function]))) {
    Frame &Inner = frameOf(*Call, *Callee);
    Inner.IsSummary = true;
    Scope Called(*this, Node::Call, Call);
    Called->Callee = Current = &Inner;
    summariseCalls(Seen);
    Current = Inner.Caller;
  }
}

Objects Lowering::inlineCall(const Expr &Call, const FunctionDecl &Callee, const Evaluated *This,
                             ArrayRef<Evaluated> Arguments) {
  Frame &Inner = frameOf(Call, Callee);
  const bool HasResult = !Callee.getReturnType()->isVoidType();
  const bool TakesValues =
      HasResult && !This && llvm::all_of(Arguments, [](const Evaluated &Each) { return Each.Points.empty(); });
  Inner.IsSummary = TakesValues && Summarised.contains(&Callee);
  const unsigned Begin = Model.Nodes.size(), Earlier = Contacts;
  {
    Scope Inlined(*this, Node::Call, &Call);
    Inlined->Callee = Current = &Inner;
    Running.insert(&Callee);
    if (HasResult && !Inner.IsSummary)
      initialise(resultOf(Inner), nullptr, {});
    if (This)
      initialise(thisOf(Inner), nullptr, *This);
    for (const auto [Parameter, Argument] : llvm::zip(Callee.parameters(), Arguments))
      initialise(variable(*Parameter, Inner), nullptr, Argument);
    if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(&Callee)) {
      for (const CXXCtorInitializer *Initialiser : Constructor->inits()) {
        const Evaluated Value = evaluate(*Initialiser->getInit());
        access(Node::Write, Value.Source, {This->Points}, QualType()).Operand = Value.Nodes;
        flow(This->Points, Value.Points);
      }
    }
    if (Inner.IsSummary) {
      llvm::SmallPtrSet<const FunctionDecl *, 8> Seen;
      summariseCalls(Seen);
      const Span Inputs = {Arguments.empty() ? Begin : Arguments.front().Nodes.Begin, unsigned(Model.Nodes.size())};
      initialise(resultOf(Inner), nullptr, {.Nodes = Inputs});
    } else {
      statement(Callee.getBody());
    }
    Running.erase(&Callee);
    Current = Inner.Caller;
  }
  if (!HasResult)
    return {};
  if (TakesValues && Contacts == Earlier && Model.Nodes.size() - Begin > MaxValueNodes &&
      resultOf(Inner)->Contents.empty())
    Changed |= Summarised.insert(&Callee).second;
  return loadObject(resultOf(Inner), Call, Call.isGLValue() ? Context.VoidPtrTy : Call.getType());
}

Objects Lowering::intrinsic(const Stmt &Source, const Intrinsic &Effect, ArrayRef<Evaluated> Arguments) {
  Objects Result, Moved;
  Span Inputs;
  for (const Evaluated &Argument : Arguments)
    Result.set_union(Argument.Points);
  if (!Arguments.empty())
    Inputs = {Arguments.front().Nodes.Begin, unsigned(Model.Nodes.size())};
  if (Effect.Effect)
    leaf(*Effect.Effect, &Source);
  if (Effect.ThreadAxis)
    leaf(Node::Sequence, &Source).ThreadAxis = Effect.ThreadAxis;
  Model.StrayPointers |= Effect.MakesPointers && (Effect.Effect || Result.empty());
  if (Effect.Effect == Node::Opaque || Effect.Effect == Node::Async) {
    CallsUnseen |= Effect.Effect == Node::Opaque || llvm::any_of(Arguments, [](const Evaluated &Each) {
                     const CXXRecordDecl *Class = Each.Source ? Each.Source->getType()->getAsCXXRecordDecl() : nullptr;
                     return Class && Class->isLambda();
                   });
    escape(Result);
    Result.insert(unknown());
    return Result;
  }
  if (Effect.Pointers == Intrinsic::None)
    return Result;
  if (Effect.Pointers == Intrinsic::Maps) {
    escape(Result);
    Objects Remote;
    for (const Object *Own : Arguments.front().Points)
      Remote.insert(Own->Where == Space::Shared ? object(Own, nullptr, {.Where = Space::Unknown, .Mirrors = Own})
                                                : unknown());
    return Remote;
  }

  // In assembly an address may be any operand, even an integer, so all operands count as one address.
  SmallVector<std::pair<Evaluated, bool>> Places;
  if (isa<GCCAsmStmt>(Source)) {
    Places.push_back({{Result, Inputs}, Effect.Pointers != Intrinsic::Reads});
  } else {
    for (const Evaluated &Argument : Arguments) {
      const QualType Type = Argument.Source->getType();
      if (!Type->isPointerType()) {
        Moved.set_union(Argument.Points);
        continue;
      }
      const bool Writes = Effect.Pointers == Intrinsic::ByConstness ? !Type->getPointeeType().isConstQualified()
                                                                    : Effect.Pointers != Intrinsic::Reads;
      Places.push_back({{Argument.Points, Argument.Nodes}, Writes});
    }
  }

  const auto Add = [&](Node::Kind What, const Evaluated &Place) -> Node & {
    Node &Access = access(What, &Source, Place, QualType());
    Access.Align = Effect.Align;
    Access.Volatile = Effect.Volatile;
    Access.Atomic = Effect.Pointers == Intrinsic::Updates;
    return Access;
  };
  const auto *Call = dyn_cast<Expr>(&Source);
  Objects Loaded;
  for (const auto &[Place, Writes] : Places) {
    if (Writes && Effect.Pointers != Intrinsic::Updates)
      continue;
    Add(Node::Read, Place);
    const bool Typed = Call && Call->getType()->isArithmeticType();
    Loaded.set_union(contents(Place.Points, Typed ? Call->getType() : Context.VoidPtrTy));
  }
  Moved.set_union(Loaded);
  for (const auto &[Place, Writes] : Places) {
    if (!Writes)
      continue;
    Add(Node::Write, Place).Operand = {Inputs.Begin, unsigned(Model.Nodes.size())};
    flow(Place.Points, Moved);
  }
  if (Call && Call->getType()->isPointerType())
    Loaded.set_union(Result);
  return Loaded;
}

void Lowering::assembly(const GCCAsmStmt &Assembly) {
  const unsigned Begin = Model.Nodes.size();
  SmallVector<Evaluated> Inputs, Outputs;
  for (const Expr *Input : Assembly.inputs()) {
    Inputs.push_back(evaluate(*Input));
    if (Input->isGLValue())
      Inputs.back().Points.set_union(load(Inputs.back()));
  }
  for (unsigned Index = 0; Index < Assembly.getNumOutputs(); ++Index) {
    Outputs.push_back(evaluate(*Assembly.getOutputExpr(Index)));
    if (Assembly.isOutputPlusConstraint(Index))
      Inputs.push_back({load(Outputs.back()), Outputs.back().Nodes});
  }
  ++Contacts;
  const Intrinsic Effect = describeAssembly(Assembly);
  Objects Result = intrinsic(Assembly, Effect, Inputs);
  for (const Evaluated &Place : Outputs) {
    // Matrix fragments and other loaded words are no addresses; only 64 bits can hold one that has not escaped.
    const bool Data = Effect.Pointers != Intrinsic::None && Context.getTypeSize(Place.Source->getType()) < 64;
    const Span Operand = {Begin, unsigned(Model.Nodes.size())};
    access(Node::Write, &Assembly, Place, Place.Source->getType()).Operand = Operand;
    flow(Place.Points, Data ? Objects() : Result);
  }
}

} // namespace memlift
