#include "rules/analysis/Fission.h"

#include "rules/analysis/Definitions.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Paths.h"
#include "rules/model/Captures.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

bool changesLookup(const Node &Statement) {
  const auto *Declarations = dyn_cast_or_null<DeclStmt>(Statement.Statement);
  return Declarations && isa<BaseUsingDecl, UsingDirectiveDecl, NamespaceAliasDecl>(*Declarations->decl_begin());
}

void leaveOut(ArrayRef<Fetch> Loads, Slice &From) {
  for (const Fetch &Each : Loads)
    From.Holes.push_back({Each.Expression.Written, Each.Expression.In, Each.Expression.Nodes});
}

class Slicer {
public:
  Slicer(const KernelModel &Model, const LoopRegion &Loop, ArrayRef<const Node *> Stores,
         ArrayRef<const Node *> Ignored, ArrayRef<Fetch> Given)
      : Model(Model), Loop(Loop), Whole(*Loop.Whole), Stores(Stores), Ignored(Ignored), Given(Given) {}

  OrReason<Fission> run(ArrayRef<Fetch> Fetches) {
    Slice Loader(Model, Loop);
    gather(Loader, Fetches);
    llvm::copy_if(Fetches, std::back_inserter(Result.Fetches),
                  [&](const Fetch &Each) { return Each.LoaderUses || !Loader.Members.contains(Each.Statement); });
    if (Result.Fetches.size() != Fetches.size())
      return Slicer(Model, Loop, Stores, Ignored, Given).run(Result.Fetches);
    for (Fetch &Each : Result.Fetches)
      Each.LoaderUses = Loader.Members.contains(Each.Statement);
    Result.Loader = Loader.Members;
    for (const auto Step : {&Slicer::checkEffects, &Slicer::checkText, &Slicer::capture, &Slicer::keep})
      if (std::optional<Reason> Why = (this->*Step)(Loader))
        return *Why;
    Result.LoaderNames = Loader.Names;
    return Result;
  }

private:
  void gather(Slice &Loader, ArrayRef<Fetch> Fetches) const {
    Loader.Ignored = Ignored;
    leaveOut(Given, Loader);
    for (const Node *Part : {&Whole.condition(), &Whole.step()})
      Loader.need(*Part);
    for (const Node *Store : Stores)
      Loader.add(*Store);
    // The loader only stops at an exit, and has no use for a returned value.
    for (const Node *Exit : Loop.Exits) {
      Loader.Members.insert(Loop.unitOf(*Exit));
      Loader.add(*Loop.unitOf(*Exit)->Parent);
    }
    for (const Node *Skip : Loop.Skips)
      Loader.add(*Skip);
    for (const Fetch &Each : Fetches) {
      Loader.add(*Each.Statement->Parent);
      Loader.need(Each.Expression.Nodes, Each.Expression.Written, *Each.Statement);
      for (const Node *Condition : llvm::make_first_range(Each.Guards))
        Loader.need(*Condition);
    }
    for (const Node &Step : Model.nodes(Whole.body()))
      if (changesLookup(Step) && Loop.owns(Step) && Loader.Members.contains(Step.Parent))
        Loader.add(Step);
  }

  std::optional<Reason> checkEffects(Slice &Loader) {
    for (const Node *Step : Loader.Nodes) {
      if (Step->What == Node::Read &&
          llvm::any_of(Loop.Refilled, [&](const Object *Tile) { return Step->touches(*Tile); }))
        return Reason{"the next tile's address, or the loop's end, depends on the tile that is being read",
                      Step->location(), "it depends on this read"};
    }
    for (const Node *Step : Loader.Nodes) {
      const bool Writes = Step->What == Node::Write && Step->isMemoryAccess() && !llvm::is_contained(Stores, Step);
      if (Writes || synchronises(*Step) || Step->What == Node::Output)
        return Reason{llvm::formatv("working out the next tile involves {0}, which cannot run ahead of the loop",
                                    Writes && !synchronises(*Step) ? "a store" : describeEffect(*Step)),
                      Step->location(), "it is here"};
      if (Step->What == Node::Read && Step->isMemoryAccess())
        Result.Reads.push_back(Step);
      for (const Object *Local : Step->Targets)
        if (Local->Where == Space::Local && Local->Escaped)
          return addressTaken(*Local, *Step);
    }
    return std::nullopt;
  }

