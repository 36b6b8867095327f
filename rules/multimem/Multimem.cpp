// memlift-multimem: one value that is stored at one offset of every peer's buffer goes through their multicast address.
#include "rules/analysis/Definitions.h"
#include "rules/analysis/Effects.h"
#include "rules/model/Intrinsics.h"
#include "rules/model/Names.h"
#include "rules/multimem/Broadcast.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace multimem {
namespace {

using llvm::formatv;

constexpr unsigned NarrowestBytes = 4;

/// Whether the site is what an earlier rewrite kept for a null address.
bool isFallback(const KernelModel &Model, const Broadcast &Site) {
  for (const Node *Outer = Site.first().Parent; Outer; Outer = Outer->Parent) {
    const auto IsTest = [](const Node &Step) {
      return calleeNameOf(Step.Source) == "has_multicast" &&
             isInDeviceHeader(*cast<CallExpr>(Step.Source)->getDirectCallee());
    };
    if (Outer->What == Node::Branch && Outer->Children[2]->contains(Site.first()) &&
        findNode(Model, Outer->condition().span(), IsTest))
      return true;
  }
  return false;
}

/// Without an annotation, only a walk along a table of the kernel's is worth a remark.
bool walksTable(Kernel &In, const Broadcast &Site) {
  const Node &Entry = *Site.Stores.front().From.Read;
  const std::vector<unsigned> Symbols = In.Values.address(Entry).symbols();
  return !isa<MemberExpr>(Entry.Place->IgnoreParenImpCasts()) &&
         isa_and_nonnull<ParmVarDecl>(Entry.Targets.front()->Decl) &&
         (!Site.Loop || llvm::any_of(Symbols, [&](unsigned Number) {
           const Arithmetic::Symbol &Each = In.Values.symbol(Number);
           return Each.Loop == Site.Loop && Each.Step && Each.Step->constant();
         }));
}

Reason askForAnnotation(const SourceText &Source, const Kernel &In, const Broadcast &Site) {
  const auto TextOf = [&](const Expr *Part, StringRef Otherwise) {
    const std::optional<TextRange> Range = Part && !Site.first().In->Caller ? Source.range(*Part) : std::nullopt;
    return (Range ? Source.text(*Range) : Otherwise).str();
  };
  const auto *Element = dyn_cast<ArraySubscriptExpr>(Site.Stores.front().From.Read->Place->IgnoreParenImpCasts());
  const auto *Test =
      Site.Loop ? dyn_cast_or_null<BinaryOperator>((Site.Guard ? Site.Guard : Site.Loop)->condition().Source) : nullptr;
  const std::string Count = Site.Loop ? TextOf(Test && Test->getOpcode() == BO_LT ? Test->getRHS() : nullptr, "COUNT")
                                      : std::to_string(Site.Written.size());
  return {formatv("no multicast address is declared for these pointers; if the host can pass one as a parameter MC, "
                  "add '// memlift-multicast: MC maps {0}[0..{1})' above the kernel",
                  TextOf(Element ? Element->getBase() : nullptr, "PEERS"), Count),
          In.Model.kernel().getLocation(), "the kernel is here"};
}

/// Whether what the write leaves in a local is seen only by the rest of that peer's turn, or by the loop's header.
bool staysInTurn(const KernelModel &Model, const Broadcast &Site, const Node &Write) {
  return llvm::all_of(Write.Targets, [&](const Object *Local) {
    const unsigned Birth = birthOf(Model, *Local).Index;
    if (!Site.Loop || Site.body().contains(Write))
      return (Site.Loop ? Site.body().span() : Site.span()).contains(Birth);
    return Site.span().contains(Birth) ||
           (!Local->Escaped && !findNode(Model, Model.root().span(), [&](const Node &Read) {
             return Read.What == Node::Read && Read.touches(*Local) && !Site.Loop->contains(Read) &&
                    reachingWrites(Model, Read, *Local).Writes.contains(&Write);
           }));
  });
}

/// The site may do nothing but its stores, and must do the same for every peer.
std::optional<Reason> checkTurns(const KernelModel &Model, const Broadcast &Site) {
  llvm::DenseSet<const Decl *> Varying;
  for (const Node &Step : Model.nodes(Site.span())) {
    if (Site.stores(Step))
      continue;
    if (Step.Target && (Step.Target == Site.Loop || !Site.span().contains(Step.Target->Index)))
      return Reason{"the loop may skip a peer, and a multicast store reaches them all", Step.location(),
                    "it jumps here"};
    if (synchronises(Step) || Step.What == Node::Output)
      return Reason{"something else is done once for each peer; move it to a loop of its own", Step.location(),
                    "this is " + describeEffect(Step).str()};
    if (Step.What != Node::Write)
      continue;
    if (Step.isMemoryAccess())
      return Reason{"the loop also writes other memory; move that to a loop of its own", Step.location(),
                    "it is written here"};
    if (!staysInTurn(Model, Site, Step))
      return Reason{formatv("{0} changes from one peer to the next", Step.Targets.front()->name()), Step.location(),
                    "it changes here"};
    if (Site.Loop && !Site.body().contains(Step))
      for (const Object *Local : Step.Targets)
        Varying.insert(Local->Decl);
  }

  SmallVector<const Stmt *> Expected;
  for (const PeerStore &Store : Site.Stores) {
    if (!isPure(Model, Store.From.Read->Address))
      return Reason{"the choice of a peer has a side effect", Store.From.Read->location(), "it is chosen here"};
    Expected.push_back(Store.Replica);
    for (const Trail::Step &Each : Store.From.Locals) {
      Expected.push_back(Each.Name);
      if (Site.Loop)
        Varying.insert(Each.Name->getDecl());
    }
  }
  if (Site.Loop) {
    // The header's variables may also be reached through pointers and references, which no name shows.
    const Node *Indirect = findNode(Model, Site.body().span(), [&](const Node &Read) {
      const auto *Name = Read.Place ? dyn_cast<DeclRefExpr>(Read.Place->IgnoreParenImpCasts()) : nullptr;
      return Read.What == Node::Read && llvm::any_of(Read.Targets, [&](const Object *Local) {
               return Local->Decl && Local->Owner == Site.Loop->In && Varying.contains(Local->Decl) &&
                      !isDeclaredIn(*Local->Decl, *Site.Loop->Source) &&
                      (Read.In != Site.Loop->In || !Name || Name->getDecl() != Local->Decl);
             });
    });
    if (Indirect)
      return Reason{"the loop's counter is read through a pointer or a lambda", Indirect->location(),
                    "it is read here"};
  }
  for (const Node *Statement : neededStatements(Model, Site))
    for (const Mention &Use : mentionsIn(Statement->Source, Expected))
      if (Varying.contains(Use.Decl))
        return Reason{"the value, the offset or whether it is stored may differ from one peer to the next", Use.Where,
                      formatv("it depends on '{0}'", Use.Decl->getName())};
  return std::nullopt;
}

std::optional<Reason> checkStore(const ASTContext &Context, const Broadcast &Site, const PeerStore &Store) {
  if (!Store.Value)
    return Store.because("the store adds to what each peer has, so the values may differ");
  const QualType Type = Store.Atomic ? Store.Value->getType() : Store.Place->getType();
  const int64_t Align = Context.getTypeAlignInChars(Type).getQuantity();
  if (Store.From.Packed || Align < NarrowestBytes)
    return Store.because(
        "multimem.st stores aligned pieces of 4, 8 or 16 bytes; store several elements as one, such as a __half2");
  if (Context.getTypeAlign(Type) != Context.getTypeAlign(Type.getCanonicalType()))
    return Store.because(
        "a typedef changes the value's alignment, and a multicast store goes by the type; use a struct");
  if (Store.isStrong() && (Context.getTypeSizeInChars(Type).getQuantity() != Align || Align > 8))
    return Store.because("an atomic or volatile multimem.st is one aligned value of 4 or 8 bytes");
  if (Store.isStrong() && Site.Loop && Site.Stores.size() > 1)
    return Store.because("an atomic or volatile store shares its loop with another store; give it a loop of its own");
  return std::nullopt;
}

/// The original reads again for each peer, and so would see its own stores.
std::optional<Reason> checkReads(Kernel &In, const Broadcast &Site, std::optional<Reason> &Assumption) {
  for (const Node &Read : In.Model.nodes(Site.span())) {
    const Reach How = Read.What == Node::Read && !Site.stores(Read) ? reachOf(In, Site, Read) : Reach::None;
    // One aligned element that is copied onto itself stays what it was.
    const bool IsCopy =
        (!Site.Loop || Site.Stores.size() == 1) && llvm::any_of(Site.Stores, [&](const PeerStore &Each) {
          const Expr *Value = Each.Value->IgnoreParenLValueCasts();
          return Each.Effect->isAccess() && Read.Place && In.Model.readOf(*Value, *Each.Effect->In) == &Read &&
                 Read.Size == Read.Align && Read.Size == Each.Effect->Size && Read.Size == Each.Effect->Align &&
                 (!Site.Loop || Each.Effect->enclosingLoop() == Site.Loop);
        });
    if (How == Reach::None || IsCopy)
      continue;
    constexpr StringRef Text = "a store to one peer may change what is read for the next";
    if (How == Reach::Possible)
      return Reason{(Text + "; read it once, before the stores").str(), Read.location(), "it is read here"};
    Assumption = Reason{Text.str(), Read.location(),
                        formatv("{0} may point into a replica; if it never does, declare it __restrict__",
                                Read.Targets.front()->name())};
  }
  return std::nullopt;
}

std::optional<Reason> legal(const Planning &Plan, Kernel &In, const Broadcast &Site,
                            std::optional<Reason> &Assumption) {
  if (std::optional<Reason> Why = Plan.obstacleIn(In))
    return Why;
  for (const PeerStore &Store : Site.Stores)
    if (std::optional<Reason> Why = checkStore(In.Model.context(), Site, Store))
      return Why;
  if (std::optional<Reason> Why = checkTurns(In.Model, Site))
    return Why;
  if (llvm::any_of(Site.Stores, [](const PeerStore &Each) { return !Each.Mapped; })) {
    Broadcast Unmapped = Site;
    llvm::erase_if(Unmapped.Stores, [](const PeerStore &Each) { return Each.Mapped; });
    return askForAnnotation(Plan.Source, In, Unmapped);
  }
  if (const Annotation &Line = *Site.Stores.front().Mapped; !Line.Bound.Root && !Line.Count)
    return Reason{"the annotation names no peer", Line.Where, "it is here"};
  if (std::optional<Reason> Why = checkCoverage(In.Values, Site))
    return Why;
  return checkReads(In, Site, Assumption);
}

std::optional<Reason> checkSaving(const Broadcast &Site, const Fences &Needed) {
  if (const Annotation &Line = *Site.Stores.front().Mapped; !Line.Bound.Root && Line.Count == 1)
    return Reason{"there is only one peer"};
  if (const Node *Cause = Needed.PerStore)
    return Reason{"each store would need an alias fence of its own", Cause->location(),
                  Cause->isAccess() && Cause->onlyTouches(Space::Global)
                      ? formatv("{0} may point into a replica; if it never does, declare it __restrict__",
                                Cause->Targets.front()->name())
                      : std::string("this may use a replica")};
  return std::nullopt;
}

bool holdsFor(Arithmetic &Values, const Broadcast &Site) {
  // The new store spells out the atomic one's order.
  return !checkCoverage(Values, Site) && llvm::all_of(Site.Stores, [&](const PeerStore &Each) {
    if (!Each.Atomic)
      return Values.keepsBytes(*Each.Place, *Each.Statement->In);
    return Values.constant(*cast<CallExpr>(Each.Effect->Source)->getArg(1), Each.Effect->In).constant().has_value();
  });
}

Proposal propose(Planning &Plan, const Occurrence &Found) {
  Kernel &In = *Found.In;
  const auto &Site = Found.match<Broadcast>();
  Proposal Answer = {.In = &In, .Host = Site.first().In, .Where = Site.first().location()};
  const std::optional<Reason> Illegal = legal(Plan, In, Site, Answer.Assumption);
  const Fences Needed = Illegal ? Fences() : placeFences(In, Site);
  if (!Answer.take(Illegal ? *Illegal : rewrite(In, Plan.Source, Site, Needed)))
    return Answer;
  Answer.Summary = "one multimem.st can store to every peer";
  Answer.Takes = Site.Written;
  for (const PeerStore &Each : Site.Stores)
    Answer.Takes.push_back(Each.Effect);
  Answer.RestsOn = {.Window = Site.span(),
                    .Changed = Answer.Takes,
                    .Holds = [&Site](Arithmetic &Values) { return holdsFor(Values, Site); },
                    .ReachesBack = true,
                    .OrdersAll = true,
                    .RepeatsText = true,
                    .SpellsTypes = true,
                    .HandsOver = true};
  Answer.Futile = checkSaving(Site, Needed);
  Answer.IsAskedFor = true;
  return Answer;
}

void find(Planning &Plan, Kernel &In) {
  const auto &Lines = In.Model.remembered<Annotations>().Lines;
  if (!Lines)
    return Plan.refuse(In, Lines.reason().Where, {Lines.reason().Text});
  llvm::SmallPtrSet<const Annotation *, 2> Used;
  for (Broadcast &Site : findBroadcasts(In, Plan.Source)) {
    for (PeerStore &Each : Site.Stores)
      Used.insert(Each.Mapped = tableOf(In, *Each.From.Read));
    if (isFallback(In.Model, Site))
      for (const PeerStore &Each : Site.Stores)
        In.Taken.insert(Each.Effect);
    else if (Site.Stores.front().Mapped || walksTable(In, Site))
      Plan.add(Site.first().location(), {&In, &Site.first(), Site});
  }
  for (const Annotation &Line : *Lines)
    if (!Used.contains(&Line))
      Plan.refuse(In, Line.Where,
                  {formatv("no 'for' loop, and no run of like statements, itself assigns through each of "
                           "'{0}' or calls store() on a cuda::atomic_ref to it",
                           Line.Table.Text)});
}

} // namespace
} // namespace multimem

Rule multimemRule() {
  return {.Name = "memlift-multimem",
          .LeftAlone = "stores to peers left as they are",
          .FirstArch = FirstClusterArch,
          .Instruction = "multimem.st",
          .Find = multimem::find,
          .Propose = oneByOne<multimem::propose>};
}

} // namespace memlift
