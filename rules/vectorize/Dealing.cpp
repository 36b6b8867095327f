// Whether the trips of a grid-stride or block-stride loop may go to other threads of their block.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Pattern.h"
#include "rules/vectorize/Sites.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift::vectors {
namespace {

using llvm::formatv;

/// Trips stay among the threads that differ only in threadIdx.x.
constexpr unsigned AlongX = 1;

/// A trip has to work from its counter alone, and leave nothing behind but its stores.
std::optional<Reason> checkTrip(const KernelModel &Model, const ThreadLoop &Loop) {
  const Node &Whole = *Loop.Whole;
  const Object &Counter = counterOf(Model, Whole, Loop.Header);
  if (const Node *Sync = findSync(Model, Whole.span()))
    return Reason{("it has " + describeEffect(*Sync)).str(), Sync->location(), "it is here"};
  for (const Node &Write : Model.nodes(repeated(Whole)))
    for (const Object *Local : Write.What == Node::Write ? ArrayRef(Write.Targets.getArrayRef()) : ArrayRef<Object *>())
      if (Local->Where == Space::Local && Local != &Counter && Local != Loop.Header.Storage &&
          !Whole.repeats(birthOf(Model, *Local)))
        return Reason{formatv("{0} carries a value from one trip to the next, or out of the loop", Local->name()),
                      Write.location(), "it is written here"};
  for (const Node *Part : {&Whole.condition(), &Whole.step(), &Whole.body()}) {
    const Object *Given = Part == &Whole.body() ? &Counter : Loop.Header.Storage;
    // What the counter held before the loop tells the threads apart too.
    const auto ReadsStart = [&](const Node &Read) {
      return Read.What == Node::Read && Read.touches(*Given) && !Whole.repeats(Read);
    };
    if (Part->Source &&
        (!isUniform(Model, Part->span(), AlongX, Given) || dependsOn(Model, Part->span(), ReadsStart, Given)))
      return Reason{Part == &Whole.body() ? "a trip depends on its thread, and not only on its index"
                                          : "its bound or its step differs between threads",
                    Part->location(), "here"};
  }
  return std::nullopt;
}

/// With no barrier in between, a thread may count on having made its own trips, or on not having made them yet.
std::optional<Reason> checkNeighbours(const KernelModel &Model, const Node &Loop) {
  SmallVector<Span> Beside = windowAfter(Model, Loop);
  // A thread that returns does not pass the next barrier, and so hands nothing over.
  const auto LeavesAlone = [&](const Node &Jump) {
    return Jump.Target == &Model.root() && !isReachedTogether(Model, Jump, AlongX);
  };
  if (llvm::any_of(Beside, [&](Span Part) { return findNode(Model, Part, LeavesAlone); }))
    Beside = {allAfter(Model, Loop)};
  for (const Stretch &Each : sinceLastBarrier(Model, Loop))
    Beside.push_back(Each.Nodes);
  Beside.push_back(Loop.init().span());
  for (const Node *Step : effectsIn(Model, Beside)) {
    if (synchronises(*Step) && !(Step->isAccess() && isReduction(*Step)))
      return Reason{("no barrier lies between it and " + describeEffect(*Step)).str(), Step->location(),
                    "that is here"};
    const bool Meets = !aliasesIn(Model, repeated(Loop), Node::Write, *Step).empty() ||
                       (Step->What == Node::Write && !aliasesIn(Model, repeated(Loop), Node::Read, *Step).empty());
    // If a trip wrote what several threads read, the original would have a race.
    const auto IsReadByAll = [&] {
      return Step->What == Node::Read && Step->Place && isUniform(Model, Step->Address, AlongX) &&
             isReachedTogether(Model, *Step, AlongX);
    };
    if (Meets && !IsReadByAll())
      return Reason{formatv("a thread may {0} an element of its own trips outside the loop, with no barrier in between",
                            Step->What == Node::Read ? "read" : "write"),
                    Step->location(), "here; if the buffers are different ones, declare them __restrict__"};
  }
  return std::nullopt;
}

/// Threads that run in step get away with such a race, until their trips are dealt anew.
std::optional<Reason> checkShifts(Arithmetic &Values, const Node &Loop) {
  const Steps All = effectsIn(Values.model(), repeated(Loop));
  for (const Node *Write : All)
    for (const Node *Other : Write->What == Node::Write && Write->Place ? All : Steps())
      if (Other->Place && (Values.address(*Other) - Values.address(*Write)).constant().value_or(0))
        return Reason{"a trip uses an element that a neighbouring trip writes", Other->location(), "here"};
  return std::nullopt;
}

} // namespace

bool startsAtThread(Arithmetic &Values, const Node &Loop, const Trips &Header) {
  const KernelModel &Model = Values.model();
  const std::optional<Polynomial> Start = Values.symbol(Values.headOf(*Header.Storage, Loop)).Start;
  Sameness Alike(Values, [&](unsigned, const Arithmetic::Symbol &Each) -> std::optional<bool> {
    if (isUntracedLocal(Each))
      return isUniform(Model,
                       {Each.Origin->Address.Begin ? Each.Origin->Address.Begin : Each.Origin->Index, Each.Origin->End},
                       AlongX);
    return Each.Register == "tid_x" ? std::optional(false) : std::nullopt;
  });
  return Start && Start->knownBits() >= Model.context().getIntWidth(Header.Counter->getType()) &&
         Alike.holds(*Start - Values.specialRegister("tid_x"));
}

std::optional<Reason> checkDealing(Kernel &In, const ThreadLoop &Loop) {
  const KernelModel &Model = In.Model;
  if (!In.Changed.DroppedBarriers.empty())
    return Reason{"another rewrite takes out a barrier, which its threads may need"};
  const Node &Whole = *Loop.Whole;
  if (std::optional<Reason> Why = checkTrip(Model, Loop))
    return Why;
  if (!isReachedTogether(Model, Whole, AlongX))
    return Reason{"some threads of a block may not reach it, and so could not take over the trips of others"};
  if (std::optional<Reason> Why = checkShifts(In.Values, Whole))
    return Why;
  return checkNeighbours(Model, Whole);
}

} // namespace memlift::vectors