  /// The loader's text is the loop's with statements left out, so each has to mean the same there.
  std::optional<Reason> checkText(Slice &Loader) {
    const Node *Continue = findNode(Model, Whole.span(), [&](const Node &Jump) {
      return Jump.Target == &Whole && Jump.isContinue() && !llvm::is_contained(Loop.Skips, &Jump);
    });
    for (const Node *Statement : Loader.Members) {
      if (Continue && Statement->End > Continue->Index && Statement != &Whole.body())
        return Reason{"a continue skips code that the next tile's address depends on", Continue->location(),
                      "it is here"};
      if (!canTakeApart(*Statement) || (!Loop.isComposite(*Statement) && isa<Expr, DeclStmt>(Statement->Source) &&
                                        !exitsOf(Model, *Statement).empty()))
        return Reason{"the loads depend on a kind of statement that memlift does not take apart", Statement->location(),
                      "it is here"};
    }
    for (const NamedDecl *Name : Loader.Names)
      if (const auto *Variable = dyn_cast<VarDecl>(Name); Variable && Variable->isStaticLocal())
        for (const Node *Statement : Loader.Members)
          if (isa<DeclStmt>(Statement->Source) && isDeclaredIn(*Variable, *Statement->Source))
            return Reason{"the loads use a static or shared variable that is declared in the loop; declare it before",
                          Variable->getLocation(), "it is declared here"};
    for (const NamedDecl *Name : Loader.Names)
      if (const StringRef What = describeUncapturable(*Name);
          !What.empty() && !isInSplitFunction(*Name) && !isDeclaredIn(*Name, *Whole.Source))
        return Reason{"the loads use " + What.str(), Name->getLocation(), "it is declared here"};
    // The step moves to the end of the body, and so into its scope.
    for (const Mention &Use : mentionsIn(Whole.step().Source))
      for (const Node *Statement : Whole.body().Children)
        if (const auto *Declarations = dyn_cast<DeclStmt>(Statement->Source))
          for (const Decl *Declared : Declarations->decls())
            if (const auto *Named = dyn_cast<NamedDecl>(Declared);
                Named && Named->getDeclName() == Use.Decl->getDeclName())
              return Reason{"a name in the loop's step is declared again in its body; rename one", Named->getLocation(),
                            "it is declared here"};
    return std::nullopt;
  }

  bool isInSplitFunction(const Decl &Declared) const {
    return llvm::any_of(Loop.Split.keys(),
                        [&](const Frame *Callee) { return Callee->Function == Declared.getDeclContext(); });
  }

  static Reason addressTaken(const Object &Local, const Node &Use) {
    return {llvm::formatv("the loads depend on {0}, which is reached through a pointer or reference", Local.name()),
            Use.location(), "it is used here"};
  }

  /// The variables that the loop's init sets, each with its value.
  bool readInit(const Stmt *Init, SmallVectorImpl<Capture> &Set) const {
    if (const auto *Declarations = dyn_cast_or_null<DeclStmt>(Init)) {
      for (const Decl *Declared : Declarations->decls()) {
        const auto *Variable = dyn_cast<VarDecl>(Declared);
        if (!Variable || !Variable->getType()->isScalarType())
          return false;
        Set.push_back({Variable, Variable->getInit()});
      }
      return true;
    }
    const auto *Operator = dyn_cast_or_null<BinaryOperator>(Init);
    if (!Operator)
      return !Init;
    if (Operator->isCommaOp())
      return readInit(Operator->getLHS(), Set) && readInit(Operator->getRHS(), Set);
    const auto *Name = dyn_cast<DeclRefExpr>(Operator->getLHS());
    const auto *Variable = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
    Set.push_back({Variable, Operator->getRHS()});
    return Operator->getOpcode() == BO_Assign && Variable && Variable->hasLocalStorage() &&
           !Variable->getType()->isReferenceType() && Variable->getDeclContext() == Loop.host().Function;
  }

  std::optional<Reason> captureInit(Slice &Loader) {
    Reason Tangled = {"the loop's initialisation does more than give each variable a value; move the rest before it",
                      Whole.init().location(), "it is here"};
    SmallVector<Capture> Set;
    if (!readInit(Whole.init().Source, Set))
      return Tangled;
    const auto IsSet = [&](const Decl *Declared) {
      return llvm::count_if(Set, [&](const Capture &Each) { return Each.Variable == Declared; });
    };
    for (const Node *Write : Whole.init().Children) {
      if (Write->What != Node::Write || !Write->Whole || !IsSet(Write->Targets[0]->Decl))
        continue;
      const auto *Variable = cast<VarDecl>(Write->Targets[0]->Decl);
      if (!Loader.Names.contains(Variable))
        continue;
      if (!isPure(Model, Write->Operand) || IsSet(Variable) > 1 || (!Write->Value && isa<Expr>(Write->Source)) ||
          llvm::any_of(mentionsIn(Write->Value),
                       [&](const Mention &Use) { return IsSet(Use.Decl) && Use.Decl != Variable; }))
        return Tangled;
      Result.Captures.push_back({Variable, Write->Value, Write->Value != nullptr});
      for (const Node &Read : Model.nodes(Write->Operand))
        if (Read.What == Node::Read && Read.isMemoryAccess())
          Result.Reads.push_back(&Read);
    }
    // Whatever else the init changes, the loader would see unchanged.
    for (const Node &Write : Model.nodes(Whole.init()))
      for (const Object *Changed : Write.What == Node::Write ? Write.Targets : Objects())
        if (Write.isMemoryAccess() || synchronises(Write) ||
            (!Whole.contains(birthOf(Model, *Changed)) && (!IsSet(Changed->Decl) || isPointedTo(*Changed))))
          return Tangled;
    return std::nullopt;
  }

  bool isPointedTo(const Object &Local) const {
    // A callee's variables are gone when the call returns.
    return llvm::any_of(holdersOf(Model, Local), [&](const Object *Holder) {
      return !Whole.body().contains(birthOf(Model, *Holder)) && isCalledFrom(&Loop.host(), *Holder->Owner);
    });
  }

  std::optional<Reason> capture(Slice &Loader) {
    if (std::optional<Reason> Why = captureInit(Loader))
      return Why;
    for (const Node *Write : Loader.Nodes) {
      if (Write->What != Node::Write || Write->isMemoryAccess())
        continue;
      for (const Object *Local : Write->Targets) {
        if (Whole.repeats(birthOf(Model, *Local)))
          continue;
        const auto *Variable = dyn_cast_or_null<VarDecl>(Local->Decl);
        if (!Variable || Local->Owner != &Loop.host() || isPointedTo(*Local))
          return addressTaken(*Local, *Write);
        if (Variable->getType()->isArrayType() || isa<DecompositionDecl>(Variable))
          return Reason{llvm::formatv("the loads depend on the array {0}, which the loop changes", Local->name()),
                        Write->location(), "it is changed here"};
        if (llvm::none_of(Result.Captures, [&](const Capture &Each) { return Each.Variable == Variable; }))
          Result.Captures.push_back({Variable, nullptr, Loader.LiveOnEntry.contains(Local)});
      }
    }
    return std::nullopt;
  }

  /// Code outside the loop may read a variable that, within it, only the loader needs.
  void keepForLater(const Slice &Loader, Slice &Rest) const {
    llvm::SmallPtrSet<const Object *, 4> Left;
    for (const Node *Write : Loader.Nodes)
      for (const Object *Local : Write->What == Node::Write && !Rest.Nodes.contains(Write) ? Write->Targets : Objects())
        if (Local->Where == Space::Local && !Whole.repeats(birthOf(Model, *Local)))
          Left.insert(Local);
    for (const Node &Read : Model.nodes(Left.empty() ? Span() : Model.root().span()))
      if (Read.What == Node::Read && !Whole.contains(Read) &&
          llvm::any_of(Read.Targets, [&](const Object *Local) { return Left.contains(Local); }))
        Rest.needWrites(Read);
  }

  /// Text that this build leaves out may use what only the loader seems to need.
  void keepForOtherBuilds(const Slice &Loader, Slice &Rest) const {
    for (const Node *Write : Loader.Nodes) {
      const ValueDecl *Named = Write->What == Node::Write ? Write->Targets.front()->Decl : nullptr;
      if (!Named || !Loop.owns(*Write))
        continue;
      if (!hiddenNamesIn(*Write->In).contains(Named->getName()))
        continue;
      Rest.Names.insert(Named);
      if (!Write->isMemoryAccess())
        Rest.add(*Write);
    }
  }

  std::optional<Reason> keep(Slice &Loader) {
    Slice Rest(Model, Loop);
    Rest.Ignored = Ignored;
    for (const Fetch &Each : Result.Fetches)
      if (!Each.IsPartial)
        leaveOut(Each, Rest);
    for (const Node *Part : {&Whole.init(), &Whole.condition(), &Whole.step()})
      Rest.need(*Part);
    for (const Node &Step : Model.nodes(Whole.body()))
      if (Step.Statement && Loop.owns(Step) && Loop.unitOf(Step) == &Step &&
          (!Loader.Members.contains(&Step) || changesLookup(Step)))
        Rest.add(Step);
    for (const Node *Jump : llvm::concat<const Node *const>(Loop.Exits, Loop.Skips))
      Rest.add(*Jump);
    keepForLater(Loader, Rest);
    // Entering the loop again, the loader copies what the last run left in a variable.
    for (const Object *Local : Loader.LiveOnEntry)
      if (writesIn(Model, Whole.init().span(), *Local).empty())
        for (const Node *Write : reachingWrites(Model, Whole, *Local).Writes)
          if (Whole.repeats(*Write))
            Rest.add(*Write);
    keepForOtherBuilds(Loader, Rest);

    for (const Node *Store : Stores)
      if (Rest.Members.contains(Loop.unitOf(*Store)))
        return Reason{
            "the statement that fills the tile also changes a variable that the loop goes on to use; split it",
            Store->location(), "it is here"};
    // ptxas fuses a multiplication into the addition that uses it only when that is its one use.
    for (const Node *Write : Loader.Nodes)
      if (Write->What == Node::Write && Rest.Nodes.contains(Write) && holdsFloatingArithmetic(*Write))
        return Reason{"a floating-point result is needed both for the loads and by the rest of the loop, and computing "
                      "it twice could round it differently",
                      Write->location(), "it is computed here"};
    Result.Kept = Rest.Members;
    Result.KeptNames = Rest.Names;
    return std::nullopt;
  }

  static bool holdsFloatingArithmetic(const Node &Write) {
    if (Write.In->IsSummary && !Write.Value)
      return !Write.In->Function->getReturnType()->isIntegerType();
    SmallVector<const Stmt *> Work = {Write.Value ? Write.Value : Write.Source};
    while (!Work.empty()) {
      const auto *Next = dyn_cast_or_null<Expr>(Work.pop_back_val());
      if (Next && isa<BinaryOperator>(Next) && Next->getType()->isFloatingType())
        return true;
      if (Next)
        llvm::append_range(Work, Next->children());
    }
    return false;
  }

  const KernelModel &Model;
  const LoopRegion &Loop;
  const Node &Whole;
  ArrayRef<const Node *> Stores, Ignored;
  ArrayRef<Fetch> Given;
  Fission Result;
};

} // namespace

OrReason<Fission> sliceLoop(const KernelModel &Model, const LoopRegion &Loop, ArrayRef<const Node *> Stores,
                            ArrayRef<Fetch> Fetches, ArrayRef<const Node *> Ignored, ArrayRef<Fetch> Given) {
  return Slicer(Model, Loop, Stores, Ignored, Given).run(Fetches);
}

} // namespace memlift
